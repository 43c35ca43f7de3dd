"""One accounting record as a run: its exit state, read together with its limits and the messages files."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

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
LIMITS = tuple({name: None for names in BY_SIGNAL.values() for name in names})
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
    if receipt.slots:
        facts["requested_slots"] = receipt.slots
    if context.host_lost:
        facts["host_lost"] = 1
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
    return Run(
        number=number,
        id=receipt.key,
        node=receipt.node,
        state=_state(receipt, facts, hollow=hollow),
        started=receipt.started,
        ended=receipt.ended or receipt.at,
        diagnostics=f"{statement.text}\n{enforced.string}" if enforced and not reason else statement.text,
        statement=statement,
    )


def requests_in(category: str) -> dict[str, str]:
    return pairs(",".join(REQUESTS.findall(SOFT_REQUESTS.sub("", category))))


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


class Limits(NamedTuple):
    """By name, and infinite where there is none."""

    asked: Mapping[str, float]
    in_force: Mapping[str, float]
    facts: Mapping[str, Fact]


def _queue_limits(cell: Cell, queue: str, node: str) -> tuple[float, ...]:
    return tuple(cell.complex(name).amount(cell.of_queue(f"{queue}@{node}", name)) or math.inf for name in LIMITS)


def _limits(cell: Cell, request: str, of_queue: tuple[float, ...], slots: float) -> Limits:
    """A limit is the lower of the job's request and its queue's, which is not in the record."""
    typed, asked, limit = requests_in(request), {}, {}
    for name, most in zip(LIMITS, of_queue, strict=True):
        resource = cell.complex(name)
        asked[name] = resource.amount(typed.get(name, resource.default if resource.consumed else "0")) or math.inf
        limit[name] = min(asked[name], most) * (slots if name.endswith(("_cpu", "_vmem")) else 1)
    known = {
        "requested_runtime_s": asked["h_rt"],
        "maximum_runtime_s": limit["h_rt"] if limit["h_rt"] < asked["h_rt"] else math.inf,
        "soft_runtime_s": limit["s_rt"],
        "requested_cpu_s": asked["h_cpu"],
        "limit_cpu_s": limit["h_cpu"],
        "limit_memory_mb": limit["h_vmem"],
        "soft_memory_mb": limit["s_vmem"],
    }
    return Limits(asked, limit, {name: round(value, 2) for name, value in known.items() if math.isfinite(value)})


def _limit_facts(receipt: Receipt, context: Context) -> dict[str, Fact]:
    cell, slots = context.cell, context.slots_on_host or receipt.slots or 1
    of_queue = cell.remembered(_queue_limits, receipt.queue, receipt.node)
    asked, limit, known = cell.remembered(_limits, receipt.request, of_queue, slots)
    # With ACCT_RESERVED_USAGE the record holds what was reserved, which says nothing of use.
    reserved = math.isclose(receipt.peak_memory_mb, limit["h_vmem"])
    memory = 0 if reserved else receipt.peak_memory_mb
    facts = {**known, "used_memory_mb": round(memory, 2)} if memory else dict(known)
    resource = _limit_passed(receipt, limit, memory) if receipt.failed or receipt.exit_code else ""
    if resource == "s_rt":
        facts.pop("requested_runtime_s", None)
        facts |= {"requested_runtime_s": round(asked["s_rt"], 2)} if math.isfinite(asked["s_rt"]) else {}
    if not resource and reserved and receipt.failed == 37 and (cell.known or "h_rt" in requests_in(receipt.request)):
        resource, facts["by_elimination"] = "h_vmem", 1
    if NEAR_THE_LIMIT <= memory / limit["h_vmem"] < 1:
        facts["memory_near_limit"] = 1
    if resource:
        facts["resource"] = resource
    return facts


def _limit_passed(receipt: Receipt, limit: Mapping[str, float], memory: float) -> str:
    use = {"rt": receipt.wallclock_s, "cpu": receipt.cpu_s, "vmem": memory}
    suspects = BY_SIGNAL.get(137 if receipt.failed in ENFORCING else receipt.exit_code, ())
    if receipt.failed not in ENFORCING and receipt.exit_code == 137:
        suspects = suspects[:1]
    passed = (name for name in suspects if math.isfinite(limit[name]) and use.get(name[2:], math.inf) >= limit[name])
    return ENFORCING.get(receipt.failed) or next(passed, "")
