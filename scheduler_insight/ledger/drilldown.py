"""From a tenant's figure to the applications behind it."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple

from django.db.models import F

from scheduler_insight.history.imported import FIRST_KEY
from scheduler_insight.history.imported_filters import translated
from scheduler_insight.history.listed import applications
from scheduler_insight.history.masking import owned
from scheduler_insight.history.models import Application, Cluster

from .imported import imported_hours
from .periods import Period
from .spans import HOUR, amount, hours, rows_of
from .tenants import Tenant

# A tenant's figure is divided among its applications by this amount of theirs.
DIVIDED_BY = {"borrowed": "held", "denied": "asked"}


class Part(NamedTuple):
    application: Application
    hours: float


class Integral:
    """Of rates that each hold for a span of time. The spans do not overlap."""

    def __init__(self, spans: Iterable[tuple[float, float, float]]) -> None:
        self._spans = sorted(spans)
        self._starts = [since for since, _, _ in self._spans]
        self._before = [0.0, *accumulate((until - since) * rate for since, until, rate in self._spans)]

    def up_to(self, at: float) -> float:
        if (index := bisect_right(self._starts, at) - 1) < 0:
            return 0
        since, until, rate = self._spans[index]
        return self._before[index] + (min(at, until) - since) * rate


def hours_by_application(period: Period, tenant: Tenant, measure: str, resource: str) -> list[tuple[int, float]]:
    """Application rows with their resource-hours, the largest first. They add up to the tenant's figure.

    A reader who sees only their own jobs gets only those.
    """
    charges = tenant.charges(period).exclude(application=None).filter(owned(period.own))
    found: defaultdict[int, float] = defaultdict(float)
    if basis := DIVIDED_BY.get(measure):
        spans = rows_of(tenant.standings(period), amount(measure, resource), amount(basis, resource))
        rate = Integral((since, until, part / whole) for since, until, part, whole in spans if part and whole)
        for since, until, row, own in rows_of(charges, "application", amount(basis, resource)):
            found[row] += own * (rate.up_to(until) - rate.up_to(since)) / HOUR
    else:
        found.update(charges.values_list("application").annotate(total=hours("used", resource)).order_by())
        records = tenant.imported(period).filter(translated(period.cluster, owned(period.own)))
        found.update(records.values_list(F("pk") + FIRST_KEY).annotate(total=imported_hours(resource)).order_by())
    return sorted((item for item in found.items() if item[1] > 0), key=lambda item: (-item[1], item[0]))


def with_applications(cluster: Cluster, rows: Sequence[tuple[int, float]]) -> list[Part]:
    apps = {app.pk: app for app in applications(cluster, [row for row, _ in rows])}
    return [Part(apps[row], total) for row, total in rows if row in apps]
