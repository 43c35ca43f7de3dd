"""The one time zone in which a page shows times and reads those that are typed."""

from collections.abc import Callable
from datetime import UTC, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

# static/zone.js writes it.
COOKIE = "insight_zone"
_known_zones = cache(available_timezones)


def zone_of(request: HttpRequest) -> tzinfo:
    """The site's if it has set one, or else the browser's. A program gets UTC wherever it runs."""
    if request.path_info.startswith("/api/"):
        return UTC
    if not settings.SITE_TIME_ZONE and (name := request.COOKIES.get(COOKIE, "")) in _known_zones():
        return ZoneInfo(name)
    return timezone.get_default_timezone()


def time_zone_middleware(respond: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    def in_zone(request: HttpRequest) -> HttpResponse:
        with timezone.override(zone_of(request)):
            return respond(request)

    return in_zone
