from typing import Any

from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_serializer
from rest_framework import exceptions, serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from scheduler_insight.jobs.masking import sees
from scheduler_insight.trends import sums
from scheduler_insight.trends.forms import PERIODS, TrendForm
from scheduler_insight.trends.queries import step_length, steps_of, unused_by_day

from .views import InCluster

QUESTION = [
    OpenApiParameter("period", enum=tuple(PERIODS), default="24h"),
    OpenApiParameter("from", description="Outranks `period`."),
    OpenApiParameter("to"),
    OpenApiParameter("queue"),
    OpenApiParameter("user"),
    OpenApiParameter("cause", description="Narrows `lost_s` and the failures."),
]


def _amounts(help_text: str) -> serializers.DictField:
    return serializers.DictField(child=serializers.FloatField(), help_text=help_text)


class StepSerializer(serializers.Serializer[Any]):
    start = serializers.DateTimeField()
    started = serializers.IntegerField()
    median_wait_s = serializers.IntegerField(allow_null=True)
    p90_wait_s = serializers.IntegerField(allow_null=True)
    ended = serializers.IntegerField()
    failed = serializers.IntegerField()
    failed_by_cause = _amounts("Of failed jobs.")
    lost_s = _amounts("Seconds that jobs waited, by cause.")
    waited_for_s = _amounts("Seconds that jobs waited for room, by resource.")
    used = _amounts("On average.")
    capacity = _amounts("Of the whole cluster, on average. Empty where no poll saw it.")
    unused_s = _amounts("Resource-seconds that ended runs did not use. Only in steps of a day.")


@extend_schema_serializer(many=False)
class TrendSerializer(serializers.Serializer[Any]):
    next = serializers.URLField(allow_null=True, help_text="Always null.")
    step_s = serializers.IntegerField()
    results = StepSerializer(many=True)


class Trends(InCluster, APIView):
    gaps_too = True

    @extend_schema(operation_id="clusters_trends_list", parameters=QUESTION, responses=TrendSerializer)
    def get(self, request: Request, name: str) -> Response:
        """Waits, time lost, use, failures and waste, the oldest step first."""
        if not (form := TrendForm(request.query_params, self.state)).is_valid():
            raise serializers.ValidationError(dict(form.errors))
        asked = form.question
        if asked.by == "user" and not sees(self.own, asked.name):
            raise exceptions.PermissionDenied("Another user's trends need the viewer role.")
        length = step_length(self.state, asked)
        unused = unused_by_day(self.state, asked) if length == sums.DAY else {}
        results = [
            {
                **{name: getattr(step, name) for name in ("started", "median_wait_s", "p90_wait_s", "ended", "failed")},
                "start": step.at,
                "failed_by_cause": step.of(sums.FAILED),
                "lost_s": step.of(sums.LOST),
                "waited_for_s": step.of(sums.SHORT),
                "used": step.used,
                "capacity": step.capacity,
                "unused_s": unused.get(step.start, {}),
            }
            for step in steps_of(self.state, asked, length)
        ]
        return Response(TrendSerializer({"next": None, "step_s": length, "results": results}).data)
