"""Look-ups that pages, API and commands share. On a rewound cluster they answer for its moment."""

from collections.abc import Iterable
from itertools import chain

from django.db.models import Exists, F, Max, OuterRef, Q, QuerySet

from scheduler_insight.domain import ranges
from scheduler_insight.domain.causes import State

from .filters import within
from .imported import jobs_in
from .imported_filters import imported
from .masking import Own, masked_summary, own_attempts, owned
from .models import AllocationAttempt, Application, Cluster, Node, Queue, Run, VerdictSpan
from .past import last_snapshot, nodes_of, queues_of, until
from .stretches import EPOCH, Selection, ended
from .told import as_told, runs_as_told, still_open, unsettled_keys, with_told

LATEST_ENDED = 100
OLDEST_FIRST = (F("submitted_at").asc(nulls_first=True), "pk")


def applications_of(cluster: Cluster) -> QuerySet[Application]:
    return cluster.applications.prefetch_related("blocker")


def _known(cluster: Cluster, own: Own) -> QuerySet[Application]:
    rows = with_told(cluster, applications_of(cluster).filter(owned(own)))
    if not cluster.at:
        return rows
    seen = VerdictSpan.objects.filter(application=OuterRef("pk"), started_at__lte=cluster.at)
    return rows.filter(Q(since__lte=cluster.at) | Exists(seen))


def find_application(cluster: Cluster, id_: str, own: Own = None, incarnation: str = "") -> Application | None:
    """The newest of that id, unless one is named.

    An array's id, or that of a task which waits with others, gives the row that has it.
    """
    stored = _known(cluster, own).order_by(*OLDEST_FIRST)
    if incarnation:
        records = (job.application() for job in jobs_in(cluster, imported(cluster, Q(scheduler_id=id_), owned(own))))
        rows = chain(stored.filter(scheduler_id=id_), records)
        named = next((row for row in rows if row.incarnation == incarnation), None)
        return named and as_told(cluster, [named])[0]
    found = _newer(stored.filter(scheduler_id=id_).last(), _newest_imported(cluster, Q(scheduler_id=id_), own))
    found = found or _in_an_array(cluster, stored, id_, own)
    return found and as_told(cluster, [found])[0]


def _in_an_array(cluster: Cluster, stored: QuerySet[Application], id_: str, own: Own) -> Application | None:
    array, _, task = id_.partition(".")
    of_it = Q(array=array) & ~Q(array="")
    tasks = stored.filter(of_it)
    if not task:
        return (
            tasks.filter(Q(told_state=State.WAITING)).order_by("pk").first()
            or tasks.filter(Q(told_state=State.RUNNING)).first()
            or _newer(tasks.last(), _newest_imported(cluster, of_it, own))
        )
    waiting = tasks.exclude(tasks="") if task.isdecimal() and len(task) < 10 else ()
    return next((row for row in waiting if ranges.holds(row.tasks, int(task))), None)


def _newest_imported(cluster: Cluster, named: Q, own: Own) -> Application | None:
    rows = imported(cluster, named, owned(own)).order_by(F("submitted").desc(nulls_last=True), "-pk")
    return next((job.application() for job in jobs_in(cluster, rows[:1])), None)


def _newer(*found: Application | None) -> Application | None:
    return max(filter(None, found), key=lambda row: row.submitted_at or EPOCH, default=None)


def find_queue(cluster: Cluster, path: str) -> Queue | None:
    return next(iter(queues_of(cluster, path=path)), None)


def find_node(cluster: Cluster, id_: str) -> Node | None:
    """By its id, or by its host name alone."""
    found = nodes_of(cluster, scheduler_id=id_) or nodes_of(cluster, host=id_)
    return max(found, key=lambda node: (node.up, node.pk), default=None)


def attempts_of(subject: Application | Queue | Node, own: Own = None) -> QuerySet[AllocationAttempt]:
    if isinstance(subject, Queue):
        queues = subject.cluster.queues.filter(within("path", subject.path, subject.cluster.kind))
        rows = AllocationAttempt.objects.filter(queue__in=queues)
    else:
        rows = subject.allocation_attempts.all()
    return until(subject.cluster, rows.filter(own_attempts(own)), "first_at")


def attempts_as_told(cluster: Cluster, found: Iterable[AllocationAttempt]) -> list[AllocationAttempt]:
    """Like attempts share a row. Of one that went on after the cluster's moment, only what was seen by then is left.

    That is its first attempt and those of the last kept poll, so it is marked `at_least`. It must not be saved.
    """
    rows = list(found)
    if not (later := [row for row in rows if cluster.at and row.last_at > cluster.at]):
        return rows
    snapshot = last_snapshot(cluster)
    kept = sorted(snapshot.attempts if snapshot else (), key=lambda attempt: attempt.at)
    newest = {(a.application, a.node, str(a.level), a.outcome, a.reason): a for a in kept}
    for row in later:
        whose = row.application.scheduler_id if row.application else "", row.node.scheduler_id if row.node else ""
        row.last_at, row.text, row.count, vars(row)["at_least"] = row.first_at, row.reason, 1, True
        if seen := newest.get((*whose, row.level, row.outcome, row.reason)):
            row.last_at, row.text, row.count = max(seen.at, row.first_at), seen.text, 1 + (seen.at > row.first_at)
    return rows


def spans_as_told(cluster: Cluster, found: Iterable[VerdictSpan], own: Own) -> list[VerdictSpan]:
    spans = still_open(cluster, found)
    for span in spans if own is not None else ():
        span.summary, span.blocker = masked_summary(span.cause, span.blocker, span.summary), ""
    return spans


def spans_of(app: Application, most: int | None = None) -> list[VerdictSpan]:
    """The newest first."""
    if app.job:
        return [app.job.span()]
    return list(until(app.cluster, app.spans.all(), "started_at").order_by("-pk")[:most])


def runs_of(app: Application) -> list[Run]:
    return [app.job.run(app)] if app.job else runs_as_told(app.cluster, app.runs.select_related("exit"))


def latest_runs(node: Node, own: Own, most: int) -> list[Run]:
    cluster = node.cluster
    runs = Run.objects.filter(node=node.scheduler_id, application__cluster=cluster).filter(
        owned(own, "application__user")
    )
    if at := cluster.at:
        # Runs are numbered as they are seen, so none of the moment is newer than those of its applications.
        begun = Q(started_at__lte=at) | Q(started_at=None, ended_at__lte=at)
        latest, _ = ended(cluster, Selection(Q(), Q()), None, LATEST_ENDED)
        newest = [
            Run.objects.filter(begun, application__in=keys).aggregate(pk=Max(F("pk") + 0))["pk"] or 0
            for keys in (unsettled_keys(cluster), latest)
        ]
        runs = runs.filter(begun, pk__lte=max(newest))
    runs = runs.select_related("application", "exit").defer("application__ending", "application__diagnostics")
    latest_seen = runs_as_told(cluster, runs.order_by("-pk")[:most])
    records = imported(cluster, Q(node=node.scheduler_id), owned(own)).order_by("-at", "-pk")
    latest_seen += [job.run(job.application()) for job in jobs_in(cluster, records[:most])]
    # One that still runs comes before any record.
    kept = sorted(latest_seen, key=lambda run: run.ended_at or cluster.now, reverse=True)[:most]
    return sorted(kept, key=lambda run: run.ended_at or run.started_at or cluster.now, reverse=True)
