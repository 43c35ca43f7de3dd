"""One poll of a cell."""

import math
from collections.abc import Iterable, Mapping

import msgspec
from msgspec.structs import replace

from scheduler_insight.domain import wording
from scheduler_insight.domain.resources import Resources
from scheduler_insight.domain.snapshot import Application, Booking, Snapshot
from scheduler_insight.schedulers.doubts import ListingCheck
from scheduler_insight.schedulers.lastgood import LastGood
from scheduler_insight.sources.base import Source, SourceError

from . import attempts, places, qconf, qmaster
from .contradictions import is_doubted
from .endings import follow, messages
from .jobs import Jobs, capped_arrays, id_of, split_where_known
from .limits.cell import Cell
from .limits.instances import Scope
from .limits.pools import Pools
from .limits.wants import RESOURCE, JobRequest
from .reading.details import Details
from .reading.listing import Listing
from .reading.reports import Reservation
from .settings import SettingsReader
from .tracking import carried_over, track

KIND = "gridengine"
CALL_BUDGET = qmaster.CALLS + qconf.CALLS + follow.CALLS + messages.CALLS
SCOPES = {"qc": Scope.INSTANCE, "hc": Scope.NODE, "gc": Scope.CLUSTER}
# What is left is printed with three decimals.
ROUNDING = 0.001


def collect(source: Source, before: Snapshot | None, stated: Mapping[str, str]) -> Snapshot:
    now = source.now()
    last_good, doubts, earlier = LastGood(before, now), ListingCheck(before), before.applications if before else {}
    cluster = qmaster.Qmaster(source, last_good)
    listing = cluster.listing()
    version = cluster.version(before.version if before else "")
    has_jobs = listing.jobs or any(app.live for app in earlier.values())
    details = cluster.details(listing, version) if has_jobs else Details()
    hosts = cluster.hosts(before.nodes if before else {})
    if before and is_doubted(doubts, before, listing, details, hosts):
        # Room and jobs are only right together, so all of the poll before stands.
        return doubts.noted_in(
            replace(before, at=now, applications=carried_over(earlier, now), attempts=(), records=())
        )

    holds = cluster.holds() if any("h" in job.letters and not job.slots for job in listing.jobs) else {}
    nodes, reservations = places.bare_nodes(listing, hosts), cluster.reservations()
    settings = SettingsReader(cluster, last_good, before, listing, nodes, now).read()
    followed = follow.follow(source, msgspec.convert(before.cursor if before else {}, follow.Place))

    pools = Pools(Cell(settings.values), nodes)
    listed = {id_of(job): job for job in split_where_known(listing.jobs, earlier.values())}
    known = track(source, earlier, listed, followed, pools.cell, nodes)
    queues = tuple(dict.fromkeys(instance.queue for instance in listing.instances))
    jobs = Jobs(
        now, pools, nodes, queues, details, holds, reservations, capped_arrays(listing.jobs, details, pools.cell)
    )
    live = {id_: jobs.application(job, known.get(id_)) for id_, job in listed.items()}
    waiting = attempts.hear(live.values(), details.messages, now)
    snapshot = Snapshot(
        at=now,
        kind=KIND,
        version=version,
        endpoint=source.endpoints[0],
        queues=places.queues_of(nodes, pools, listing.jobs, live.values()),
        nodes=places.finished_nodes(nodes, pools, live.values(), listing.jobs, now),
        applications=known | live | waiting,
        attempts=attempts.to_store(waiting.values(), details.messages, now),
        settings=settings.values,
        assumed=settings.assumed,
        consumed=_unaccounted(listing, pools, live.values()),
        cluster_wide=places.cluster_wide(pools.cell),
        bookings=tuple(_booking(jobs, reservation) for reservation in reservations.values()),
        records=tuple(followed.records),
        notices=tuple(settings.notices),
        cursor=msgspec.to_builtins(followed.place) | msgspec.to_builtins(settings.notes),
    )
    snapshot = last_good.noted_in(snapshot)
    return replace(snapshot, notices=(*snapshot.notices, *followed.notices))


def probe(source: Source) -> list[str]:
    try:
        snapshot = collect(source, None, {})
    except SourceError as error:
        return [str(error)]
    live = sum(app.live for app in snapshot.applications.values())
    counts = [(len(snapshot.queues), "queue"), (len(snapshot.nodes), "host"), (live, "live job")]
    found = wording.listing([wording.counted(*count) for count in counts])
    lines = [f"{snapshot.version or 'Grid Engine'} answers on {snapshot.endpoint}, with {found}.", *snapshot.notices]
    try:
        source.read("messages", -1, 1)
    except SourceError as error:
        lines.append(f"{error} It tells who deleted a job and why a launch failed; name it with --messages.")
    return lines


def _unaccounted(listing: Listing, pools: Pools, apps: Iterable[Application]) -> dict[str, Resources]:
    """The scheduler's own count of what is left stands, where ours differs from it."""
    counted: dict[str, list[Resources]] = {}
    for app in apps:
        for key, amount in app.consumptions.items():
            counted.setdefault(key, []).append(amount)
    found: dict[str, Resources] = {}
    for listed in listing.instances:
        for name, offer in listed.instance.offers.items() if not listed.reserved else ():
            for pool in pools.capacities(f"{listed.queue}@{listed.host}", name) if offer.origin in SCOPES else ():
                left = pools.cell.complex(name).amount(offer.value)
                extra = pool.cap - left - sum(amount.get(pool.unit, 0) for amount in counted.get(pool.key, ()))
                if (
                    pool.scope == SCOPES[offer.origin]
                    and not pool.when_short
                    and abs(left) * ROUNDING + 1e-3 < abs(extra) < math.inf
                ):
                    found[pool.key] = {pool.unit: extra}
    return found


def _booking(jobs: Jobs, reservation: Reservation) -> Booking:
    want = JobRequest("", {RESOURCE + name: value for name, value in reservation.requests.items()})
    consumptions = {
        key: amount
        for key, amount in jobs.consumptions(want, "", reservation.slots).items()
        if not key.startswith("quota ")
    }
    title = " ".join(
        filter(None, ["advance reservation", str(reservation.id), reservation.name, f"({reservation.owner})"])
    )
    return Booking(title=title, starts=reservation.starts, ends=reservation.ends, consumptions=consumptions)
