"""One search for jobs, users, queues and nodes, on every cluster."""

from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice

from django.db.models import Q

from scheduler_insight.clusters.models import Node, Queue
from scheduler_insight.clusters.queries import nodes_of, queues_of
from scheduler_insight.clusters.state import ClusterState
from scheduler_insight.domain import regex
from scheduler_insight.storage.rows import among

from .filters import mentioning
from .lists import ended_jobs, latest_ended, of_users
from .live import live_jobs
from .mask import Mask
from .masking import Own, sees
from .models import Job
from .people import users_of
from .queries import find_job
from .summaries import summaries_of
from .view import JobView, views_of

LONGEST_TEXT = 1000
MAX_OF_A_KIND = 20
MAX_PROJECTS = 200
ADDRESS = regex.compile(r"(?:https?://)?([^:/ ]+):\d+(?:/.*)?")


@dataclass
class Hits:
    state: ClusterState
    # The one whose id was given, or that of one of its attempts or containers.
    identified: JobView | None = None
    applications: list[JobView] = field(default_factory=list)
    users: list[str] = field(default_factory=list)
    queues: list[Queue] = field(default_factory=list)
    nodes: list[Node] = field(default_factory=list)
    # Applications that ended before this were matched by their whole id or name only.
    searched_back_to: datetime | None = None

    def __len__(self) -> int:
        return len(self.applications) + len(self.users) + len(self.queues) + len(self.nodes)


def tidied(typed: str) -> str:
    """As an id comes out of a log line or a chat message."""
    return " ".join(typed.split()).strip("\"'`<>()[],;:. ") or typed.strip()


def search(states: list[tuple[ClusterState, Own]], text: str) -> list[Hits]:
    """An id that is known anywhere spares the search for parts of names."""
    found = [Hits(state, _identified(state, own, text)) for state, own in states]
    by_id = any(hits.identified for hits in found)
    for hits, (_, own) in zip(found, states, strict=True):
        if by_id:
            hits.applications = [hits.identified] if hits.identified else []
        else:
            _add_applications(hits, own, text)
        _add_places(hits, own, text)
        named = (user for user in users_of(hits.state) if text.casefold() in user.casefold() and sees(own, user))
        hits.users = sorted(sorted(named, key=len)[:MAX_OF_A_KIND])
    return found


def _identified(state: ClusterState, own: Own, text: str) -> JobView | None:
    if found := find_job(state, text, own):
        return found
    cluster = state.cluster
    current = islice((job.scheduler_id for job in live_jobs(state) if not job.array), MAX_PROJECTS)
    meant = among(Job, cluster, "scheduler_id", cluster.scheduler.texts.ids_meant(text, current))
    ids = set(meant.filter(of_users(cluster, own)).values_list("scheduler_id", flat=True))
    return find_job(state, ids.pop(), own) if len(ids) == 1 else None


def _add_applications(hits: Hits, own: Own, text: str) -> None:
    state, cluster = hits.state, hits.state.cluster
    (test, condition), theirs = mentioning(cluster, text), of_users(cluster, own)
    jobs, older = latest_ended(state, theirs & condition, theirs, MAX_OF_A_KIND)
    if older and len(jobs) < MAX_OF_A_KIND:
        hits.searched_back_to = older.at
        jobs += summaries_of(ended_jobs(state, Q(name=text)).filter(theirs).order_by("-pk")[:MAX_OF_A_KIND])
    jobs += [job for job in live_jobs(state).jobs if test(job) and sees(own, job.user)]
    distinct = {job.key: job for job in jobs}.values()
    ranked = sorted(distinct, key=lambda job: (text in (job.name, job.scheduler_id), job.since, job.key), reverse=True)
    hits.applications = views_of(state, ranked[:MAX_OF_A_KIND])


def _add_places(hits: Hits, own: Own, text: str) -> None:
    """Grid Engine writes `queue@host`, and a node's links have another port than its id, often within a URL."""
    cluster, mask = hits.state.cluster, Mask([hits.state], lambda _: own)
    queue, at, host = text.partition("@")
    host = address[1] if (address := ADDRESS.fullmatch(host := host if at else text)) else host
    paths = Q(path__icontains=text) | (Q(path__iexact=queue) if at else Q())
    queues = [one for one in cluster.queues.filter(paths).values_list("pk", "path") if not mask.hidden_queue(one[1])]
    nodes = cluster.nodes.filter(Q(host__icontains=host or text) | Q(scheduler_id__iexact=text))
    if keys := _shortest(queues):
        hits.queues = sorted(queues_of(hits.state, pk__in=keys), key=lambda queue: queue.path)
    if keys := _shortest(list(nodes.values_list("pk", "host"))):
        hits.nodes = sorted(nodes_of(hits.state, pk__in=keys), key=lambda node: (len(node.host), node.host))


def _shortest(named: list[tuple[int, str]]) -> list[int]:
    """Of names that hold the text, the shortest are the nearest to it."""
    return [key for key, _ in sorted(named, key=lambda pair: (len(pair[1]), pair[1]))[:MAX_OF_A_KIND]]
