"""The charges of imported jobs that ran once. They are worked out from the jobs' records, and are in no table."""

from collections.abc import Iterable

from django.db.models import F, FloatField, Q, QuerySet, Sum, Value
from django.db.models.functions import Coalesce, Greatest, Least

from scheduler_insight.domain import resources
from scheduler_insight.history.imported import Job
from scheduler_insight.history.imported_filters import translated
from scheduler_insight.history.intervals import LENGTHS, reaching
from scheduler_insight.history.models import Receipt
from scheduler_insight.history.models.receipts import SHORT_SCALES, STANDS_FOR_A_JOB
from scheduler_insight.history.record.rows import of_cluster

from .models import Charge
from .periods import Period
from .record.charges import INSTANT, lifetime, past_charge
from .spans import HOUR, amount

# By the column of a charge.
PAYERS = {"user": "user__text", "queue": "queue__text", "project": "shape__project"}


def imported_during(period: Period, partition: str, payers: Q) -> QuerySet[Receipt]:
    """Each with the `seconds` of its wall clock that fall into the period, when spread from its start to its end."""
    cluster, start, end = period.cluster, period.start.timestamp(), period.end.timestamp()
    if partition or not cluster.scheduler.accounting:
        return Receipt.objects.none().annotate(seconds=Value(0.0))
    began = Least(Coalesce("started", "submitted", "at"), F("at") - INSTANT)
    within = Greatest(Least(F("at"), Value(end)) - Greatest(began, Value(start)), Value(0.0))
    short = Q(STANDS_FOR_A_JOB, cluster=cluster, at__gt=start, at__lte=end + LENGTHS[SHORT_SCALES - 1])
    touching = short | reaching("at", start, end, scale__gt=SHORT_SCALES)
    rows = of_cluster(Receipt, cluster).filter(touching, translated(cluster, payers), wallclock_s__gt=0)
    return rows.alias(seconds=F("wallclock_s") * within / (F("at") - began))


def imported_hours(resource: str) -> Sum:
    return Sum(amount("shape__size", resource) * F("seconds") / HOUR, output_field=FloatField())


def charges_of(jobs: Iterable[Job]) -> list[Charge]:
    return [
        Charge(**past_charge(job.telling.cluster.pk, job.key, job.app, {}, seconds, lifetime(job.app, 0)))
        for job in jobs
        if (seconds := resources.positive(job.app.resource_seconds))
    ]
