from datetime import datetime
from typing import Any

from rest_framework import serializers

from scheduler_insight.shares.entries import Standing
from scheduler_insight.shares.models import Discrepancy
from scheduler_insight.storage.intervals import moment


def amounts(**options: Any) -> serializers.DictField:
    return serializers.DictField(child=serializers.FloatField(), **options)


class StandingSerializer(serializers.Serializer[Standing]):
    by = serializers.CharField()
    tenant = serializers.CharField()
    partition = serializers.CharField()
    subtree = serializers.BooleanField()
    weight = serializers.FloatField()
    held = amounts()
    asked = amounts()
    entitled = amounts()
    guaranteed = amounts()
    borrowed = amounts()
    denied = amounts()
    dominant_resource = serializers.CharField()
    dominant_share = serializers.FloatField()
    entitled_share = serializers.FloatField()
    weighted_share = serializers.FloatField(allow_null=True)
    published_share = serializers.FloatField(allow_null=True)
    started_at = serializers.SerializerMethodField()
    ended_at = serializers.SerializerMethodField()

    def get_started_at(self, row: Standing) -> datetime:
        return moment(row.start)

    def get_ended_at(self, row: Standing) -> datetime | None:
        return None if row.end is None else moment(row.end)


class ShareSerializer(serializers.Serializer[Any]):
    by = serializers.CharField()
    tenant = serializers.CharField()
    partition = serializers.CharField()
    used_hours = amounts(help_text="By resource: its amount times hours.")
    borrowed_hours = amounts()
    denied_hours = amounts()
    status = serializers.CharField(help_text="At the period's end: borrowing, owed, even or idle.")
    order = serializers.IntegerField(allow_null=True, help_text="1 for the tenant that DRF would serve next.")
    standing = StandingSerializer(allow_null=True)


class GapSerializer(serializers.Serializer[Any]):
    start = serializers.DateTimeField()
    end = serializers.DateTimeField()


class PeriodSerializer(GapSerializer):
    gaps = GapSerializer(many=True, help_text="When nothing was observed, and nobody is charged.")
    counted = serializers.ListField(
        child=serializers.CharField(), help_text="The resources that the scheduler goes by."
    )
    complete = serializers.BooleanField(help_text="False if the scheduler hides applications from the collector.")


class InPeriodSerializer(serializers.Serializer[Any]):
    next = serializers.URLField(allow_null=True)
    period = PeriodSerializer(allow_null=True)


class SharesSerializer(InPeriodSerializer):
    results = ShareSerializer(many=True)


class PartSerializer(serializers.Serializer[Any]):
    id = serializers.CharField(source="application.scheduler_id")
    name = serializers.CharField(source="application.name")
    user = serializers.CharField(source="application.user")
    queue = serializers.CharField(source="application.queue")
    hours = serializers.FloatField()


class PartsSerializer(InPeriodSerializer):
    resource = serializers.CharField()
    results = PartSerializer(many=True)


class DenialSerializer(GapSerializer):
    hours = serializers.FloatField()
    held_by = amounts(help_text="By tenant: the resource-hours that it held of these.")
    unclaimed_hours = serializers.FloatField(help_text="Denied by a limit, or while the room lay idle.")


class DenialsSerializer(InPeriodSerializer):
    resource = serializers.CharField()
    results = DenialSerializer(many=True)


class BeneficiarySerializer(serializers.Serializer[Any]):
    id = serializers.CharField()
    name = serializers.CharField()
    user = serializers.CharField()
    queue = serializers.CharField()


class PreemptionSerializer(serializers.Serializer[Any]):
    at = serializers.DateTimeField()
    victim = serializers.CharField(source="victim.id")
    user = serializers.CharField(source="victim.user")
    queue = serializers.CharField(source="victim.queue")
    containers = serializers.IntegerField()
    released = amounts()
    lost_seconds = amounts()
    lost_basis = serializers.CharField()
    beneficiaries = BeneficiarySerializer(many=True)
    beneficiary_basis = serializers.CharField()


class DiscrepancySerializer(serializers.ModelSerializer[Discrepancy]):
    summary = serializers.CharField()
    sides = amounts(help_text="Both sides' numbers.")

    class Meta:
        model = Discrepancy
        fields = (
            *("kind", "summary", "partition", "resource", "sides"),
            *("queue", "node", "applications", "started_at", "ended_at"),
        )
