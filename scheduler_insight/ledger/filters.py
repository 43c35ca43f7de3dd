"""Look-ups that the ledger's pages and API routes share."""

from collections.abc import Iterable

import django_filters as filters
from django.db.models import Case, Q, QuerySet, When

from scheduler_insight.history.masking import Own, owned, sees
from scheduler_insight.history.models import Cluster
from scheduler_insight.history.past import until
from scheduler_insight.history.told import covering

from .audit import Kind
from .models import Discrepancy, Preemption
from .periods import Period


class DiscrepancyFilter(filters.FilterSet):
    kind = filters.ChoiceFilter(choices=[(kind.value, kind.value) for kind in Kind])
    open = filters.BooleanFilter(field_name="stands", label="Still stands")

    class Meta:
        model = Discrepancy
        fields = ("queue", "node")


def discrepancies_of(cluster: Cluster) -> QuerySet[Discrepancy]:
    stands = covering(cluster.at) if cluster.at else Q(ended_at=None)
    return until(cluster, cluster.discrepancies.alias(stands=Case(When(stands, True), default=False)), "started_at")


def standing_discrepancies(cluster: Cluster) -> QuerySet[Discrepancy]:
    return cluster.discrepancies.filter(covering(cluster.at) if cluster.at else Q(ended_at=None))


def preemptions_in(period: Period) -> QuerySet[Preemption]:
    rows = period.cluster.preemptions.filter(at__gte=period.start, at__lte=period.end).select_related("victim")
    rows = rows.filter(owned(period.own, "victim__user"))
    return rows.defer("victim__diagnostics", "victim__ending", "victim__verdict")


def masked_preemptions(own: Own, found: Iterable[Preemption]) -> list[Preemption]:
    rows, nameless = list(found), {"id": "", "name": "", "user": ""}
    for row in rows:
        row.beneficiaries = [app if sees(own, app["user"]) else app | nameless for app in row.beneficiaries]
    return rows
