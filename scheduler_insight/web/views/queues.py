from collections import Counter
from dataclasses import dataclass

import msgspec
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse

from scheduler_insight.domain import resources
from scheduler_insight.domain.causes import LIVE_STATES, Cause
from scheduler_insight.domain.snapshot import Share
from scheduler_insight.history import queries
from scheduler_insight.history.filters import held_back, within
from scheduler_insight.history.models import Cluster, Queue
from scheduler_insight.history.models.places import GONE
from scheduler_insight.ledger.balances import QUEUE
from scheduler_insight.web import charts, folding, strips
from scheduler_insight.web.shares.panels import share_panel
from scheduler_insight.web.window import recent

from .common import cluster_named, found, page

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

    @property
    def used(self) -> float:
        return self.share.used.get(self.resource, 0)

    @property
    def name(self) -> str:
        return self.queue.path.removeprefix(self.queue.parent + self.queue.cluster.scheduler.separator)

    @property
    def indents(self) -> range:
        return range(self.queue.path.count(self.queue.cluster.scheduler.separator) if self.queue.parent else 0)


def queue_rows(cluster: Cluster, partition: str) -> list[QueueRow]:
    """In the order of the tree. Counts include the queues below."""
    queues = {queue.path: queue for queue in cluster.queues.exclude(state=GONE)}
    live: Counter[str] = Counter()
    waiting: Counter[str] = Counter()
    by_leaf = cluster.applications.filter(state__in=LIVE_STATES).values_list("queue")
    for path, all_live, held in by_leaf.annotate(Count("pk"), held_back=Count("pk", filter=~Q(cause=Cause.NONE))):
        while path in queues:
            live[path] += all_live
            waiting[path] += held
            path = queues[path].parent
    shares = {path: msgspec.convert(queue.shares.get(partition, {}), Share) for path, queue in queues.items()}
    leading = cluster.scheduler.leading_resource
    scale = max((max(s.maximum.get(leading, 0), s.used.get(leading, 0)) for s in shares.values()), default=0)
    return [
        QueueRow(queues[p], shares[p], leading, scale, live[p], waiting[p])
        for p in sorted(queues, key=lambda p: p.split(cluster.scheduler.separator))
    ]


def queues(request: HttpRequest, name: str) -> HttpResponse:
    cluster = cluster_named(name)
    partitions = sorted(
        {partition for shares in cluster.queues.values_list("shares", flat=True) for partition in shares}
    )
    partition = chosen if (chosen := request.GET.get("partition", "")) in partitions else ""
    context = {"rows": queue_rows(cluster, partition), "partitions": partitions, "partition": partition}
    return page(request, "queues.html", cluster, context)


def queue(request: HttpRequest, name: str, id_: str) -> HttpResponse:
    cluster = cluster_named(name)
    subject = found(queries.find_queue(cluster, id_), f"a queue with the path {id_}")
    window = recent(request, cluster)
    waiting = held_back(
        cluster.applications.filter(
            within("queue", subject.path, cluster.kind) | Q(queue="", verdict__facts__queue=subject.path)
        )
    )
    own = waiting.filter(cause__in=OWN_CAUSES, verdict__facts__queue=subject.path, verdict__facts__has_key="setting")
    users = [(user, resources.total(held.values())) for user, held in subject.users.items()]
    context = {
        "queue": subject,
        "shares": {p: msgspec.convert(share, Share) for p, share in subject.shares.items() if share or not p},
        "held_back": folding.wait_groups(own),
        "other_waits": folding.wait_groups(waiting.exclude(pk__in=own.values("pk"))),
        "children": [row for row in queue_rows(cluster, "") if row.queue.parent == subject.path],
        "users": sorted(users, key=lambda item: -item[1].get(cluster.scheduler.leading_resource, 0))[:MOST_USERS],
        "window": window,
        "timeline": strips.state_timeline(window, strips.spans_within(window, subject.spans.all())),
        "attempts": folding.attempt_groups(window, queries.attempts_of(subject)),
        "chart": charts.usage_chart(request, window, subject.usage.all()),
        "panel": share_panel(request, cluster, QUEUE, subject.path),
        "settings": _own_settings(subject),
    }
    return page(request, "queue.html", cluster, context)


def _own_settings(subject: Queue) -> list[tuple[str, str, str]]:
    """Each name without the queue's path, its value, and how it was arrived at if the scheduler hides it."""
    if not (version := subject.cluster.settings_versions.order_by("pk").last()):
        return []
    below = tuple(
        f".{path}." for path in subject.cluster.queues.filter(parent=subject.path).values_list("path", flat=True)
    )
    return [
        (own, value, version.assumed.get(name, ""))
        for name, value in sorted(version.values.items())
        if value not in UNSET
        and (own := f".{name}".partition(f".{subject.path}.")[2])
        and not any(child in f".{name}" for child in below)
    ]
