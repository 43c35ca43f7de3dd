from typing import Any

import msgspec
from django.core.exceptions import ValidationError
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.fields import get_error_detail
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from scheduler_insight.accounts.models import Role
from scheduler_insight.domain.resources import GPUS, MEMORY, VCORES
from scheduler_insight.explain.model import NewRequest
from scheduler_insight.explain.whatif import Answer
from scheduler_insight.queries import whatif

from .guards import needs
from .rewind import AT
from .schema import reference
from .views import InCluster


class StrictSerializer(serializers.Serializer[Any]):
    """A misspelt field would otherwise be answered as if it had not been asked."""

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, dict) and (unknown := data.keys() - self.fields.keys()):
            raise serializers.ValidationError(
                {name: [f"Unknown field; there are {', '.join(self.fields)}."] for name in unknown}
            )
        return super().to_internal_value(data)


class WhatIfRequestSerializer(StrictSerializer):
    queue = serializers.CharField(max_length=1000, allow_blank=True, default="", help_text="YARN needs it.")
    user = serializers.CharField(max_length=200, allow_blank=True, default="")
    memory_mb = serializers.IntegerField(
        min_value=1,
        max_value=whatif.MAX_MEMORY_MB,
        required=False,
        help_text="YARN needs it. On Grid Engine, for one slot.",
    )
    vcores = serializers.IntegerField(min_value=1, max_value=whatif.MAX_CORES, default=1)
    gpus = serializers.IntegerField(min_value=0, max_value=whatif.MAX_CORES, default=0)
    containers = serializers.IntegerField(min_value=1, max_value=whatif.MAX_CONTAINERS, default=1)
    partition = serializers.CharField(max_length=255, allow_blank=True, default="")
    master = serializers.BooleanField(
        default=False, help_text="A new application's master, rather than more containers."
    )
    options = serializers.CharField(
        max_length=2000, allow_blank=True, default="", help_text="On Grid Engine: -l, -pe, -q and -P, as for qsub."
    )


class WhatIfSerializer(StrictSerializer):
    request = WhatIfRequestSerializer(required=False)
    settings = serializers.DictField(child=serializers.CharField(max_length=1000), default=dict)
    drain = serializers.ListField(
        child=serializers.CharField(max_length=300), default=list, max_length=whatif.MAX_DRAINED
    )


class WhatIfSettingSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    value = serializers.CharField(help_text="The present one. Empty where it is unset.")
    takes = serializers.CharField()


class WhatIfSettingsSerializer(serializers.Serializer[Any]):
    next = serializers.URLField(allow_null=True, help_text="Always null: the list comes whole.")
    results = WhatIfSettingSerializer(many=True)


FIND = OpenApiParameter("find", str, description="Only settings with all of these words in their names.")


class WhatIf(InCluster, APIView):
    def get_permissions(self) -> Any:
        # Access lists, weights and quotas name users.
        return super().get_permissions() if self.request.method == "POST" else [needs(Role.VIEWER)()]

    @extend_schema(parameters=[AT, FIND], responses=WhatIfSettingsSerializer)
    def get(self, request: Request, name: str) -> Response:
        """The settings that can be tried, with their present values."""
        try:
            found = whatif.settings_to_try(self.state, request.query_params.get("find", ""))
        except ValidationError as error:
            raise serializers.ValidationError({"non_field_errors": error.messages}) from error
        return Response({"next": None, "results": msgspec.to_builtins(found)})

    @extend_schema(
        request=WhatIfSerializer, parameters=[AT], responses={200: reference(Answer), 400: OpenApiTypes.OBJECT}
    )
    def post(self, request: Request, name: str) -> Response:
        """Would this request start now, or ever? With these settings or nodes drained, who starts and who cannot?"""
        state, form = self.state, WhatIfSerializer(data=request.data)
        form.is_valid(raise_exception=True)
        wanted = dict(form.validated_data.get("request", {}))
        size = {name: wanted.pop(name) for name in (MEMORY, VCORES, GPUS) if name in wanted}
        asked = whatif.Question(
            NewRequest(size=size, **wanted), form.validated_data["settings"], tuple(form.validated_data["drain"])
        )
        try:
            return Response(msgspec.to_builtins(whatif.answer(state, asked, self.own)))
        except ValidationError as error:
            found = get_error_detail(error)
            by_field: dict[str, Any] = dict(found) if isinstance(found, dict) else {"non_field_errors": found}
            in_request = {
                name: by_field.pop(name) for name in list(by_field) if name in WhatIfRequestSerializer().fields
            }
            raise serializers.ValidationError(by_field | ({"request": in_request} if in_request else {})) from error
