from typing import Any

from django.conf import settings
from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request


class SignedIn(IsAuthenticated):
    def has_permission(self, request: Request, view: Any) -> bool:
        return settings.DEMO or super().has_permission(request, view)
