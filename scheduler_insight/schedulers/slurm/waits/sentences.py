"""Obstacles as blockers: a sentence with the numbers, the facts, and who holds what is short."""

import math
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from scheduler_insight.domain import facts as named_facts
from scheduler_insight.domain import regex, wording
from scheduler_insight.domain.blockers import Blocker, BlockerKey, digest
from scheduler_insight.domain.causes import Cause, Fault
from scheduler_insight.domain.resources import GPUS, JOBS, MEMORY, RUNTIME, Resources
from scheduler_insight.domain.snapshot import Application, Fact
from scheduler_insight.domain.verdict import Fix, Gauge

from ..limits.caps import Cap
from ..limits.cluster import MINUTES
from ..limits.nodes import Mask
from ..limits.site import SettingName
from ..reading.values import CPUS, NODES, THEIRS
from .obstacles import Chance, Kind, Obstacle

AWAITED = regex.compile(r"(\w+):(\d+)(?:_(\d+|\*))?[^,?(]*(?:\((\w+)\))?")
AFTER = {"afterok": "succeed", "afternotok": "fail", "after": "start", "aftercorr": "succeed"}
KEYED = (CPUS, MEMORY, GPUS, NODES, RUNTIME)
MAX_LISTED = 20


def amount(resource: str, value: float) -> str:
    if math.isinf(value):
        return "an unlimited time" if resource == RUNTIME else "all the memory"
    if resource.endswith(MINUTES):
        return f"{wording.number(round(value))} {THEIRS.get(name := resource.removesuffix(MINUTES), name)}-minutes"
    if resource in (JOBS, NODES):
        return wording.counted(value, resource.removesuffix("s"))
    return wording.amount(resource.removeprefix("gres/"), value)


def place_of(setting: SettingName) -> str:
    user, _, account = setting.name.partition("@")
    if setting.kind == "user":
        return f"{user}'s association with {account.replace('@', ' in ')}"
    return f"{'QOS' if setting.kind == 'qos' else setting.kind} {setting.name}" if setting.owner else "its array"


def describe(chance: Chance, obstacle: Obstacle) -> Blocker:
    said: dict[str, Any] = {"fault": Fault.CONTENTION, "subject": (), **SENTENCES[obstacle.kind](chance, obstacle)}
    key = BlockerKey(obstacle.cause, tuple(said.pop("subject")), said.pop("nodes", ""))
    facts: dict[str, Fact] = {"partition": chance.partition, "requested_nodes": chance.layout.min_nodes}
    if math.isfinite(chance.runtime_s):
        facts["requested_runtime_s"] = chance.runtime_s
    facts |= {
        name: value
        for name, term in (("account", "Account"), ("constraint", "Features"))
        if (value := chance.request.term(term))
    }
    facts |= {
        name: value for name, value in said.pop("facts", {}).items() if isinstance(value, str) or math.isfinite(value)
    }
    return Blocker(key=key, facts=facts, request=chance.cluster.pending[chance.app.id][0], **said)


def gauges(chance: Chance, binding: Obstacle) -> tuple[Gauge, ...]:
    def gauge(cap: Cap) -> Gauge:
        title = f"{cap.setting.attribute} of {place_of(cap.setting)}"
        resource = cap.resource.replace(MINUTES, "-minutes")
        return Gauge(
            title, resource, cap.most, cap.used, cap.asked, cap.blocks, "", str(cap.setting) * bool(cap.setting.owner)
        )

    caps = dict.fromkeys([*filter(None, [binding.cap]), *(cap for cap in chance.caps if cap.pool and cap.asked)])
    return tuple(gauge(cap) for cap in caps if math.isfinite(cap.asked) and not cap.is_a_minimum)


