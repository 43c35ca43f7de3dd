"""What could be changed about each obstacle: a setting, a node, or the request."""

import math
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from scheduler_insight.domain import wording
from scheduler_insight.domain.causes import Cause
from scheduler_insight.domain.resources import GPUS, JOBS, MEMORY, RUNTIME
from scheduler_insight.explain.plans import Adjustment, Cost, Step, round_values

from ..limits.caps import Cap
from ..limits.cluster import MINUTES
from ..reading.values import CPUS, NODES, clock, seconds
from .obstacles import Chance, Kind, Obstacle
from .sentences import amount, place_of

ROUND_MINUTES = (
    *(1440 * days for days in (14, 7, 5, 3, 2, 1)),
    720,
    480,
    360,
    240,
    180,
    120,
    90,
    60,
    45,
    30,
    20,
    15,
    10,
    5,
)
# A request is not cut below this part of itself, unless it can never be met.
LEAST_PART = 0.1
MAX_CHOICES, MAX_RESTORED = 3, 16
TOP_PRIORITY = 4_000_000_000


def adjustments(chance: Chance, obstacle: Obstacle) -> Iterator[Adjustment]:
    kind, never = obstacle.kind, obstacle.cause == Cause.NEVER_FITS
    if kind == Kind.HOLD:
        release = _of_request("hold", {"Hold": ""}, "release it", Cost.REPAIR)
        yield replace(release, for_an_operator=chance.request.term("Hold") != "JobHeldUser")
    elif kind == Kind.DEPENDENCY:
        yield _of_request(
            "dependency", {"Dependency": ""}, "drop its dependency, if it can do without that work", Cost.LAST_RESORT
        )
    elif kind == Kind.START_TIME:
        yield _of_request("start time", {"StartTime": "now"}, "let it start now", Cost.FREE)
    elif kind == Kind.PARTITION_CLOSED:
        step = {f"{chance.owner}.State": "UP"}
        yield Adjustment(chance.owner, [step], lambda _: f"set partition {chance.partition} UP", Cost.REPAIR)
    elif kind == Kind.NODES_DOWN and obstacle.nodes is not None:
        yield _restoring(chance, chance.table.named(obstacle.nodes)[:MAX_RESTORED])
    elif kind in (Kind.RESERVED, Kind.KEPT):
        yield _shorter(chance, chance.runtime_s, never=False)
        yield from [first_in_line(chance)] if kind == Kind.KEPT else ()
    elif cap := obstacle.cap:
        yield from [_raising(cap)] if kind == Kind.LIMIT and not cap.is_a_minimum else ()
        yield from _asking_less(chance, cap.resource, cap.most - (0 if never else cap.used), never)
        yield from [_more_licences(cap)] if kind == Kind.LICENCE else ()
        yield from _other_qos(chance) if cap.setting.kind == "qos" else ()
    elif short := obstacle.shortage:
        yield from _asking_less(
            chance, short.resource, short.on_one if chance.layout.max_nodes == 1 else short.in_sum, never
        )
        for term, words in (
            ("Features", "constraint"),
            ("ReqNodeList", "list of nodes"),
            ("ExcNodeList", "excluded nodes"),
        ):
            yield from [_of_request(term, {term: ""}, f"drop its {words}")] if chance.request.term(term) else ()
    if kind not in (Kind.HOLD, Kind.DEPENDENCY, Kind.START_TIME, Kind.OWN_RESERVATION, Kind.LICENCE):
        yield from _other_partitions(chance)


def first_in_line(chance: Chance) -> Adjustment:
    top = max(app.precedence for app in chance.cluster.applications.values())
    step = {"Priority": str(min(int(next(round_values(top + 1, ""))), TOP_PRIORITY))}
    return replace(_of_request("priority", step, "put it first in line", Cost.LAST_RESORT), jumps=True)


def _of_request(title: str, step: Step, words: str, cost: Cost = Cost.REQUEST) -> Adjustment:
    return Adjustment(title, [step], lambda _: words, cost, of_request=True)


