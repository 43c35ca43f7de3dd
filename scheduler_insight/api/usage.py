from datetime import timedelta
from typing import Any

from drf_spectacular.utils import extend_schema, extend_schema_serializer
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from scheduler_insight.jobs.masking import sees
from scheduler_insight.jobs.usage import GROUPS, day_of, usage_by

from .views import InCluster

MAX_DAYS = 36_500


class UsageQuestion(serializers.Serializer[Any]):
    by = serializers.ChoiceField(GROUPS, default=GROUPS[0])
    days = serializers.IntegerField(
        min_value=1,
        max_value=MAX_DAYS,
        required=False,
        help_text="From the start of the day, in UTC, so many days ago. Default: all.",
    )


class UsedSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    runs = serializers.IntegerField()
    wallclock_s = serializers.FloatField()
    slot_s = serializers.FloatField()
    cpu_s = serializers.FloatField()


@extend_schema_serializer(many=False)
class UsedListSerializer(serializers.Serializer[Any]):
    next = serializers.URLField(allow_null=True, help_text="Always null.")
    results = UsedSerializer(many=True)
    before = serializers.DateField(allow_null=True, help_text="With `at`: only days before this one count, in UTC.")


class AccountedUse(InCluster, APIView):
    gaps_too = True

    @extend_schema(operation_id="clusters_usage_list", parameters=[UsageQuestion], responses=UsedListSerializer)
    def get(self, request: Request, name: str) -> Response:
        """Totals of Grid Engine's accounting records, the largest CPU time first."""
        question, state = UsageQuestion(data=request.query_params), self.state
        question.is_valid(raise_exception=True)
        by, days = question.validated_data["by"], question.validated_data.get("days")
        rows = usage_by(state, by, state.now - timedelta(days=days) if days else None)
        shown = [row for row in rows if by != "user" or sees(self.own, row.name)]
        return Response(
            UsedListSerializer({"next": None, "results": shown, "before": state.at and day_of(state.at)}).data
        )
