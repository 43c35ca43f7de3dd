"""Which limit, if any, ended a run. The record has its use and its requests, and the settings its queue's limits."""

import math
from collections.abc import Collection, Mapping
from itertools import pairwise
from typing import NamedTuple

from scheduler_insight.domain.snapshot import AccountingRecord, Fact

from ..limits.cell import Cell
from ..reading.configuration import pairs

# Values of `failed` that stand for a limit, with its name where they tell it.
ENFORCING = {37: "", 44: "h_rt", 46: "h_vmem", 52: "m_mem_free"}
# Open Cluster Scheduler names its own daemon as the one who deleted a job that passed a limit.
DAEMONS = ("execd", "qmaster")
RESCHEDULED, SIGKILL, SIGXCPU = 25, 137, 152
BY_SIGNAL = {
    SIGKILL: ("h_rt", "h_cpu", "h_vmem"),
    138: ("s_rt",),
    SIGXCPU: ("s_vmem", "s_cpu", "h_cpu"),
    153: ("h_fsize", "s_fsize"),
}
# Only Open Cluster Scheduler enforces these. A record has no resident memory, so they are found by elimination.
RESIDENT = {SIGKILL: "h_rss", SIGXCPU: "s_rss"}
LIMITS = (*{name: None for names in BY_SIGNAL.values() for name in names}, *RESIDENT.values())
PER_SLOT = ("_cpu", "_vmem", "_rss")
NEAR_THE_LIMIT = 0.75
# The execd's clock for h_rt starts before the program does, and its last look at CPU time is not in the record.
ALL_BUT_PASSED = 0.95


class Limits(NamedTuple):
    """By name, and infinite where there is none."""

    asked: Mapping[str, float]
    in_force: Mapping[str, float]
    facts: Mapping[str, Fact]


def requests_in(category: str, scopes: Collection[str] = ("global",)) -> dict[str, str]:
    """The hard requests. Open Cluster Scheduler can scope one to the master or the slave tasks."""
    found, scope, hard = dict[str, str](), "global", True
    for option, value in pairwise(category.split()):
        if option == "-scope":
            scope = value
        elif option in ("-hard", "-soft"):
            hard = option == "-hard"
        elif option == "-l" and hard and scope in scopes:
            found |= pairs(value)
    return found


def is_enforced(record: AccountingRecord) -> bool:
    """Whether the record itself says that a limit was passed."""
    return record.failed in ENFORCING or _by_a_daemon(record)


def limit_facts(record: AccountingRecord, cell: Cell, slots_on_host: float, *, deleted: bool) -> dict[str, Fact]:
    """`slots_on_host` is 0 where it is not known. `deleted` is whether a person is known to have deleted the job."""
    enforced, killed = is_enforced(record), record.exit_code == SIGKILL
    # A record may sum the use on several hosts, so without other proof that has to pass the sum of their limits.
    slots = (0 if killed and not enforced else slots_on_host) or record.slots or 1
    of_queue = cell.remembered(_queue_limits, record.queue, record.node)
    asked, limit, known = cell.remembered(_limits, record.request, of_queue, slots)
    # With ACCT_RESERVED_USAGE the record holds what was reserved, which says nothing of use.
    reserved = math.isclose(record.peak_memory_mb, limit["h_vmem"])
    memory = 0 if reserved else record.peak_memory_mb
    facts = {**known, "used_memory_mb": round(memory, 2)} if memory else dict(known)
    if NEAR_THE_LIMIT <= memory / limit["h_vmem"] < 1:
        facts["memory_near_limit"] = 1
    if not (record.failed or record.exit_code):
        return facts

    use = {"rt": record.wallclock_s, "cpu": record.cpu_s, "vmem": memory}
    suspects = () if record.failed in ENFORCING else BY_SIGNAL.get(record.exit_code, ())
    suspects += BY_SIGNAL[SIGKILL] if enforced else ()
    if killed and not enforced:
        is_reserved = "ACCT_RESERVED_USAGE" in cell.settings.get("cluster.execd_params", "").upper()
        suspects = ("h_rt",) if deleted or is_reserved else suspects
    # What a record does not measure, such as a file's size, counts as passed.
    shares = {name: use.get(name[2:], math.inf) / limit[name] for name in suspects if math.isfinite(limit[name])}
    resource = ENFORCING.get(record.failed) or next((name for name, share in shares.items() if share >= 1), "")
    if not resource and (resource := _left_over(record, cell, limit, shares, reserved=reserved)):
        facts["by_elimination"] = 1
    if resource == "s_rt":
        facts.pop("requested_runtime_s", None)
        facts |= {"requested_runtime_s": round(asked["s_rt"], 2)} if math.isfinite(asked["s_rt"]) else {}
    if resource in RESIDENT.values():
        facts = {name: fact for name, fact in facts.items() if "memory" not in name}
        facts["limit_memory_mb"] = round(limit[resource], 2)
    if _by_a_daemon(record):
        facts |= {"enforced_by": record.deleted_by} | ({} if resource else {"limit_unknown": 1})
    return facts | {"resource": resource} if resource else facts