def _restoring(chance: Chance, names: Sequence[str]) -> Adjustment:
    def say(step: Step) -> str:
        nodes = [chance.cluster.snapshot.nodes[name] for name in names[: len(step)]]
        silent = [node.id for node in nodes if "NOT_RESPONDING" in node.scheduler_state]
        first = f"start slurmd on {wording.listing(silent)}" if silent else ""
        why = nodes[0].health.partition(" [")[0]
        listed = wording.listing([node.id for node in nodes])
        return f"{first} and resume {listed}" if first else f"resume {listed} once mended{f' ({why})' * bool(why)}"

    names = sorted(names, key=lambda name: "NOT_RESPONDING" in chance.cluster.nodes[name].scheduler_state)
    steps = [{f"node.{name}.State": "RESUME" for name in names[:count]} for count in range(1, len(names) + 1)]
    return Adjustment("nodes", steps, say, Cost.REPAIR)


def _raising(cap: Cap) -> Adjustment:
    setting, resource = cap.own or cap.setting, cap.resource
    values = list(round_values(cap.used + cap.asked, resource)) if math.isfinite(cap.asked) else []
    texts = {clock(value) if resource == RUNTIME else str(value): value for value in values}
    name = str(setting) if setting.owner else setting.attribute

    def say(step: Step) -> str:
        change = f"from {amount(resource, cap.most)} to {amount(resource, texts[step[name]])}"
        return f"raise {setting.attribute} of {place_of(setting)} {change}"

    return Adjustment(
        name,
        [{name: text} for text in texts],
        say,
        Cost.SETTING if setting.owner else Cost.FREE,
        of_request=not setting.owner,
    )


def _more_licences(cap: Cap) -> Adjustment:
    words = f"count {{}} {cap.resource} licences in Licenses in slurm.conf, if there are that many"
    steps = [{str(cap.setting): str(int(cap.used + cap.asked * times))} for times in range(1, 9)]
    return Adjustment(str(cap.setting), steps, lambda step: words.format(*step.values()), Cost.LAST_RESORT)


def _asking_less(chance: Chance, resource: str, room: float, never: bool) -> Iterator[Adjustment]:
    """`room` is the most that could be had, and is tried beside round amounts."""
    layout = chance.request.layout
    if resource == RUNTIME or resource.endswith(MINUTES):
        yield _shorter(chance, room if resource == RUNTIME else chance.runtime_s, never)
    elif resource == MEMORY:
        term, asked = (
            ("MinMemoryCPU", layout.memory_per_cpu)
            if layout.memory_per_cpu
            else ("MinMemoryNode", layout.memory_per_node)
        )
        asked = min(asked, chance.table.total[MEMORY].max(initial=0) + 1)
        fitting = room / (layout.cpus if layout.memory_per_cpu else layout.min_nodes) // 256 * 256
        sizes = _below(asked, [fitting, *(2**n * part for n in range(8, 24) for part in (1, 1.5))], never, fitting)
        each = "CPU" if layout.memory_per_cpu else "node"

        def say(step: Step) -> str:
            return f"ask for {wording.memory(int(step[term]))} for each {each} instead of {wording.memory(asked)}"

        yield Adjustment("memory", [{term: str(int(size))} for size in sizes], say, Cost.REQUEST, of_request=True)
    elif resource in (CPUS, "billing"):
        yield _fewer_cpus(chance, room, never)
    elif resource == NODES:
        counts = _below(layout.min_nodes, [room, *range(1, 9), *(2**n for n in range(4, 12))], never, room)
        steps = [{"NumNodes": f"{int(count)}-{int(count)}"} for count in counts]
        yield Adjustment(
            "node count",
            steps,
            lambda step: f"ask for {amount(NODES, int(step['NumNodes'].partition('-')[0]))}",
            Cost.REQUEST,
            True,
        )
    elif resource == GPUS and (asked := dict(layout.per_node).get(GPUS, 0)) and len(layout.per_node) == 1:
        steps = [{"TresPerNode": f"gpu:{count}"} for count in range(int(asked) - 1, 0, -1)]
        yield Adjustment(
            "GPUs",
            steps,
            lambda step: f"ask for {amount(GPUS, int(step['TresPerNode'][4:]))} on each node",
            Cost.REQUEST,
            True,
        )


def _below(asked: float, amounts: Iterable[float], never: bool, room: float) -> list[float]:
    """The largest first."""
    least = min(asked * LEAST_PART, room) if never else asked * LEAST_PART
    return sorted({one for one in amounts if one > 0 and least <= one < asked}, reverse=True)


