from typing import Any

from django.http import HttpResponse
from drf_spectacular.utils import extend_schema
from prometheus_client import generate_latest
from rest_framework.negotiation import BaseContentNegotiation
from rest_framework.request import Request
from rest_framework.views import APIView

from scheduler_insight.accounts.models import Role
from scheduler_insight.accounts.roles import REFUSALS, permissions_of
from scheduler_insight.alerts.metrics import Figures

TEXT_FORMAT = "text/plain; version=0.0.4; charset=utf-8"


class AnyAccept(BaseContentNegotiation):
    """Every scraper reads the text format, whatever it would prefer."""

    def select_renderer(self, request: Request, renderers: Any, format_suffix: Any = None) -> Any:
        return renderers[0], renderers[0].media_type


@extend_schema(exclude=True)
class Metrics(APIView):
    content_negotiation_class = AnyAccept

    def get(self, request: Request) -> HttpResponse:
        if not permissions_of(request.user).sees_all:
            self.permission_denied(request, REFUSALS[Role.VIEWER])
        return HttpResponse(generate_latest(Figures()), content_type=TEXT_FORMAT)
