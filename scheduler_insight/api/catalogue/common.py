from collections.abc import Iterable
from typing import Any

import msgspec
from django.core.exceptions import ValidationError
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter
from rest_framework import serializers
from rest_framework.fields import get_error_detail
from rest_framework.response import Response
from rest_framework.views import APIView

from scheduler_insight.accounts.models import Role
from scheduler_insight.api.guards import needs
from scheduler_insight.api.schema import reference
from scheduler_insight.api.whatif import StrictSerializer
from scheduler_insight.catalogue import store
from scheduler_insight.catalogue.layers import Edits
from scheduler_insight.catalogue.preview import Outcome, preview

DRY_RUN = OpenApiParameter("dry_run", bool, description="Only say what would change.")
OUTCOME = {200: reference(Outcome), 400: OpenApiTypes.OBJECT, 409: OpenApiTypes.OBJECT}


class WriteOptions(StrictSerializer):
    """A misspelt dry_run must not save."""

    dry_run = serializers.BooleanField(default=False)
    cluster = serializers.CharField(default="", allow_blank=True)


class CatalogueView(APIView):
    permission_classes: Any = (needs(Role.VIEWER, to_write=Role.OPERATOR),)
    write_options = WriteOptions

    def handle_exception(self, exc: Exception) -> Response:
        if not isinstance(exc, ValidationError):
            return super().handle_exception(exc)
        refusal = serializers.ValidationError(get_error_detail(exc))
        if getattr(exc, "code", None) == store.CONFLICT:
            refusal.status_code = 409
        return super().handle_exception(refusal)

    def options_from(self, form: type[serializers.Serializer[Any]]) -> dict[str, Any]:
        options = form(data=self.request.query_params.dict())
        options.is_valid(raise_exception=True)
        return dict(options.validated_data)

    def carry_out(
        self, old: Edits, new: Edits, title: str, status: int = 200, warnings: Iterable[str] = ()
    ) -> Response:
        dry_run, foreseen = self.options_from(self.write_options)["dry_run"], preview(old, new, warnings)
        change = None if dry_run else store.save(old, new, self.request.user.get_username(), title)
        outcome = Outcome(change.pk if change else None, foreseen)
        return Response(msgspec.to_builtins(outcome), status if change else 200)
