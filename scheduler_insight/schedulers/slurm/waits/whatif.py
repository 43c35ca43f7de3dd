"""A request in the words of sbatch, whether Slurm would take it, and the settings that can be tried."""

import argparse
import shlex
from collections.abc import Iterator, Mapping
from typing import NoReturn

from scheduler_insight.domain.causes import Cause
from scheduler_insight.domain.resources import MEMORY
from scheduler_insight.domain.settings import BadSetting, Setting
from scheduler_insight.domain.snapshot import Application, Request
from scheduler_insight.explain.model import NewRequest, Rejection

from ..limits.caps import FOR_ONE_JOB, ORDER
from ..limits.cluster import SlurmCluster
from ..limits.request import JobRequest
from ..limits.site import Site, parts_of
from ..reading.limits import amount_of
from ..reading.values import number, seconds
from .obstacles import Kind, best_chance
from .sentences import describe

TERMS = {
    **{"Partition": ("-p", "--partition"), "Account": ("-A", "--account"), "QOS": ("-q", "--qos")},
    **{"TimeLimit": ("-t", "--time"), "NumNodes": ("-N", "--nodes"), "NumTasks": ("-n", "--ntasks")},
    **{"CPUsPerTask": ("-c", "--cpus-per-task"), "TasksPerNode": ("--ntasks-per-node",), "MinMemoryNode": ("--mem",)},
    **{"MinMemoryCPU": ("--mem-per-cpu",), "TresPerNode": ("--gres",), "GpusPerNode": ("--gpus-per-node",)},
    **{"TresPerJob": ("-G", "--gpus"), "TresPerTask": ("--gpus-per-task",), "Features": ("-C", "--constraint")},
    **{"Licenses": ("-L", "--licenses"), "ReqNodeList": ("-w", "--nodelist"), "ExcNodeList": ("-x", "--exclude")},
    "ReservationName": ("--reservation",),
}
# They change nothing about when a job starts.
IGNORED = ("-J", "--job-name", "-o", "--output", "-e", "--error", "-D", "--chdir", "--mail-type", "--mail-user")
OF_A_PARTITION = {
    "State": "UP, DOWN, DRAIN or INACTIVE",
    "MaxTime": "a time such as 2-00:00:00",
    "MaxNodes": "a number",
}
ONLY_FOR_A_QOS = ("PerUser", "PerAccount", "MinTRES")
USUAL = {
    "qos": ("GrpJobs", "GrpTRES.cpu", "MaxJobsPerUser", "MaxTRESPerUser.cpu", "MaxTRESPerUser.gres/gpu", "MaxWall"),
    "account": ("GrpJobs", "GrpTRES.cpu", "GrpTRES.mem", "GrpTRES.gres/gpu"),
}
MAX_CPUS = 10_000_000


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise BadSetting(
            f"{message[:1].upper()}{message[1:200]}. These are known: {', '.join(one[-1] for one in TERMS.values())}."
        )


def request_from(site: Site, typed: NewRequest) -> Request:
    """With the defaults that Slurm would fill in. Raises `BadSetting`."""
    parser = _Parser(add_help=False, allow_abbrev=False)
    for term, flags in TERMS.items():
        parser.add_argument(*flags, dest=term)
    parser.add_argument("--exclusive", dest="OverSubscribe", action="store_const", const="NO")
    parser.add_argument(*IGNORED, dest="ignored")
    try:
        words = [word for word in shlex.split(typed.options) if word not in ("sbatch", "srun", "#SBATCH")]
        terms = {name: value for name, value in vars(parser.parse_args(words)).items() if value and name != "ignored"}
        terms = _with_defaults(site, typed, _with_counts(terms))
        request = JobRequest.of(terms)
        if request.layout.cpus > MAX_CPUS or min(request.size.values()) < 0 or not request.time_limit:
            raise ValueError("a time or an amount is out of range")
    except BadSetting:
        raise
    except (ValueError, OverflowError, ZeroDivisionError) as error:
        raise BadSetting(f"sbatch would not take that ({str(error)[:100]}); try -n 4 --mem=8G -t 2:00:00.") from error
    return Request(size=request.size, terms=terms)


