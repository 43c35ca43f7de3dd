"""From a tenant's figure to the applications behind it."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple

from scheduler_insight.clusters.models import Cluster
from scheduler_insight.clusters.state import state_at
from scheduler_insight.jobs import store
from scheduler_insight.jobs.masking import sees
from scheduler_insight.jobs.view import JobView, views_of_stored

from .imported import hours_by_imported_job
from .periods import Period
from .spans import HOUR, charges, standings
from .tenants import Tenant

# A tenant's figure is divided among its applications by this amount of theirs.
DIVIDED_BY = {"borrowed": "held", "denied": "asked"}


class Part(NamedTuple):
    application: JobView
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
    """Jobs' keys with their resource-hours, the largest first. They add up to the tenant's figure.

    A reader who sees only their own jobs gets only those.
    """
    paid = charges(period, lambda payer: tenant.pays(payer) and sees(period.own, payer.user))
    found: defaultdict[int, float] = defaultdict(float)
    if basis := DIVIDED_BY.get(measure):
        rate = Integral(
            (since, until, part / whole)
            for since, until, span in standings(period, tenant.holds)
            if (part := getattr(span, measure).get(resource)) and (whole := getattr(span, basis).get(resource))
        )
        for since, until, charge in paid:
            found[charge.job] += (
                getattr(charge, basis).get(resource, 0) * (rate.up_to(until) - rate.up_to(since)) / HOUR
            )
    else:
        for since, until, charge in paid:
            found[charge.job] += charge.used.get(resource, 0) * (until - since) / HOUR
        found.update(hours_by_imported_job(period, tenant.partition, tenant.by, tenant.members, resource))
    found.pop(0, None)
    return sorted((item for item in found.items() if item[1] > 0), key=lambda item: (-item[1], item[0]))


def with_applications(cluster: Cluster, rows: Sequence[tuple[int, float]]) -> list[Part]:
    stored = store.with_keys(cluster, [key for key, _ in rows])
    jobs = {job.key: job for job in views_of_stored(state_at(cluster), stored)}
    return [Part(jobs[key], total) for key, total in rows if key in jobs]