def _by_a_daemon(record: AccountingRecord) -> bool:
    return record.deleted_by in DAEMONS and record.failed != RESCHEDULED


def _left_over(
    record: AccountingRecord, cell: Cell, limit: Mapping[str, float], shares: Mapping[str, float], *, reserved: bool
) -> str:
    """The limit that must have ended it, where its use passed none. `shares` is the part of each that it used."""
    by_daemon = _by_a_daemon(record)
    if by_daemon and record.deleted_by == "qmaster":
        return "h_rt"
    if by_daemon and shares and shares[nearest := max(shares, key=lambda name: shares[name])] >= ALL_BUT_PASSED:
        return nearest
    time_is_known = cell.known or "h_rt" in requests_in(record.request)
    if reserved and (by_daemon or record.failed == 37) and time_is_known:
        return "h_vmem"
    if by_daemon and time_is_known and not record.peak_memory_mb:
        return next((name for name in ("h_vmem", "h_rss") if math.isfinite(limit[name])), "")
    resident = RESIDENT[SIGXCPU] if record.exit_code == SIGXCPU else RESIDENT[SIGKILL] if by_daemon else ""
    # Resident memory is a part of virtual memory.
    return resident if resident and record.peak_memory_mb >= limit[resident] else ""


def _queue_limits(cell: Cell, queue: str, node: str) -> tuple[float, ...]:
    return tuple(cell.complex(name).amount(cell.of_queue(f"{queue}@{node}", name)) or math.inf for name in LIMITS)


def _limits(cell: Cell, request: str, of_queue: tuple[float, ...], slots: float) -> Limits:
    """A limit is the lower of the job's request and its queue's, which is not in the record."""
    typed, of_slaves = requests_in(request, ("global", "master")), requests_in(request, ("slave",))
    asked, limit = {}, {}
    for name, most in zip(LIMITS, of_queue, strict=True):
        resource = cell.complex(name)
        asked[name] = resource.amount(typed.get(name, resource.default if resource.consumed else "0")) or math.inf
        limit[name] = min(asked[name], most)
        if name.endswith(PER_SLOT) and slots > 1:
            limit[name] += min(resource.amount(of_slaves.get(name, "0")) or asked[name], most) * (slots - 1)
    known = {
        "requested_runtime_s": asked["h_rt"],
        "maximum_runtime_s": limit["h_rt"] if limit["h_rt"] < asked["h_rt"] else math.inf,
        "soft_runtime_s": limit["s_rt"],
        "requested_cpu_s": asked["h_cpu"],
        "limit_cpu_s": limit["h_cpu"],
        "soft_cpu_s": limit["s_cpu"],
        "limit_memory_mb": limit["h_vmem"],
        "soft_memory_mb": limit["s_vmem"],
    }
    return Limits(asked, limit, {name: round(value, 2) for name, value in known.items() if math.isfinite(value)})
