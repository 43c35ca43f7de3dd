"""The shepherd's exit states, and how a run's ending is put to the catalogue."""

from scheduler_insight.domain.snapshot import Fact, Facts, Statement

# As qacct prints them. 44, 46 and 52 are Univa's.
FAILED = {
    1: "assumedly before job",
    2: "on executing shepherd",
    3: "before writing config",
    4: "before writing pid",
    5: "on reading config file",
    6: "setting processor set",
    7: "before prolog",
    8: "in prolog",
    9: "before pestart",
    10: "in pestart",
    11: "before job",
    12: "before pestop",
    13: "in pestop",
    14: "before epilog",
    15: "in epilog",
    16: "releasing processor set",
    17: "through signal",
    18: "shepherd returned error",
    19: "before writing exit_status",
    20: "found unexpected error file",
    21: "in recognizing job",
    22: "removed manually",
    24: "migrating",
    25: "rescheduling",
    26: "opening input/output file",
    27: "searching requested shell",
    28: "changing into working directory",
    29: "AFS setup",
    30: "application error returned",
    31: "accessing sgepasswd file",
    32: "entry is missing in sgepasswd file",
    33: "wrong password",
    34: "communicating with Grid Engine Helper Service",
    35: "before job in Grid Engine Helper Service",
    36: "checking configured daemons",
    37: "qmaster enforced h_rt, h_cpu, or h_vmem limit",
    38: "adding supplementary group",
    44: "execd enforced h_rt limit",
    46: "execd enforced h_vmem limit",
    52: "cgroups enforced memory limit",
    100: "assumedly after job",
}
SIGNALS = range(129, 193)


def statement_of(failed: int, exit_status: int | None, facts: Facts, reason: str = "") -> Statement:
    """`rules.yaml` lists the facts that its rules test. `reason` is the job's error reason, where there is one."""
    known: dict[str, Fact] = {**facts, "failed_code": failed}
    text = f"failed {failed} : {FAILED.get(failed, 'invalid execution state')}" if failed else "failed 0"
    if exit_status is not None:
        known["exit_code"] = exit_status
        if exit_status in SIGNALS:
            known["signal"] = exit_status - 128
        text += f", exit_status {exit_status}"
    return Statement(
        families=("error", "failed", "exit"), text=f"{text}\n{reason}".strip(), exit_code=exit_status, facts=known
    )
