from collections import Counter
from dataclasses import dataclass
from typing import Any

import msgspec
from django.db.models import Count, F, Q
from django.http import HttpRequest, HttpResponse

from scheduler_insight.domain import resources
from scheduler_insight.domain.causes import Cause
from scheduler_insight.domain.snapshot import Share
from scheduler_insight.history import queries
from scheduler_insight.history.filters import within
from scheduler_insight.history.masking import sees
from scheduler_insight.history.models import Cluster, Queue
from scheduler_insight.history.models.places import GONE
from scheduler_insight.history.past import queues_of, settings_of
from scheduler_insight.history.told import HELD_BACK, could_go_to, live, with_facts
from scheduler_insight.ledger.balances import QUEUE
from scheduler_insight.web import charts, folding, strips
from scheduler_insight.web.rewind import in_cluster
from scheduler_insight.web.shares.panels import share_panel
from scheduler_insight.web.window import recent

from .common import found, own_in, page

OWN_CAUSES = (Cause.APP_COUNT_LIMIT, Cause.AM_LIMIT, Cause.USER_LIMIT, Cause.QUEUE_LIMIT, Cause.NEVER_FITS)
MOST_USERS = 20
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
        return self.queue.path.removeprefix(self.queue.parent + self.queue.cluster.scheduler.separator)

    @property
    def indents(self) -> range:
        return range(self.queue.path.count(self.queue.cluster.scheduler.separator) if self.queue.parent else 0)


def queue_rows(cluster: Cluster, every: list[Queue], partition: str) -> list[QueueRow]:
    """In the order of the tree. Counts include the queues below."""
    queues = {queue.path: queue for queue in every if queue.state != GONE}
    running: Counter[str] = Counter()
    waiting: Counter[str] = Counter()
    shared: Counter[str] = Counter()
    used: set[str] = set()
    groups = live(cluster).values_list("queue", F("told_queues"))
    for own, possible, all_live, held in groups.annotate(Count("pk"), held_back=Count("pk", filter=HELD_BACK)):
        used.update(paths := (possible or "").split() or [own])
        shared.update(dict.fromkeys(paths, held if len(paths) > 1 else 0))
        for path in paths:
            while path in queues:
                running[path] += all_live
                waiting[path] += held
                path = queues[path].parent
    shares = {path: msgspec.convert(queue.shares.get(partition, {}), Share) for path, queue in queues.items()}
    leading = cluster.scheduler.leading_resource
    scale = max((max(s.maximum.get(leading, 0), s.used.get(leading, 0)) for s in shares.values()), default=0)
    return [
        QueueRow(queues[p], shares[p], leading, scale, running[p], waiting[p], shared[p], p in used)
        for p in sorted(queues, key=lambda p: p.split(cluster.scheduler.separator))
    ]


@in_cluster()
def queues(request: HttpRequest, cluster: Cluster) -> HttpResponse:
    every = queues_of(cluster)
    partitions = sorted({partition for queue in every for partition in queue.shares})
    partition = chosen if (chosen := request.GET.get("partition", "")) in partitions else ""
    rows = queue_rows(cluster, every, partition)
    context: dict[str, Any] = {"rows": rows, "partitions": partitions, "partition": partition}
    if any(row.shared for row in rows):
        context |= {"all_waiting": live(cluster).filter(HELD_BACK).count()}
    return page(request, "queues.html", cluster, context)


@in_cluster()
def queue(request: HttpRequest, cluster: Cluster, id_: str) -> HttpResponse:
    own, every = own_in(request, cluster), queues_of(cluster)
    subject = found(next((one for one in every if one.path == id_), None), f"a queue with the path {id_}", cluster)
    window = recent(request, cluster)
    waiting = with_facts(cluster, live(cluster), "queue", "setting").filter(
        HELD_BACK,
        within("queue", subject.path, cluster.kind) | could_go_to(subject.path) | Q(queue="", fact_queue=subject.path),
    )
    by_it = waiting.filter(Q(told_cause__in=OWN_CAUSES, fact_queue=subject.path), ~Q(fact_setting=""))
    users = [(user, resources.total(held.values())) for user, held in subject.users.items() if sees(own, user)]
    context = {
        "queue": subject,
        "shares": {p: msgspec.convert(share, Share) for p, share in subject.shares.items() if share or not p},
        "held_back": folding.wait_groups(cluster, by_it, own),
        "other_waits": folding.wait_groups(cluster, waiting.exclude(pk__in=by_it.values("pk")), own),
        "children": [] if subject.leaf else [row for row in queue_rows(cluster, every, "") if row.queue.parent == id_],
        "users": sorted(users, key=lambda item: -item[1].get(cluster.scheduler.leading_resource, 0))[:MOST_USERS],
        "window": window,
        "timeline": strips.state_timeline(window, strips.spans_within(window, subject.spans.all())),
        "attempts": folding.attempt_groups(window, queries.attempts_of(subject, own)),
        "chart": charts.usage_chart(request, window, subject.usage.all()),
        "panel": share_panel(request, cluster, QUEUE, subject.path),
        # Access lists and weights name users.
        "settings": _own_settings(subject, every) if own is None else (),
    }
    return page(request, "queue.html", cluster, context)


def _own_settings(subject: Queue, every: list[Queue]) -> list[tuple[str, str, str]]:
    """Each name without the queue's path, its value, and how it was arrived at if the scheduler hides it."""
    if not (version := settings_of(subject.cluster)):
        return []
    below = tuple(f".{one.path}." for one in every if one.parent == subject.path)
    return [
        (own, value, version.assumed.get(name, ""))
        for name, value in sorted(version.values.items())
        if value not in UNSET
        and (own := f".{name}".partition(f".{subject.path}.")[2])
        and not any(child in f".{name}" for child in below)
    ]
