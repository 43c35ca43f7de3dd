from typing import Any

import msgspec
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.exceptions import NotFound, PermissionDenied
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from scheduler_insight.accounts.models import Role
from scheduler_insight.accounts.roles import REFUSALS
from scheduler_insight.domain.verdict import Gauge
from scheduler_insight.jobs.masking import sees
from scheduler_insight.jobs.people import activity_of, holdings_of, knows_user
from scheduler_insight.queries.verdicts import loaded_snapshot

from .schema import reference
from .views import InCluster


@extend_schema_field({"type": "array", "items": reference(Gauge)})
class Gauges(serializers.JSONField):
    def to_representation(self, value: Any) -> Any:
        return msgspec.to_builtins(value)


class ClusterUserSerializer(serializers.Serializer[Any]):
    id = serializers.CharField()
    waiting = serializers.IntegerField(help_text="Applications that wait, to start or for more.")
    running = serializers.IntegerField(help_text="The other live applications.")
    holds = serializers.DictField(child=serializers.DictField(child=serializers.FloatField()), help_text="By queue.")
    limits = Gauges(help_text="What one more small job would have to pass, the fullest first.")
    limits_at = serializers.DateTimeField(allow_null=True, help_text="The poll that `holds` and `limits` are from.")


class ClusterUser(InCluster, APIView):
    @extend_schema(responses=ClusterUserSerializer)
    def get(self, request: Request, name: str, id: str) -> Response:
        """One user's load and limits. `applications/?user=` has their jobs, and `shares/?by=user` their share."""
        state = self.state
        if not sees(self.own, id):
            raise PermissionDenied(REFUSALS[Role.VIEWER])
        if self.own is None and not knows_user(state, None, id):
            raise NotFound("No poll has seen a job of this user.")
        loaded = loaded_snapshot(state)
        found = {
            "id": id,
            **activity_of(state, id)._asdict(),
            "holds": {queue.path: held for queue, held in holdings_of(state, id)},
            "limits": loaded.limits(id) if loaded else [],
            "limits_at": loaded and loaded.snapshot.at,
        }
        return Response(ClusterUserSerializer(found).data)
