"""What stays as the poll before saw it: records that could not be read, and those that a doubted listing lacks."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TypeVar

from scheduler_insight.domain import resources, wording
from scheduler_insight.domain.snapshot import Application, Snapshot
from scheduler_insight.schedulers.doubts import ListingCheck
from scheduler_insight.schedulers.lastgood import LastGood

from .holdings import Piece, is_live
from .master import Replies
from .notes import AgentNote, Notes, RoleNote
from .payload import Framework, MasterState, amounts, rounded
from .tasks import TASK

T = TypeVar("T")

LIVE_TASKS = tuple(f"master/tasks_{state}" for state in ("staging", "starting", "running", "killing"))


@dataclass(frozen=True)
class LastGoodRecords:
    # By their ids.
    agents: Mapping[str, AgentNote] = field(default_factory=dict)
    frameworks: Mapping[str, Application] = field(default_factory=dict)
    tasks: Mapping[str, Application] = field(default_factory=dict)
    roles: Mapping[str, RoleNote] = field(default_factory=dict)


def find_kept(
    replies: Replies, pieces: Iterable[Piece], before: Snapshot, old: Notes, last_good: LastGood, doubts: ListingCheck
) -> LastGoodRecords:
    state, metrics = replies.state, replies.metrics or {}
    odd = [
        *state.unreadable,
        *(record for part in (replies.roles, replies.tasks) if part for record in part.unreadable),
    ]
    # A new master has its own way to say what it has yet to hear of.
    may_doubt = old.master == state.id and not old.recovering

    def kept(noun: str, known: Mapping[str, T], listed: set[str], contradiction: str) -> dict[str, T]:
        unreadable = {record.id: record.why for record in odd if record.noun == noun}
        missing = {id_: entry for id_, entry in known.items() if id_ not in listed and id_ not in unreadable}
        # If one record has no id and one known entry is missing, that is taken to be the same one.
        if "" in unreadable and len(missing) == 1:
            unreadable[missing.popitem()[0]] = unreadable.pop("")
        unlisted = {id_: entry for id_, entry in known.items() if id_ not in listed}
        standing = last_good.records(noun, unreadable, unlisted, public=noun in ("agent", "role"))
        return standing | doubts.kept(noun, missing, contradiction if may_doubt else "")

    def counts_more(noun: str, keys: tuple[str, ...], listed: int) -> str:
        counted = sum(metrics.get(key, 0) for key in keys)
        return f"its metrics count {wording.counted(counted, noun)}" if counted > listed else ""

    for noun in ("executor", "offer", "task detail"):
        kept(noun, {}, set(), "")
    live = {id_: app for id_, app in before.applications.items() if app.live}
    running = [task for framework in state.frameworks for task in framework.tasks if is_live(task)]
    in_use = "its agents count resources that nothing listed holds" if _has_unlisted_use(state, pieces) else ""

    agents = {agent.id for agent in state.slaves}
    against = counts_more("agent", ("master/slaves_active", "master/slaves_inactive"), len(agents))
    if any(task.slave_id in old.agents and task.slave_id not in agents for task in running):
        against = against or "tasks still run there"
    kept_agents = kept("agent", old.agents, agents, against)

    everyone = [*state.frameworks, *state.completed_frameworks]
    against = counts_more(
        "framework", ("master/frameworks_active", "master/frameworks_inactive"), len(state.frameworks)
    )
    known = {id_: app for id_, app in live.items() if id_ in old.frameworks}
    listed = {framework.id for framework in everyone}
    frameworks = kept("framework", known, listed, against or in_use)

    known = {id_: app for id_, app in live.items() if app.kind == TASK and app.part_of not in frameworks}
    listed = {id_ for framework in everyone for id_ in _accounted_for(framework, known)}
    against = counts_more("live task", LIVE_TASKS, len(running))
    detailed = (f"{t.framework_id.value}/{t.task_id.value}" for t in (replies.tasks.tasks if replies.tasks else ()))
    if any(id_ in known and id_ not in listed for id_ in detailed):
        against = "GET_TASKS still does"
    tasks = kept(TASK, known, listed, against or in_use)
    tasks |= {id_: app for id_, app in live.items() if app.part_of in frameworks}

    roles: dict[str, RoleNote] = {}
    if replies.roles:
        # Only a role with settings has anything to lose.
        set_up = {name: role for name, role in old.roles.items() if role.weight != 1 or role.guarantee or role.limit}
        names = {role.name for role in replies.roles.roles}
        used = any(role in set_up and role not in names for f in state.frameworks for role in f.subscribed_roles)
        roles = kept("role", set_up, names, "frameworks are still subscribed there" if used else "")
    return LastGoodRecords(kept_agents, frameworks, tasks, roles)


def _accounted_for(framework: Framework, known: Mapping[str, Application]) -> set[str]:
    """An ended task that had the same id earlier says nothing of the one that runs now."""
    found = {f"{framework.id}/{task.id}" for task in (*framework.tasks, *framework.unreachable_tasks)}
    for task in framework.completed_tasks:
        app = known.get(id_ := f"{framework.id}/{task.id}")
        earlier_ends = [run.ended.timestamp() for run in app.runs[:-1] if run.ended] if app else []
        if app and not (task.statuses and any(abs(task.statuses[-1].timestamp - at) < 0.001 for at in earlier_ends)):
            found.add(id_)
    return found


def _has_unlisted_use(state: MasterState, pieces: Iterable[Piece]) -> bool:
    used = resources.total(amounts(agent.used_resources) for agent in state.slaves)
    return bool(rounded(resources.subtract(used, resources.total(piece.amounts for piece in pieces))))
