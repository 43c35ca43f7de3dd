"""Verdicts on live jobs that a state letter decides: in error, on a lost host, suspended, being sent or deleted."""

import shlex
from collections.abc import Mapping
from pathlib import PurePosixPath

from msgspec import Struct, field
from msgspec.structs import replace

from scheduler_insight.domain import wording
from scheduler_insight.domain.blockers import BlockerKey
from scheduler_insight.domain.causes import Basis, Cause, Fault, State
from scheduler_insight.domain.resources import Resources
from scheduler_insight.domain.rules import Match
from scheduler_insight.domain.snapshot import Application, Snapshot
from scheduler_insight.domain.verdict import Fix, Verdict

from ..limits import jsv
from ..limits.cell import Cell
from ..limits.commands import submitting_again
from ..reading.configuration import items

NOT_ALTERABLE = (
    "The server JSV lets nobody change that in this job. Mend the cause and clear the error, or submit it again."
)


class StateVerdict(Struct, frozen=True):
    verdict: Verdict
    holders: Mapping[str, Resources] = field(default_factory=dict)


def trouble(snapshot: Snapshot, cell: Cell, app: Application, match: Match | None) -> StateVerdict | None:
    letters = app.scheduler_state
    if "E" in letters or ("t" in letters and match):
        return StateVerdict(_in_error(cell, app, match))
    if "reservation" in app.facts and app.state == State.WAITING and not app.requests:
        summary = f"It waits for room within advance reservation {app.facts['reservation']}, which cannot be seen."
        return StateVerdict(Verdict(cause=Cause.AWAITING_RESOURCES, summary=summary, basis=Basis.UNKNOWN))
    if not app.held:
        return None
    if "u" in str(app.facts.get("queue_state", "")):
        return StateVerdict(_on_lost_host(app))
    if "S" in letters:
        return _suspended_with_queue(snapshot, cell, app)
    if "s" in letters:
        fix = Fix("Resume it.", command=shlex.join(["qmod", "-usj", app.id]))
        return StateVerdict(
            Verdict(cause=Cause.HELD, summary="It was suspended by hand.", fault=Fault.USER, fixes=(fix,))
        )
    if "T" in letters:
        summary = "It is suspended because its host is over a suspend threshold, and resumes when the load falls."
        return StateVerdict(Verdict(cause=Cause.PREEMPTED, summary=summary, fault=Fault.CONTENTION))
    if "t" in letters:
        return StateVerdict(Verdict(cause=Cause.LAUNCHING, summary="It has its slots, and is being sent to its host."))
    again = f" This is its run {app.runs[-1].number}." if len(app.runs) > 1 else ""
    return StateVerdict(
        Verdict(cause=Cause.NONE, summary="It is being deleted." if "d" in letters else f"It runs.{again}")
    )


def _in_error(cell: Cell, app: Application, match: Match | None) -> Verdict:
    """What went wrong lies outside the scheduler, so these fixes cannot be rechecked and carry no changes."""
    clear = shlex.join(["qmod", "-cj", app.array or app.id])
    fixes = (Fix("Mend the cause, then clear the error.", command=clear),) if "E" in app.scheduler_state else ()
    if not match:
        summary = "It is in error, and the scheduler gives no reason that the catalogue knows."
        return Verdict(cause=Cause.OTHER, summary=summary, basis=Basis.UNKNOWN, fixes=fixes)
    rule, path, failed = match.rule, str(match.facts.get("path", "")), match.facts.get("failed_code")
    if fixes and path.startswith("/") and failed in (26, 28) and "No such file" in app.diagnostics:
        folder = path if failed == 28 else str(PurePosixPath(path).parent)
        command = f"{shlex.join(['mkdir', '-p', folder])}\n{clear}"
        fixes = (Fix(f"As {app.user}, make the folder {folder}, and clear the error.", command=command),)
    elif fixes and failed == 27 and jsv.refuses(cell, ["-S"]):
        command = "\n".join(submitting_again(app, "with -S /bin/sh"))
        fixes = (Fix("Submit it again with a shell that exists.", command=command),)
    elif fixes and failed == 27:
        command = f"{shlex.join(['qalter', '-S', '/bin/sh', app.array or app.id])}\n{clear}"
        fixes = (Fix("Name a shell that exists, and clear the error.", command=command),)
    advised = [option for option in jsv.PARAMETERS if f"qalter {option}" in rule.next_step]
    stays = " It stays in error until that is cleared." if fixes else ""
    return Verdict(
        cause=rule.cause,
        summary=match.summary + stays,
        fault=rule.fault,
        rule=rule.key,
        next_step=NOT_ALTERABLE if jsv.refuses(cell, advised) else rule.next_step,
        facts=match.facts,
        fixes=fixes,
    )


def _on_lost_host(app: Application) -> Verdict:
    host = app.facts["host"]
    doing = "Its deletion cannot finish:" if "d" in app.scheduler_state else "It is still listed as running, but"
    return Verdict(
        cause=Cause.NODE_LOST,
        summary=f"{doing} {host} has stopped answering.",
        basis=Basis.INFERRED,
        fault=Fault.CLUSTER,
        fixes=(
            Fix(f"Bring back {host} or its execution daemon; the job's fate shows then."),
            Fix("Or give the job up.", command=shlex.join(["qdel", "-f", app.id])),
        ),
    )


def _suspended_with_queue(snapshot: Snapshot, cell: Cell, app: Application) -> StateVerdict:
    def subordinates(instance: str) -> set[str]:
        listed = cell.of_queue(instance, "subordinate_list").replace("(", " ").replace(")", " ")
        return {item.partition("=")[0].partition(":")[0] for item in items(listed)}

    hosts = set(app.placements or ())
    superior = {
        other.id: other.holding
        for other in snapshot.applications.values()
        if other.live
        and any(app.queue in subordinates(f"{other.queue}@{h}") for h in hosts & set(other.placements or ()))
    }
    verdict = Verdict(
        cause=Cause.PREEMPTED, summary=f"It is suspended with its queue, {app.queue}.", fault=Fault.CONTENTION
    )
    if not superior:
        return StateVerdict(verdict)
    queues = wording.listing(sorted({snapshot.applications[id_].queue for id_ in superior}))
    summary = f"It is suspended while {queues} is in use on its host, because {app.queue} is subordinate to it."
    fix = Fix("Wait for those jobs to end, or delete them.", command=shlex.join(["qdel", *sorted(superior)]))
    blocker = BlockerKey(Cause.PREEMPTED, (app.queue, *sorted(hosts)))
    return StateVerdict(
        replace(verdict, summary=summary, fixes=(fix,), blocker=blocker.id, blocker_group=blocker.group()), superior
    )
