"""One accounting record as a run: its exit state, read together with its limits and the messages files."""

from dataclasses import dataclass, field

from scheduler_insight.domain.causes import State
from scheduler_insight.domain.snapshot import AccountingRecord, Fact, Run

from ..exit_states import statement_of
from ..limits.cell import Cell
from .limit_kills import DAEMONS, ENFORCING, SIGKILL, limit_facts
from .messages import DELETED, ENFORCED, SHEPHERD_KILLED, Messages

# After these the job goes back to waiting, or into error, and a further record may follow.
AGAIN = frozenset({*range(1, 12), 15, 17, 19, *range(24, 31), *range(32, 37), 38})
NEVER_RAN = frozenset({*range(1, 12), 26, 27, 28, 29, *range(31, 37), 38})
# Signals that a program brings on itself, or that stand for a limit.
OWN_SIGNALS = (4, 5, 6, 7, 8, 11, 24, 25)
# A short run can have no usage either.
HOLLOW_AFTER_S = 2


@dataclass(frozen=True)
class Context:
    """What is known of a run beside its record."""

    cell: Cell
    messages: Messages = field(default_factory=Messages)
    host_lost: bool = False
    # 0 where it is not known.
    slots_on_host: float = 0


def run_of(record: AccountingRecord, number: int, context: Context) -> Run:
    id_, messages, failed = record.application, context.messages, record.failed
    facts: dict[str, Fact] = {"host": record.node, "wallclock_s": record.wallclock_s, "used_cpu_s": record.cpu_s}
    if record.slots:
        facts["requested_slots"] = record.slots
    if context.host_lost:
        facts["host_lost"] = 1
    # A host's clock can step back under a run.
    ended = max(record.ended, record.started or record.ended) if record.ended else None
    if record.started and ended:
        facts["elapsed_s"] = (ended - record.started).total_seconds()
    deleter = _deleter(record, messages)
    facts |= limit_facts(record, context.cell, context.slots_on_host, deleted=bool(deleter))
    hollow = not (failed or record.exit_code or record.wallclock_s or record.cpu_s)
    hollow = hollow and float(facts.get("elapsed_s", 0)) > HOLLOW_AFTER_S

    reason = messages.failure(id_, record.node) if failed in AGAIN else ""
    enforced = messages.last(id_, ENFORCED, record.node) if failed else None
    if enforced and ("resource" not in facts or "by_elimination" in facts):
        resource = enforced["resource"] or f"{enforced['kind'][0]}_rt"
        # A soft limit only warns, and something else has then killed the job.
        if resource != facts.get("resource") and not (resource.startswith("s_") and record.exit_code == SIGKILL):
            facts = {name: fact for name, fact in facts.items() if name not in ("by_elimination", "limit_unknown")}
            reason, facts["resource"] = enforced.string, resource
    if failed == 19 and (killed := messages.last(id_, SHEPHERD_KILLED, record.node)):
        reason, facts["shepherd_signal"] = killed.string, int(killed[1])
    stopped = record.deleted_by or hollow or record.exit_code > 128 or failed in ENFORCING
    if deleter and stopped and "resource" not in facts:
        facts["deleted_by"] = deleter

    statement = statement_of(failed, record.exit_code, facts, reason)
    return Run(
        number=number,
        id=record.key,
        node=record.node,
        state=_state(record, facts, hollow=hollow),
        started=record.started,
        ended=ended or record.at,
        diagnostics=f"{statement.text}\n{enforced.string}" if enforced and not reason else statement.text,
        statement=statement,
    )


def failed_code(run: Run) -> int:
    return int(run.statement.facts.get("failed_code", 0)) if run.statement else 0


def _deleter(record: AccountingRecord, messages: Messages) -> str:
    """The person who deleted the job, if that is known."""
    if record.deleted_by:
        return "" if record.deleted_by in DAEMONS else record.deleted_by
    return logged[1] if (logged := messages.last(record.application, DELETED)) else ""


def _state(record: AccountingRecord, facts: dict[str, Fact], *, hollow: bool) -> State:
    if "deleted_by" in facts:
        return State.KILLED
    if not (record.failed or record.exit_code or hollow):
        return State.SUCCEEDED
    signal = record.exit_code - 128
    from_outside = record.failed in (0, 100) and 0 < signal < 65 and signal not in OWN_SIGNALS
    by_a_limit = "resource" in facts or "enforced_by" in facts
    return State.KILLED if from_outside and not by_a_limit else State.FAILED
