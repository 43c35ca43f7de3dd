"""Who holds a limit. Twenty small tasks of one user can outweigh the largest single holder."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence

from scheduler_insight.domain import resources
from scheduler_insight.domain.verdict import Holder

from .description import MAX_LISTED, Holding


def holdings(holders: Sequence[Holder]) -> tuple[Holding, ...]:
    return _folded(holders, lambda holder: (holder.user, holder.name or holder.id))[:MAX_LISTED]


def held_by(holders: Sequence[Holder]) -> tuple[str, ...]:
    return tuple(holding.user for holding in _folded(holders, lambda holder: holder.user) if holding.user)


def _folded(holders: Sequence[Holder], by: Callable[[Holder], Hashable]) -> tuple[Holding, ...]:
    groups: defaultdict[Hashable, list[Holder]] = defaultdict(list)
    for holder in holders:
        groups[by(holder)].append(holder)
    whole = resources.total(holder.resources for holder in holders)

    def part(holding: Holding) -> float:
        return max((amount / whole[name] for name, amount in holding.resources.items() if whole.get(name)), default=0)

    return tuple(sorted(map(_together, groups.values()), key=part, reverse=True))


def _together(alike: Sequence[Holder]) -> Holding:
    return Holding(
        id=alike[0].id,
        user=alike[0].user,
        name=alike[0].name,
        count=len(alike),
        resources=resources.total(holder.resources for holder in alike),
        since=min((holder.since for holder in alike if holder.since), default=None),
    )
