"""Live jobs, from their rows in squeue."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache

from msgspec.structs import replace

from scheduler_insight.domain import ranges, resources
from scheduler_insight.domain.causes import State
from scheduler_insight.domain.facts import QUEUES
from scheduler_insight.domain.resources import MEMORY, Resources
from scheduler_insight.domain.snapshot import Application, Booking, Fact, Node, Request, Run, Statement

from .endings.runs import size_of, statement_of
from .limits.request import JobRequest
from .reading.listing import Row
from .reading.values import CPUS, NODES, given, gres, hosts, licences, moment, number, tres, whole

WAITING = frozenset(
    ("PENDING", "REQUEUED", "REQUEUE_HOLD", "REQUEUE_FED", "RESV_DEL_HOLD", "SPECIAL_EXIT", "EXPEDITING")
)
# Its nodes are given back already, but how it ended shows only afterwards.
ENDING = frozenset(("COMPLETING", "STAGE_OUT"))
RUNNING = frozenset(("RUNNING", "CONFIGURING", "SUSPENDED", "STOPPED", "SIGNALING", "RESIZING", *ENDING))
# A priority of zero is a hold, but for these, which only follow from a request that cannot be met.
NO_HOLD = ("BadConstraints", "PartitionConfig", "DependencyNeverSatisfied")
# It stays after the licence is free.
STALE_REASONS = ("Licenses",)
REQUEUED = statement_of("REQUEUED", None, {"wallclock_s": 0})


def is_live(row: Row) -> bool:
    return row.state in WAITING or row.state in RUNNING


@lru_cache(maxsize=1024)
def reason_statement(reason: str) -> Statement | None:
    current = reason not in STALE_REASONS
    return (
        Statement(families=("reason",), text=reason, facts={"reason": reason}, current=current)
        if given(reason)
        else None
    )


@dataclass
class LiveJobs:
    now: datetime
    counts_memory: bool
    # These three go by job number.
    excluded_nodes: Mapping[str, str]
    details: Mapping[str, Mapping[str, str]]
    priorities: Mapping[str, Resources]
    # Jobs that ask for or hold the same share one object.
    _requests: dict[tuple[object, ...], tuple[Request, ...]] = field(default_factory=dict)
    _holdings: dict[tuple[str, ...], Mapping[str, Resources]] = field(default_factory=dict)

    def application(self, row: Row, old: Application, runs: tuple[Run, ...]) -> Application:
        """Raises `ValueError`."""
        waits, several = row.state in WAITING, "," in row.partition
        started = None if waits else moment(row.start)
        facts: dict[str, Fact] = {"qos": row.qos} if given(row.qos) else {}
        if several:
            facts[QUEUES] = row.partition.replace(",", " ")
        return Application(
            id=old.id,
            incarnation=old.incarnation,
            state=State.WAITING if waits else State.RUNNING,
            name=row.name,
            user=row.user,
            queue="" if several else row.partition,
            project=given(row.account),
            array=row.array if row.tasks != "N/A" else "",
            tasks="" if row.tasks == "N/A" or row.tasks.isdecimal() else row.tasks.partition("%")[0],
            scheduler_state=row.state,
            submitted=old.submitted,
            started=started,
            due=None if waits else moment(row.end),
            precedence=float(row.priority),
            precedence_parts=self.priorities.get(row.number, {}) if waits else {},
            diagnostics=given(row.reason) if waits else "",
            statement=reason_statement(row.reason) if waits else None,
            requests=self._requested(row) if waits else (),
            held={} if waits else self._held(row),
            placements=dict.fromkeys(hosts(row.node_list), resources.NOTHING) if not waits else None,
            admitted=not waits,
            runs=_with_current(runs, row, started) if runs or started else (),
            facts=facts,
        )

    def _held(self, row: Row) -> Mapping[str, Resources]:
        key = (row.state, row.tres, row.per_node, row.per_job, row.per_task, row.task_count, row.licences)
        if key not in self._holdings:
            size = tres(row.tres)
            tasks = number(row.task_count) if len(row.task_count) < 10 else 1
            parts = ((row.per_node, size.get(NODES, 1)), (row.per_job, 1), (row.per_task, tasks))
            # Unless AccountingStorageTRES names GPUs, only the request shows them.
            asked = resources.total(resources.scale(gres(text), times) for text, times in parts)
            held = {name: amount for name, amount in asked.items() if ":" not in name} | dict(size_of(row.tres))
            held = {} if row.state in ENDING else held | dict(licences(row.licences))
            if row.state == "SUSPENDED":
                held.pop(CPUS, None)
            if not self.counts_memory:
                held.pop(MEMORY, None)
            self._holdings[key] = {"": held} if held else {}
        return self._holdings[key]

    def _requested(self, row: Row) -> tuple[Request, ...]:
        tasks, _, throttle = row.tasks.partition("%")
        count = 1 if row.tasks == "N/A" else sum(map(len, ranges.parse(tasks))) or 1
        details, eligible = self.details.get(row.number, {}), moment(row.eligible)
        changing = {
            "Hold": row.reason if row.priority == "0" and row.reason not in NO_HOLD else "",
            "StartTime": row.eligible if eligible and eligible > self.now else "",
            "ArrayTaskThrottle": throttle or details.get("ArrayTaskThrottle", ""),
            "ExcNodeList": self.excluded_nodes.get(row.number) or details.get("ExcNodeList", ""),
            "CPUsPerTask": details.get("CPUs/Task", ""),
        }
        spread = details.get("NumNodes")
        key = (*row[4:7], row.reason, *row[17:34], *changing.values(), spread, count, row.tasks == "N/A")
        if key not in self._requests:
            terms = {name: value for name, value in (_terms(row, spread) | changing).items() if given(value)}
            size = JobRequest.of(terms).size
            self._requests[key] = (Request(size=size, count=count, terms=terms, independent=row.tasks != "N/A"),)
        return self._requests[key]


def _terms(row: Row, spread: str | None) -> dict[str, str]:
    """In the words of `scontrol update`."""
    size, cpus, least = tres(row.tres), int(number(row.cpus.partition("-")[0])), number(row.min_memory or "0", "M")
    estimate, memory = int(number(row.nodes.partition("-")[0])), size.get(MEMORY, 0)
    nodes = min(int(size.get(NODES, estimate)), estimate)
    # squeue does not say whether a job may take more nodes. One that names none has a count above its TRES.
    most = spread.partition("-")[2] if spread else str(estimate) * (nodes == estimate)
    per_cpu = least and cpus != nodes and math.isclose(least * cpus, memory, rel_tol=0.01)
    per_node = least and whole(least if math.isclose(least * nodes, memory or least, rel_tol=0.01) else memory / nodes)
    return {
        **{"Partition": row.partition, "Account": row.account, "QOS": row.qos, "Reason": row.reason},
        **{"TimeLimit": row.time_limit, "NumNodes": f"{nodes}-{most}".rstrip("-"), "NumCPUs": str(cpus)},
        **{"NumTasks": row.task_count if len(row.task_count) < 10 else "", "MinCPUsNode": row.min_cpus},
        **({"MinMemoryCPU": str(least)} if per_cpu else {"MinMemoryNode": str(per_node)}),
        **{"TresPerNode": row.per_node, "TresPerJob": row.per_job, "TresPerTask": row.per_task},
        **{"Features": row.features, "Licenses": row.licences, "ReservationName": row.reservation},
        **{"Dependency": row.dependency, "ReqNodeList": row.required_nodes, "Billing": str(size.get("billing", ""))},
        "OverSubscribe": row.oversubscribe if row.oversubscribe == "NO" else "",
    }


def _with_current(runs: tuple[Run, ...], row: Row, started: datetime | None) -> tuple[Run, ...]:
    """A run that is over, and whose record has not come, was requeued."""
    if runs and runs[-1].started == started and runs[-1].state == State.RUNNING:
        return runs
    over = tuple(
        replace(run, state=State.KILLED, statement=REQUEUED) if run.state in (State.RUNNING, State.UNKNOWN) else run
        for run in runs
        if not started or run.started != started
    )
    count = max(over[-1].number if over else 0, int(row.restarts))
    node = next(iter(hosts(row.node_list)), "")
    return (*over, Run(number=count + 1, node=node, started=started)) if started else over


def plans_of(rows: Iterable[Row]) -> Iterable[Booking]:
    """Where and when backfill means to start each waiting job."""
    for row in rows:
        if row.state in WAITING and given(row.planned_nodes) and (starts := moment(row.start)):
            yield Booking(title=row.planned_nodes, application=row.id, starts=starts, ends=moment(row.end))


def placed(apps: Iterable[Application], nodes: Mapping[str, Node]) -> dict[str, Application]:
    """squeue gives only a job's sum. One on several nodes gets, on each, a part of what the others do not hold."""
    found: dict[str, Application] = {}
    alone: defaultdict[str, list[Resources]] = defaultdict(list)
    wide: list[Application] = []
    on_nodes: dict[int, Resources] = {}
    for app in (app for app in apps if app.placements and app.held):
        if (key := id(app.held)) not in on_nodes:
            on_nodes[key] = {n: a for n, a in app.held[""].items() if n in (CPUS, MEMORY, "gpus") or "/" in n}
        if len(names := list(app.placements or ())) > 1:
            wide.append(app)
        else:
            alone[names[0]].append(on_nodes[key])
            found[app.id] = replace(app, placements={names[0]: on_nodes[key]})
    sharing = Counter(name for app in wide for name in app.placements or ())
    left = {
        name: resources.subtract(nodes[name].used, resources.total(alone[name])) for name in sharing if name in nodes
    }
    for app in wide:
        parts: dict[str, dict[str, float]] = {name: {} for name in app.placements or ()}
        for resource, amount in on_nodes[id(app.held)].items():
            weights = [max(left.get(name, {}).get(resource, 0), 0) / sharing[name] for name in parts]
            in_sum = sum(weights)
            for part, weight in zip(parts.values(), weights, strict=True):
                part[resource] = whole(round(amount * weight / in_sum if in_sum else amount / len(parts), 2))
        found[app.id] = replace(app, placements=parts, placements_old=True)
    return found