def _limit(chance: Chance, obstacle: Obstacle) -> dict[str, Any]:
    cap = obstacle.cap
    assert cap
    setting, resource, rule = cap.setting, cap.resource, cap.setting.attribute
    whose = cap.pool[1] if cap.pool and setting.owner else ""
    facts: dict[str, Fact] = {"rule": rule, "resource": setting.tres} if setting.tres else {"rule": rule}
    if setting.kind in ("qos", "account", "partition"):
        facts |= {setting.kind: setting.name, "set_on": place_of(setting)}
    most, asked, place = amount(resource, cap.most), amount(resource, cap.asked), place_of(setting)
    facts[f"requested_{resource}" if resource in KEYED else "requested"] = cap.asked
    if obstacle.cause == Cause.NEVER_FITS:
        bound = "minimum" if cap.is_a_minimum else "maximum"
        facts[f"{bound}_{resource}" if resource in KEYED else bound] = cap.most
        each = " on each node" * rule.endswith("PerNode")
        demand = f"needs at least {most}" if cap.is_a_minimum else f"allows at most {most}{each}"
        summary = f"It asks for {asked}{each}, and {place} {demand} ({rule}), so it can never start as it is."
        return {"summary": summary, "fault": Fault.USER, "subject": (str(setting),), "facts": facts}
    assert cap.pool
    if resource == JOBS:
        facts |= {"limit_jobs": cap.most, "application_count": cap.used}
        del facts["requested"]
        state = f"{wording.number(cap.used)} {'runs' if cap.used == 1 else 'run'} already"
    else:
        facts |= {
            f"{side}_{resource}" if resource in KEYED else side: n
            for side, n in (("limit", cap.most), ("used", cap.used))
        }
        state = f"the use is {amount(resource, cap.used)}, and this job needs {asked}"
    for_each = f" for {'user' if 'PerUser' in rule else 'account'} {whose}" if whose else ""
    at_once = "" if rule in ("GrpTRESMins", "GrpWall") else " at once"
    return {
        "summary": f"{place[0].upper()}{place[1:]} allows {most}{at_once}{for_each} ({rule}); {state}."
        if setting.kind != "user"
        else f"The limit on {place} is {most}{at_once} ({rule}); {state}.",
        "fault": Fault.CONFIGURATION,
        "subject": (str(cap.own or setting), cap.pool[1]),
        "facts": facts,
        "holders": chance.cluster.holders_in(cap.pool, JOBS if rule == "GrpWall" else resource),
        "short": (resource.removesuffix(MINUTES),),
        "next_step": "It starts when enough of the holders have ended."
        if at_once
        else "It starts when that use has decayed or is reset.",
    }


def _licence(chance: Chance, obstacle: Obstacle) -> dict[str, Any]:
    cap = obstacle.cap
    assert cap and cap.pool
    free = max(cap.most - cap.used, 0)
    asks = f"It asks for {wording.counted(cap.asked, f'{cap.resource} licence')}"
    facts = {
        "resource": cap.resource,
        "requested": cap.asked,
        "offered": free,
        named_facts.SCOPE: named_facts.CLUSTER_WIDE,
    }
    if cap.never_met:
        return {
            "summary": f"{asks}, and there are only {cap.most}.",
            "fault": Fault.USER,
            "subject": (cap.resource,),
            "facts": facts,
        }
    return {
        "summary": f"{asks}, and {free:g} of {cap.most} {'is' if free == 1 else 'are'} free.",
        "subject": (cap.resource,),
        "facts": facts,
        "holders": chance.cluster.holders_in(cap.pool, cap.resource),
        "short": (cap.resource,),
        "next_step": "It starts when a holder has ended.",
    }


def _not_allowed(chance: Chance, obstacle: Obstacle) -> dict[str, Any]:
    what = (
        "account " + chance.request.term("Account")
        if "Accounts" in obstacle.setting
        else "QOS " + chance.request.term("QOS")
    )
    return {
        "summary": f"Partition {chance.partition} is closed to {what} ({obstacle.setting}).",
        "fault": Fault.CONFIGURATION,
        "subject": (chance.partition, what),
        "facts": {"rule": obstacle.setting},
    }


def _confined(chance: Chance) -> str:
    """Completes "the nodes ..."."""
    term = chance.request.term
    words = (
        f"of {chance.partition}",
        term("ReservationName") and f"in reservation {term('ReservationName')}",
        term("Features") and f"with {term('Features')}",
        term("ReqNodeList") and f"that it names ({term('ReqNodeList')})",
        term("ExcNodeList") and "that it does not exclude",
    )
    return " ".join(filter(None, words))


