"""What each application is charged.

A span stays open while the application holds and asks for the same. It is charged what the scheduler's own total
has grown by, which catches what came and went between polls; without such a total, what was held.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from scheduler_insight.domain import resources
from scheduler_insight.domain.resources import Resources
from scheduler_insight.domain.snapshot import Application, Node
from scheduler_insight.history.intervals import OPEN
from scheduler_insight.history.record.rows import Row, batches, digest_of, insert, update
from scheduler_insight.ledger.models import Charge
from scheduler_insight.ledger.preemptions import earlier
from scheduler_insight.ledger.reading import Reading

from .spans import Key, Step, application_rows, key_of

# A job that took no time by its scheduler's clock still needs some to be charged over.
INSTANT = 0.001
MOST_CORRECTED = 200
DRIFT = 0.01
REVISED = ("id", "start", "end", "used", "settled", "digest")


def record_charges(step: Step, reading: Reading) -> None:
    apps = reading.snapshot.applications
    digests = {key_of(apps[id_]): digest_of(positions) for id_, positions in reading.positions.items()}
    staying, leaving = _open_charges(step, digests)
    unchanged, ending = set(staying.values()), _loaded(leaving)
    due = [
        app
        for app in apps.values()
        if key_of(app) not in unchanged and not app.part_of and not _long_ended(app, reading)
    ]
    rows = application_rows(step.cluster, due)
    charged = already_charged(rows[key_of(a)] for a in due if not a.live and not earlier(reading.before, a))
    closed: list[Charge] = []
    new: list[Row] = []
    unseen: list[Row] = []
    for app in due:
        old, spans, row = earlier(reading.before, app), ending.pop(key_of(app), []), rows[key_of(app)]
        closed += spans
        settled = _used_so_far(app, step)
        if spans and not step.broken:
            settled = _settle(spans, app, step.at)
        elif spans:
            _settle(spans, old, step.last)
        elif not step.broken and row not in charged:
            unseen += _unseen(step, app, old, row, reading.snapshot.nodes)
        new += [
            {
                "cluster_id": step.cluster.pk,
                "application_id": row,
                "partition": position.partition,
                "queue": position.queue,
                "user": position.user,
                "project": position.project,
                "start": step.at,
                "held": position.held,
                "asked": position.asked,
                "used": position.held,
                "settled": settled,
                "digest": digests[key_of(app)],
            }
            for position in reading.positions.get(app.id, ())
        ]
    for spans in ending.values():
        _settle(spans, None, step.closing)
        closed += spans
    revised = (*closed, *_corrected(staying, apps, step.at))
    update(Charge, [{name: getattr(span, name) for name in REVISED} for span in revised])
    insert(Charge, unseen)
    insert(Charge, new)


def already_charged(rows: Iterable[int]) -> set[int]:
    found = (Charge.objects.filter(application__in=b).values_list("application", flat=True) for b in batches(rows))
    return {row for batch in found for row in batch}


def lifetime(app: Application, until: float) -> tuple[float, float]:
    end = app.ended.timestamp() if app.ended else until
    began = app.started or app.submitted
    return min(began.timestamp() if began else end, end - INSTANT), end


def _partition_of(app: Application, nodes: Mapping[str, Node]) -> str:
    ran_on = (nodes[run.node].partition for run in reversed(app.runs) if run.node in nodes)
    return next(iter(app.held), None) or next(ran_on, "")


def _open_charges(step: Step, digests: Mapping[Key, str]) -> tuple[dict[int, Key], dict[int, Key]]:
    """The spans that stay open, oldest first, and those that end; each with its application."""
    staying: dict[int, Key] = {}
    ending: dict[int, Key] = {}
    spans = Charge.objects.filter(cluster=step.cluster, scale=OPEN).order_by("pk")
    columns = spans.values_list("pk", "digest", "application__scheduler_id", "application__incarnation")
    for pk, digest, id_, incarnation in columns:
        (ending if step.broken or digests.get((id_, incarnation)) != digest else staying)[pk] = (id_, incarnation)
    return staying, ending


def _loaded(spans: Mapping[int, Key]) -> dict[Key, list[Charge]]:
    found = defaultdict(list)
    for pk, span in Charge.objects.in_bulk(spans).items():
        found[spans[pk]].append(span)
    return found


def _corrected(staying: Mapping[int, Key], apps: Mapping[str, Application], at: float) -> Iterator[Charge]:
    """Open spans that have drifted from the scheduler's totals. The youngest drift most, so only they are checked."""
    counting = [key for key in staying.values() if apps[key[0]].resource_seconds]
    youngest = set(counting[-MOST_CORRECTED:])
    for (id_, _), spans in _loaded({pk: key for pk, key in staying.items() if key in youngest}).items():
        if at > spans[0].start:
            before = resources.total(span.used for span in spans)
            _charge(spans, apps[id_], at)
            after = resources.total(span.used for span in spans)
            if not all(math.isclose(before.get(name, 0), after.get(name, 0), rel_tol=DRIFT) for name in after):
                yield from spans


def _long_ended(app: Application, reading: Reading) -> bool:
    return not app.live and (old := earlier(reading.before, app)) is not None and not old.live


def _used_so_far(app: Application, step: Step) -> Resources:
    """Some schedulers give a total only at the end, and it includes the time that nobody is charged for."""
    unobserved = max(step.unbroken_since - app.started.timestamp(), 0) if app.started else 0
    return {**resources.positive(resources.scale(app.holding, unobserved)), **app.resource_seconds}


def _settle(spans: list[Charge], app: Application | None, end: float) -> Resources:
    """Ends an application's spans, and gives its resource-seconds that are then settled."""
    settled = resources.add(spans[0].settled, _charge(spans, app, end))
    for span in spans:
        span.end, span.settled, span.digest = end, {}, ""
    return {**settled, **(app.resource_seconds if app else {})}


def _charge(spans: list[Charge], app: Application | None, end: float) -> Resources:
    """Sets what an application's spans have used up to this moment, and gives the sum in resource-seconds."""
    start, settled = spans[0].start, spans[0].settled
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
    step: Step, app: Application, old: Application | None, row: int, nodes: Mapping[str, Node]
) -> Iterator[Row]:
    """What it used while no poll saw it hold anything, less the part that fell in a gap."""
    grown = resources.positive(resources.subtract(app.resource_seconds, old.resource_seconds if old else {}))
    start, end = (min(step.last, step.at - INSTANT), step.at) if old else lifetime(app, step.at)
    # A scheduler's clock may be ahead of ours.
    ahead = max(end - step.at, 0)
    start, end = start - ahead, end - ahead
    if grown and end > step.unbroken_since and not step.cluster.was_pruned(app.ended):
        charge = past_charge(step.cluster.pk, row, app, nodes, grown, (start, end))
        yield {**charge, "start": max(start, step.unbroken_since)}


def past_charge(
    cluster: int, row: int, app: Application, nodes: Mapping[str, Node], seconds: Resources, span: tuple[float, float]
) -> Row:
    """Resource-seconds that were used while no poll saw them held."""
    return {
        "cluster_id": cluster,
        "application_id": row,
        "partition": _partition_of(app, nodes) if nodes or app.held else "",
        "queue": app.queue,
        "user": app.user,
        "project": app.project,
        "start": span[0],
        "end": span[1],
        "used": {name: amount / (span[1] - span[0]) for name, amount in seconds.items()},
    }
