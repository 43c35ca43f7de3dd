"""Folds old spans together within each hour, so that the totals of any period of whole hours stay as they were."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import Any

from msgspec.structs import replace

from scheduler_insight.domain import resources
from scheduler_insight.domain.resources import Resources

from .entries import Charge, Standing

HOUR = 3600
# A longer charge would make more entries than it saves, so it only loses its job.
LONGEST_CUT = 3 * HOUR
AMOUNTS = ("held", "asked", "entitled", "guaranteed", "borrowed", "denied", "taken")
SHARES = ("dominant_share", "entitled_share", "weighted_share", "published_share")

# Start, end and the mean amount.
Piece = tuple[float, float, Resources]


def merged_charges(charges: Sequence[Charge]) -> list[Charge]:
    """One for each hour and payer, of no job."""
    found = []
    pieces: defaultdict[tuple[int, str], list[Piece]] = defaultdict(list)
    of_payer = {charge.subject: charge for charge in charges}
    for charge in (charge for charge in charges if charge.used):
        start, end = charge.start, charge.end or charge.start
        if end - start > LONGEST_CUT:
            found.append(_charge(charge, [(start, end, charge.used)]))
        elif end > start:
            for hour in range(math.floor(start / HOUR) * HOUR, math.ceil(end / HOUR) * HOUR, HOUR):
                pieces[hour, charge.subject].append((max(start, hour), min(end, hour + HOUR), charge.used))
    return found + [_charge(of_payer[payer], some) for (_, payer), some in sorted(pieces.items())]


def merged_standings(standings: Sequence[Standing]) -> list[Standing]:
    """Of one tenant. Only spans that follow on each other are merged, so none comes to cover a gap."""
    return [_merged(run) if len(run) > 1 and run[-1].end != run[0].start else run[-1] for run in _runs(standings)]


def _runs(standings: Sequence[Standing]) -> Iterator[list[Standing]]:
    run: list[Standing] = []
    for span in sorted(standings, key=attrgetter("start", "number")):
        follows = run and (run[-1].end, run[-1].parent, run[-1].weight) == (span.start, span.parent, span.weight)
        if run and not (follows and (span.end or span.start) <= (run[0].start // HOUR + 1) * HOUR):
            yield run
            run = []
        run.append(span)
    yield from [run] if run else ()


def _merged(run: Sequence[Standing]) -> Standing:
    timed = [(span.start, span.end or span.start, span) for span in run]
    values: dict[str, Any] = {name: _mean([(a, b, getattr(span, name)) for a, b, span in timed]) for name in AMOUNTS}
    for name in SHARES:
        known = all(getattr(span, name) is not None for span in run)
        total = sum((b - a) * (getattr(span, name) or 0) for a, b, span in timed)
        values[name] = total / (timed[-1][1] - run[0].start) if known else None
    longest = max(timed, key=lambda span: span[1] - span[0])[2]
    return replace(run[0], end=run[-1].end, dominant_resource=longest.dominant_resource, **values)


def _charge(of_payer: Charge, pieces: Sequence[Piece]) -> Charge:
    start, end = _reach(pieces)
    return replace(of_payer, job=0, start=start, end=end, held={}, asked={}, used=_mean(pieces))


def _reach(pieces: Sequence[Piece]) -> tuple[float, float]:
    return min(start for start, _, _ in pieces), max(end for _, end, _ in pieces)


def _mean(pieces: Sequence[Piece]) -> Resources:
    first, last = _reach(pieces)
    return resources.total(resources.scale(amount, (end - start) / (last - first)) for start, end, amount in pieces)
