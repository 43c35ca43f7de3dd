from functools import cached_property
from typing import Any

import msgspec
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from scheduler_insight.accounts.sight import sight_of
from scheduler_insight.catalogue.advice import with_advice
from scheduler_insight.catalogue.layers import Edits
from scheduler_insight.catalogue.models import Reading
from scheduler_insight.catalogue.readings import readings_of
from scheduler_insight.catalogue.store import stored_edits
from scheduler_insight.history.masking import Own, masked, sees
from scheduler_insight.history.models import (
    AllocationAttempt,
    Application,
    Cluster,
    ExitState,
    Node,
    Poll,
    Queue,
    Run,
    SettingsVersion,
    StateSpan,
    Usage,
    VerdictSpan,
)
from scheduler_insight.history.queries import runs_of
from scheduler_insight.history.verdicts import DatedVerdict, verdict_of
from scheduler_insight.polling.questions import full_verdict

from .schema import reference


def own_of(serializer: serializers.Field[Any, Any, Any, Any], cluster: Cluster) -> Own:
    """Commands serialize without a request, and see all."""
    request = serializer.context.get("request")
    return sight_of(request.user).own(cluster.name) if request else None


class ClusterSerializer(serializers.ModelSerializer[Cluster]):
    stale = serializers.BooleanField(help_text="The last poll failed, or polls have stopped.")
    observed = serializers.SerializerMethodField(help_text="False if no poll speaks for the moment asked for.")

    class Meta:
        model = Cluster
        fields = (
            *("name", "kind", "flavour", "version", "urls", "interval_s", "paused", "recording"),
            *("read_at", "stale", "observed", "error", "notices", "totals"),
        )

    def get_observed(self, cluster: Cluster) -> bool:
        return bool(cluster.totals)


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


class ApplicationSerializer(serializers.ModelSerializer[Application]):
    id = serializers.CharField(source="scheduler_id")
    verdict = serializers.SerializerMethodField()
    incarnation = serializers.CharField(
        help_text="Tells apart jobs that had the same id: add ?incarnation= to a route."
    )
    held = serializers.JSONField(allow_null=True, help_text="Null where the scheduler hides it from the collector.")

    class Meta:
        model = Application
        fields: tuple[str, ...] = (
            *("id", "name", "user", "queue", "state", "scheduler_state", "verdict", "final_state", "kind", "priority"),
            *("submitted_at", "started_at", "ended_at", "held", "asking", "resource_seconds", "preempted_containers"),
            *("tracking_url", "logs_url", "redacted", "project", "array", "tasks", "task_count", "incarnation"),
        )

    @extend_schema_field(reference(DatedVerdict))
    def get_verdict(self, app: Application) -> Any:
        return msgspec.to_builtins(self.verdict_of(app))

    def verdict_of(self, app: Application) -> DatedVerdict:
        return getattr(app, "told", None) or verdict_of(app)

    def to_representation(self, instance: Application) -> dict[str, Any]:
        hidden = {"held": None} if instance.redacted and not instance.held else {}
        return super().to_representation(instance) | hidden


class ExitStateSerializer(serializers.ModelSerializer[ExitState]):
    diagnostics = serializers.SerializerMethodField()

    class Meta:
        model = ExitState
        fields = ("exit_code", "cause", "rule", "summary", "diagnostics")

    def get_diagnostics(self, exit_state: ExitState) -> str:
        return exit_state.diagnostics or (exit_state.run.application.diagnostics if exit_state.statement else "")


class RunSerializer(serializers.ModelSerializer[Run]):
    id = serializers.CharField(source="scheduler_id")
    exit = ExitStateSerializer(allow_null=True)

    class Meta:
        model = Run
        fields = ("number", "id", "node", "state", "started_at", "ended_at", "logs_url", "exit")


class ReadingSerializer(serializers.ModelSerializer[Reading]):
    class Meta:
        model = Reading
        fields = ("at", "cause", "rule", "summary", "catalogue_version")


class ApplicationDetailSerializer(ApplicationSerializer):
    runs = serializers.SerializerMethodField()
    readings = serializers.SerializerMethodField(help_text="How later catalogues read its ending, newest first.")

    class Meta(ApplicationSerializer.Meta):
        fields = (*ApplicationSerializer.Meta.fields, "diagnostics", "runs", "readings")

    def verdict_of(self, app: Application) -> DatedVerdict:
        return masked(own_of(self, app.cluster), with_advice(full_verdict(app), app.cluster.name, self.edits))

    @extend_schema_field(RunSerializer(many=True))
    def get_runs(self, app: Application) -> Any:
        return RunSerializer(runs_of(app), many=True).data

    @extend_schema_field(ReadingSerializer(many=True))
    def get_readings(self, app: Application) -> Any:
        return ReadingSerializer(readings_of(app), many=True).data

    @cached_property
    def edits(self) -> Edits:
        return stored_edits()


class AttemptSerializer(serializers.ModelSerializer[AllocationAttempt]):
    application = serializers.CharField(source="application.scheduler_id", allow_null=True)
    queue = serializers.CharField(source="queue.path", allow_null=True)
    node = serializers.CharField(source="node.scheduler_id", allow_null=True)
    at_least = serializers.BooleanField(default=False, help_text="With `at`: more than `count` may have been seen.")

    class Meta:
        model = AllocationAttempt
        fields = (
            *("application", "queue", "node", "level", "outcome", "reason", "text"),
            *("count", "at_least", "first_at", "last_at"),
        )


class StateSpanSerializer(serializers.ModelSerializer[StateSpan]):
    class Meta:
        model = StateSpan
        fields = ("state", "detail", "started_at", "ended_at")


class VerdictSpanSerializer(serializers.ModelSerializer[VerdictSpan]):
    class Meta:
        model = VerdictSpan
        fields = (
            "state",
            "cause",
            "basis",
            "rule",
            "summary",
            "facts",
            "blocker",
            "catalogue_version",
            "started_at",
            "ended_at",
        )


class UsageSerializer(serializers.ModelSerializer[Usage]):
    class Meta:
        model = Usage
        fields = ("at", "amounts")


class SettingsVersionSerializer(serializers.ModelSerializer[SettingsVersion]):
    class Meta:
        model = SettingsVersion
        fields = ("at", "values", "assumed")
