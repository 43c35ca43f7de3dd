"""Tasks as applications. Each use of a task id is one run."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime

from msgspec.structs import replace

from scheduler_insight.domain import regex
from scheduler_insight.domain.causes import LIVE_STATES, State
from scheduler_insight.domain.resources import MEMORY
from scheduler_insight.domain.snapshot import Application, Fact, Run, Statement

from .holdings import is_live
from .pasted import STATES
from .payload import CPUS, Agent, Framework, Status, Task, TaskLists, amounts, moment

TASK = "task"
# With no reason, these states suggest a lost agent. The fact says that it was there all along.
LOST, AGENT_FACT = ("TASK_LOST", "TASK_GONE"), "agent_presence"
EXIT = regex.compile(r"(?:Command|Container) exited with status (\d{1,3})\b")
SIGNAL = regex.compile(r"terminated with signal ([A-Za-z/ ]*[A-Za-z](?: [12])?)")
NAMED_AGENT = regex.compile(r"(?:Agent|Slave) ([\w.-]+) (?:removed|disconnected)")
# Mesos gives Linux's description of a signal, and never its number.
SIGNALS = {
    **{"Hangup": 1, "Interrupt": 2, "Quit": 3, "Illegal instruction": 4, "Trace/breakpoint trap": 5, "Aborted": 6},
    **{"Bus error": 7, "Floating point exception": 8, "Killed": 9, "User defined signal 1": 10},
    **{"Segmentation fault": 11, "User defined signal 2": 12, "Broken pipe": 13, "Alarm clock": 14, "Terminated": 15},
    **{"CPU time limit exceeded": 24, "File size limit exceeded": 25, "Bad system call": 31},
}


class TaskReader:
    def __init__(
        self,
        details: TaskLists | None,
        agents: Iterable[Agent],
        nodes: Mapping[str, str],
        before: Mapping[str, Application],
        at: datetime,
    ) -> None:
        listed = (*details.tasks, *details.unreachable_tasks, *details.completed_tasks) if details else ()
        self._statuses = {
            (task.framework_id.value, task.task_id.value, status.state, round(status.timestamp, 3)): status
            for task in listed
            for status in task.statuses[-1:]
        }
        self._nodes = nodes
        self._active_since = {
            agent.id: max(agent.registered_time, agent.reregistered_time)
            for agent in agents
            if agent.active and agent.registered_time
        }
        self._before = before
        self._at = at

    def read(
        self, framework: Framework, *, since: datetime | None, newly_completed: Collection[str]
    ) -> Iterator[Application]:
        """Leaves out those that ended before `since`, unless that is news."""
        uses: defaultdict[str, list[tuple[Task, bool]]] = defaultdict(list)
        listed = [(task, True) for task in framework.completed_tasks]
        listed += [(task, False) for task in (*framework.unreachable_tasks, *framework.tasks)]
        for task, archived in sorted(listed, key=lambda use: (is_live(use[0]) and not use[1], _last_time(use[0]))):
            uses[task.id].append((task, archived))
        for task_id, tasks in uses.items():
            old, (last, archived) = self._before.get(f"{framework.id}/{task_id}"), tasks[-1]
            is_old = since and archived and 0 < _last_time(last) < since.timestamp()
            if not is_old or task_id in newly_completed or (old and old.scheduler_state != last.state):
                yield self._application(framework, tasks, old)

    def _application(
        self, framework: Framework, uses: Sequence[tuple[Task, bool]], old: Application | None
    ) -> Application:
        runs = _numbered(_distinct([self._run(framework, *use) for use in uses]), old.runs if old else ())
        (task, archived), last = uses[-1], runs[-1]
        state = _state(task, archived)
        first_seen = runs[0].started or runs[0].ended or self._at
        return Application(
            id=f"{framework.id}/{task.id}",
            incarnation=old.incarnation if old else f"{first_seen.timestamp():.0f}",
            state=state,
            name=task.name or task.id,
            user=framework.user,
            queue=task.role or framework.first_role,
            kind=TASK,
            scheduler_state=task.state,
            submitted=old.submitted if old else first_seen,
            started=last.started,
            ended=last.ended,
            diagnostics=last.diagnostics,
            statement=last.statement,
            held={"": amounts(task.resources, revocable=True)} if state in LIVE_STATES else {},
            runs=tuple(runs),
            vanished=archived and is_live(task),
            project=framework.id,
            # The tries of a service have one name, and so fold into one row.
            array=f"{framework.id}/{task.name or task.id}",
            part_of=framework.id,
        )

    def _run(self, framework: Framework, task: Task, archived: bool) -> Run:
        state = _state(task, archived)
        live = state in LIVE_STATES
        # A task's state can be ahead of its statuses, which wait for the framework's acknowledgement.
        status = next((status for status in task.statuses[-1:] if status.state == task.state), Status())
        status = self._statuses.get((framework.id, task.id, status.state, round(status.timestamp, 3)), status)
        node = self._nodes.get(task.slave_id, "")
        statement = _statement(task, Status(healthy=status.healthy) if live else status, node.rpartition(":")[0])
        began = next((status.timestamp for status in task.statuses if STATES.get(status.state) in LIVE_STATES), 0)
        if (
            archived
            and task.state in LOST
            and self._active_since.get(task.slave_id, math.inf) < (began or _last_time(task))
        ):
            statement = replace(statement, facts={**statement.facts, AGENT_FACT: "stayed"})
        return Run(
            number=0,
            id=task.id,
            node=node,
            state=State.RUNNING if live else state,
            started=moment(began),
            ended=None if live else moment(_last_time(task)),
            diagnostics=statement.text,
            statement=None if archived and is_live(task) else statement,
        )


def completed_mark(framework: Framework) -> tuple[int, str]:
    return len(framework.completed_tasks), _mark(framework.completed_tasks[-1]) if framework.completed_tasks else ""


def completed_since(framework: Framework, mark: tuple[int, str] | None) -> set[str]:
    """The master lists tasks in the order that it saw them end, so this holds whatever the agents' clocks say."""
    tasks = framework.completed_tasks
    if mark == completed_mark(framework):
        return set()
    last = next((index for index, task in enumerate(tasks) if mark and _mark(task) == mark[1]), -1)
    return {task.id for task in tasks[last + 1 :] or tasks}


