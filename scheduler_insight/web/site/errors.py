"""What stands in for Django's bare 400 and 500 pages. Nothing here reads the database, the query or the body."""

import sys

from django.conf import settings
from django.core.exceptions import DisallowedHost, RequestDataTooBig, TooManyFieldsSent, TooManyFilesSent
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string

from scheduler_insight.storage.outages import is_outage

BAD_REQUESTS: dict[type[Exception], str] = {
    DisallowedHost: (
        "This site does not know the host name in the address. An admin can add it to SCHEDULER_INSIGHT_HOSTS, "
        "or behind a proxy set SCHEDULER_INSIGHT_URL."
    ),
    TooManyFieldsSent: f"It has more than {settings.DATA_UPLOAD_MAX_NUMBER_FIELDS:,} fields.",
    TooManyFilesSent: "It has more than one file.",
    RequestDataTooBig: f"It is larger than {settings.DATA_UPLOAD_MAX_MEMORY_SIZE >> 20} MB.",
}


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    reason = BAD_REQUESTS.get(type(exception), "It is malformed or was cut off. Send it again.")
    return _answer(request, 400, "The request was not accepted", reason)


def server_error(request: HttpRequest) -> HttpResponse:
    if (error := sys.exception()) and is_outage(error):
        reason = (
            "Scheduler Insight cannot use its database just now. That says nothing about your clusters or jobs. "
            "If it lasts, an admin should run: scheduler-insight doctor"
        )
        return _answer(request, 503, "The database does not answer", reason)
    reason = "The fault is in Scheduler Insight, and the server's log has the details. Please report it with them."
    return _answer(request, 500, "Something went wrong", reason)


def _answer(request: HttpRequest, status: int, title: str, reason: str) -> HttpResponse:
    if request.path_info.startswith("/api/"):
        return JsonResponse({"detail": reason}, status=status)
    return HttpResponse(render_to_string("site/broken.html", {"title": title, "reason": reason}), status=status)
