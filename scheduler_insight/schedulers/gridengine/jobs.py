"""Listed jobs as applications. The waiting tasks of an array are one, however many they are."""

import math
import posixpath
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from dataclasses import replace as altered
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

from msgspec.structs import replace

from scheduler_insight.domain import ranges, resources
from scheduler_insight.domain.causes import State
from scheduler_insight.domain.facts import QUEUES
from scheduler_insight.domain.resources import SLOTS, Resources
from scheduler_insight.domain.snapshot import Application, Fact, Node, Request, Run, Statement

from .endings.lives import continues, finished_runs, incarnation
from .endings.runs import AGAIN, NEVER_RAN, failed_code
from .exit_states import statement_of
from .limits import wants
from .limits.cell import Cell
from .limits.exclusions import wants_queue
from .limits.instances import Consumption
from .limits.pools import ARRAY_CAP, Pools, host_slots
from .limits.requirements import RequirementsBuilder
from .limits.wants import JobRequest
from .reading.amounts import whole
from .reading.details import Details, JobDetails
from .reading.listing import ListedJob
from .reading.reports import Reservation
from .use import use_of

NO_DETAILS = JobDetails()
# A job that cannot be launched is tried again at each run of the scheduler.
BOUNCING = timedelta(minutes=2)
LONGEST_PLAN_S = 100 * 365 * 86400


def id_of(job: ListedJob) -> str:
    return f"{job.number}.{found[0][0]}" if (found := ranges.parse(job.tasks)) else job.number


def split_where_known(jobs: Iterable[ListedJob], known: Iterable[Application]) -> Iterator[ListedJob]:
    """Tasks that were listed apart, say under a hold, keep their row when the scheduler lists them together again."""
    firsts: dict[str, list[int]] = {}
    for app in known:
        if app.array and app.live:
            firsts.setdefault(app.array, []).append(int(app.id.partition(".")[2]))
    for job in jobs:
        rest = [] if job.slots else ranges.parse(job.tasks)
        for first in sorted(firsts.get(job.number, ())) if rest else ():
            if first > rest[0][0] and any(first in part for part in rest):
                below, rest = ranges.split(rest, first)
                yield altered(job, tasks=ranges.spell(below))
        yield altered(job, tasks=ranges.spell(rest)) if rest else job


def capped_arrays(jobs: Iterable[ListedJob], details: Details, cell: Cell) -> set[str]:
    """Those with more tasks than may run at once. The others are explained together with jobs that ask for the same."""
    counts: Counter[str] = Counter()
    for job in jobs:
        counts[job.number] += sum(map(len, ranges.parse(job.tasks)))
    most = whole(cell.settings.get(ARRAY_CAP)) or math.inf
    return {
        job for job, count in counts.items() if count > min(most, details.jobs.get(job, NO_DETAILS).task_cap or most)
    }


