"""The charges of imported jobs that ran once. They are worked out from the jobs' rows, and are in no series."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import msgspec
from django.db.models import F, FloatField, Q, QuerySet, Sum, Value
from django.db.models.functions import Coalesce, Greatest, Least

from scheduler_insight.clusters.models import Name
from scheduler_insight.domain import resources
from scheduler_insight.domain.resources import Resources
from scheduler_insight.jobs.lists import named, of_users
from scheduler_insight.jobs.models import ENDED, SHORT_SCALES, Job
from scheduler_insight.storage.intervals import LENGTHS, reaching
from scheduler_insight.storage.rows import of_cluster

from .periods import Period
from .record.charges import INSTANT
from .spans import HOUR


def imported_hours(
    period: Period, partition: str, by: str, members: Sequence[str] | None = None
) -> dict[str, Resources]:
    """By tenant: of all, or of those named."""
    jobs = _during(period, partition, Q() if members is None else named(period.cluster, by, *members))
    sums = list(jobs.values_list(by, "size").annotate(total=Sum("seconds", output_field=FloatField())).order_by())
    texts = _texts(key for tenant, size, _ in sums for key in (tenant, size))
    found: defaultdict[str, Resources] = defaultdict(dict)
    for tenant, size, seconds in sums:
        found[texts[tenant]] = resources.add(found[texts[tenant]], msgspec.json.decode(texts[size]), seconds / HOUR)
    return found


def hours_by_imported_job(
    period: Period, partition: str, by: str, members: Sequence[str], resource: str
) -> dict[int, float]:
    """By the key of each that the reader may see."""
    jobs = _during(period, partition, named(period.cluster, by, *members) & of_users(period.cluster, period.own))
    rows = list(jobs.values_list("pk", "size", F("seconds")))
    amounts = {key: msgspec.json.decode(text).get(resource, 0) for key, text in _texts(row[1] for row in rows).items()}
    return {key: amounts[size] * seconds / HOUR for key, size, seconds in rows}


def _during(period: Period, partition: str, payers: Q) -> QuerySet[Job]:
    """Each with the `seconds` of its wall clock that fall into the period, when spread from its start to its end."""
    cluster, (start, end) = period.cluster, period.seconds
    if partition or not cluster.scheduler.accounting:
        return Job.objects.none().alias(seconds=Value(0.0))
    began = Least(Coalesce("started", "submitted", "since"), F("since") - INSTANT)
    within = Greatest(Least(F("since"), Value(end)) - Greatest(began, Value(start)), Value(0.0))
    short = Q(ENDED, cluster=cluster, since__gt=start, since__lte=end + LENGTHS[SHORT_SCALES - 1])
    touching = short | reaching("since", start, end, scale__gt=SHORT_SCALES)
    rows = of_cluster(Job, cluster).filter(touching, payers, wallclock_s__gt=0)
    return rows.alias(seconds=F("wallclock_s") * within / (F("since") - began))


def _texts(keys: Iterable[int]) -> dict[int, str]:
    return dict(Name.objects.filter(pk__any_of=set(keys)).values_list("pk", "text"))
