"""What rules a job out of a queue instance, or of all of them, however much is free."""

import math
from collections.abc import Iterator

from scheduler_insight.domain import wording
from scheduler_insight.domain.causes import Cause
from scheduler_insight.domain.facts import CLUSTER_WIDE, SCOPE
from scheduler_insight.domain.resources import MEMORY, RUNTIME
from scheduler_insight.domain.snapshot import Fact, Node, Offer

from ..reading.amounts import moment, number
from .cell import QUEUE_LIMITS, Cell, Complex
from .instances import Exclusion
from .patterns import matches
from .pools import Pools
from .quotas import Consumer, evaluated
from .wants import AFTER, AFTER_TASKS, ENVIRONMENT, GROUP, HOLDS, NOT_BEFORE, PROJECT, QUEUES, RESOURCE, JobRequest

PINNED, ACCESS, PE_LIST, FORCED, OTHER = "pinned", "access", "pe_list", "forced", "other"
ACCESS_LISTS = ("user_lists", "xuser_lists", "projects", "xprojects")
PLACES = ("hostname", "qname")
# A measured value that moves with the work on the host, and the most that it can be.
MOVING = {"mem_free": "mem_total", "virtual_free": "virtual_total", "swap_free": "swap_total"}
STEADY = ("arch", "num_proc", "m_", "mem_total", "virtual_total", "swap_total")


def holds(want: JobRequest) -> Iterator[Exclusion]:
    if kinds := want.listed(HOLDS):
        named = [kind for kind in kinds if kind != "unknown"]
        text = f"It is on {wording.listing(named)} hold" if named else "It is on hold"
        yield Exclusion(
            Cause.HELD, HOLDS, f"{text}, and stays so until it is released", {"hold": named[0]} if named else {}
        )
    for term, what in ((AFTER, ""), (AFTER_TASKS, "the matching tasks of ")):
        if jobs := want.listed(term):
            awaited = f"{what}{'jobs' if len(jobs) > 1 else 'job'} {wording.listing(jobs)}"
            text = f"It depends on {awaited}, which must end first"
            yield Exclusion(Cause.HELD, term, text, {"hold": "dependency"}, holders=tuple(jobs), lifts_by_itself=True)
    if at := moment(want[NOT_BEFORE]):
        text = f"It was submitted to start no earlier than {at:%Y-%m-%d %H:%M} UTC"
        yield Exclusion(
            Cause.HELD, NOT_BEFORE, text, {"hold": "start-time", "not_before": at.isoformat()}, lifts_by_itself=True
        )


def wants_queue(want: JobRequest, queue: str) -> bool:
    named = [pattern.partition("@")[0] or "*" for pattern in want.queues] or ["*"]
    return any(matches(pattern, queue) for pattern in named) and matches(want.requests.get("qname", "*"), queue)


def pins(cell: Cell, want: JobRequest, queue: str, host: str) -> Iterator[Exclusion]:
    named = [pattern.partition("@") for pattern in want.queues]
    if named and not any(matches(q or "*", queue) and cell.is_host(h or "*", host) for q, _, h in named):
        yield Exclusion(Cause.PLACEMENT, PINNED, f"-q {want[QUEUES]}", setting=QUEUES)
    if not cell.is_host(pattern := want.requests.get("hostname", "*"), host):
        yield Exclusion(Cause.PLACEMENT, PINNED, f"-l hostname={pattern}", setting=f"{RESOURCE}hostname")


def restricted(cell: Cell, instance: str) -> bool:
    """Whether the instance or its host has access lists of its own."""
    host = instance.partition("@")[2]
    return any(cell.listed(s) for a in ACCESS_LISTS for s in (cell.queue_setting(instance, a), f"host.{host}.{a}"))


def access(cell: Cell, want: JobRequest, instance: str, environment: str) -> Iterator[Exclusion]:
    host, project = instance.partition("@")[2], want[PROJECT]

    def deciding(attribute: str) -> list[str]:
        levels = [cell.queue_setting(instance, attribute), f"host.{host}.{attribute}", f"host.global.{attribute}"]
        return [setting for setting in (*levels, f"pe.{environment}.{attribute}") if cell.listed(setting)]

    def exclusion(setting: str, reason: str) -> Exclusion:
        owner = setting.rpartition(".")[0].replace(".", " ", 1).replace("pe ", "parallel environment ", 1)
        return Exclusion(
            Cause.ACCESS_DENIED, ACCESS, f"It may not run in {{instances}}: {owner} {reason}", setting=setting
        )

    for setting in deciding("xuser_lists"):
        if barring := [acl for acl in cell.listed(setting) if cell.on_list(acl, want.user, want[GROUP])]:
            yield exclusion(setting, f"bars the access list {barring[0]}, and {want.user} is on it")
    for setting in deciding("user_lists"):
        if not cell.may_admit(setting, want.user, want[GROUP]):
            lists = " or ".join(cell.listed(setting))
            yield exclusion(setting, f"admits only the access list {lists}, and {want.user} is not on it")
    for setting in deciding("xprojects"):
        if project in cell.listed(setting):
            yield exclusion(setting, f"bars the project {project}")
    for setting in deciding("projects"):
        if project not in (projects := cell.listed(setting)):
            own = f"this job is in {project}" if project else "this job has none"
            yield exclusion(setting, f"admits only the project {' or '.join(projects)}, and {own}")


