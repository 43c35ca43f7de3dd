from functools import cached_property
from typing import Any

import msgspec
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.fields import BooleanField, CharField, DateTimeField, IntegerField, JSONField

from scheduler_insight.accounts.roles import permissions_of
from scheduler_insight.catalogue.advice import with_advice
from scheduler_insight.catalogue.layers import Edits
from scheduler_insight.catalogue.store import stored_edits
from scheduler_insight.domain.verdict import Fix
from scheduler_insight.jobs.efficiency import Efficiency
from scheduler_insight.jobs.logs import logs_note, with_excerpt
from scheduler_insight.jobs.masking import masked
from scheduler_insight.jobs.sizing import next_requests
from scheduler_insight.jobs.verdicts import DatedVerdict
from scheduler_insight.jobs.view import JobView, readings_of, runs_of
from scheduler_insight.queries.verdicts import full_verdict

from .schema import reference
from .serializers import own_of


class ApplicationSerializer(serializers.Serializer[Any]):
    id = CharField(source="scheduler_id")
    name = CharField()
    user = CharField()
    queue = CharField()
    state = CharField()
    scheduler_state = CharField()
    verdict = serializers.SerializerMethodField()
    efficiency = serializers.SerializerMethodField()
    final_state = CharField()
    kind = CharField()
    priority = IntegerField()
    submitted_at = DateTimeField(allow_null=True)
    started_at = DateTimeField(allow_null=True)
    ended_at = DateTimeField(allow_null=True)
    held = JSONField(allow_null=True, help_text="Null where the scheduler hides it from the collector.")
    asking = JSONField()
    resource_seconds = JSONField()
    preempted_containers = IntegerField()
    tracking_url = CharField()
    logs_url = CharField()
    redacted = BooleanField()
    project = CharField()
    array = CharField()
    tasks = CharField()
    task_count = IntegerField()
    incarnation = CharField(help_text="Tells apart jobs that had the same id: add ?incarnation= to a route.")

    @extend_schema_field(reference(DatedVerdict))
    def get_verdict(self, job: JobView) -> Any:
        return msgspec.to_builtins(self.verdict_of(job))

    def verdict_of(self, job: JobView) -> DatedVerdict:
        return job.verdict

    @extend_schema_field({"allOf": [reference(Efficiency)], "nullable": True})
    def get_efficiency(self, job: JobView) -> Any:
        return msgspec.to_builtins(job.efficiency)

    def to_representation(self, instance: JobView) -> dict[str, Any]:
        hidden = {"held": None} if instance.redacted and not instance.held else {}
        return super().to_representation(instance) | hidden


class ExitStateSerializer(serializers.Serializer[Any]):
    exit_code = IntegerField(allow_null=True)
    cause = CharField()
    rule = CharField()
    summary = CharField()
    diagnostics = CharField(source="all_diagnostics")


class RunSerializer(serializers.Serializer[Any]):
    number = IntegerField()
    id = CharField(source="scheduler_id")
    node = CharField()
    state = CharField()
    started_at = DateTimeField(allow_null=True)
    ended_at = DateTimeField(allow_null=True)
    logs_url = CharField()
    exit = ExitStateSerializer(allow_null=True)


class ReadingSerializer(serializers.Serializer[Any]):
    at = DateTimeField()
    cause = CharField()
    rule = CharField()
    summary = CharField()
    catalogue_version = CharField()


class ApplicationDetailSerializer(ApplicationSerializer):
    # Its context has the cluster's `state`.
    diagnostics = CharField()
    next_requests = serializers.SerializerMethodField(help_text="What to ask for next time, by its earlier runs.")
    runs = serializers.SerializerMethodField()
    logs_note = serializers.SerializerMethodField(
        help_text="Why its logs gave no root cause, or that they are being read."
    )
    readings = serializers.SerializerMethodField(help_text="How later catalogues read its ending, newest first.")

    def verdict_of(self, job: JobView) -> DatedVerdict:
        verdict, request = full_verdict(self.context["state"], job), self.context.get("request")
        if not request or permissions_of(request.user).may_read_logs(job.cluster.name, job.user):
            verdict = with_excerpt(job, verdict)
        return masked(own_of(self, job.cluster), with_advice(verdict, job.cluster.name, self.edits))

    @extend_schema_field({"type": "array", "items": reference(Fix)})
    def get_next_requests(self, job: JobView) -> Any:
        return msgspec.to_builtins(list(next_requests(self.context["state"], job)))

    def get_logs_note(self, job: JobView) -> str:
        return logs_note(self.context["state"], job, ask="request" in self.context)

    @extend_schema_field(RunSerializer(many=True))
    def get_runs(self, job: JobView) -> Any:
        return RunSerializer(runs_of(self.context["state"], job), many=True).data

    @extend_schema_field(ReadingSerializer(many=True))
    def get_readings(self, job: JobView) -> Any:
        readings = readings_of(self.context["state"], job)
        return ReadingSerializer(readings, many=True).data if readings else []

    @cached_property
    def edits(self) -> Edits:
        return stored_edits()


class AttemptSerializer(serializers.Serializer[Any]):
    application = CharField(allow_null=True)
    queue = CharField(allow_null=True)
    node = CharField(allow_null=True)
    level = CharField()
    outcome = CharField()
    reason = CharField()
    text = CharField()
    count = IntegerField()
    at_least = BooleanField(help_text="With `at`: more than `count` may have been seen.")
    first_at = DateTimeField()
    last_at = DateTimeField()


class VerdictSpanSerializer(serializers.Serializer[Any]):
    state = CharField()
    cause = CharField()
    basis = CharField()
    rule = CharField()
    summary = CharField()
    facts = JSONField()
    blocker = CharField()
    catalogue_version = CharField()
    started_at = DateTimeField()
    ended_at = DateTimeField(allow_null=True)
