"""Look-ups of jobs that pages, API and commands share."""

from django.db.models import F, Q

from scheduler_insight.clusters.models import Name
from scheduler_insight.clusters.state import ClusterState
from scheduler_insight.domain import ranges
from scheduler_insight.domain.causes import State
from scheduler_insight.storage.rows import of_cluster

from . import store
from .lists import ended_jobs, named, of_users
from .live import live_jobs, span_at
from .masking import Own, sees
from .models import EarlierRun, Job
from .store import StoredJob
from .view import JobView, RunView, runs_of, views_of_stored

NEWEST_FIRST = (F("submitted").desc(nulls_last=True), "-pk")
MAX_INCARNATIONS = 1000


def all_jobs(state: ClusterState) -> list[JobView]:
    """In the order that they were first seen. Only for a small cluster, such as a recording."""
    return views_of_stored(state, store.load(state.cluster, state.cluster.jobs.order_by("pk")))


def find_job(state: ClusterState, id_: str, own: Own = None, incarnation: str = "") -> JobView | None:
    """The newest of that id, unless one is named.

    An array's id, or that of a task which waits with others, gives the job that has it.
    """
    rows = of_cluster(Job, state.cluster).filter(of_users(state.cluster, own), scheduler_id=id_)
    newest = store.load(
        state.cluster, rows.order_by(*NEWEST_FIRST)[: MAX_INCARNATIONS if state.at or incarnation else 1]
    )
    found = [job for job in newest if incarnation in ("", job.identity[1]) and _was_known(state, job)][:1]
    if not found and not incarnation:
        found = store.with_keys(state.cluster, _in_an_array(state, id_, own)[:1])
    return next(iter(views_of_stored(state, found)), None)


def _was_known(state: ClusterState, job: StoredJob) -> bool:
    at = state.upto.timestamp()
    return not state.at or job.detail.since <= at or span_at(state.cluster, job.detail, at) is not None


def _in_an_array(state: ClusterState, id_: str, own: Own) -> list[int]:
    """Keys, the best first."""
    array, _, task = id_.replace("_", ".").partition(".")
    tasks = [job for job in live_jobs(state) if job.array and job.array == array and sees(own, job.user)]
    if task:
        is_number = task.isdecimal() and len(task) < 10
        return [job.key for job in tasks if is_number and job.tasks and ranges.holds(job.tasks, int(task))]
    if tasks:
        return [job.key for job in sorted(tasks, key=lambda job: (job.state != State.WAITING, job.key))]
    ended = ended_jobs(state, Q(array=array) & ~Q(array="")).filter(of_users(state.cluster, own))
    return list(ended.order_by(*NEWEST_FIRST).values_list("pk", flat=True)[:1])


def latest_runs(state: ClusterState, node: str, own: Own, most: int) -> list[RunView]:
    """The newest first. Those that still run are preferred to those that have ended."""
    cluster, on_it = state.cluster, named(state.cluster, "node", node)
    running = sorted(job.key for job in live_jobs(state) if job.node == node and sees(own, job.user))[-most:]
    ended = ended_jobs(state, on_it).filter(of_users(cluster, own)).order_by("-since", "-pk")
    earlier = EarlierRun.objects.filter(on_it, ended__lte=state.upto.timestamp()).order_by("-ended")
    if own is not None:
        earlier = earlier.filter(job__user__in=cluster.names.filter(of=Name.Of.USER, text__in=own))
    keys = {*running, *ended.values_list("pk", flat=True)[:most], *earlier.values_list("job", flat=True)[:most]}
    known = [job for job in store.with_keys(cluster, sorted(keys)) if _was_known(state, job)]
    runs = [run for job in views_of_stored(state, known) for run in runs_of(state, job) if run.node == node]
    kept = sorted(runs, key=lambda run: run.ended_at or state.now)[: -most - 1 : -1]
    return sorted(kept, key=lambda run: run.ended_at or run.started_at or state.now, reverse=True)


def successes_on(state: ClusterState, node: str, since: float) -> int:
    """How many runs have succeeded on it since then."""
    on_it = named(state.cluster, "node", node)
    last_runs = ended_jobs(state, on_it).filter(since__gte=since, state=State.SUCCEEDED.value)
    return last_runs.count() + EarlierRun.objects.filter(on_it, ended__gte=since, succeeded=True).count()
