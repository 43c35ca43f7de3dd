"""One poll of a cell."""

import math
from collections.abc import Iterable, Mapping

import msgspec

from scheduler_insight.domain import wording
from scheduler_insight.domain.resources import Resources
from scheduler_insight.domain.seats import Scope
from scheduler_insight.domain.snapshot import Application, Booking, Snapshot
from scheduler_insight.sources.base import Source, SourceError

from . import attempts, places, qmaster
from .endings import follow, messages
from .jobs import Jobs, capped_arrays, id_of, split_where_known
from .limits.cell import Cell
from .limits.pools import Pools
from .limits.wants import RESOURCE, Want
from .reading.details import Details
from .reading.inferred import infer_settings
from .reading.listing import Listing
from .reading.reports import Reservation
from .tracking import track

KIND = "gridengine"
CALL_BUDGET = qmaster.CALLS + follow.CALLS + messages.CALLS
SCOPES = {"qc": Scope.SEAT, "hc": Scope.NODE, "gc": Scope.CLUSTER}
# What is left is printed with three decimals.
ROUNDING = 0.001


def collect(source: Source, before: Snapshot | None, stated: Mapping[str, str]) -> Snapshot:
    now, cluster = source.now(), qmaster.Qmaster(source)
    listing = cluster.listing()
    details = (cluster.details() if listing.jobs else None) or Details()
    holds = cluster.holds() if any("h" in job.letters and not job.slots for job in listing.jobs) else {}
    nodes = places.bare_nodes(listing, cluster.hosts())
    reservations = {reservation.id: reservation for reservation in cluster.reservations()}
    settings = cluster.settings() or infer_settings(listing, nodes, cluster.quota_use())
    version = (before and before.version) or cluster.version()
    followed = follow.follow(source, msgspec.convert(before.cursor if before else {}, follow.Place))

    pools, earlier = Pools(Cell(settings), nodes), before.applications if before else {}
    listed = {id_of(job): job for job in split_where_known(listing.jobs, earlier.values())}
    known = track(source, earlier, listed, followed, pools.cell, nodes)
    queues = tuple(dict.fromkeys(instance.queue for instance in listing.instances))
    jobs = Jobs(
        now, pools, nodes, queues, details, holds, reservations, capped_arrays(listing.jobs, details, pools.cell)
    )
    live = {id_: jobs.application(job, known.get(id_)) for id_, job in listed.items()}
    waiting = attempts.hear(live.values(), details.messages, now)
    return Snapshot(
        at=now,
        kind=KIND,
        version=version,
        endpoint=source.endpoints[0],
        queues=places.queues_of(nodes, pools, listing.jobs, live.values()),
        nodes=places.finished_nodes(nodes, pools, live.values(), listing.jobs, now),
        applications=known | live | waiting,
        attempts=attempts.to_store(waiting.values(), details.messages, now),
        settings=settings,
        drawn=_unaccounted(listing, pools, live.values()),
        bookings=tuple(_booking(jobs, reservation) for reservation in reservations.values()),
        receipts=tuple(followed.receipts),
        notices=(*cluster.notices, *followed.notices),
        cursor=msgspec.to_builtins(followed.place),
    )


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
        for key, amount in app.draws.items():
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
    want = Want("", {RESOURCE + name: value for name, value in reservation.requests.items()})
    draws = {
        key: amount for key, amount in jobs.draws(want, "", reservation.slots).items() if not key.startswith("quota ")
    }
    title = " ".join(
        filter(None, ["advance reservation", str(reservation.id), reservation.name, f"({reservation.owner})"])
    )
    return Booking(title=title, starts=reservation.starts, ends=reservation.ends, draws=draws)
