from typing import Any

import msgspec
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from scheduler_insight.api.schema import reference
from scheduler_insight.domain.verdict import Fix, Holder
from scheduler_insight.problems.console import ProblemView, Trend
from scheduler_insight.problems.description import ranked
from scheduler_insight.problems.leads import leads
from scheduler_insight.problems.models import Acknowledgement, Change, Failure, ProblemState, Thresholds

MAX_LEADS = 20


class Plain(serializers.Serializer[Any]):
    pass


@extend_schema_field({"oneOf": [reference(Fix), {"type": "null"}]})
class FixField(serializers.ReadOnlyField):
    def to_representation(self, value: Any) -> Any:
        return msgspec.to_builtins(value)


@extend_schema_field({"type": "array", "items": reference(Holder)})
class HoldersField(FixField):
    pass


class Counts(serializers.DictField):
    child = serializers.IntegerField()

    def to_representation(self, value: Any) -> Any:
        return ranked(value)


class AffectedJobSerializer(Plain):
    id = serializers.CharField()
    name = serializers.CharField()
    user = serializers.CharField()
    queue = serializers.CharField()
    since = serializers.DateTimeField(allow_null=True)


class WaitGroupSerializer(Plain):
    cause = serializers.CharField()
    blocker = serializers.CharField()
    queue = serializers.CharField(help_text="Given where there is no blocker.")
    count = serializers.IntegerField()


class SharedSerializer(Plain):
    aspect = serializers.CharField(help_text="node, user, queue or name")
    value = serializers.CharField()
    count = serializers.IntegerField()


class ComparisonSerializer(Plain):
    node = serializers.CharField()
    up = serializers.BooleanField()
    failed = serializers.IntegerField()
    runs = serializers.IntegerField()
    users = serializers.IntegerField()
    peers_failed = serializers.IntegerField()
    peers_runs = serializers.IntegerField()


class AcknowledgementSerializer(serializers.ModelSerializer[Acknowledgement]):
    class Meta:
        model = Acknowledgement
        fields = ("by", "at", "note")
        read_only_fields = ("by", "at")


class ProblemSerializer(Plain):
    id = serializers.IntegerField(source="problem.pk")
    cluster = serializers.CharField(source="cluster.name")
    kind = serializers.CharField(source="problem.kind", help_text="wait, never-starts, failure or suspect-node")
    cause = serializers.CharField(source="description.cause")
    title = serializers.CharField(source="description.title")
    summary = serializers.CharField(source="description.summary", help_text="The verdict on `example`.")
    example = AffectedJobSerializer(source="description.example", allow_null=True)
    basis = serializers.CharField(source="description.basis")
    fault = serializers.CharField(source="description.fault")
    rule = serializers.CharField(source="description.rule")
    open = serializers.BooleanField(source="is_open")
    started_at = serializers.DateTimeField(help_text="When it was first seen.")
    back_since = serializers.DateTimeField(allow_null=True, help_text="When it last returned after having closed.")
    start_unseen = serializers.BooleanField(source="problem.start_unseen", help_text="It may have started earlier.")
    closed_at = serializers.DateTimeField(allow_null=True)
    as_of = serializers.DateTimeField(source="state.read_at")
    count = serializers.IntegerField(source="reading.count", help_text="Applications that wait, or runs that failed.")
    lost_s = serializers.IntegerField()
    trend = serializers.CharField(help_text=", ".join(Trend))
    fix = FixField(source="description.fix")
    fix_deferred = serializers.BooleanField(source="description.fix_deferred", help_text="The example's route has it.")
    advice = serializers.CharField(help_text="The site's own, for the rule.")
    runbook = serializers.CharField()
    users = Counts(source="description.users")
    queues = Counts(source="description.queues")
    nodes = Counts(source="description.nodes")
    sample = serializers.IntegerField(source="description.sample", help_text="How many failures those counts cover.")
    shared = SharedSerializer(source="description.shared", many=True)
    applications = AffectedJobSerializer(
        source="description.jobs", many=True, help_text="Those that have waited longest."
    )
    groups = WaitGroupSerializer(source="description.groups", many=True, help_text="Filters that list all the waiters.")
    holders = HoldersField(source="description.holders")
    holder_count = serializers.IntegerField(source="description.holder_count")
    held_by = serializers.ListField(
        source="description.held_by", child=serializers.CharField(), help_text="Users, by how much they hold in all."
    )
    suspect = serializers.IntegerField(
        source="description.suspect",
        allow_null=True,
        help_text="The problem of the suspect node behind these failures.",
    )
    comparison = ComparisonSerializer(source="description.comparison", allow_null=True)
    merged_into = serializers.IntegerField(
        source="description.merged_into",
        allow_null=True,
        help_text="The problem that a rule has moved its failures to.",
    )
    acknowledgement = AcknowledgementSerializer(allow_null=True, help_text="The newest of `acknowledgements`.")
    acknowledgements = AcknowledgementSerializer(many=True, help_text="All that stand, the oldest first.")


class ClusterChangeSerializer(serializers.ModelSerializer[Change]):
    kind = serializers.CharField(help_text=", ".join(Change.Of.values))

    class Meta:
        model = Change
        fields = ("since", "at", "kind", "subject", "aspect", "before", "after", "note")


class LeadSerializer(Plain):
    change = ClusterChangeSerializer()
    related = serializers.BooleanField()
    before_s = serializers.IntegerField()


class ProblemDetailSerializer(ProblemSerializer):
    drain = FixField(help_text="Drains the node that a storm's failures have in common, if it is not suspect.")
    leads = serializers.SerializerMethodField(help_text="Changes just before it began. They prove nothing.")

    @extend_schema_field(LeadSerializer(many=True))
    def get_leads(self, found: ProblemView) -> Any:
        return LeadSerializer(leads(found)[:MAX_LEADS], many=True).data


class FailedRunSerializer(serializers.ModelSerializer[Failure]):
    class Meta:
        model = Failure
        fields = ("application", "run", "name", "user", "queue", "node", "cause", "summary", "lost_s", "at")


class ProblemReadingSerializer(serializers.ModelSerializer[ProblemState]):
    open = serializers.BooleanField(source="active")

    class Meta:
        model = ProblemState
        fields = ("at", "open", "cause", "count", "lost_s")


class ThresholdsSerializer(serializers.ModelSerializer[Thresholds]):
    class Meta:
        model = Thresholds
        fields = ("wait_s", "alert_lost_s", "alert_failures")