def _shorter(chance: Chance, most_s: float, never: bool) -> Adjustment:
    asked = chance.runtime_s if math.isfinite(chance.runtime_s) else 86400 * 30
    limits = _below(
        asked, [most_s // 60 * 60 if never else 0, *(60 * minutes for minutes in ROUND_MINUTES)], never, most_s
    )

    def say(step: Step) -> str:
        old, new = (amount(RUNTIME, limit) for limit in (chance.runtime_s, seconds(step["TimeLimit"]) or 0))
        return f"shorten its time limit from {old} to {new}"

    return Adjustment(
        "time limit", [{"TimeLimit": clock(limit)} for limit in limits], say, Cost.REQUEST, of_request=True
    )


def _fewer_cpus(chance: Chance, room: float, never: bool) -> Adjustment:
    layout = chance.request.layout
    tasks, per_task = layout.cpus // layout.cpus_per_task, layout.cpus_per_task
    counts = [int(n) for n in _below(layout.cpus, [room, *range(1, 13), *(2**n for n in range(4, 18))], never, room)]
    if tasks == 1:
        steps = [dict.fromkeys(("CPUsPerTask", "MinCPUsNode", "NumCPUs"), str(count)) for count in counts]
    else:
        most = int(min(layout.max_nodes, chance.members.sum()))
        steps = [
            {
                "NumTasks": str(count // per_task),
                "NumCPUs": str(count),
                "NumNodes": f"{layout.min_nodes}-{min(most, count // per_task)}",
            }
            for count in counts
            if not count % per_task and count >= layout.min_nodes * layout.cpus_per_node and most >= layout.min_nodes
        ]

    def say(step: Step) -> str:
        return f"ask for {amount(CPUS, int(step['NumCPUs']))} instead of {layout.cpus}"

    return Adjustment("CPUs", steps, say, Cost.REQUEST, of_request=True)


def _other_qos(chance: Chance) -> Iterator[Adjustment]:
    own = chance.site.associations(chance.app.user, chance.request.term("Account"), chance.partition)[:1]
    names = [name for owner in own for name in chance.site.items(owner, "QOS") if name != chance.request.term("QOS")]
    # A QOS may be preempted or cost more, which is why it is no free change.
    return (_of_request(f"QOS {name}", {"QOS": name}, f"move it to QOS {name}") for name in names[:MAX_CHOICES])


def _other_partitions(chance: Chance) -> Iterator[Adjustment]:
    """Who is in a group cannot be seen, and GPUs are not for a job that needs none."""
    table, needs_gpus = chance.table, GPUS in chance.request.on_nodes
    names = [
        name
        for name, shown in chance.site.of_kind("partition").items()
        if name not in chance.request.partitions
        and (shown.get("State"), shown.get("AllowGroups", "ALL"), shown.get("ReqResv", "NO")) == ("UP", "ALL", "NO")
        and (needs_gpus or (table.of_partition(name) & (table.total.get(GPUS, table.none) == 0)).any())
        and not chance.own_reservation
    ]
    names.sort(key=lambda name: -chance.cluster.room[CPUS][table.of_partition(name) & chance.cluster.up].sum())
    return (
        _of_request(f"partition {name}", {"Partition": name}, f"move it to partition {name}", Cost.FREE)
        for name in names[:MAX_CHOICES]
    )


def holders(chance: Chance, obstacle: Obstacle) -> list[str]:
    """Whose ending helps most comes first."""
    cluster = chance.cluster
    if obstacle.cause == Cause.NEVER_FITS:
        return []
    if (cap := obstacle.cap) and cap.pool and cap.setting.attribute not in ("GrpTRESMins", "GrpWall"):
        held, resource = cluster.holders_in(cap.pool, cap.resource), cap.resource.removesuffix(MINUTES)
        return sorted(held, key=lambda id_: -held[id_].get(CPUS if resource == JOBS else resource, 0))
    if not obstacle.shortage or obstacle.nodes is None:
        return []
    # The node that is nearest to having room, and on it the largest holder.
    name, table = obstacle.shortage.resource, chance.table
    busy = obstacle.nodes & (
        table.usable_cpus(chance.layout, cluster.room, obstacle.nodes)
        < table.usable_cpus(chance.layout, table.total, obstacle.nodes)
    )
    nearest = sorted(table.named(busy), key=lambda node: -cluster.room.get(name, table.none)[table.place[node]])
    plain = GPUS if name.startswith("gres/gpu:") else name
    return [
        app.id
        for node in nearest[:MAX_RESTORED]
        for app in sorted(cluster.on_node.get(node, ()), key=lambda app: -(app.placements or {})[node].get(plain, 0))
    ]
