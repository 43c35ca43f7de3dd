"""What can be done about each thing in a job's way. The explainer finds how far each has to go."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence

from scheduler_insight.domain import wording
from scheduler_insight.domain.resources import JOBS, MEMORY, RUNTIME, SLOTS
from scheduler_insight.explain.plans import Adjustment, Cost

from ..reading.amounts import number, spell_number, whole
from .bars import ACCESS, FORCED, OTHER, PE_LIST, PINNED
from .cell import MEMORY_NAMES, Cell, Complex, parts_of
from .cluster import SimulatedCell
from .instances import BOOKED, Bar, Draw, Pool, Scope, Seat, Stop
from .seating import UNEVEN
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
    Want,
)

# A cap is raised by this many times what one job needs.
MULTIPLES = (*range(1, 17), 20, 24, 32, 48, 64, 96, 128, 256, 512, 1024)
# No request is cut below this part of what it asks for, or of the most that is on offer.
LEAST_PART = 0.25
RELEASES = {
    HOLDS: ("release the hold", Cost.SETTING),
    NOT_BEFORE: ("let it start now", Cost.REQUEST),
    AFTER: ("drop the dependency, if it can do without that work", Cost.LAST_RESORT),
    AFTER_TASKS: ("drop the dependency on those tasks, if it can do without their work", Cost.LAST_RESORT),
}
REPAIRS = {
    "d": "enable {}",
    "s": "unsuspend {}",
    "E": "mend what put {} in error and clear the error",
    "u": "start the execution daemon on {}",
}
MOST_REPAIRED = 64
# Small steps would be undone as the other parts of a priority drift.
PRIORITIES = (100, 500, 1024)


class Remedies:
    def __init__(
        self, board: SimulatedCell, cell: Cell, caps: Mapping[str, float], want: Want, stops: Sequence[Stop]
    ) -> None:
        """Remedies start from the board's settings, which in a what-if are not the cell's."""
        self._nodes = board.snapshot.nodes
        self._cell = cell.showing(board.changes.settings)
        self._caps = caps
        self._want = want
        self._stops = stops

    def all(self) -> list[Adjustment]:
        found: dict[str, Adjustment] = {}
        done = set()
        for what, seat in self._stops:
            # One remedy repairs many instances.
            key = what.pool.key if isinstance(what, Draw) else (what.kind, what.kind in REPAIRS or what.setting)
            if key not in done:
                done.add(key)
                for remedy in self._for_pool(what, seat) if isinstance(what, Draw) else self._for_bar(what, seat):
                    if remedy.steps:
                        found.setdefault(remedy.title, remedy)
        return list(found.values())

    # Bars

    def _for_bar(self, bar: Bar, seat: Seat | None) -> Iterator[Adjustment]:
        want, cell = self._want, self._cell
        if bar.kind in RELEASES:
            words, cost = RELEASES[bar.kind]
            yield _single(words, {bar.kind: ""}, cost, of_request=True)
        elif bar.kind in REPAIRS:
            yield self._repair(bar.kind)
        elif bar.kind == PINNED:
            yield self._anywhere()
        elif bar.kind == UNEVEN:
            yield self._fewer_slots(want.slots)
        elif bar.kind == BOOKED:
            offset = Want("", {f"{RESOURCE}h_rt": "1"}).planned_s(cell) - 1
            # It has to end in time even if the fix is applied a few minutes from now.
            latest = (bar.offered - offset) * 0.9 // 60 * 60
            yield self._less(cell.complex("h_rt"), [latest] * (latest > 0))
        elif bar.kind.startswith(RESOURCE):
            resource = cell.complex(name := bar.kind.removeprefix(RESOURCE))
            alike = {s.what.offered for s in self._stops if isinstance(s.what, Bar) and s.what.kind == bar.kind}
            if resource.relation == "<=":
                yield self._less(resource, [*alike, *self._smaller(resource, max(alike))])
            if bar.setting and cell.known:
                asked = resource.amount(want.requests.get(name, resource.default))
                yield self._raise(bar.setting, [resource.spell(asked)], Cost.REQUEST)
        elif seat and bar.kind.startswith((FORCED, OTHER)):
            yield self._as_offered(cell.complex(str(bar.facts["resource"])), seat)
        elif cell.known and bar.setting:
            yield from self._opening(bar)

    def _opening(self, bar: Bar) -> Iterator[Adjustment]:
        want, cell, setting = self._want, self._cell, bar.setting
        listed, attribute = cell.listed(setting), setting.rpartition(".")[2]
        if bar.kind == "a" and cell.complex(attribute).relation in (">=", ">"):
            loads = {s.what.offered for s in self._stops if isinstance(s.what, Bar) and s.what.setting == setting}
            yield self._raise(
                setting, [spell_number(math.ceil(load * 4.4 + 0.01) / 4) for load in sorted(loads)], Cost.REQUEST
            )
        elif bar.kind == PE_LIST or (attribute == "projects" and want[PROJECT]):
            added = str(bar.facts["parallel_environment"]) if bar.kind == PE_LIST else want[PROJECT]
            yield _single(f"add {added} to {_title(setting)}", {setting: " ".join([*listed, added])})
        elif attribute == "xprojects":
            rest = " ".join(project for project in listed if project != want[PROJECT]) or "NONE"
            yield _single(f"take {want[PROJECT]} out of {_title(setting)}", {setting: rest})
        elif attribute == "projects":
            for project in filter(self._may_use, listed):
                yield _single(f"run it in the project {project}", {PROJECT: project}, Cost.REQUEST, of_request=True)
        elif bar.kind == ACCESS:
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
        seats = [seat for what, seat in self._stops if seat and isinstance(what, Bar) and what.kind == letter]
        names = {lift_setting(letter, seat.id): seat.node if letter == "u" else seat.id for seat in seats}
        settings = list(names)[:MOST_REPAIRED]
        steps = [dict.fromkeys(settings[:count], "true") for count in range(1, len(settings) + 1)]
        words = REPAIRS[letter]
        return Adjustment(words, steps, lambda step: words.format(wording.listing([names[name] for name in step])))

    def _as_offered(self, resource: Complex, seat: Seat) -> Adjustment:
        node = self._nodes[seat.node]
        offer = node.instances[seat.queue].offers.get(resource.name) or node.offers.get(resource.name)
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
        return _single("let it run on any host", terms, Cost.REQUEST, of_request=True)

    # Pools

    def _for_pool(self, draw: Draw, seat: Seat | None) -> Iterator[Adjustment]:
        pool, want, cell = draw.pool, self._want, self._cell
        if pool.when_short or not seat:
            return
        resource = cell.complex(pool.resource)
        if pool.setting == TASK_CAP:
            steps = [{TASK_CAP: str(int(pool.cap) + more)} for more in MULTIPLES]
            words = f"raise its -tc from {want[TASK_CAP]} to {{}}"
            yield Adjustment(TASK_CAP, steps, lambda step: words.format(step[TASK_CAP]), of_request=True)
        elif cell.known and pool.setting and "$" not in cell.settings[pool.setting]:
            yield self._more(draw, resource, seat)
        if pool.unit == SLOTS and want[ENVIRONMENT]:
            yield self._fewer_slots(self._cap(pool))
            setting = f"pe.{want[ENVIRONMENT]}.allocation_rule"
            if cell.settings.get(setting) == "$pe_slots":
                words = f"let {want[ENVIRONMENT]} spread over hosts with the allocation_rule $fill_up, if its jobs can"
                yield _single(words, {setting: "$fill_up"}, Cost.LAST_RESORT)
        elif pool.unit not in (SLOTS, JOBS) and self._cap(pool):
            on_one_host = want.slots if draw.per == "unit" and pool.scope != Scope.CLUSTER else 1
            yield self._less(resource, self._smaller(resource, self._cap(pool) / on_one_host))

    def _more(self, draw: Draw, resource: Complex, seat: Seat) -> Adjustment:
        pool, cap = draw.pool, self._cap(draw.pool)
        most, cost = self._ceiling(pool, seat)
        grain = math.ceil(draw.amount / 1024) * 1024 if pool.unit == MEMORY else draw.amount
        needed = math.ceil(draw.amount * self._want.slots / grain) if draw.per == "unit" else 1
        multiples = sorted({*MULTIPLES, *(needed * times for times in range(1, 5))})
        raised = sorted({min(cap + grain * times, most) for times in multiples})
        remedy = self._raise(pool.setting, [resource.spell(more) for more in raised if more > cap], cost)
        if cost == Cost.SETTING:
            return remedy
        return Adjustment(remedy.title, remedy.steps, lambda step: f"{remedy.say(step)}, if there are that many", cost)

    def _cap(self, pool: Pool) -> float:
        return self._caps.get(pool.setting, pool.cap)

    def _ceiling(self, pool: Pool, seat: Seat) -> tuple[float, Cost]:
        """A capacity is never raised above the hardware. A count of licences or devices may be a fact, too."""
        if pool.cause:
            return math.inf, Cost.SETTING
        if pool.unit != SLOTS and pool.resource not in MEMORY_NAMES:
            return math.inf if pool.scope == Scope.CLUSTER else 0, Cost.LAST_RESORT
        shared = pool.scope == Scope.SEAT and "@" not in pool.setting
        nodes = [n for n in self._nodes.values() if seat.queue in n.instances] if shared else [self._nodes[seat.node]]
        hardware = self._cell.complex("num_proc" if pool.unit == SLOTS else "mem_total")
        sizes = [hardware.amount(node.offers[hardware.name].value) for node in nodes if hardware.name in node.offers]
        most = min(sizes, default=0) if pool.scope != Scope.CLUSTER else 0
        if pool.unit == SLOTS and pool.scope == Scope.SEAT:
            node = self._nodes[seat.node]
            most -= node.used.get(SLOTS, 0) - node.instances[seat.queue].slots_used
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
        return [grain * count for count in range(math.ceil(most * LEAST_PART / grain), int(most // grain) + 1)]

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
        least = max(math.ceil(min(want.slots, on_offer) * LEAST_PART), 1)
        counts = [count for count in range(min(want.slots - 1, 4096), least - 1, -1) if count % each == 0]

        def say(step: Mapping[str, str]) -> str:
            return f"ask for {wording.counted(int(step[SLOT_RANGE]), 'slot')} instead of {want[SLOT_RANGE]}"

        return Adjustment(
            SLOT_RANGE, [{SLOT_RANGE: str(count)} for count in counts], say, Cost.REQUEST, of_request=True
        )


def precedence(priority: int) -> Adjustment:
    steps = [{PRIORITY: str(value)} for value in PRIORITIES if value >= priority]
    words = "put it ahead of those that wait before it with the priority {}"
    return Adjustment(PRIORITY, steps, lambda step: words.format(step[PRIORITY]), Cost.REQUEST, of_request=True)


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
