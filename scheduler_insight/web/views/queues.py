from collections import Counter
from dataclasses import dataclass
from itertools import filterfalse
from typing import Any

import msgspec
from django.http import HttpRequest, HttpResponse

from scheduler_insight.clusters.models import Queue
from scheduler_insight.clusters.models.places import GONE
from scheduler_insight.clusters.queries import queues_of, settings_of
from scheduler_insight.clusters.state import ClusterState
from scheduler_insight.clusters.usage import usage_during
from scheduler_insight.domain import resources
from scheduler_insight.domain.causes import Cause, State
from scheduler_insight.domain.facts import QUEUES
from scheduler_insight.domain.snapshot import Share
from scheduler_insight.jobs.attempts import attempts_of
from scheduler_insight.jobs.filters import in_queue
from scheduler_insight.jobs.live import live_jobs
from scheduler_insight.jobs.masking import sees
from scheduler_insight.jobs.summaries import JobSummary
from scheduler_insight.shares.balances import QUEUE
from scheduler_insight.web import charts, folding, strips
from scheduler_insight.web.pages import found, own_in, page
from scheduler_insight.web.refreshing import refreshes
from scheduler_insight.web.rewind import in_cluster
from scheduler_insight.web.shares.panels import share_panel
from scheduler_insight.web.window import recent

OWN_CAUSES = (Cause.APP_COUNT_LIMIT, Cause.AM_LIMIT, Cause.USER_LIMIT, Cause.QUEUE_LIMIT, Cause.NEVER_FITS)
MAX_USERS = 20
UNSET = ("NONE", "INFINITY", "UNDEFINED")


@dataclass(frozen=True)
class QueueRow:
    queue: Queue
    share: Share
    # The resource that the bars of all rows show, and the amount that they are drawn against.
    resource: str
    scale: float
    live: int
    waiting: int
    # Of those that wait, the ones that are counted under another queue too.
    shared: int
    # A Mesos role can have frameworks of its own, and roles below it too.
    has_own: bool

    @property
    def used(self) -> float:
        return self.share.used.get(self.resource, 0)

    @property
    def name(self) -> str:
        return self.queue.path.removeprefix(self.queue.parent + self.queue.cluster.scheduler.terms.separator)

    @property
    def indents(self) -> range:
        return range(self.queue.path.count(self.queue.cluster.scheduler.terms.separator) if self.queue.parent else 0)


def queue_rows(state: ClusterState, every: list[Queue], partition: str) -> list[QueueRow]:
    """In the order of the tree. Counts include the queues below."""
    queues = {queue.path: queue for queue in every if queue.state != GONE}
    running: Counter[str] = Counter()
    waiting: Counter[str] = Counter()
    shared: Counter[str] = Counter()
    used: set[str] = set()
    groups = Counter((job.queue, job.fact(QUEUES), job.state, job.cause) for job in live_jobs(state))
    for (own, possible, its_state, cause), all_live in groups.items():
        held = all_live if cause != Cause.NONE else 0
        used.update(paths := (possible.split() if its_state == State.WAITING else []) or [own])
        shared.update(dict.fromkeys(paths, held if len(paths) > 1 else 0))
        for path in paths:
            while path in queues:
                running[path] += all_live
                waiting[path] += held
                path = queues[path].parent
    shares = {path: msgspec.convert(queue.shares.get(partition, {}), Share) for path, queue in queues.items()}
    leading = state.cluster.scheduler.terms.leading_resource
    scale = max((max(s.maximum.get(leading, 0), s.used.get(leading, 0)) for s in shares.values()), default=0)
    return [
        QueueRow(queues[p], shares[p], leading, scale, running[p], waiting[p], shared[p], p in used)
        for p in sorted(queues, key=lambda p: p.split(state.cluster.scheduler.terms.separator))
    ]


@refreshes
@in_cluster()
def queues(request: HttpRequest, state: ClusterState) -> HttpResponse:
    every = queues_of(state)
    partitions = sorted({partition for queue in every for partition in queue.shares})
    partition = chosen if (chosen := request.GET.get("partition", "")) in partitions else ""
    rows = queue_rows(state, every, partition)
    context: dict[str, Any] = {"rows": rows, "partitions": partitions, "partition": partition}
    if any(row.shared for row in rows):
        context |= {"all_waiting": len(live_jobs(state).held_back)}
    return page(request, "queues.html", state, context)


@refreshes
@in_cluster()
def queue(request: HttpRequest, state: ClusterState, id_: str) -> HttpResponse:
    own, every = own_in(request, state), queues_of(state)
    subject = found(next((one for one in every if one.path == id_), None), f"a queue with the path {id_}", state)
    window = recent(request, state)
    is_in_it = in_queue(subject.path, state.cluster)
    waiting = [
        job for job in live_jobs(state).held_back if is_in_it(job) or (not job.queue and job.fact("queue") == id_)
    ]

    def is_its_own_limit(job: JobSummary) -> bool:
        return job.cause in OWN_CAUSES and job.fact("queue") == id_ and bool(job.fact("setting"))

    users = [(user, resources.total(held.values())) for user, held in subject.users.items() if sees(own, user)]
    context = {
        "queue": subject,
        "shares": {p: msgspec.convert(share, Share) for p, share in subject.shares.items() if share or not p},
        "held_back": folding.wait_groups(state, filter(is_its_own_limit, waiting), own),
        "other_waits": folding.wait_groups(state, filterfalse(is_its_own_limit, waiting), own),
        "children": [] if subject.leaf else [row for row in queue_rows(state, every, "") if row.queue.parent == id_],
        "users": sorted(users, key=lambda item: -item[1].get(state.cluster.scheduler.terms.leading_resource, 0))[
            :MAX_USERS
        ],
        "window": window,
        "timeline": strips.state_timeline(window, strips.spans_within(window, subject.spans.all())),
        "attempts": folding.attempt_groups(window, attempts_of(state, subject, own)),
        "chart": charts.usage_chart(request, window, usage_during(state.cluster, subject, window.start, window.end)),
        "panel": share_panel(request, state, QUEUE, subject.path),
        # Access lists and weights name users.
        "settings": _own_settings(state, subject, every) if own is None else (),
    }
    return page(request, "queue.html", state, context)


def _own_settings(state: ClusterState, subject: Queue, every: list[Queue]) -> list[tuple[str, str, str]]:
    """Each name without the queue's path, its value, and how it was arrived at if the scheduler hides it."""
    if not (version := settings_of(state)):
        return []
    below = tuple(f".{one.path}." for one in every if one.parent == subject.path)
    return [
        (own, value, version.assumed.get(name, ""))
        for name, value in sorted(version.values.items())
        if value not in UNSET
        and (own := f".{name}".partition(f".{subject.path}.")[2])
        and not any(child in f".{name}" for child in below)
    ]
