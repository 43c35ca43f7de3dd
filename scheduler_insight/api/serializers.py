from typing import Any

from rest_framework import serializers

from scheduler_insight.accounts.roles import permissions_of
from scheduler_insight.clusters.models import Cluster, Node, Poll, Queue, SettingsVersion, StateSpan
from scheduler_insight.clusters.state import ClusterState
from scheduler_insight.jobs.masking import Own, sees


def own_of(serializer: serializers.Field[Any, Any, Any, Any], cluster: Cluster) -> Own:
    """Commands serialize without a request, and see all."""
    request = serializer.context.get("request")
    return permissions_of(request.user).own(cluster.name) if request else None


class ClusterSerializer(serializers.Serializer[ClusterState]):
    name = serializers.CharField(source="cluster.name")
    kind = serializers.CharField(source="cluster.kind")
    flavour = serializers.CharField(source="cluster.flavour")
    version = serializers.CharField(source="cluster.version")
    urls = serializers.JSONField(source="cluster.urls")
    interval_s = serializers.IntegerField(source="cluster.interval_s")
    paused = serializers.BooleanField()
    recording = serializers.BooleanField(source="cluster.recording")
    read_at = serializers.DateTimeField(allow_null=True)
    stale = serializers.BooleanField(help_text="The last poll failed, or polls have stopped.")
    observed = serializers.SerializerMethodField(help_text="False if no poll speaks for the moment asked for.")
    error = serializers.CharField()
    notices = serializers.JSONField()
    totals = serializers.JSONField()

    def get_observed(self, state: ClusterState) -> bool:
        return bool(state.totals)


class PollSerializer(serializers.ModelSerializer[Poll]):
    call_count = serializers.IntegerField()

    class Meta:
        model = Poll
        fields = (
            "at",
            "ok",
            "trouble",
            "error",
            "endpoint",
            "duration_ms",
            "call_count",
            "calls",
            "changes",
            "gap_since",
            "totals",
        )


class QueueSerializer(serializers.ModelSerializer[Queue]):
    id = serializers.CharField(source="path")

    class Meta:
        model = Queue
        fields = ("id", "parent", "leaf", "state", "shares", "users")

    def to_representation(self, instance: Queue) -> dict[str, Any]:
        own = own_of(self, instance.cluster)
        users = {user: used for user, used in instance.users.items() if sees(own, user)}
        return super().to_representation(instance) | {"users": users}


class NodeSerializer(serializers.ModelSerializer[Node]):
    id = serializers.CharField(source="scheduler_id")
    containers = serializers.IntegerField(allow_null=True, help_text="Null for a past moment of which it is not kept.")

    class Meta:
        model = Node
        fields = ("id", "host", "rack", "partition", "up", "state", "health", "total", "used", "containers")


class StateSpanSerializer(serializers.ModelSerializer[StateSpan]):
    class Meta:
        model = StateSpan
        fields = ("state", "detail", "started_at", "ended_at")


class UsageSerializer(serializers.Serializer[Any]):
    at = serializers.DateTimeField()
    amounts = serializers.JSONField()


class SettingsVersionSerializer(serializers.ModelSerializer[SettingsVersion]):
    class Meta:
        model = SettingsVersion
        fields = ("at", "values", "assumed")
