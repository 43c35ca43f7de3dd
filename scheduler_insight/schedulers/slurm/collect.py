"""One poll of a Slurm cluster."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime

from msgspec.structs import replace

from scheduler_insight.domain import resources, wording
from scheduler_insight.domain.facts import QUEUES
from scheduler_insight.domain.resources import Resources
from scheduler_insight.domain.snapshot import Application, Node, Queue, Share, Snapshot
from scheduler_insight.schedulers.lastgood import LastGood
from scheduler_insight.sources.base import ErrorKind, Source, SourceError

from . import commands
from .endings.records import OVERLAP, recent_records
from .jobs import WAITING, LiveJobs, placed, plans_of
from .limits.site import Site
from .reading.cluster import ClusterReader
from .reading.listing import MAX_ASKED_AGAIN, Listing, details_of, read_listing
from .reading.nodes import read_nodes
from .reading.values import CPUS, tres
from .tracking import LATE, Tracker

KIND = "slurm"
CALL_BUDGET = 14 + 2 + 2 * MAX_ASKED_AGAIN
# With more jobs than this, their details would be a burden to slurmctld.
MAX_DETAILED = 5000
RECORDS = "the accounting records"
BE_AN_OPERATOR = "make the account that polls an operator: sacctmgr modify user NAME set AdminLevel=Operator"
HIDDEN = f"PrivateData hides other users' jobs, so the queue cannot be shown; {BE_AN_OPERATOR}"
MAY_BE_HIDDEN = f"PrivateData is set and no other user's job is listed, so waiting jobs may be hidden; {BE_AN_OPERATOR}"
NO_DATABASE = (
    "This cluster has no slurmdbd. So there are no steps, no figures of use and no names of who cancelled a job, "
    "and a job that slurmctld forgets between two polls has no known ending."
)


def collect(source: Source, before: Snapshot | None, stated: Mapping[str, str]) -> Snapshot:
    now, earlier, cursor = source.now(), before.applications if before else {}, dict(before.cursor if before else {})
    last_good, listing = LastGood(before, now), read_listing(source)
    nodes, unreadable = read_nodes(commands.printed(source, commands.NODES))
    nodes |= last_good.records("node", unreadable, before.nodes if before else {}, public=True)
    cluster = ClusterReader(source, last_good, before)
    settings, use = cluster.settings()
    notices = [] if cluster.has_database else [NO_DATABASE]
    if "jobs" in settings.get("PrivateData", "") and len({row.user for row in listing.rows}) < 2:
        # A job may have started since the listing.
        if cluster.limits_refused or (
            _hides_jobs(listing, nodes) and _hides_jobs(listing := read_listing(source), nodes)
        ):
            raise SourceError(ErrorKind.NOT_AUTHORISED, HIDDEN)
        notices += [] if cursor.get("sees_all") else [MAY_BE_HIDDEN]
    elif "jobs" in settings.get("PrivateData", ""):
        cursor["sees_all"] = True

    recent, site = None, Site(settings)
    if cluster.has_database:
        since = _records_since(cursor.get("recorded_to"), earlier.values())
        names = [row.name for row in listing.rows]
        recent = last_good.attempt(RECORDS, lambda: recent_records(source, since, names))
        cursor |= {} if recent is None else {"recorded_to": now.timestamp()}
    waiting = {row.number: row.name for row in listing.rows if row.state in WAITING}
    details = {}
    with suppress(SourceError):
        if waiting and len(listing.rows) <= MAX_DETAILED:
            details = details_of(commands.printed(source, commands.DETAILS), waiting)
    live = LiveJobs(now, site.counts_memory, listing.excluded_nodes, details, cluster.priorities() if waiting else {})
    apps, unreadable = Tracker(now, earlier, nodes, settings, live, recent, cluster.has_database).applications(
        listing.rows
    )
    bookings = tuple(plans_of(listing.rows))
    # A poll's memory is at its highest here.
    del listing
    apps |= placed(apps.values(), nodes) | last_good.records("job", unreadable, earlier)
    counts = Counter(name for app in apps.values() for name in app.placements or ())
    snapshot = Snapshot(
        at=now,
        kind=KIND,
        version=settings.get("SLURM_VERSION", ""),
        endpoint=source.endpoints[0],
        queues=_partitions(site, nodes, apps.values()),
        nodes={name: replace(node, containers=counts[name]) for name, node in nodes.items()},
        applications=apps,
        settings=settings,
        consumed=use,
        cluster_wide=site.licences,
        bookings=bookings,
        records=tuple(recent.records if recent else ()),
        fair_shares=cluster.fair_shares(),
        notices=tuple(notices),
        # Where jobs may share CPUs, they hold more than the nodes have.
        partial=site.oversubscribes,
        cursor=cursor,
    )
    return last_good.noted_in(snapshot)


def probe(source: Source) -> list[str]:
    try:
        snapshot = collect(source, None, {})
    except SourceError as error:
        return [str(error)]
    live = sum(app.live for app in snapshot.applications.values())
    counts = [(len(snapshot.queues), "partition"), (len(snapshot.nodes), "node"), (live, "live job")]
    found = wording.listing([wording.counted(*count) for count in counts])
    return [f"Slurm {snapshot.version} answers on {snapshot.endpoint}, with {found}.", *snapshot.notices]


def _hides_jobs(listing: Listing, nodes: Mapping[str, Node]) -> bool:
    seen = sum(tres(row.tres).get(CPUS, 0) for row in listing.rows if row.state not in WAITING)
    return sum(node.used[CPUS] for node in nodes.values()) > seen


def _records_since(recorded_to: float | None, apps: Iterable[Application]) -> datetime | None:
    if not recorded_to:
        return None
    awaited = [
        app.ended.timestamp() for app in apps if app.statement is not None and app.statement == LATE and app.ended
    ]
    return datetime.fromtimestamp(min([recorded_to, *awaited]), UTC) - OVERLAP


def _partitions(site: Site, nodes: Mapping[str, Node], apps: Iterable[Application]) -> dict[str, Queue]:
    held: defaultdict[str, defaultdict[str, list[Resources]]] = defaultdict(lambda: defaultdict(list))
    asked: defaultdict[str, list[Resources]] = defaultdict(list)
    for app in apps:
        if app.held:
            held[app.queue][app.user].append(app.held[""])
        for name in str(app.facts.get(QUEUES, app.queue)).split() if app.requests else ():
            asked[name].append(app.asking)
    queues = {}
    for name, shown in site.of_kind("partition").items():
        users = {user: resources.total(parts) for user, parts in held[name].items()}
        share = Share(
            maximum=resources.total(node.total for node in nodes.values() if node.up and name in node.instances),
            used=resources.total(users.values()),
            pending=resources.total(asked[name]),
        )
        by_user = {user: {"": Share(used=amount)} for user, amount in users.items()}
        queues[name] = Queue(path=name, state=shown.get("State", ""), shares={"": share}, users=by_user)
    return queues
