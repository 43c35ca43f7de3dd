"""What can be done about each thing in a job's way. The explainer finds how far each has to go."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence

from scheduler_insight.domain import wording
from scheduler_insight.domain.resources import JOBS, MEMORY, RUNTIME, SLOTS
from scheduler_insight.explain.plans import Adjustment, Cost, round_values

from ..reading.amounts import number, spell_number, whole
from .cell import MEMORY_NAMES, Cell, Complex, parts_of
from .cluster import SimulatedCell
from .exclusions import ACCESS, FORCED, OTHER, PE_LIST, PINNED
from .instances import BOOKED, Consumption, Exclusion, Obstacle, Pool, QueueInstance, Scope
from .requirements import UNEVEN
from .states import lift_setting
from .wants import (
    AFTER,
    AFTER_TASKS,
    ENVIRONMENT,
    GROUP,
    HOLDS,
    NOT_BEFORE,
    PRIORITY,
    PROJECT,
    QUEUES,
    RESOURCE,
    SLOT_RANGE,
    TASK_CAP,
    JobRequest,
)

# A cap is raised by this many times what one job needs.
MULTIPLES = (*range(1, 17), 20, 24, 32, 48, 64, 96, 128, 256, 512, 1024)
# No request is cut below this part of what it asks for, or of the most that is on offer.
MIN_PART = 0.25
RELEASES = {
    HOLDS: ("release the hold", Cost.REPAIR),
    NOT_BEFORE: ("let it start now", Cost.FREE),
    AFTER: ("drop the dependency, if it can do without that work", Cost.LAST_RESORT),
    AFTER_TASKS: ("drop the dependency on those tasks, if it can do without their work", Cost.LAST_RESORT),
}
REPAIRS = {
    "d": "enable {}",
    "s": "unsuspend {}",
    "E": "mend what put {} in error and clear the error",
    "u": "start the execution daemon on {}",
}
MAX_REPAIRED = 64
# Small steps would be undone as the other parts of a priority drift.
PRIORITIES = (100, 500, 1024)


class Remedies:
    def __init__(
        self,
        cluster: SimulatedCell,
        cell: Cell,
        caps: Mapping[str, float],
        want: JobRequest,
        obstacles: Sequence[Obstacle],
    ) -> None:
        """Remedies start from the simulated cluster's settings, which in a what-if are not the cell's."""
        self._nodes = cluster.snapshot.nodes
        self._cell = cell.showing(cluster.changes.settings)
        self._caps = caps
        self._want = want
        self._obstacles = obstacles

    def all(self) -> list[Adjustment]:
        found: dict[str, Adjustment] = {}
        done = set()
        for what, instance in self._obstacles:
            # One remedy repairs many instances.
            key = what.pool.key if isinstance(what, Consumption) else (what.kind, what.kind in REPAIRS or what.setting)
            if key not in done:
                done.add(key)
                for remedy in (
                    self._for_pool(what, instance)
                    if isinstance(what, Consumption)
                    else self._for_exclusion(what, instance)
                ):
                    if remedy.steps:
                        found.setdefault(remedy.title, remedy)
        return list(found.values())

    # Exclusions

    def _for_exclusion(self, exclusion: Exclusion, instance: QueueInstance | None) -> Iterator[Adjustment]:
        want, cell = self._want, self._cell
        if exclusion.kind in RELEASES:
            words, cost = RELEASES[exclusion.kind]
            yield _single(words, {exclusion.kind: ""}, cost, of_request=True)
        elif exclusion.kind in REPAIRS:
            yield self._repair(exclusion.kind)
        elif exclusion.kind == PINNED:
            yield self._anywhere()
        elif exclusion.kind == UNEVEN:
            yield self._fewer_slots(want.slots)
        elif exclusion.kind == BOOKED:
            offset = JobRequest("", {f"{RESOURCE}h_rt": "1"}).planned_s(cell) - 1
            # It has to end in time even if the fix is applied a few minutes from now.
            latest = (exclusion.offered - offset) * 0.9 // 60 * 60
            yield self._less(cell.complex("h_rt"), [latest] * (latest > 0))
        elif exclusion.kind.startswith(RESOURCE):
            resource = cell.complex(name := exclusion.kind.removeprefix(RESOURCE))
            alike = {
                s.what.offered
                for s in self._obstacles
                if isinstance(s.what, Exclusion) and s.what.kind == exclusion.kind
            }
            if resource.relation == "<=":
                yield self._less(resource, [*alike, *self._smaller(resource, max(alike))])
            if exclusion.setting and cell.known:
                asked = resource.amount(want.requests.get(name, resource.default))
                yield self._raise(exclusion.setting, [resource.spell(asked)], Cost.REQUEST)
        elif instance and exclusion.kind.startswith((FORCED, OTHER)):
            yield self._as_offered(cell.complex(str(exclusion.facts["resource"])), instance)
        elif cell.known and exclusion.setting:
            yield from self._opening(exclusion)

    def _opening(self, exclusion: Exclusion) -> Iterator[Adjustment]:
        want, cell, setting = self._want, self._cell, exclusion.setting
        listed, attribute = cell.listed(setting), setting.rpartition(".")[2]
        if exclusion.kind == "a" and cell.complex(attribute).relation in (">=", ">"):
            loads = {
                s.what.offered for s in self._obstacles if isinstance(s.what, Exclusion) and s.what.setting == setting
            }
            yield self._raise(
                setting, [spell_number(math.ceil(load * 4.4 + 0.01) / 4) for load in sorted(loads)], Cost.REQUEST
            )
        elif exclusion.kind == PE_LIST or (attribute == "projects" and want[PROJECT]):
            added = str(exclusion.facts["parallel_environment"]) if exclusion.kind == PE_LIST else want[PROJECT]
            yield _single(f"add {added} to {_title(setting)}", {setting: " ".join([*listed, added])})
        elif attribute == "xprojects":
            rest = " ".join(project for project in listed if project != want[PROJECT]) or "NONE"
            yield _single(f"take {want[PROJECT]} out of {_title(setting)}", {setting: rest})
        elif attribute == "projects":
            for project in filter(self._may_use, listed):
                yield _single(f"run it in the project {project}", {PROJECT: project}, Cost.FREE, of_request=True)
        elif exclusion.kind == ACCESS:
            yield from self._list_changes(listed, joining=attribute == "user_lists")

    def _list_changes(self, lists: list[str], *, joining: bool) -> Iterator[Adjustment]:
        user = self._want.user
        for acl in lists:
            entries = self._cell.listed(setting := f"acl.{acl}.entries")
            if joining:
                yield _single(f"add {user} to the access list {acl}", {setting: ",".join([*entries, user])})
            elif user in entries:
                rest = ",".join(entry for entry in entries if entry != user) or "NONE"
                yield _single(f"take {user} off the access list {acl}", {setting: rest})

    def _may_use(self, project: str) -> bool:
        def on(attribute: str) -> list[bool]:
            lists = self._cell.listed(f"project.{project}.{attribute}")
            return [self._cell.on_list(acl, self._want.user, self._want[GROUP]) for acl in lists]

        return any(on("acl") or [True]) and not any(on("xacl"))

    def _repair(self, letter: str) -> Adjustment:
        instances = [
            instance
            for what, instance in self._obstacles
            if instance and isinstance(what, Exclusion) and what.kind == letter
        ]
        names = {
            lift_setting(letter, instance.id): instance.node if letter == "u" else instance.id for instance in instances
        }
        settings = list(names)[:MAX_REPAIRED]
        steps = [dict.fromkeys(settings[:count], "true") for count in range(1, len(settings) + 1)]
        words = REPAIRS[letter]
        return Adjustment(
            words, steps, lambda step: words.format(wording.listing([names[name] for name in step])), Cost.REPAIR
        )

    def _as_offered(self, resource: Complex, instance: QueueInstance) -> Adjustment:
        node = self._nodes[instance.node]
        offer = node.instances[instance.queue].offers.get(resource.name) or node.offers.get(resource.name)
        value = offer.value if offer and not resource.consumed else "1"
        if resource.kind == "BOOL":
            value = "true" if number(value) else "false"
        words = f"ask for {resource.name}={value}, if that suits it"
        return _single(words, {RESOURCE + resource.name: value}, Cost.LAST_RESORT, of_request=True)

    def _anywhere(self) -> Adjustment:
        want = self._want
        queues = ",".join(dict.fromkeys(pattern.partition("@")[0] or "*" for pattern in want.listed(QUEUES)))
        terms = {QUEUES: queues} if queues != want[QUEUES] else {}
        terms |= {f"{RESOURCE}hostname": "*"} if "hostname" in want.requests else {}
        return _single("let it run on any host, if it can", terms, Cost.REQUEST, of_request=True)

    # Pools

    def _for_pool(self, consumption: Consumption, instance: QueueInstance | None) -> Iterator[Adjustment]:
        pool, want, cell = consumption.pool, self._want, self._cell
        if pool.when_short or not instance:
            return
        resource = cell.complex(pool.resource)
        if pool.setting == TASK_CAP:
            steps = [{TASK_CAP: str(int(pool.cap) + more)} for more in MULTIPLES]
            words = f"raise its -tc from {want[TASK_CAP]} to {{}}"
            yield Adjustment(TASK_CAP, steps, lambda step: words.format(step[TASK_CAP]), Cost.FREE, of_request=True)
        elif cell.known and pool.setting and "$" not in cell.settings[pool.setting]:
            yield self._more(consumption, resource, instance)
        if pool.unit == SLOTS and want[ENVIRONMENT]:
            yield self._fewer_slots(self._cap(pool))
            setting = f"pe.{want[ENVIRONMENT]}.allocation_rule"
            if cell.settings.get(setting) == "$pe_slots":
                words = f"let {want[ENVIRONMENT]} spread over hosts with the allocation_rule $fill_up, if its jobs can"
                yield _single(words, {setting: "$fill_up"}, Cost.LAST_RESORT)
        elif pool.unit not in (SLOTS, JOBS) and self._cap(pool):
            on_one_host = want.slots if consumption.per == "unit" and pool.scope != Scope.CLUSTER else 1
            yield self._less(resource, self._smaller(resource, self._cap(pool) / on_one_host))

    def _more(self, consumption: Consumption, resource: Complex, instance: QueueInstance) -> Adjustment:
        pool, cap = consumption.pool, self._cap(consumption.pool)
        most, cost = self._ceiling(pool, instance)
        grain = math.ceil(consumption.amount / 1024) * 1024 if pool.unit == MEMORY else consumption.amount
        needed = math.ceil(consumption.amount * self._want.slots / grain) if consumption.per == "unit" else 1
        multiples = sorted({*MULTIPLES, *(needed * times for times in range(1, 5))})
        raised = sorted({min(cap + grain * times, most) for times in multiples})
        if pool.cause and raised:
            # A quota is a policy, which nobody moves by one job's size.
            raised = sorted({next(round_values(more, pool.unit)) for more in raised})
        remedy = self._raise(pool.setting, [resource.spell(more) for more in raised if more > cap], cost)
        if cost == Cost.SETTING:
            return remedy
        return Adjustment(remedy.title, remedy.steps, lambda step: f"{remedy.say(step)}, if there are that many", cost)

    def _cap(self, pool: Pool) -> float:
        return self._caps.get(pool.setting, pool.cap)

    def _ceiling(self, pool: Pool, instance: QueueInstance) -> tuple[float, Cost]:
        """A capacity is never raised above the hardware. A count of licences or devices may be a fact, too."""
        if pool.cause:
            return math.inf, Cost.SETTING
        if pool.unit != SLOTS and pool.resource not in MEMORY_NAMES:
            return math.inf if pool.scope == Scope.CLUSTER else 0, Cost.LAST_RESORT
        shared = pool.scope == Scope.INSTANCE and "@" not in pool.setting
        nodes = (
            [n for n in self._nodes.values() if instance.queue in n.instances]
            if shared
            else [self._nodes[instance.node]]
        )
        hardware = self._cell.complex("num_proc" if pool.unit == SLOTS else "mem_total")
        sizes = [hardware.amount(node.offers[hardware.name].value) for node in nodes if hardware.name in node.offers]
        most = min(sizes, default=0) if pool.scope != Scope.CLUSTER else 0
        if pool.unit == SLOTS and pool.scope == Scope.INSTANCE:
            node = self._nodes[instance.node]
            most -= node.used.get(SLOTS, 0) - node.instances[instance.queue].slots_used
        return most // 1024 * 1024 if pool.unit == MEMORY else most, Cost.SETTING

    # Shapes of remedies

    def _raise(self, setting: str, values: Sequence[str], cost: Cost) -> Adjustment:
        title, current = _title(setting), self._cell.settings[setting]
        steps = [{setting: value} for value in values]
        return Adjustment(setting, steps, lambda step: f"raise {title} from {current} to {step[setting]}", cost)

    def _smaller(self, resource: Complex, on_offer: float) -> list[float]:
        most = min(resource.amount(self._want.requests.get(resource.name, resource.default)), on_offer)
        if resource.unit == RUNTIME or most <= 0:
            return []
        grain = max(2 ** math.floor(math.log2(most / 16)), 1) if resource.unit == MEMORY else math.ceil(most / 64)
        return [grain * count for count in range(math.ceil(most * MIN_PART / grain), int(most // grain) + 1)]

    def _less(self, resource: Complex, amounts: Iterable[float]) -> Adjustment:
        term, typed = RESOURCE + resource.name, self._want.requests.get(resource.name, "")
        asked = resource.amount(typed or resource.default) or math.inf
        steps = [{term: resource.spell(amount)} for amount in sorted(set(amounts), reverse=True) if 0 < amount < asked]
        before = resource.spell(asked) if typed and resource.unit == RUNTIME else typed
        instead = f" instead of {before}" if typed else ""

        def say(step: Mapping[str, str]) -> str:
            return f"ask for {resource.name}={step[term]}{instead}"

        return Adjustment(term, steps, say, Cost.REQUEST, of_request=True)

    def _fewer_slots(self, on_offer: float) -> Adjustment:
        want = self._want
        each = whole(self._cell.settings.get(f"pe.{want[ENVIRONMENT]}.allocation_rule")) or 1
        least = max(math.ceil(min(want.slots, on_offer) * MIN_PART), 1)
        counts = [count for count in range(min(want.slots - 1, 4096), least - 1, -1) if count % each == 0]

        def say(step: Mapping[str, str]) -> str:
            return f"ask for {wording.counted(int(step[SLOT_RANGE]), 'slot')} instead of {want[SLOT_RANGE]}"

        return Adjustment(
            SLOT_RANGE, [{SLOT_RANGE: str(count)} for count in counts], say, Cost.REQUEST, of_request=True
        )


def precedence(priority: int) -> Adjustment:
    steps = [{PRIORITY: str(value)} for value in PRIORITIES if value >= priority]
    words = "put it ahead of those that wait before it with the priority {}"
    return Adjustment(
        PRIORITY, steps, lambda step: words.format(step[PRIORITY]), Cost.REQUEST, of_request=True, jumps=True
    )


def _single(words: str, step: Mapping[str, str], cost: Cost = Cost.SETTING, *, of_request: bool = False) -> Adjustment:
    return Adjustment(words, [step] if step else [], lambda _: words, cost, of_request)


def _title(setting: str) -> str:
    kind, owner, attribute, item = parts_of(setting)
    if kind == "quota":
        return f"the limit on {item} in quota rule {owner}"
    if not owner:
        return attribute
    what = f"the threshold for {item}" if attribute == "load_thresholds" else f"the {item or attribute}"
    return f"{what} of {'the cluster' if owner == 'global' else owner}"
