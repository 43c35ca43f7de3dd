"""Applications as they stand, or, on a rewound cluster, as they were told at its moment."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any, TypeVar

from django.db.models import Case, F, FloatField, OuterRef, Q, QuerySet, Subquery, TextField, Value, When
from django.db.models.fields.json import KT
from django.db.models.functions import Cast, Coalesce, Concat

from scheduler_insight.domain.causes import LIVE_STATES, Cause, State
from scheduler_insight.domain.facts import QUEUES
from scheduler_insight.domain.resources import MEMORY

from .intervals import reaching
from .models import Application, Cluster, Run, Usage, VerdictSpan

S = TypeVar("S")
IS_LIVE = Q(told_state__in=LIVE_STATES)
HELD_BACK = IS_LIVE & ~Q(told_cause=Cause.NONE)
# By the column of facts: the queues that could take a job that waits without one, each with a space on both sides.
POSSIBLE_QUEUES = {
    facts: Case(
        When(
            state=State.WAITING, then=Concat(Value(" "), KT(f"{facts}__{QUEUES}"), Value(" "), output_field=TextField())
        ),
        default=Value(""),
        output_field=TextField(),
    )
    for facts in ("verdict__facts", "facts")
}
# It has no queue, and its verdict lists none.
FOR_ANY_QUEUE = Q(queue="", told_queues="  ")


def could_go_to(queue: str) -> Q:
    """A job that names no queue, or several, waits for each one that could take it."""
    return Q(told_queues__contains=f" {queue} ")


def covering(at: datetime) -> Q:
    return Q(started_at__lte=at) & (Q(ended_at=None) | Q(ended_at__gt=at))


def _span_at(at: datetime) -> QuerySet[VerdictSpan]:
    return VerdictSpan.objects.filter(covering(at), application=OuterRef("pk")).order_by("pk")


def usage_at(at: datetime, of: str) -> QuerySet[Usage]:
    return Usage.objects.filter(at__lte=at, **{of: OuterRef("pk")}).order_by("-at", "-pk")


def with_told(cluster: Cluster, rows: QuerySet[Application]) -> QuerySet[Application]:
    """Names what changes with time `told_state`, `told_cause` and so on, for filters and sorts."""
    told: dict[str, Any] = {
        "told_state": F("state"),
        "told_cause": F("cause"),
        "told_since": F("since"),
        "told_blocker": F("blocker__key"),
        "told_memory": F("memory_mb"),
        "told_queues": POSSIBLE_QUEUES["verdict__facts"],
    }
    if at := cluster.at:
        span = _span_at(at)
        memory = Cast(KT(f"amounts__used__{MEMORY}"), FloatField())
        told = {
            "told_state": Coalesce(Subquery(span.values("state")[:1]), "state"),
            "told_cause": Coalesce(Subquery(span.values("cause")[:1]), "cause"),
            "told_since": Coalesce(Subquery(span.values("started_at")[:1]), "since"),
            "told_blocker": Subquery(span.values("blocker")[:1]),
            "told_queues": Subquery(span.values_list(POSSIBLE_QUEUES["facts"])[:1]),
            "told_memory": Coalesce(Subquery(usage_at(at, "application").values_list(memory)[:1]), Value(0.0)),
        }
    return rows.alias(**told)


def with_facts(cluster: Cluster, rows: QuerySet[Application], *names: str) -> QuerySet[Application]:
    """Names each of these facts of a live verdict `fact_NAME`: text, and empty where the verdict has none."""

    def fact(name: str) -> Any:
        if cluster.at:
            return Subquery(_span_at(cluster.at).values_list(KT(f"facts__{name}"))[:1])
        return KT(f"verdict__facts__{name}")

    return rows.alias(**{f"fact_{name}": Coalesce(fact(name), Value(""), output_field=TextField()) for name in names})


def unsettled_keys(cluster: Cluster) -> QuerySet[Any]:
    """Of those that are live, or whose ending was taken back later, as when a lost agent returns."""
    if not (at := cluster.at):
        return cluster.applications.filter(state__in=LIVE_STATES).values("pk")
    # Tested in a subquery of its own, so that no plan starts from all of the cluster's applications.
    here = Subquery(Application.objects.filter(pk=OuterRef("application")).values("cluster"))
    spans = VerdictSpan.objects.filter(reaching("ended_at", at, at), started_at__lte=at)
    return spans.alias(here=here).filter(here=cluster.pk).values("application")


def unsettled(cluster: Cluster) -> QuerySet[Application]:
    return with_told(cluster, Application.objects.filter(pk__among=unsettled_keys(cluster)))


def live(cluster: Cluster) -> QuerySet[Application]:
    """By key alone, so that a further filter or grouping cannot lead the database along an index of all history."""
    keys = unsettled_keys(cluster).filter(state__in=LIVE_STATES)
    return with_told(cluster, Application.objects.filter(pk__among=keys))


def as_told(cluster: Cluster, found: Iterable[Application]) -> list[Application]:
    """On a rewound cluster, sets the rows back to its moment. They must not be saved then."""
    rows = list(found)
    for row in rows:
        row.cluster = cluster
    if not ((keys := [row.pk for row in rows]) and (at := cluster.at)):
        return rows
    told = VerdictSpan.objects.filter(covering(at), application__in=keys).order_by("-pk")
    spans = {span.application_id: span for span in told}
    spans |= {row.pk: row.job.span() for row in rows if row.job}
    held = Application.objects.filter(pk__in=keys).values_list(
        "pk", Subquery(usage_at(at, "application").values("amounts")[:1])
    )
    amounts = dict(held)
    for row in rows:
        if span := spans.get(row.pk):
            _set_back(row, span, amounts.get(row.pk) or {}, at)
    return rows


def _set_back(row: Application, span: VerdictSpan, amounts: dict[str, Any], at: datetime) -> None:
    if span.state not in LIVE_STATES and (span.cause, span.summary) == (row.cause, row.verdict["summary"]):
        return
    if span.state != row.state:
        row.scheduler_state = ""
    row.state, row.cause, row.since, row.blocker = span.state, span.cause, span.started_at, None
    row.verdict = {
        "cause": span.cause,
        "summary": span.summary,
        "basis": span.basis,
        "fault": span.fault or "none",
        "rule": span.rule or None,
        "facts": span.facts,
        "blocker": span.blocker,
    }
    row.ending = None
    row.held, row.asking = (amounts.get("used", {}), amounts.get("pending", {})) if row.live else ({}, {})
    row.memory_mb = row.held.get(MEMORY, 0)
    if row.live:
        row.started_at = row.started_at if row.started_at and row.started_at <= at else None
        row.ended_at, row.final_state, row.diagnostics = None, "", ""
        row.resource_seconds, row.preempted_containers = {}, 0


def still_open(cluster: Cluster, found: Iterable[S]) -> list[S]:
    """Takes the ends that came after the cluster's moment off these spans."""
    spans: list[Any] = list(found)
    for span in spans:
        if cluster.at and span.ended_at and span.ended_at > cluster.at:
            span.ended_at = None
    return spans


def runs_as_told(cluster: Cluster, found: Iterable[Run]) -> list[Run]:
    """Without those that began after the cluster's moment, and without the ends that came after it."""
    if not (at := cluster.at):
        return list(found)
    runs = [run for run in found if (began := run.started_at or run.ended_at) and began <= at]
    for run in runs:
        if run.ended_at and run.ended_at > at:
            run.state, run.ended_at = "running", None
            Run.exit.related.set_cached_value(run, None)
    return runs