def _no_such_nodes(chance: Chance, obstacle: Obstacle) -> dict[str, Any]:
    short = obstacle.shortage
    assert short
    name, where = short.resource, _confined(chance)
    in_sum = short.in_sum < short.asked and (chance.layout.max_nodes > 1 or name == NODES)
    most, asked = (short.in_sum, short.asked) if in_sum else (short.on_one, short.asked_of_one)
    facts: dict[str, Fact]
    if not chance.allowed.any():
        summary, facts = f"There is no node {where}", {}
    elif asked <= most:
        summary, facts = f"Too few nodes {where} have all that it needs on each", {}
    else:
        has = (
            f"the nodes {where} have {amount(name, most)} in all"
            if in_sum
            else f"no node {where} has more than {amount(name, most)}"
        )
        summary = f"It asks for {amount(name, asked)}{'' if in_sum else ' on one node'}, and {has}"
        facts = {"resource": THEIRS.get(name, name), f"maximum_{name}" if name in KEYED else "offered": most}
    summary += ", so it can never start as it is."
    return {"summary": summary, "fault": Fault.USER, "subject": (chance.partition, name, where), "facts": facts}


def _hold(chance: Chance, obstacle: Obstacle) -> dict[str, Any]:
    reason, app = chance.request.term("Hold"), chance.app
    if obstacle.cause == Cause.LAUNCH_FAILURE:
        node = chance.cluster.nodes.get(app.runs[-1].node) if app.runs else None
        where = f" on {node.id}" if node else ""
        drained = f" {node.id} is out of service: {node.health.partition(' [')[0]}." if node and not node.up else ""
        return {
            "summary": f"It could not be launched{where}, so Slurm requeued and held it.{drained}",
            "fault": Fault.CLUSTER,
            "subject": (node.id if node else "",),
            "facts": {"node": node.id} if node else {},
        }
    by_owner = reason == "JobHeldUser"
    known = {
        "JobHeldUser": "Its owner has held it.",
        "JobHeldAdmin": "An operator has held it, and its owner cannot release it.",
    }
    return {
        "summary": known.get(reason, f"Slurm has held it: {reason}."),
        "fault": Fault.USER if by_owner else Fault.NONE,
        "subject": ("hold", app.array or app.id),
        "facts": {"hold": "user" if by_owner else "operator"},
    }


def _dependency(chance: Chance, obstacle: Obstacle) -> dict[str, Any]:
    text, cluster, app = chance.request.term("Dependency"), chance.cluster, chance.app
    parts = [(m[1], f"{m[2]}_{m[3]}" if (m[3] or "*") != "*" else m[2], m[4]) for m in AWAITED.finditer(text[:2000])]
    failed = [part for part in parts if part[2] == "failed"]
    holders: Mapping[str, Resources] = {one.id: one.holding for _, id_, _ in parts for one in cluster.named(id_)}
    if never := chance.request.term("Reason") == "DependencyNeverSatisfied" or bool(failed and "?" not in text):
        kind, id_, _ = (failed or parts or [("", "it", "")])[0]
        summary = f"It waits for job {id_} to {AFTER.get(kind, 'end')}, which can no longer happen."
    elif parts:
        ids = wording.listing([id_ for _, id_, _ in parts])
        summary = f"It waits for {'jobs' if parts[1:] else 'job'} {ids} to {AFTER.get(parts[0][0], 'end')}."
    else:
        summary = "It waits for its owner's earlier jobs of the same name to end (singleton)."
        holders = _namesakes(chance)
    cancel = Fix("Cancel it, and submit the chain again.", command=f"scancel {app.array or app.id}")
    return {
        "summary": summary,
        "fault": Fault.USER if never else Fault.NONE,
        "subject": ("dependency", app.array or app.id),
        "facts": {"hold": "dependency"},
        "holders": {} if never else holders,
        "advice": (cancel,) if never else (),
    }


def _namesakes(chance: Chance) -> dict[str, Resources]:
    known, app = chance.cluster.known, chance.app
    if "by name" not in known:
        known["by name"] = {}
        for one in chance.cluster.applications.values():
            known["by name"].setdefault((one.user, one.name), []).append(one)
    return {one.id: one.holding for one in known["by name"].get((app.user, app.name), ())[:MAX_LISTED] if one.held}


