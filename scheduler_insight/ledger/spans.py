"""Reading the spans that touch a period."""

from typing import Any, TypeVar

from django.db.models import F, FloatField, Func, QuerySet, Sum, Value
from django.db.models.fields.json import KeyTextTransform
from django.db.models.functions import Cast, Coalesce, Greatest, Least

from scheduler_insight.history.intervals import reaching

from .models import Capacity, Charge, Standing
from .periods import Period

S = TypeVar("S", Capacity, Charge, Standing)
HOUR = 3600


def during(model: type[S], period: Period, **filters: Any) -> QuerySet[S]:
    """Each with `since` and `until`, cut to the period."""
    start, end = period.start.timestamp(), period.end.timestamp()
    rows = model.objects.filter(reaching("end", start, end, cluster=period.cluster), start__lte=end, **filters)
    since = Greatest(F("start"), Value(start))
    until = Greatest(Least(Coalesce(F("end"), Value(period.seen_until)), Value(end)), since)
    return rows.annotate(since=since, until=until)


def at_end(model: type[S], period: Period, **filters: Any) -> QuerySet[S]:
    """As the last poll before the period's end saw it. Nothing, if that end lies in a gap that has closed."""
    at = period.seen_until
    return model.objects.filter(reaching("end", at, at, cluster=period.cluster), start__lte=at, **filters)


def amount(field: str, resource: str) -> Func:
    return Coalesce(Cast(KeyTextTransform(resource, field), FloatField()), Value(0.0))


def hours(field: str, resource: str) -> Sum:
    return Sum(amount(field, resource) * (F("until") - F("since")) / HOUR, output_field=FloatField())


def rows_of(spans: QuerySet[Any], *columns: Any) -> list[tuple[Any, ...]]:
    """From `during`: each span's two ends, and then the columns."""
    return list(spans.values_list("since", "until", *columns))
