from typing import Any

from django.conf import settings
from django.contrib.auth.views import LoginView

from scheduler_insight.accounts.models import SignOn
from scheduler_insight.accounts.users import FIRST_USER_HINT, somebody_can_sign_in


class SignIn(LoginView):
    template_name = "login.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        context = super().get_context_data(**kwargs)
        if settings.OIDC_ISSUER:
            context["form"].fields["username"].widget.attrs.pop("autofocus", None)
        return context | {
            "first_user_hint": "" if somebody_can_sign_in() else FIRST_USER_HINT,
            "oidc": bool(settings.OIDC_ISSUER),
            "by_proxy": hasattr(self.request.user, "profile") and self.request.user.profile.sign_on == SignOn.PROXY,
        }
