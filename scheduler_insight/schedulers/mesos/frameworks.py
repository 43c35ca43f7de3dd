"""Frameworks as applications. A framework holds all that its tasks, executors and offers do."""

from collections.abc import Sequence

from scheduler_insight.domain import resources
from scheduler_insight.domain.causes import State
from scheduler_insight.domain.snapshot import Application, Statement

from .holdings import Piece, by_role
from .payload import Framework, moment, rounded

FRAMEWORK = "framework"
ACTIVE, INACTIVE, DISCONNECTED, RECOVERED, COMPLETED = "ACTIVE", "INACTIVE", "DISCONNECTED", "RECOVERED", "COMPLETED"
# A task that was killed this close to its framework's end went with it.
WITH_ITS_FRAMEWORK_S = 1


def subscribed(framework: Framework, pieces: list[Piece], old: Application | None) -> Application:
    held = by_role(framework, pieces)
    # A new master dates a framework from when it came back.
    registered = (old and old.submitted) or moment(framework.registered_time)
    starts = (task.statuses[0].timestamp for task in (*framework.completed_tasks, *framework.tasks) if task.statuses)
    return Application(
        id=framework.id,
        state=State.RUNNING if any(piece.is_task for piece in pieces) else State.WAITING,
        name=framework.name,
        user=framework.user,
        queue=framework.first_role,
        kind=FRAMEWORK,
        scheduler_state=_connection(framework),
        submitted=registered,
        started=(old and old.started) or moment(min(starts, default=0)),
        held={"": rounded(resources.total(held.values()))},
        held_in=held,
    )


def completed(framework: Framework, old: Application | None) -> Application:
    """Mesos keeps no outcome of a framework, so its tasks tell it."""
    state, left = _outcome(framework)
    return Application(
        id=framework.id,
        state=state,
        name=framework.name,
        user=framework.user,
        queue=framework.first_role,
        kind=FRAMEWORK,
        scheduler_state=COMPLETED,
        submitted=(old and old.submitted) or moment(framework.registered_time),
        started=old.started if old else None,
        ended=moment(framework.unregistered_time),
        statement=Statement(families=("status",), facts={"left": left}),
    )


def _connection(framework: Framework) -> str:
    if framework.recovered:
        return RECOVERED
    return DISCONNECTED if framework.connected is False else ACTIVE if framework.active else INACTIVE


def _outcome(framework: Framework) -> tuple[State, str]:
    endings: Sequence[tuple[float, str]] = sorted(
        (task.statuses[-1].timestamp, task.state) for task in framework.completed_tasks if task.statuses
    )
    cut_off = framework.unregistered_time - WITH_ITS_FRAMEWORK_S
    if any(state == "TASK_KILLED" and at >= cut_off for at, state in endings):
        return State.KILLED, "with-live-tasks"
    if endings and all(state == "TASK_FINISHED" for _, state in endings):
        return State.SUCCEEDED, "after-success"
    return State.UNKNOWN, "idle"
