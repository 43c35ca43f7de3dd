"""Look-ups that the ledger's pages and API routes share."""

import django_filters as filters
from django.db.models import QuerySet

from .audit import Kind
from .models import Discrepancy, Preemption
from .periods import Period


class DiscrepancyFilter(filters.FilterSet):
    kind = filters.ChoiceFilter(choices=[(kind.value, kind.value) for kind in Kind])
    open = filters.BooleanFilter(field_name="ended_at", lookup_expr="isnull", label="Still stands")

    class Meta:
        model = Discrepancy
        fields = ("queue", "node")


def preemptions_in(period: Period) -> QuerySet[Preemption]:
    rows = period.cluster.preemptions.filter(at__gte=period.start, at__lte=period.end).select_related("victim")
    return rows.defer("victim__diagnostics", "victim__ending", "victim__verdict")
