"""The pages and list routes that the benchmark times, and whose query counts are pinned."""

from urllib.parse import urlencode

from django.urls import reverse

from scheduler_insight.domain.causes import LIVE_STATES
from scheduler_insight.history.imported import jobs_in
from scheduler_insight.history.imported_filters import imported
from scheduler_insight.history.queries import runs_of
from scheduler_insight.history.stretches import Mark
from scheduler_insight.history.times import stamp


def _middle(cluster):
    records = imported(cluster).order_by("at", "pk")
    if jobs := jobs_in(cluster, records[records.count() // 2 :][:1]):
        return jobs[0].application()
    ended = cluster.applications.exclude(state__in=LIVE_STATES).order_by("since", "pk")
    return ended[ended.count() // 2]


def routes(cluster):
    """By label. The ids come from the middle of the history, and the moment from the middle of its polls."""
    old = _middle(cluster)
    live = cluster.applications.filter(state__in=LIVE_STATES).order_by("-blocker", "pk")
    waiter = live.exclude(blocker=None).first() or live.first() or old
    polls = cluster.polls.filter(ok=True).order_by("at")
    at = stamp(polls[(polls.count() - 1) // 2].at)
    used = cluster.nodes.filter(scheduler_id__in=[run.node for run in runs_of(old)]).first()
    node = (used or cluster.nodes.earliest("pk")).scheduler_id
    queue = (cluster.queues.filter(path=old.queue).first() or cluster.queues.filter(leaf=True).earliest("pk")).path
    deep = Mark(old.since, old.pk).token

    def of(name, *ids, **query):
        return name, (cluster.name, *ids), query

    lists = {
        "": {},
        ", waiting": {"blocked": "true"},
        ", failed": {"state": "failed"},
        ", of a user": {"user": old.user},
        ", of a queue": {"queue": queue},
        ", by three filters": {"user": old.user, "state": "failed", "cause": "memory-limit"},
        ", by part of a name": {"q": old.name[1:5]},
        ", by a text that matches nothing": {"q": "no such text"},
    }
    pages = {
        "first page": ("console", (), {}),
        "clusters": ("clusters", (), {}),
        "overview": of("overview"),
        "problems": of("problems"),
        "failures": of("failures"),
        "changes": of("changes"),
        **{f"applications{label}": of("applications", **query) for label, query in lists.items()},
        "applications, sorted by name": of("applications", sort="name"),
        "queues": of("queues"),
        "queue": of("queue", queue),
        "nodes": of("nodes"),
        "node": of("node", node),
        "user": of("user", old.user),
        "shares": of("shares"),
        "shares by user": of("shares", by="user"),
        "share of a user": of("share", by="user", tenant=old.user),
        "discrepancies": of("discrepancies"),
        "collector": of("health"),
        "search for an id": ("search", (), {"q": old.scheduler_id}),
        "search for a name": ("search", (), {"q": old.name}),
        "search for nothing known": ("search", (), {"q": "no such text"}),
        "API clusters": ("api:clusters", (), {}),
        **{f"API applications{label}": of("api:applications", **query) for label, query in lists.items()},
        **{f"API {name}": of(f"api:{name}") for name in ("queues", "nodes", "polls", "settings", "shares")},
        **{f"API {name}": of(f"api:{name}") for name in ("preemptions", "discrepancies", "problems", "changes")},
        "API history of a queue": of("api:queue-history", queue),
        "API attempts of a queue": of("api:queue-attempts", queue),
        "API usage of a node": of("api:node-usage", node),
        "API user": of("api:user", old.user),
        "API search": ("api:search", (), {"q": old.name}),
    }
    pages |= {f"{label}, rewound": (name, args, {**query, "at": at}) for label, (name, args, query) in pages.items()}
    first_seen = stamp(waiter.spans.latest("pk").started_at)
    pages |= {
        "application, ended": of("application", old.scheduler_id),
        "application, live": of("application", waiter.scheduler_id),
        "application, rewound": of("application", waiter.scheduler_id, at=first_seen),
        "applications, deep": of("applications", older=deep, page=30),
        "API application": of("api:application", old.scheduler_id),
        "API applications, deep": of("api:applications", cursor=deep),
        "API usage by user": of("api:usage"),
    }
    return {
        label: f"{reverse(name, args=args)}?{urlencode(query)}".rstrip("?")
        for label, (name, args, query) in pages.items()
    }
