from typing import Any

from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_serializer
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from scheduler_insight.jobs.forms import WasteForm
from scheduler_insight.jobs.waste import GROUPS, RESOURCES, wasted

from .views import InCluster

QUESTION = [
    OpenApiParameter("by", enum=GROUPS, default=GROUPS[0]),
    OpenApiParameter("resource", enum=tuple(RESOURCES), default="memory_mb"),
    OpenApiParameter("days", int, default=30),
]


class WastedSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    user = serializers.CharField(help_text="Of a recurring job.")
    held_hours = serializers.FloatField()
    unused_hours = serializers.FloatField()
    while_others_waited_hours = serializers.FloatField()


@extend_schema_serializer(many=False)
class WastedListSerializer(serializers.Serializer[Any]):
    next = serializers.URLField(allow_null=True, help_text="Always null.")
    unit = serializers.CharField()
    results = WastedSerializer(many=True)


class Waste(InCluster, APIView):
    gaps_too = True

    @extend_schema(operation_id="clusters_waste_list", parameters=QUESTION, responses=WastedListSerializer)
    def get(self, request: Request, name: str) -> Response:
        """What measured runs held and did not use: the 1,000 largest."""
        if not (form := WasteForm(request.query_params)).is_valid():
            raise serializers.ValidationError(dict(form.errors))
        rows, unit = wasted(self.state, self.own, **form.cleaned_data), RESOURCES[form.cleaned_data["resource"]][1]
        return Response(WastedListSerializer({"next": None, "unit": unit, "results": rows}).data)
