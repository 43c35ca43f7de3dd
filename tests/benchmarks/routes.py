"""The pages and list routes that the benchmark times, and whose query counts are pinned."""

from urllib.parse import urlencode

from django.urls import reverse

from scheduler_insight.clusters.state import state_at
from scheduler_insight.clusters.times import stamp
from scheduler_insight.jobs import store
from scheduler_insight.jobs.lists import Cursor, ended_jobs
from scheduler_insight.jobs.live import live_jobs
from scheduler_insight.jobs.view import runs_of, views_of, views_of_stored


def _middle(state):
    ended = ended_jobs(state).order_by("since", "pk")
    return views_of_stored(state, store.load(state.cluster, ended[ended.count() // 2 :][:1]))[0]


def routes(cluster):
    """By label. The ids come from the middle of the history, and the moment from the middle of its polls."""
    old = _middle(state := state_at(cluster))
    live = sorted(live_jobs(state), key=lambda job: (not job.blocker, job.key))
    waiter = next(iter(views_of(state, live[:1])), old)
    polls = cluster.polls.filter(ok=True).order_by("at")
    at = stamp(polls[(polls.count() - 1) // 2].at)
    used = cluster.nodes.filter(scheduler_id__in=[run.node for run in runs_of(state, old)]).first()
    node = (used or cluster.nodes.earliest("pk")).scheduler_id
    queue = (cluster.queues.filter(path=old.queue).first() or cluster.queues.filter(leaf=True).earliest("pk")).path
    deep = Cursor(old.stored.since, old.key).token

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
        "nodes by failures": of("nodes", colour="failures"),
        "node": of("node", node),
        "user": of("user", old.user),
        "trends": of("trends"),
        "trends of a year": of("trends", period="1y"),
        "trends of a user": of("trends", period="1y", user=old.user),
        "API trends": of("api:trends", period="1y"),
        "waste": of("waste"),
        "waste by job": of("waste", by="job", days=365),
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
        **{f"API {name}": of(f"api:{name}") for name in ("queues", "nodes", "polls", "settings", "shares", "waste")},
        **{f"API {name}": of(f"api:{name}") for name in ("preemptions", "discrepancies", "problems", "changes")},
        "API history of a queue": of("api:queue-history", queue),
        "API attempts of a queue": of("api:queue-attempts", queue),
        "API usage of a node": of("api:node-usage", node),
        "API user": of("api:user", old.user),
        "API search": ("api:search", (), {"q": old.name}),
    }
    pages |= {f"{label}, rewound": (name, args, {**query, "at": at}) for label, (name, args, query) in pages.items()}
    first_seen = stamp(waiter.since)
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
