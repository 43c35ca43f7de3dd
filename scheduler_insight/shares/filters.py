"""Look-ups that the ledger's pages and API routes share."""

from collections.abc import Iterable

import django_filters as filters
from django.db.models import Case, QuerySet, When
from msgspec.structs import replace

from scheduler_insight.clusters.series import position_of
from scheduler_insight.clusters.state import ClusterState
from scheduler_insight.jobs.masking import Own, sees

from .audit import Kind
from .balances import PROJECT
from .entries import PREEMPTIONS, Party, Preemption
from .models import Discrepancy
from .periods import Period
from .tenants import Tenant


class DiscrepancyFilter(filters.FilterSet):
    kind = filters.ChoiceFilter(choices=[(kind.value, kind.value) for kind in Kind])
    open = filters.BooleanFilter(field_name="stands", label="Still stands")

    class Meta:
        model = Discrepancy
        fields = ("queue", "node")


def discrepancies_of(state: ClusterState) -> QuerySet[Discrepancy]:
    stands = Case(When(state.covering, True), default=False)
    return state.until(state.cluster.discrepancies.alias(stands=stands), "started_at")


def standing_discrepancies(state: ClusterState) -> QuerySet[Discrepancy]:
    return state.cluster.discrepancies.filter(state.covering)


def preemptions_in(period: Period, tenant: Tenant | None = None) -> list[Preemption]:
    """The newest first, of all victims that the reader may see or of one tenant's."""

    def is_wanted(one: Preemption) -> bool:
        of_tenant = not tenant or getattr(one if tenant.by == PROJECT else one.victim, tenant.by) in tenant.members
        return of_tenant and sees(period.own, one.victim.user)

    found = (one for _, one in PREEMPTIONS.between(period.cluster, *period.seconds))
    return sorted(filter(is_wanted, found), key=position_of, reverse=True)


def masked_preemptions(own: Own, found: Iterable[Preemption]) -> list[Preemption]:
    def shown(job: Party) -> Party:
        return job if sees(own, job.user) else Party("", "", "", job.queue)

    return [replace(one, beneficiaries=list(map(shown, one.beneficiaries))) for one in found]
