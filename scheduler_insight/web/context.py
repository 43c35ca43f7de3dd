from typing import Any

from django.conf import settings
from django.contrib.auth.models import AnonymousUser
from django.http import HttpRequest
from django.utils import timezone

from scheduler_insight.accounts.roles import permissions_of
from scheduler_insight.clusters.models import Cluster
from scheduler_insight.clusters.times import stamp

from . import zones
from .rewind import moment_of

# Parameters that mean nothing at another moment.
OF_A_MOMENT = ("at", "page", "older", "to")


def site(request: HttpRequest) -> dict[str, Any]:
    return {
        "all_clusters": Cluster.objects.only("name", "kind"),
        "permissions": permissions_of(getattr(request, "user", AnonymousUser())),
        "unfiltered": request.path + (f"?at={stamp(at)}" if (at := moment_of(request)) else ""),
        "timeless": [(name, one) for name, values in request.GET.lists() if name not in OF_A_MOMENT for one in values],
        "demo": settings.DEMO,
        "refresh_s": settings.REFRESH_S,
        "zone": timezone.get_current_timezone_name(),
        "browser_zone": None if settings.SITE_TIME_ZONE else request.COOKIES.get(zones.COOKIE, "UTC"),
        "cookie_path": settings.SESSION_COOKIE_PATH,
    }