def _in(chance: Chance, moment: float) -> str:
    return f"in {wording.duration(moment - chance.now)}" if moment > chance.now + 1 else "now"


def _start_time(chance: Chance, obstacle: Obstacle) -> dict[str, Any]:
    when, runs = _in(chance, float(chance.request.term("StartTime"))), chance.app.runs
    if runs and runs[-1].statement:
        how = {"NODE_FAIL": " after its node failed", "PREEMPTED": " after it was preempted"}.get(
            runs[-1].statement.text, ""
        )
        summary = f"It was requeued{how}, and may start again {when}."
    else:
        summary = f"It was submitted with a start time, which comes {when}."
    return {"summary": summary, "fault": Fault.NONE, "subject": ("start time",), "facts": {"hold": "start-time"}}


def _own_reservation(chance: Chance, obstacle: Obstacle) -> dict[str, Any]:
    [own] = obstacle.reservations
    return {
        "summary": f"It waits for reservation {own.name}, which begins {_in(chance, own.starts)}.",
        "fault": Fault.NONE,
        "subject": ("reservation", own.name),
        "facts": {"hold": "start-time", "reservation": own.name},
    }


def _partition_closed(chance: Chance, obstacle: Obstacle) -> dict[str, Any]:
    summary = f"Partition {chance.partition} is {chance.site.get(chance.owner, 'State')}, and starts no job."
    return {"summary": summary, "fault": Fault.CLUSTER, "subject": (chance.partition,)}


def _nodes_down(chance: Chance, obstacle: Obstacle) -> dict[str, Any]:
    assert obstacle.nodes is not None
    names = chance.table.named(obstacle.nodes)
    first = chance.cluster.nodes[names[0]]
    why = f"{first.scheduler_state if first.scheduler_state != 'UP' else 'drained'}"
    state = f"{names[0]} is {why}" if len(names) == 1 else f"{wording.listing(names)} are out of service"
    return {
        "summary": f"Even empty, the nodes {_confined(chance)} that are in service could not run it; {state}.",
        "fault": Fault.CLUSTER,
        "subject": (chance.partition,),
        "nodes": digest(names),
        "facts": {"node": names[0], **_hosts(names)},
        "next_step": "It starts when enough of those are back in service.",
    }


def _hosts(names: Sequence[str]) -> dict[str, Fact]:
    return {named_facts.HOSTS: " ".join(names)} if len(names) <= MAX_LISTED else {}


def _no_room(chance: Chance, obstacle: Obstacle) -> dict[str, Any]:
    short = obstacle.shortage
    assert short and obstacle.nodes is not None
    name, where, layout = short.resource, _confined(chance), chance.layout
    free = amount(name, short.in_sum) if short.in_sum else f"no {wording.resource_name(name).removeprefix('gres/')}"
    if short.in_sum < short.asked:
        summary = f"It needs {amount(name, short.asked)}, and the nodes {where} have {free} free."
    elif layout.exclusive:
        summary = f"It needs {wording.counted(layout.min_nodes, 'whole node')}, and too few nodes {where} are idle."
    elif short.on_one < short.asked_of_one:
        needs = f"{amount(name, short.asked_of_one)} on one node"
        most = amount(name, short.on_one)
        summary = f"It needs {needs}. The nodes {where} have {free} free in all, but at most {most} on one."
    else:
        summary = (
            f"The nodes {where} have {free} free, but too few of them have that together with all else that it needs."
        )
    facts: dict[str, Fact] = {"resource": THEIRS.get(name, name), "free_cpus": short.cpus_in_sum}
    facts |= (
        {f"largest_free_{name}": short.on_one, f"free_{name}": short.in_sum}
        if name in KEYED
        else {"offered": short.in_sum}
    )
    names = _names(chance, obstacle.nodes)
    return {
        "summary": summary + " Other nodes have room." * (obstacle.cause == Cause.PLACEMENT),
        "subject": (chance.partition, name),
        "nodes": names[1],
        "facts": facts | _hosts(names[0]) | ({"node": layout.required[0]} if len(layout.required) == 1 else {}),
        "holders": chance.cluster.holders_on(obstacle.nodes, name),
        "short": (name,),
        "next_step": "It starts when enough of the holders have ended.",
    }