@dataclass(frozen=True)
class Jobs:
    now: datetime
    pools: Pools
    nodes: Mapping[str, Node]
    queues: tuple[str, ...]
    details: Details
    # By kind of hold, then job number: the tasks that have it, as listed.
    holds: Mapping[str, Mapping[str, list[str]]]
    reservations: Mapping[int, Reservation]
    capped_arrays: Collection[str]
    # What jobs that ask for the same have in common.
    _wants: dict[tuple[Any, ...], JobRequest] = field(default_factory=dict)
    _queues: dict[tuple[str, ...], list[str]] = field(default_factory=dict)
    _caps: dict[tuple[Any, ...], tuple[Consumption, ...]] = field(default_factory=dict)

    def application(self, job: ListedJob, known: Application | None) -> Application:
        details = self.details.jobs.get(job.number, NO_DETAILS)
        submitted = details.submitted or job.submitted
        known = known if known and continues(known, job.user, submitted) else None
        want = self._want(job, details)
        facts: dict[str, Fact] = (
            {"requested_runtime_s": runtime} if (runtime := want.runtime_s) and runtime < math.inf else {}
        )
        facts |= {"reservation": details.reservation} if details.reservation else {}
        app = Application(
            id=id_of(job),
            incarnation=known.incarnation
            if known and (known.incarnation or known.scheduler_state)
            else incarnation(submitted),
            state=State.RUNNING if job.slots and "t" not in job.letters else State.WAITING,
            name=job.name,
            user=job.user,
            project=job.project,
            kind="array" if job.tasks else "parallel" if job.environment else "batch",
            array=job.number if job.tasks else "",
            scheduler_state=job.letters,
            priority=job.priority,
            submitted=(known and known.submitted) or submitted,
            runs=finished_runs(known),
            error_file=(known and known.error_file) or _error_file(details) if details is not NO_DETAILS else "",
            facts=facts,
        )
        app = self._running(app, job, want, details) if job.slots else self._waiting(app, job, want, details)
        if (
            job.slots
            and job.letters == "r"
            and len(job.slots) == 1
            and (used := details.usage.get(whole(job.tasks) or 1))
        ):
            app = replace(
                app, use=use_of(app, *used, known.use if known and known.started == app.started else None, self.now)
            )
        return self._with_past(app, details)

    def consumptions(self, want: JobRequest, environment: str, slots: Mapping[str, int]) -> dict[str, Resources]:
        asked, taken, hosts, once = want.consumed(self.pools.cell), dict[str, Resources](), set(), set()
        for instance, count in slots.items():
            queue, _, host = instance.partition("@")
            found = (*self.pools.room(want, instance, asked), *self._caps_on(want, environment, queue, host))
            for pool, amount, per in found:
                # The listing does not say which instance leads a parallel job, so the first that could is charged.
                if per == "request":
                    due = int((pool.title if pool.cause else pool.scope, pool.resource) not in once)
                else:
                    due = count if per == "unit" else host not in hosts
                if due:
                    before = taken[pool.key][pool.unit] if pool.key in taken else 0
                    taken[pool.key] = {pool.unit: before + amount * due}
            if f"host.{host}.complex_values.{SLOTS}" not in self.pools.cell.settings:
                # Counted without a cap, so that a what-if can give the host one.
                taken[host_slots(host)] = resources.add(taken.get(host_slots(host), {}), {SLOTS: count})
            if len(slots) > 1:
                hosts.add(host)
                once |= {(pool.title if pool.cause else pool.scope, pool.resource) for pool, _, _ in found}
        return taken

    def _caps_on(self, want: JobRequest, environment: str, queue: str, host: str) -> tuple[Consumption, ...]:
        pools = self.pools
        key = (want.user, environment, queue, host * pools.quotas.go_by_host, *want.terms.items())
        if (found := self._caps.get(key)) is None:
            quotas = pools.quota_consumptions(pools.consumer(want, environment, queue, host), want.consumed(pools.cell))
            found = self._caps[key] = (*quotas, *pools.caps(want, environment))
        return found

    def _want(self, job: ListedJob, details: JobDetails) -> JobRequest:
        terms = self._terms(job, details)
        if (found := self._wants.get(key := (job.user, *terms.items()))) is None:
            found = self._wants[key] = JobRequest(job.user, terms)
        return found

    def _asked_queues(self, want: JobRequest) -> list[str]:
        if (key := (want.requests.get("qname", ""), *want.queues)) not in self._queues:
            self._queues[key] = sorted(queue for queue in self.queues if wants_queue(want, queue))
        return self._queues[key]

    @cached_property
    def _builder(self) -> RequirementsBuilder:
        return RequirementsBuilder(self.pools.cell.settings, self.nodes, ())

    def _running(self, app: Application, job: ListedJob, want: JobRequest, details: JobDetails) -> Application:
        cell, placements = self.pools.cell, dict[str, Resources]()
        for index, (instance, slots) in enumerate(job.slots.items()):
            host = instance.partition("@")[2]
            placements[host] = resources.add(placements.get(host, {}), want.size(cell, slots, leads=not index))
        queue, _, host = next(iter(job.slots)).partition("@")
        facts = {**app.facts, "host": host} | ({"parallel_environment": job.environment} if job.environment else {})
        for instance in job.slots:
            name, _, on = instance.partition("@")
            if "u" in (state := self.nodes[on].instances[name].state):
                facts |= {"host": on, "queue_state": state}
        runs = app.runs
        # Its record can be written between the listing and the reading of the file.
        if not (runs and job.started and runs[-1].started and runs[-1].started >= job.started):
            runs = (*runs, Run(number=runs[-1].number + 1 if runs else 1, node=host, started=job.started))
        planned = want.planned_s(cell)
        return replace(
            app,
            queue=queue,
            started=job.started,
            held={"": resources.total(placements.values())},
            placements=placements,
            admitted=True,
            # One within an advance reservation uses room that is booked already.
            consumptions={} if details.reservation else self.consumptions(want, job.environment, job.slots),
            due=job.started + timedelta(seconds=planned) if job.started and planned < LONGEST_PLAN_S else None,
            runs=runs,
            facts=facts,
        )

    def _waiting(self, app: Application, job: ListedJob, want: JobRequest, details: JobDetails) -> Application:
        tasks = ranges.parse(job.tasks)
        count = sum(map(len, tasks)) or 1
        request = Request(
            size=want.size(self.pools.cell, want.slots), count=count, terms=want.terms, independent=bool(tasks)
        )
        held = any(want[term] for term in wants.HOLDING)
        asks = "E" not in job.letters and (held or not details.reservation)
        facts = {**app.facts, **({"waiting_tasks": count, "tasks": ranges.spell(tasks)} if count > 1 else {})}
        if len(queues := self._asked_queues(want)) > 1:
            # One that fits nowhere is listed under all that it asks for, so that it is not lost from sight.
            facts[QUEUES] = " ".join(self._builder.queues_for(want) or queues)
        return replace(
            app,
            queue=queues[0] if len(queues) == 1 else "",
            tasks=ranges.spell(tasks),
            precedence=job.precedence,
            requests=(request,) if asks else (),
            facts=facts,
        )

    def _with_past(self, app: Application, details: JobDetails) -> Application:
        """What went wrong in the run before is a fact of any verdict, and may be why it waits."""
        if "E" not in app.scheduler_state and not finished_runs(app):
            return app
        error = details.errors.get(int(app.id.partition(".")[2] or 1), "") if "E" in app.scheduler_state else ""
        last = next(iter(finished_runs(app)[-1:]), None)
        if not last or not last.statement or (code := failed_code(last)) not in AGAIN:
            said = Statement(families=("error",), text=error, current=True) if error else None
            return replace(app, statement=said, diagnostics=error)
        app = replace(app, facts={**app.facts, "failed_code": code, "attempts": app.runs[-1].number})
        bouncing = code in NEVER_RAN and app.state == State.WAITING and last.ended and self.now - last.ended < BOUNCING
        if not bouncing and "E" not in app.scheduler_state:
            return app
        said = statement_of(code, last.statement.exit_code, last.statement.facts, error) if error else last.statement
        return replace(app, statement=replace(said, current=True), diagnostics=said.text)

    def _terms(self, job: ListedJob, details: JobDetails) -> dict[str, str]:
        reservation = self.reservations.get(details.reservation)
        not_before = max(filter(None, [details.not_before, reservation.starts if reservation else None, self.now]))
        terms = {
            **{wants.RESOURCE + name: value for name, value in (job.defaults | job.requests).items()},
            wants.ENVIRONMENT: job.environment,
            wants.SLOT_RANGE: job.slot_range,
            wants.QUEUES: ",".join(job.queues),
            wants.MASTER_QUEUES: ",".join(job.master_queues),
            wants.SCOPED: " and ".join(job.scoped),
            wants.PROJECT: job.project,
            wants.GROUP: details.group,
            wants.SOFT: ",".join(details.soft_requests),
            wants.RESERVES: "y" * details.reserves,
            wants.ARRAY: job.number if job.number in self.capped_arrays else "",
            wants.TASK_CAP: str(details.task_cap or "") if job.number in self.capped_arrays else "",
            wants.NOT_BEFORE: not_before.isoformat() if not_before > self.now else "",
        }
        if "h" in job.letters:
            task = int(id_of(job).partition(".")[2] or 0)
            kinds = [
                kind
                for kind, held in self.holds.items()
                if any(not tasks or ranges.holds(tasks, task) for tasks in held.get(job.number, ()))
            ]
            awaited = job.predecessors or job.array_predecessors
            terms[wants.HOLDS] = ",".join(kinds) or ("" if awaited else "unknown")
            terms |= {wants.AFTER: ",".join(job.predecessors), wants.AFTER_TASKS: ",".join(job.array_predecessors)}
        return {term: value for term, value in terms.items() if value}


def _error_file(details: JobDetails) -> str:
    """Still with its variables; see `logs.py`. Empty if that is the usual one in the home folder."""
    path = details.errors_to or ("$JOB_NAME.o$JOB_ID" if details.merged else "")
    return posixpath.join(details.folder, path) if details.folder else path
