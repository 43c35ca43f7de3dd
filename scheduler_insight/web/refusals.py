from datetime import timedelta
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render

from scheduler_insight.domain.wording import duration


def refusal(request: HttpRequest, status: int, title: str, reason: str) -> HttpResponse:
    if request.path_info.startswith("/api/"):
        return JsonResponse({"detail": reason}, status=status)
    return render(request, "site/refused.html", {"title": title, "reason": reason}, status=status)


def locked_out(request: HttpRequest, *details: Any) -> HttpResponse:
    wait: timedelta = settings.AXES_COOLOFF_TIME
    reason = f"Too many wrong passwords. Try again in {duration(wait.total_seconds())}, or ask an admin to unlock you."
    response = refusal(request, 429, "Locked", reason)
    response["Retry-After"] = round(wait.total_seconds())
    return response


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    advice = "Go back, reload the page and send it again. If that fails, an admin should check SCHEDULER_INSIGHT_URL."
    return refusal(request, 403, "The form was not accepted", f"{reason} {advice}")
