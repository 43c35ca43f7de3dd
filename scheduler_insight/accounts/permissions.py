from django.conf import settings
from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request
from rest_framework.views import APIView


class SignedIn(IsAuthenticated):
    def has_permission(self, request: Request, view: APIView) -> bool:
        return settings.DEMO or super().has_permission(request, view)
