"""What each application is charged.

A span stays open while the application holds and asks for the same. It is charged what the scheduler's own total
has grown by, which catches what came and went between polls; without such a total, what was held.
"""

import heapq
from collections.abc import Iterator, Mapping, Sequence

from scheduler_insight.domain import resources
from scheduler_insight.domain.resources import Resources
from scheduler_insight.domain.snapshot import Application, Node
from scheduler_insight.jobs.record.polls import Recorded
from scheduler_insight.shares.entries import CHARGES, Charge, OpenCharges
from scheduler_insight.shares.models import Book
from scheduler_insight.shares.positions import Position
from scheduler_insight.shares.preemptions import earlier
from scheduler_insight.shares.reading import ShareSample

from .spans import Interval, append

# A job that took no time by its scheduler's clock still needs some to be charged over.
INSTANT = 0.001
MAX_CORRECTED = 200


def record_charges(book: Book, step: Interval, reading: ShareSample, jobs: Recorded) -> None:
    were_open = {(one.id, one.incarnation): one for one in book.open_charges}
    # An imported job's row was its charge, until this poll saw the job too.
    closed = [charge for job in jobs.before.values() if job.rebuilder for charge in charges_of(job.key, job.detail.app)]
    still_open = []
    for app in reading.snapshot.applications.values():
        positions, spans = reading.positions.get(app.id, ()), were_open.pop((app.id, app.incarnation), None)
        if spans and not step.broken and _hold(spans.spans, positions):
            still_open.append(spans)
            continue
        old = earlier(reading.before, app)
        if not spans and (app.part_of or (not app.live and old and not old.live)):
            continue
        key, settled = jobs.keys[app.id], _used_so_far(app, step)
        if spans and not step.broken:
            settled = _settle(spans, app, step.at)
        elif spans:
            _settle(spans, old, step.last)
        elif not step.broken and not (not app.live and not old and _was_charged(jobs, app)):
            closed += _unseen(step, app, old, key, reading.snapshot.nodes)
        closed += spans.spans if spans else ()
        if begun := [Charge(key, step.at, None, *place[:6], place.held) for place in positions]:
            still_open.append(OpenCharges(app.id, app.incarnation, settled, begun))
    for spans in were_open.values():
        _settle(spans, None, step.closing)
        closed += spans.spans
    _follow_totals(still_open, reading.snapshot.applications, step.at)
    append(CHARGES, step.cluster, closed)
    book.open_charges = still_open


def _follow_totals(still_open: Sequence[OpenCharges], apps: Mapping[str, Application], at: float) -> None:
    """Open spans drift from the scheduler's totals. The youngest drift most, so only they are corrected."""
    counting = [one for one in still_open if apps[one.id].resource_seconds and at > one.spans[0].start]
    for one in heapq.nlargest(MAX_CORRECTED, counting, key=lambda one: one.spans[0].start):
        _charge(one, apps[one.id], at)


def _hold(spans: Sequence[Charge], positions: Sequence[Position]) -> bool:
    """Whether they are still true."""
    return [(s.partition, s.queue, s.user, s.project, s.held, s.asked) for s in spans] == [p[:6] for p in positions]


def _was_charged(jobs: Recorded, app: Application) -> bool:
    return app.id in jobs.before and jobs.before[app.id].detail.was_charged


def charges_of(key: int, app: Application) -> list[Charge]:
    """Of an ended job that no poll saw: its `resource_seconds`, spread from its start to its end."""
    seconds = resources.positive(app.resource_seconds)
    return [past_charge(key, app, {}, seconds, lifetime(app, 0))] if app.ended and seconds else []


def lifetime(app: Application, until: float) -> tuple[float, float]:
    end = app.ended.timestamp() if app.ended else until
    began = app.started or app.submitted
    return min(began.timestamp() if began else end, end - INSTANT), end


def _partition_of(app: Application, nodes: Mapping[str, Node]) -> str:
    ran_on = (nodes[run.node].partition for run in reversed(app.runs) if run.node in nodes)
    return next(iter(app.held), None) or next(ran_on, "")


def _used_so_far(app: Application, step: Interval) -> Resources:
    """Some schedulers give a total only at the end, and it includes the time that nobody is charged for."""
    unobserved = max(step.unbroken_since - app.started.timestamp(), 0) if app.started else 0
    return {**resources.positive(resources.scale(app.holding, unobserved)), **app.resource_seconds}


def _settle(charges: OpenCharges, app: Application | None, end: float) -> Resources:
    """Ends a job's spans, and gives its resource-seconds that are then settled."""
    settled = resources.add(charges.settled, _charge(charges, app, end))
    for span in charges.spans:
        span.end = end
    return {**settled, **(app.resource_seconds if app else {})}


def _charge(charges: OpenCharges, app: Application | None, end: float) -> Resources:
    """Sets what a job's spans have used up to this moment, and gives the sum in resource-seconds."""
    spans, start, settled = charges.spans, charges.spans[0].start, charges.settled
    held = resources.total(span.held for span in spans)
    stopped = min(app.ended.timestamp(), end) if app and app.ended else end
    totals = app.resource_seconds if app else {}
    # A total that has shrunk was reset, as by a restart, and says nothing about this span.
    grown = {name: total - settled.get(name, 0) for name, total in totals.items() if total >= settled.get(name, 0)}
    charged = resources.positive({**resources.scale(held, stopped - start), **grown})
    for span in spans:
        span.start = min(start, end - INSTANT) if charged else start
        parts = {name: span.held.get(name, 0) / held[name] if name in held else 1 / len(spans) for name in charged}
        span.used = {name: part * charged[name] / (end - span.start) for name, part in parts.items()}
    return charged


def _unseen(
    step: Interval, app: Application, old: Application | None, key: int, nodes: Mapping[str, Node]
) -> Iterator[Charge]:
    """What it used while no poll saw it hold anything, less the part that fell in a gap."""
    grown = resources.positive(resources.subtract(app.resource_seconds, old.resource_seconds if old else {}))
    start, end = (min(step.last, step.at - INSTANT), step.at) if old else lifetime(app, step.at)
    # A scheduler's clock may be ahead of ours.
    ahead = max(end - step.at, 0)
    start, end = start - ahead, end - ahead
    if grown and end > step.unbroken_since and not step.cluster.was_pruned(app.ended):
        charge = past_charge(key, app, nodes, grown, (start, end))
        charge.start = max(start, step.unbroken_since)
        yield charge


def past_charge(
    key: int, app: Application, nodes: Mapping[str, Node], seconds: Resources, span: tuple[float, float]
) -> Charge:
    """Resource-seconds that were used while no poll saw them held."""
    used = {name: amount / (span[1] - span[0]) for name, amount in seconds.items()}
    return Charge(key, *span, _partition_of(app, nodes), app.queue, app.user, app.project, {}, {}, used)
