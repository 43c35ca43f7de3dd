from typing import Any

from django.contrib.auth.models import User
from django.contrib.auth.views import LoginView

from scheduler_insight.accounts.users import FIRST_USER_HINT


class SignIn(LoginView):
    template_name = "login.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(**kwargs) | {
            "first_user_hint": "" if User.objects.exists() else FIRST_USER_HINT
        }