def mismatches(pools: Pools, want: JobRequest, node: Node, queue: str, environment: str) -> Iterator[Exclusion]:
    """Of the kind of job, and for what it fails to ask for."""
    cell, name, kind = pools.cell, f"{queue}@{node.id}", node.instances[queue].kind
    if want[ENVIRONMENT]:
        if not (environment in cell.listed(cell.queue_setting(name, PE_LIST)) if cell.known else "P" in kind):
            text = f"The parallel environment {environment} is not in the pe_list of {{instances}}"
            yield Exclusion(
                Cause.NEVER_FITS,
                PE_LIST,
                text,
                {"parallel_environment": environment},
                cell.queue_setting(name, PE_LIST),
            )
    elif kind and "B" not in kind:
        yield Exclusion(
            Cause.NEVER_FITS, "qtype", "It is a batch job, and there is no BATCH in the qtype of {instances}"
        )
    for forced in cell.forced:
        if forced not in want.requests and pools.capacities(name, forced):
            yield Exclusion(
                Cause.NEVER_FITS,
                f"{FORCED} {forced}",
                f"Only jobs that ask for {forced} may run in {{instances}}",
                {"resource": forced},
            )


def tested_requests(cell: Cell, want: JobRequest) -> dict[str, str]:
    """What `unmet` is asked about."""
    defaults = {r.name: r.default for r in cell.consumables if r.name in QUEUE_LIMITS and number(r.default)}
    return {resource: asked for resource, asked in (defaults | want.requests).items() if resource not in PLACES}


def over_quota(pools: Pools, want: JobRequest, consumer: Consumer, node: Node) -> Iterator[Exclusion]:
    """A rule can also limit what is not consumed, such as h_rt."""
    cell = pools.cell
    for rule in pools.quotas.applying(consumer):
        for resource in rule.limits.keys() & want.requests.keys():
            definition, limit = cell.complex(resource), evaluated(rule.limits[resource], node)
            if not definition.consumed and not definition.satisfied(want.requests[resource], limit):
                exclusion = _too_little(definition, want.requests[resource], limit, "")
                yield Exclusion(
                    exclusion.cause,
                    exclusion.kind,
                    f"{exclusion.text} under quota rule {rule.name}",
                    {**exclusion.facts, "rule": rule.name},
                    offered=exclusion.offered,
                )


def unmet(cell: Cell, resource: Complex, asked: str, node: Node, queue: str) -> Iterator[Exclusion]:
    name, instance = resource.name, node.instances[queue]
    if name in QUEUE_LIMITS:
        setting = cell.queue_setting(f"{queue}@{node.id}", name)
        if not resource.satisfied(asked, limit := cell.settings.get(setting, "infinity")):
            yield _too_little(resource, asked, limit, setting)
    offer = instance.offers.get(name) or node.offers.get(name)
    if not offer:
        # A silent host reports no values, and a missing consumable is told as a pool of nothing.
        if not (name in QUEUE_LIMITS or resource.consumed or "u" in instance.state):
            text = f"It asks for {name}={asked}, and there is no {name} in {{instances}}"
            yield Exclusion(Cause.NEVER_FITS, f"no {name}", text, {"resource": name})
    elif not offer.origin.endswith("c") and not (offer.origin == "qf" and name in QUEUE_LIMITS):
        yield from () if resource.satisfied(asked, offer.value) else [_measured(resource, asked, offer, node)]


def _measured(resource: Complex, asked: str, offer: Offer, node: Node) -> Exclusion:
    most = node.offers.get(MOVING.get(resource.name, ""))
    if most and not resource.satisfied(asked, most.value):
        return _too_little(resource, asked, most.value, "")
    if offer.origin.endswith("f") or resource.name.startswith(STEADY) or number(offer.value) is None:
        return _too_little(resource, asked, offer.value, "")
    wanted, has = resource.amount(asked), resource.amount(offer.value)
    facts: dict[str, Fact] = {"resource": resource.name}
    facts |= {"requested_memory_mb": wanted, "largest_free_memory_mb": has} if resource.unit == MEMORY else {}
    facts |= {} if resource.unit == MEMORY else {"requested": wanted, "offered": has}
    facts |= {SCOPE: CLUSTER_WIDE} if offer.origin.startswith("g") else {}
    text = f"It asks for {resource.name}={asked}, and the best that is measured now is {offer.value}, in {{instances}}"
    return Exclusion(Cause.NO_NODE_FITS, RESOURCE + resource.name, text, facts, offered=has)


def _too_little(resource: Complex, asked: str, offered: str, setting: str) -> Exclusion:
    name, unit = resource.name, resource.unit
    if resource.relation != "<=" or number(asked) is None or number(offered) is None:
        text = f"It asks for {name}={asked}, and {name} is {offered} in {{instances}}"
        return Exclusion(
            Cause.NEVER_FITS, f"{OTHER} {name}", text, {"resource": name, "requested": asked, "offered": offered}
        )
    wanted, most = resource.amount(asked), resource.amount(offered)
    facts: dict[str, Fact] = {"resource": name}
    if wanted == math.inf:
        sizes = f"{name} without a limit", wording.amount(unit, most) if unit in (MEMORY, RUNTIME) else offered
    elif unit in (MEMORY, RUNTIME):
        key = "cpu_s" if name.endswith("_cpu") else unit
        facts |= {f"requested_{key}": wanted, f"maximum_{key}": most}
        sizes = f"{wording.amount(unit, wanted)} of {name}", wording.amount(unit, most)
    else:
        facts |= {"requested": wanted, "offered": most}
        sizes = f"{name}={asked}", wording.number(most)
    text = f"It asks for {sizes[0]}, and the most on offer is {sizes[1]}, in {{instances}}"
    return Exclusion(Cause.NEVER_FITS, RESOURCE + name, text, facts, setting, most)
