"""Who holds what, where, and in which role."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from scheduler_insight.domain import resources
from scheduler_insight.domain.resources import Resources

from .notes import UNRESERVED, lineage
from .pasted import STATES
from .payload import DetailedTask, Executor, Framework, Offer, Task, TaskLists, amounts, our_name, rounded


class Piece(NamedTuple):
    """One live task or executor."""

    agent: str
    role: str
    amounts: Resources
    with_revocable: Resources
    is_task: bool
    # By the role that each part is reserved for. None where the master does not say.
    reservations: Mapping[str, Resources] | None


def is_live(task: Task) -> bool:
    return STATES.get(task.state) in ("waiting", "running")


def pieces_of(frameworks: Iterable[Framework], details: TaskLists | None) -> dict[str, list[Piece]]:
    known = {(task.framework_id.value, task.task_id.value): task for task in (details.tasks if details else ())}
    return {
        framework.id: [
            Piece(
                held.slave_id,
                held.role or framework.first_role,
                amounts(held.resources),
                amounts(held.resources, revocable=True),
                isinstance(held, Task),
                _reservations(known.get((framework.id, held.id))) if isinstance(held, Task) else None,
            )
            for held in _holders(framework)
        ]
        for framework in frameworks
    }


def _holders(framework: Framework) -> list[Task | Executor]:
    return [*filter(is_live, framework.tasks), *framework.executors]


def role_of(offer: Offer, framework: Framework) -> str:
    return offer.allocation_info.role if offer.allocation_info else framework.first_role


def by_role(framework: Framework, pieces: list[Piece]) -> dict[str, Resources]:
    """Offers count like tasks. The framework's own total decides where it has one role."""
    parts = [(piece.role, piece.with_revocable) for piece in pieces]
    parts += [(role_of(offer, framework), amounts(offer.resources, revocable=True)) for offer in framework.offers]
    held = summed([*((role, {}) for role in framework.subscribed_roles), *parts])
    return dict.fromkeys(held, amounts(framework.resources, revocable=True)) if len(held) == 1 else held


def summed(parts: Iterable[tuple[str, Resources]]) -> dict[str, Resources]:
    found: dict[str, Resources] = {}
    for key, part in parts:
        found[key] = resources.add(found.get(key, {}), part)
    return {key: rounded(total) for key, total in found.items()}


def take(pools: dict[str, Resources], role: str, wanted: Resources) -> None:
    """From an agent's pools, the role's own reservations first, as frameworks do."""
    for pool in _usable(pools, role):
        taken = resources.least(wanted, resources.only(pools[pool], wanted))
        pools[pool] = rounded(resources.subtract(pools[pool], taken))
        wanted = resources.subtract(wanted, taken)


def _usable(pools: Mapping[str, Resources], role: str) -> Iterator[str]:
    return (pool for pool in (*lineage(role), UNRESERVED) if pool in pools)


def _reservations(task: DetailedTask | None) -> dict[str, Resources] | None:
    if not task or not task.resources:
        return None
    return summed(
        (part.reservations[-1].role if part.reservations else part.role, {our_name(part.name): part.scalar.value})
        for part in task.resources
        if part.scalar
    )
