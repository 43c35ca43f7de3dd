import logging
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse
from django.utils.decorators import method_decorator
from django.views.decorators.cache import never_cache
from mozilla_django_oidc.views import OIDCAuthenticationCallbackView, OIDCAuthenticationRequestView

from scheduler_insight.accounts import oidc
from scheduler_insight.accounts.outside import Refused
from scheduler_insight.web.refusals import refusal

log = logging.getLogger(__name__)
# Groups are read only at sign-in.
SESSION = timedelta(hours=12)
FAILED = "Single sign-on failed"


def _offered() -> None:
    if not settings.OIDC_ISSUER:
        raise Http404("Single sign-on is not set up.")


def _failure(request: HttpRequest, error: Exception) -> HttpResponse:
    log.warning("%s: %.500r", FAILED, error)
    reason = "The provider could not be reached, or its answer was not valid. Try again; the server's log says more."
    return refusal(request, 403, FAILED, reason)


@method_decorator([login_not_required, never_cache], "dispatch")
class Start(OIDCAuthenticationRequestView):
    def get(self, request: HttpRequest) -> Any:
        _offered()
        try:
            # The library adds its own query with another question mark.
            self.OIDC_OP_AUTH_ENDPOINT, _, query = oidc.discover()["authorization_endpoint"].partition("?")
        except oidc.FAILURES as error:
            return _failure(request, error)
        response = super().get(request)
        response["Location"] += f"&{query}" if query else ""
        return response

    def get_settings(self, attr: str, *args: Any) -> Any:
        return "" if attr == "OIDC_OP_AUTHORIZATION_ENDPOINT" else super().get_settings(attr, *args)


@method_decorator([login_not_required, never_cache], "dispatch")
class Callback(OIDCAuthenticationCallbackView):
    def get(self, request: HttpRequest) -> Any:
        _offered()
        # The library would sign out whoever follows a link with an error in it.
        if "error" in request.GET or request.GET.get("state") not in request.session.get("oidc_states", ()):
            return self.login_failure()
        try:
            return super().get(request)
        except Refused as error:
            return refusal(request, 403, "No access", str(error))
        except oidc.FAILURES as error:
            return _failure(request, error)

    def login_success(self) -> Any:
        response = super().login_success()
        # As a number of seconds, it would start again whenever the session is saved.
        self.request.session.set_expiry(SESSION)
        return response

    def login_failure(self) -> HttpResponse:
        return refusal(self.request, 403, FAILED, "It was declined, or began too long ago or in another browser.")