def _with_counts(terms: dict[str, str]) -> dict[str, str]:
    least, _, most = terms.get("NumNodes", "").partition("-")
    per_node, per_task = int(terms.pop("TasksPerNode", 0)), int(terms.get("CPUsPerTask", 1))
    tasks = int(terms.get("NumTasks") or int(least or 1) * (per_node or 1))
    if min(tasks, per_task, int(least or 1), per_node + 1) < 1:
        raise ValueError("a count is below one")
    nodes = f"{least}-{most or least}" if least else str(-(-tasks // per_node) if per_node else 1)
    terms |= {"TresPerNode": f"gpu:{count}"} if (count := terms.pop("GpusPerNode", "")) else {}
    terms |= {name: f"gpu:{terms[name]}" for name in ("TresPerJob", "TresPerTask") if name in terms}
    counts = {"NumTasks": tasks, "NumCPUs": tasks * per_task, "MinCPUsNode": per_task * min(per_node or 1, tasks)}
    return terms | {"NumNodes": nodes} | {name: str(count) for name, count in counts.items()}


def _with_defaults(site: Site, typed: NewRequest, terms: dict[str, str]) -> dict[str, str]:
    default = next((name for name, shown in site.of_kind("partition").items() if shown.get("Default") == "YES"), "")
    partition = terms.setdefault("Partition", typed.queue or default).partition(",")[0]
    owner = f"partition.{partition}"
    accounts = [name.split("@")[1] for name in site.of_kind("user") if name.partition("@")[0] == typed.user]
    account = terms.setdefault("Account", next(iter(accounts), ""))
    own = site.associations(typed.user, account, partition)[:1]
    terms.setdefault("QOS", next((site.get(one, "DefaultQOS") for one in own), "") or "normal")
    terms.setdefault("TimeLimit", site.get(owner, "DefaultTime") or site.get(owner, "MaxTime") or "UNLIMITED")
    if MEMORY in typed.size:
        terms.setdefault("MinMemoryNode", str(typed.size[MEMORY]))
    defaults = [
        (f"MinMemory{each}", site.get(where, f"DefMemPer{each}")) for where in (owner, "") for each in ("CPU", "Node")
    ]
    if not terms.keys() & {"MinMemoryNode", "MinMemoryCPU"}:
        terms |= [pair for pair in defaults if pair[1].isdecimal()][:1]
    return {name: value for name, value in terms.items() if value}


def rejection(cluster: SlurmCluster, app: Application) -> Rejection | None:
    """`app` has joined the cluster."""
    site, request = cluster.site, cluster.request_of(app)
    account, qos, reservation = map(request.term, ("Account", "QOS", "ReservationName"))
    for name in request.partitions:
        if (state := site.get(f"partition.{name}", "State")) in ("", "DRAIN", "INACTIVE"):
            why = f"partition {name} is {state}" if state else f"there is no partition {name or 'by default'}"
            return Rejection(Cause.REJECTED, why, "Name another partition.")
    # Without slurmdbd, any account or QOS will do.
    named = [("reservation", reservation), *(("licence", name) for name in request.licences)]
    named += [("qos", qos), ("account", account)] if site.has("account.root") else []
    unknown = [
        f"{kind.replace('qos', 'QOS')} {name}" for kind, name in named if name and not site.has(f"{kind}.{name}")
    ]
    if unknown:
        return Rejection(Cause.REJECTED, f"there is no {unknown[0]}", "Check its name.")
    chain = site.associations(app.user, account, request.partitions[0])
    is_known = any(name.partition("@")[0] == app.user for name in site.of_kind("user"))
    if is_known and not chain[0].startswith("user."):
        return Rejection(Cause.ACCESS_DENIED, f"{app.user} is not in account {account}", "Name another account.")
    if is_known and (allowed := site.items(chain[0], "QOS")) and qos not in allowed:
        return Rejection(Cause.ACCESS_DENIED, f"{app.user} may not use QOS {qos}", f"Use one of {', '.join(allowed)}.")
    return _too_many(cluster, app, [*site.qos_of(request.partitions[0], qos), *chain]) or _too_large(cluster, app)


def _too_many(cluster: SlurmCluster, app: Application, owners: list[str]) -> Rejection | None:
    request = cluster.request_of(app)
    own = [one for one in cluster.snapshot.applications.values() if one.live and one.user == app.user]
    for owner in owners if cluster.site.enforces_limits else ():
        is_qos = owner.startswith("qos.")
        if most := cluster.site.get(owner, rule := "MaxSubmitJobsPerUser" if is_qos else "MaxSubmitJobs"):
            if owner == f"qos.{request.term('QOS')}":
                own = [one for one in own if one.facts.get("qos") == request.term("QOS")]
            else:
                own = [
                    one
                    for one in own
                    if (one.queue in request.partitions if is_qos else one.project == request.term("Account"))
                ]
            count = sum(one.requests[0].count if one.requests else 1 for one in own)
            why = f"{app.user} has {count} jobs already, and {rule} is {most}"
            return Rejection(Cause.REJECTED, why, "Wait for one to end.") if 0 <= int(most) <= count else None
    return None


def _too_large(cluster: SlurmCluster, app: Application) -> Rejection | None:
    """Other oversized jobs are taken, and wait for ever."""
    chance, site = best_chance(cluster, app), cluster.site
    enforced = site.get("", "EnforcePartLimits") not in ("", "NO")
    denies = any(
        "DenyOnLimit" in site.get(owner, "Flags") for owner in site.qos_of(chance.partition, chance.request.term("QOS"))
    )
    for one in chance.obstacles:
        of_partition = one.cap and one.cap.setting.kind == "partition"
        if one.cause in (Cause.NEVER_FITS, Cause.ACCESS_DENIED) and (
            one.kind in (Kind.NOT_ALLOWED, Kind.LICENCE)
            or (
                one.kind == Kind.NO_SUCH_NODES
                and (enforced or not one.shortage or one.shortage.asked_of_one > one.shortage.on_one)
            )
            or (one.kind == Kind.LIMIT and (enforced if of_partition else denies))
        ):
            said = describe(chance, one).summary.removesuffix(".").removesuffix(", so it can never start as it is")
            cause = one.cause if one.cause == Cause.ACCESS_DENIED else Cause.INVALID_REQUEST
            return Rejection(cause, said[0].lower() + said[1:], "Change the request.")
    return None


def settings_to_try(cluster: SlurmCluster) -> list[Setting]:
    site = cluster.site
    usual = (f"{kind}.{name}.{rule}" for kind, rules in USUAL.items() for name in site.of_kind(kind) for rule in rules)
    names = sorted({*usual, *cluster.snapshot.settings})
    return [
        Setting(name, cluster.snapshot.settings.get(name, ""), takes) for name in names if (takes := _takes(site, name))
    ]


def _takes(site: Site, setting: str) -> str:
    """Empty for one that cannot be tried."""
    name = parts_of(setting)
    rule = name.attribute
    if not name.owner or not site.has(name.owner):
        return ""
    if name.kind == "partition":
        return "" if name.tres else OF_A_PARTITION.get(rule, "")
    if name.kind == "licence":
        return "a number" * (rule == "Total" and not name.tres)
    for_a_qos = any(word in rule for word in ONLY_FOR_A_QOS)
    if (
        rule not in ORDER
        or ("TRES" in rule) != bool(name.tres)
        or (for_a_qos if name.kind != "qos" else rule == "MaxJobs")
    ):
        return ""
    if name.kind == "account" and (rule in FOR_ONE_JOB or rule == "MaxJobs"):
        # Its users have their own copies, which could be inherited or set.
        return ""
    return f"{'a time such as 8:00:00' if rule.endswith('Wall') else 'an amount'}, or -1 for no limit"


def refusals(site: Site, settings: Mapping[str, str]) -> Iterator[str]:
    for setting, value in settings.items():
        if not (takes := _takes(site, setting)):
            yield f"{setting} is not a setting that can be tried."
        elif not _is_valid(setting, value):
            yield f"{setting} takes {takes}."


def _is_valid(setting: str, value: str) -> bool:
    name = parts_of(setting)
    try:
        if name.attribute == "State":
            return value in ("UP", "DOWN", "DRAIN", "INACTIVE")
        if name.attribute == "MaxTime":
            return bool(seconds(value))
        if name.kind in ("partition", "licence"):
            return value.isdecimal() and number(value) >= 0
        return bool(value) and (amount_of(name.attribute, name.resource, value) or 0) >= 0
    except ValueError:
        return False
