"""Who holds what, where, and in which role."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from scheduler_insight.domain import resources
from scheduler_insight.domain.resources import Resources

from .notes import UNRESERVED, lineage
from .pasted import STATES
from .payload import DetailedTask, Executor, Framework, MasterState, Offer, Task, TaskLists, amounts, our_name, rounded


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


def reservations_of(state: MasterState, details: TaskLists) -> dict[str, Mapping[str, Resources]]:
    """By task. On an agent without reservations, all that a task holds is unreserved."""
    reserved = {agent.id for agent in state.slaves if agent.reserved_resources}
    there = {f"{f.id}/{task.id}" for f in state.frameworks for task in f.tasks if task.slave_id in reserved}
    detailed = ((f"{task.framework_id.value}/{task.task_id.value}", task) for task in details.tasks if there)
    return {id_: found for id_, task in detailed if id_ in there and (found := _reservations(task))}


def pieces_of(state: MasterState, reservations: Mapping[str, Mapping[str, Resources]]) -> dict[str, list[Piece]]:
    pieces = {
        framework.id: [
            Piece(
                held.slave_id,
                held.role or framework.first_role,
                amounts(held.resources),
                amounts(held.resources, revocable=True),
                isinstance(held, Task),
                reservations.get(f"{framework.id}/{held.id}") if isinstance(held, Task) else None,
            )
            for held in _holders(framework)
        ]
        for framework in state.frameworks
    }
    if any(agent.used_resources is None for agent in state.slaves):
        for framework in state.frameworks:
            pieces[framework.id] += _unlisted_executors(framework, pieces[framework.id], state)
    return pieces


def _unlisted_executors(framework: Framework, pieces: list[Piece], state: MasterState) -> list[Piece]:
    """Old masters list no executors. They hold what the framework uses beyond its tasks, and are taken to be alike."""
    offered = resources.total(amounts(offer.resources) for offer in framework.offers)
    stated = framework.used_resources
    used = resources.subtract(amounts(framework.resources), offered) if stated is None else amounts(stated)
    if not (rest := rounded(resources.subtract(used, resources.total(piece.amounts for piece in pieces)))):
        return []
    present = {agent.id for agent in state.slaves}
    # An executor can outlive its tasks.
    live, ended = (
        [t for t in tasks if t.slave_id in present] for tasks in (framework.tasks, framework.completed_tasks)
    )
    tasks = [task for task in live if task.executor_id] or live or ended
    executors = sorted({(task.slave_id, task.executor_id) for task in tasks})
    each = resources.scale(rest, 1 / max(len(executors), 1))
    return [Piece(agent, framework.first_role, each, each, False, None) for agent, _ in executors]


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


def _reservations(task: DetailedTask) -> dict[str, Resources]:
    return summed(
        (part.reservations[-1].role if part.reservations else part.role, {our_name(part.name): part.scalar.value})
        for part in task.resources
        if part.scalar
    )
