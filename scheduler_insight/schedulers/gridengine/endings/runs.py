"""One accounting record as a run: its exit state, read together with its limits and the messages files."""

import math
import re
from dataclasses import dataclass, field

from scheduler_insight.domain.causes import State
from scheduler_insight.domain.snapshot import Fact, Receipt, Run

from ..exit_states import statement_of
from ..limits.cell import Cell
from ..reading.configuration import pairs
from .messages import DELETED, ENFORCED, SHEPHERD_KILLED, Messages

# After these the job goes back to waiting, or into error, and a further record may follow.
AGAIN = frozenset({*range(1, 12), 15, 17, 19, *range(24, 31), *range(32, 37), 38})
NEVER_RAN = frozenset({*range(1, 12), 26, 27, 28, 29, *range(31, 37), 38})
ENFORCING = {37: "", 44: "h_rt", 46: "h_vmem", 52: "m_mem_free"}
BY_SIGNAL = {
    137: ("h_rt", "h_cpu", "h_vmem"),
    138: ("s_rt",),
    152: ("s_vmem", "s_cpu", "h_cpu"),
    153: ("h_fsize", "s_fsize"),
}
# Signals that a program brings on itself, or that stand for a limit.
OWN_SIGNALS = (4, 5, 6, 7, 8, 11, 24, 25)
REQUESTS = re.compile(r"-l (\S+)")
SOFT_REQUESTS = re.compile(r"-soft .*?(?=-hard |$)")
NEAR_THE_LIMIT = 0.75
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


def run_of(receipt: Receipt, number: int, context: Context) -> Run:
    id_, messages, failed = receipt.application, context.messages, receipt.failed
    facts: dict[str, Fact] = {"host": receipt.node, "wallclock_s": receipt.wallclock_s, "used_cpu_s": receipt.cpu_s}
    facts |= {"requested_slots": receipt.slots} if receipt.slots else {}
    facts |= {"host_lost": 1} if context.host_lost else {}
    if receipt.started and receipt.ended:
        facts["elapsed_s"] = (receipt.ended - receipt.started).total_seconds()
    facts |= _limit_facts(receipt, context)
    hollow = not (failed or receipt.exit_code or receipt.wallclock_s or receipt.cpu_s)
    hollow = hollow and float(facts.get("elapsed_s", 0)) > HOLLOW_AFTER_S

    reason = messages.failure(id_, receipt.node) if failed in AGAIN else ""
    enforced = messages.last(id_, ENFORCED, receipt.node) if failed else None
    if enforced and "resource" not in facts:
        reason, facts["resource"] = enforced.string, enforced["resource"] or f"{enforced['kind'][0]}_rt"
    if failed == 19 and (killed := messages.last(id_, SHEPHERD_KILLED, receipt.node)):
        reason, facts["shepherd_signal"] = killed.string, int(killed[1])
    if "resource" not in facts and (receipt.deleted_by or hollow or receipt.exit_code > 128 or failed in ENFORCING):
        logged = messages.last(id_, DELETED)
        facts |= {"deleted_by": by} if (by := receipt.deleted_by or (logged[1] if logged else "")) else {}

    statement = statement_of(failed, receipt.exit_code, facts, reason)
    said = dict.fromkeys(filter(None, [statement.text, enforced.string if enforced and not reason else ""]))
    return Run(
        number=number,
        id=receipt.key,
        node=receipt.node,
        state=_state(receipt, facts, hollow=hollow),
        started=receipt.started,
        ended=receipt.ended or receipt.at,
        diagnostics="\n".join(said),
        statement=statement,
    )


def requests_of(receipt: Receipt) -> dict[str, str]:
    return pairs(",".join(REQUESTS.findall(SOFT_REQUESTS.sub("", receipt.request))))


def failed_code(run: Run) -> int:
    return int(run.statement.facts.get("failed_code", 0)) if run.statement else 0


def _state(receipt: Receipt, facts: dict[str, Fact], *, hollow: bool) -> State:
    if "deleted_by" in facts:
        return State.KILLED
    if not (receipt.failed or receipt.exit_code or hollow):
        return State.SUCCEEDED
    signal = receipt.exit_code - 128
    from_outside = receipt.failed in (0, 100) and 0 < signal < 65 and signal not in OWN_SIGNALS
    return State.KILLED if from_outside and "resource" not in facts else State.FAILED


def _limit_facts(receipt: Receipt, context: Context) -> dict[str, Fact]:
    """A limit is the lower of the job's request and its queue's, which is not in the record."""
    cell, instance = context.cell, f"{receipt.queue}@{receipt.node}"
    typed = requests_of(receipt)
    slots = context.slots_on_host or receipt.slots or 1

    def asked(name: str) -> float:
        resource = cell.complex(name)
        return resource.amount(typed.get(name, resource.default if resource.consumed else "0")) or math.inf

    def limit(name: str) -> float:
        least = min(asked(name), cell.complex(name).amount(cell.of_queue(instance, name)) or math.inf)
        return least * (slots if name.endswith(("_cpu", "_vmem")) else 1)

    # With ACCT_RESERVED_USAGE the record holds what was reserved, which says nothing of use.
    reserved = math.isclose(receipt.peak_memory_mb, limit("h_vmem"))
    use = {"rt": receipt.wallclock_s, "cpu": receipt.cpu_s, "vmem": 0 if reserved else receipt.peak_memory_mb}
    suspects = BY_SIGNAL.get(137 if receipt.failed in ENFORCING else receipt.exit_code, ())
    if receipt.failed not in ENFORCING and receipt.exit_code == 137:
        suspects = suspects[:1]
    passed = [name for name in suspects if math.isfinite(limit(name)) and use.get(name[2:], math.inf) >= limit(name)]
    resource = ENFORCING.get(receipt.failed) or next(iter(passed), "")

    known = {
        "requested_runtime_s": asked("s_rt" if resource == "s_rt" else "h_rt"),
        "maximum_runtime_s": limit("h_rt") if limit("h_rt") < asked("h_rt") else math.inf,
        "soft_runtime_s": limit("s_rt"),
        "requested_cpu_s": asked("h_cpu"),
        "limit_cpu_s": limit("h_cpu"),
        "limit_memory_mb": limit("h_vmem"),
        "soft_memory_mb": limit("s_vmem"),
        "used_memory_mb": use["vmem"] or math.inf,
    }
    facts: dict[str, Fact] = {name: round(value, 2) for name, value in known.items() if math.isfinite(value)}
    if not resource and reserved and receipt.failed == 37 and (cell.known or "h_rt" in typed):
        resource, facts["by_elimination"] = "h_vmem", 1
    if NEAR_THE_LIMIT <= use["vmem"] / limit("h_vmem") < 1:
        facts["memory_near_limit"] = 1
    return facts | ({"resource": resource} if resource else {})