def _names(chance: Chance, nodes: Mask) -> tuple[list[str], str]:
    if (key := ("names", nodes.tobytes())) not in chance.cluster.known:
        chance.cluster.known[key] = (names := chance.table.named(nodes)), digest(names)
    found: tuple[list[str], str] = chance.cluster.known[key]
    return found


def _free_cpus(chance: Chance) -> dict[str, Fact]:
    return {"free_cpus": round(float(chance.cluster.room[CPUS][chance.allowed & chance.cluster.up].sum()))}


def _reserved(chance: Chance, obstacle: Obstacle) -> dict[str, Any]:
    first = min(obstacle.reservations, key=lambda one: one.starts)
    what = f"{'maintenance ' if 'MAINT' in first.flags else ''}reservation {first.name}"
    if first.starts > chance.now:
        limit = amount(RUNTIME, chance.runtime_s)
        summary = f"With its time limit of {limit} it would run into {what}, which begins {_in(chance, first.starts)}."
    else:
        summary = f"The nodes that it could use are kept by {what}, which ends {_in(chance, first.ends)}."
    return {
        "summary": summary,
        "subject": ("reservation", first.name),
        "facts": {"reservation": first.name, **_free_cpus(chance)},
        "not_before": datetime.fromtimestamp(first.ends, UTC)
        if first.starts > chance.now or "MAINT" in first.flags
        else None,
        "next_step": "It starts when the reservation has ended.",
    }


def lead_of(ahead: Application, behind: Application, *, figures: bool = True) -> str:
    """Completes "It is ahead ..."."""
    if ahead.precedence <= behind.precedence:
        return (
            "by its partition's PriorityTier"
            if ahead.precedence < behind.precedence
            else "because it was submitted earlier"
        )
    parts, others = ahead.precedence_parts, behind.precedence_parts
    gaps = {name: parts.get(name, 0) - others.get(name, 0) for name in {**parts, **others}} if parts and others else {}
    factor = max(gaps, key=lambda name: gaps[name], default="")
    numbers = f" ({ahead.precedence:,.0f} against {behind.precedence:,.0f})" if figures else ""
    return f"in priority{numbers}" + (f", mostly by {factor}" if gaps.get(factor, 0) > 0 else "")


def _kept(chance: Chance, obstacle: Obstacle) -> dict[str, Any]:
    plans, apps = obstacle.plans, chance.cluster.applications
    first = min(plans, key=lambda plan: plan.start)
    ahead, more = apps[first.job], f" and {wording.counted(len(plans) - 1, 'other')}" * (len(plans) > 1)
    if obstacle.kind == Kind.BEHIND:
        lead = lead_of(ahead, chance.app, figures=False)
        summary = f"Job {ahead.id} ({ahead.user}) is first in line in {chance.partition}, and is ahead of it {lead}."
    else:
        limit, lead = amount(RUNTIME, chance.runtime_s), lead_of(ahead, chance.app)
        why = (
            f"That job is to start {_in(chance, first.start)}, and this one may run for {limit}."
            if chance.site.backfills
            else "Backfill is off, so no job may pass it."
        )
        summary = f"There is room, but it is kept for job {ahead.id} ({ahead.user}){more}. {why} It is ahead {lead}."
    return {
        "summary": summary,
        "subject": (chance.partition, digest(plan.job for plan in plans)),
        "facts": _free_cpus(chance),
        "holders": {plan.job: apps[plan.job].requests[0].size for plan in plans},
        "next_step": "It starts after the jobs that are ahead of it.",
    }


SENTENCES: dict[Kind, Callable[[Chance, Obstacle], dict[str, Any]]] = {
    **{Kind.LIMIT: _limit, Kind.LICENCE: _licence, Kind.NOT_ALLOWED: _not_allowed, Kind.NO_SUCH_NODES: _no_such_nodes},
    **{Kind.HOLD: _hold, Kind.DEPENDENCY: _dependency, Kind.START_TIME: _start_time},
    **{Kind.OWN_RESERVATION: _own_reservation, Kind.PARTITION_CLOSED: _partition_closed, Kind.NODES_DOWN: _nodes_down},
    **{Kind.NO_ROOM: _no_room, Kind.RESERVED: _reserved, Kind.KEPT: _kept, Kind.BEHIND: _kept},
}
