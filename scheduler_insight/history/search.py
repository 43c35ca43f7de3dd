"""One search for jobs, users, queues and nodes, on every cluster."""

from dataclasses import dataclass, field
from datetime import datetime

from django.db.models import F, Q
from django.db.models.functions import Coalesce

from scheduler_insight.domain import regex

from .filters import mentioning
from .imported import FIRST_KEY, jobs_in
from .imported_filters import imported
from .mask import Mask
from .masking import Own, owned, sees
from .models import Application, Cluster, Node, Queue
from .past import nodes_of, queues_of, until
from .people import users_of
from .queries import find_application
from .stretches import Selection, among, ended
from .told import live

LONGEST_TEXT = 1000
MOST_OF_A_KIND = 20
MOST_PROJECTS = 200
ADDRESS = regex.compile(r"(?:https?://)?([^:/ ]+):\d+(?:/.*)?")


@dataclass
class Hits:
    cluster: Cluster
    # The one whose id was given, or that of one of its attempts or containers.
    identified: Application | None = None
    applications: list[Application] = field(default_factory=list)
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


def search(clusters: list[tuple[Cluster, Own]], text: str) -> list[Hits]:
    """An id that is known anywhere spares the search for parts of names."""
    found = [Hits(cluster, _identified(cluster, own, text)) for cluster, own in clusters]
    by_id = any(hits.identified for hits in found)
    for hits, (_, own) in zip(found, clusters, strict=True):
        if by_id:
            hits.applications = [hits.identified] if hits.identified else []
        else:
            _add_applications(hits, own, text)
        _add_places(hits, own, text)
        named = (user for user in users_of(hits.cluster) if text.casefold() in user.casefold() and sees(own, user))
        hits.users = sorted(sorted(named, key=len)[:MOST_OF_A_KIND])
    return found


def _identified(cluster: Cluster, own: Own, text: str) -> Application | None:
    if found := find_application(cluster, text, own):
        return found
    # Not read unless the scheduler asks for them.
    current = live(cluster).filter(array="").values_list("scheduler_id", flat=True)[:MOST_PROJECTS]
    if not (meant := list(cluster.scheduler.ids_meant(text, current))):
        return None
    tables = (
        cluster.applications.filter(owned(own), scheduler_id__in=meant),
        imported(cluster, Q(scheduler_id__in=meant), owned(own)),
    )
    ids = {id_ for rows in tables for id_ in rows.values_list("scheduler_id", flat=True)}
    return find_application(cluster, ids.pop(), own) if len(ids) == 1 else None


def _add_applications(hits: Hits, own: Own, text: str) -> None:
    cluster, matching = hits.cluster, owned(own) & mentioning(text)
    keys, older = ended(cluster, Selection(matching, owned(own)), None, MOST_OF_A_KIND)
    if older and len(keys) < MOST_OF_A_KIND:
        hits.searched_back_to = older.since
        # No index serves this expression, so the database goes by the name.
        named = cluster.applications.filter(owned(own), name=text).alias(end=Coalesce("ended_at", "since"))
        named = until(cluster, named, "end")
        keys += named.order_by("-pk").values_list("pk", flat=True)[:MOST_OF_A_KIND]
        records = imported(cluster, Q(name=text), owned(own)).order_by("-pk").values_list("pk", flat=True)
        keys += [FIRST_KEY + pk for pk in records[:MOST_OF_A_KIND]]
    found = among(cluster, keys, live_too=matching)
    whole_name_first = Q(name=text) | Q(scheduler_id=text)
    newest = found.stored.alias(whole=whole_name_first).order_by("-whole", F("told_since").desc(), "-pk")
    rows: list[Application] = list(newest.annotate(first_seen=F("told_since"))[:MOST_OF_A_KIND])
    rows += [job.application() for job in jobs_in(cluster, found.imported)]
    rows.sort(key=lambda row: (text in (row.name, row.scheduler_id), getattr(row, "first_seen", row.since), row.pk))
    hits.applications = rows[::-1][:MOST_OF_A_KIND]


def _add_places(hits: Hits, own: Own, text: str) -> None:
    """Grid Engine writes `queue@host`, and a node's links have another port than its id, often within a URL."""
    cluster, mask = hits.cluster, Mask([hits.cluster], lambda _: own)
    queue, at, host = text.partition("@")
    host = address[1] if (address := ADDRESS.fullmatch(host := host if at else text)) else host
    paths = Q(path__icontains=text) | (Q(path__iexact=queue) if at else Q())
    queues = [one for one in cluster.queues.filter(paths).values_list("pk", "path") if not mask.hidden_queue(one[1])]
    nodes = cluster.nodes.filter(Q(host__icontains=host or text) | Q(scheduler_id__iexact=text))
    if keys := _shortest(queues):
        hits.queues = sorted(queues_of(cluster, pk__in=keys), key=lambda queue: queue.path)
    if keys := _shortest(list(nodes.values_list("pk", "host"))):
        hits.nodes = sorted(nodes_of(cluster, pk__in=keys), key=lambda node: (len(node.host), node.host))


def _shortest(named: list[tuple[int, str]]) -> list[int]:
    """Of names that hold the text, the shortest are the nearest to it."""
    return [key for key, _ in sorted(named, key=lambda pair: (len(pair[1]), pair[1]))[:MOST_OF_A_KIND]]
