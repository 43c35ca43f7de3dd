from typing import Any

import msgspec
from django.core.exceptions import RequestDataTooBig, ValidationError
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from scheduler_insight.api.schema import reference
from scheduler_insight.api.whatif import StrictSerializer
from scheduler_insight.catalogue.paste import explain_text
from scheduler_insight.catalogue.store import stored_edits
from scheduler_insight.clusters.models import Cluster
from scheduler_insight.explain.pasted import TOO_LONG, Explanation


class PastedText(serializers.CharField):
    def __init__(self, **options: Any) -> None:
        super().__init__(allow_blank=True, trim_whitespace=False, **options)
        # A log may hold a NUL, and a paste never reaches the database.
        self.validators = []


class PasteSerializer(StrictSerializer):
    text = PastedText(help_text="At most 5 MB. It is not stored.")
    cluster = serializers.SlugRelatedField(
        slug_field="name", queryset=Cluster.objects.all(), required=False, help_text="Use this cluster's own rules too."
    )


class Explain(APIView):
    @extend_schema(
        request=PasteSerializer,
        responses={200: reference(Explanation), 400: OpenApiTypes.OBJECT, 413: OpenApiTypes.OBJECT},
    )
    def post(self, request: Request) -> Response:
        """A verdict on pasted scheduler output."""
        try:
            form = PasteSerializer(data=request.data)
            form.is_valid(raise_exception=True)
            found = explain_text(
                form.validated_data["text"], stored_edits(), str(form.validated_data.get("cluster", ""))
            )
        except (ValidationError, RequestDataTooBig):
            return Response({"text": [TOO_LONG]}, 413)
        return Response(msgspec.to_builtins(found))
