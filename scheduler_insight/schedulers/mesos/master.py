"""Calls to one master, and what each kind of bad answer means."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import msgspec

from scheduler_insight.domain import regex
from scheduler_insight.schedulers.lastgood import LastGood
from scheduler_insight.sources.base import ErrorKind, Reply, Source, SourceError

from .decoding import decode
from .payload import Maintenance, MasterState, Metrics, Quotas, Roles, TaskLists, Tasks, release

T = TypeVar("T")

# Each with the name that it has on an old master.
STATE = ("/master/state", "/master/state.json")
ROLES = ("/master/roles", "/master/roles.json")
METRICS = ("/metrics/snapshot", "/stats.json")
MAINTENANCE = ("/master/maintenance/status",)
QUOTA = ("/master/quota",)
OPERATOR_API = "/api/v1"
GET_TASKS = {"type": "GET_TASKS"}
CALL_BUDGET = sum(map(len, (STATE, ROLES, METRICS, MAINTENANCE, QUOTA))) + 1
NO_LEADER = "No leader elected"
RECOVERING = "Master has not finished recovery"
LEADER = regex.compile(r"//([\w.\[\]:-]{1,255})/")


@dataclass(frozen=True)
class Replies:
    """None stands for what could not be read. Quotas and maintenance may be those of an earlier poll."""

    state: MasterState
    roles: Roles | None
    quotas: Quotas | None
    metrics: Metrics | None
    tasks: TaskLists | None
    maintenance: Maintenance | None


class Master:
    def __init__(self, source: Source, endpoint: str, last_good: LastGood) -> None:
        self._source = source
        self._endpoint = endpoint
        self._last_good = last_good

    def read(self) -> Replies:
        """Only the state is needed. Shares are read right after it, so that the two differ as little as they can."""
        state, last_good = self._state(), self._last_good
        metrics = last_good.attempt("suppressed offers and offer counts", self._call(METRICS, Metrics))
        roles = last_good.attempt("weights and quota", self._call(ROLES, Roles))
        # From 1.9 the list of roles has all of it.
        has_old_quota = (0, 27) <= release(state.version) < (1, 9)
        quotas = last_good.read("quota settings", Quotas, self._call(QUOTA, Quotas)) if has_old_quota else None
        tasks = last_good.attempt("the reasons and exit codes of tasks", self._tasks)
        maintenance = last_good.read("maintenance windows", Maintenance, self._call(MAINTENANCE, Maintenance))
        if metrics and not metrics.get("master/elected", 1):
            raise self._standby("lost the lead during the poll")
        return Replies(state, roles, quotas, metrics, tasks, maintenance)

    def _state(self) -> MasterState:
        state = self._decoded(STATE[0], self._get(STATE), MasterState)
        # An old master answers with its own empty state when it does not lead.
        if state.pid and not state.leader:
            raise self._no_leader()
        if state.pid and state.leader != state.pid:
            raise self._standby(f"does not lead, and names {state.leader.rpartition('@')[2]}")
        return state

    def _call(self, paths: tuple[str, ...], shape: type[T]) -> Callable[[], T]:
        return lambda: self._published(paths[0], self._get(paths), shape)

    def _tasks(self) -> TaskLists:
        reply = self._source.post(self._endpoint, OPERATOR_API, GET_TASKS)
        return self._published(f"GET_TASKS at {OPERATOR_API}", reply, Tasks).get_tasks

    def _published(self, call: str, reply: Reply, shape: type[T]) -> T:
        if reply.status == 404:
            raise SourceError(ErrorKind.NOT_FOUND, "this master does not publish them.")
        return self._decoded(call, reply, shape)

    def _get(self, paths: tuple[str, ...]) -> Reply:
        for path in paths:
            if (reply := self._source.get(self._endpoint, path)).status != 404:
                break
        return reply

    def _decoded(self, call: str, reply: Reply, shape: type[T]) -> T:
        where = f"{self._endpoint} answered {call}"
        self._check_status(reply, where)
        try:
            return decode(reply.body, shape)
        except (ValueError, RecursionError) as error:
            detail = f" ({error})" if isinstance(error, msgspec.ValidationError) else ""
            message = (
                f"{where} with something that is not a Mesos master's JSON{detail}; "
                "check that the URL is a master's, such as http://master:5050, and not an agent, proxy or login page."
            )
            raise SourceError(ErrorKind.UNREADABLE, message) from error

    def _check_status(self, reply: Reply, where: str) -> None:
        if reply.status == 307:
            leader = LEADER.match(reply.headers.get("Location", ""))
            raise self._standby(f"does not lead, and names {leader[1]}" if leader else "does not lead")
        if reply.status == 503 and reply.body.startswith(NO_LEADER):
            raise self._no_leader()
        if reply.status == 503 and reply.body.startswith(RECOVERING):
            raise SourceError(ErrorKind.STANDBY, f"{self._endpoint} has just been elected; wait for it to recover.")
        if reply.status in (401, 403):
            message = f"{where} with {reply.status}; give a principal with --basic-user, and check its password."
            raise SourceError(ErrorKind.NOT_AUTHORISED, message)
        if reply.status == 404 or 300 <= reply.status < 400:
            message = f"{where} with {reply.status}; the URL should be a Mesos master's, such as http://master:5050."
            raise SourceError(ErrorKind.NOT_FOUND, message)
        if reply.status != 200:
            message = f"{where} with error {reply.status}; check the master's log and any proxy before it."
            raise SourceError(ErrorKind.UNREADABLE, message)

    def _standby(self, how: str) -> SourceError:
        return SourceError(ErrorKind.STANDBY, f"{self._endpoint} {how}; give every master with --url.")

    def _no_leader(self) -> SourceError:
        message = f"{self._endpoint} knows of no elected leader; check ZooKeeper and the masters' quorum."
        return SourceError(ErrorKind.STANDBY, message)