def _mark(task: Task) -> str:
    return f"{task.id} {_last_time(task)}"


def _state(task: Task, archived: bool) -> State:
    return State.UNKNOWN if archived and is_live(task) else STATES.get(task.state, State.UNKNOWN)


def _last_time(task: Task) -> float:
    return task.statuses[-1].timestamp if task.statuses else 0


def _statement(task: Task, status: Status, host: str) -> Statement:
    message = status.message
    exited, signal = message and EXIT.match(message), message and SIGNAL.search(message)
    named, size = message and NAMED_AGENT.match(message), amounts(task.resources, revocable=True)
    facts: dict[str, Fact | None] = {
        "state": task.state,
        "reason": status.reason or None,
        "exit_code": (code := int(exited[1]) if exited else None),
        "signal": SIGNALS.get(signal[1]) if signal else None,
        "host": host or (named[1] if named else None),
        "requested_cpus": size.get(CPUS),
        "requested_memory_mb": size.get(MEMORY),
    }
    # An unhealthy task that exits by itself was not killed for it.
    unhealthy = status.healthy is False and task.state in ("TASK_KILLED", "TASK_RUNNING")
    return Statement(
        families=("status",),
        text="\n".join(filter(None, (status.reason, status.message, "healthy: false" * unhealthy))),
        exit_code=code,
        facts={name: fact for name, fact in facts.items() if fact is not None},
    )


def _distinct(runs: Sequence[Run]) -> list[Run]:
    """The master can list one run twice. The later entry counts."""
    return list({(run.started, run.ended) if run.ended else place: run for place, run in enumerate(runs)}.values())


def _numbered(runs: list[Run], known: Sequence[Run]) -> list[Run]:
    """The master forgets the oldest runs, so numbers go on from those given before."""
    by_time: dict[datetime | None, Run] = {time: run for run in known for time in (run.started, run.ended) if time}
    matches = [by_time.get(run.ended) or by_time.get(run.started) for run in runs]
    highest = max((run.number for run in known), default=0)
    # A run without statuses has no time to be known by.
    last = known[-1] if known else None
    unfinished = last if last and last not in matches and (last.state == State.RUNNING or not last.ended) else None
    numbered: dict[int, Run] = {}
    for run, old in zip(runs, matches, strict=True):
        if not old and unfinished:
            old, unfinished = unfinished, None
        if old and old.number not in numbered:
            numbered[old.number] = _with_what_was_known(run, old)
        else:
            highest += 1
            numbered[highest] = replace(run, number=highest)
    return list(numbered.values())


def _with_what_was_known(run: Run, old: Run) -> Run:
    """A poll that could not read the reasons does not take them away, nor does an agent that leaves later."""
    if run.ended and (run.state, run.ended) == (old.state, old.ended):
        stayed = old.statement and AGENT_FACT in old.statement.facts and run.diagnostics == old.diagnostics
        if stayed or len(run.diagnostics) < len(old.diagnostics):
            return old
    return replace(run, number=old.number, node=run.node or old.node, started=old.started or run.started)
