"""The ways to colour a map of the nodes. Each puts a node under one entry of the legend, and says why."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from scheduler_insight.domain import wording
from scheduler_insight.domain.resources import GPUS, Resources
from scheduler_insight.explain.node_fits import Fit, NodeFits
from scheduler_insight.queries.nodes import NodeRow, stranded


class Entry(NamedTuple):
    """Of the legend, which is sorted by `rank`. Each style has a colour and a sign or a height of its own."""

    rank: int
    style: str
    label: str


# Gives the entry and the node's own figures.
Colouring = Callable[[NodeRow], tuple[Entry, str]]

DOWN = Entry(20, "down", "Out of service")
IDLE, FULL = Entry(0, "use-0", "Idle"), Entry(4, "use-4", "Full")
PARTLY = (
    Entry(1, "use-1", "Under a third"),
    Entry(2, "use-2", "Under two thirds"),
    Entry(3, "use-3", "Not quite full"),
)
FAILURES = (
    (10, Entry(3, "many", "10 or more failed runs")),
    (3, Entry(2, "several", "3 to 9 failed runs")),
    (1, Entry(1, "few", "1 or 2 failed runs")),
    (0, Entry(0, "plain", "No failed run")),
)
SUSPECT = Entry(4, "suspect", "Suspect: it fails runs that other nodes do not")
SIGNS = 4
FIT_STYLES = {
    Fit.ROOM: "room",
    Fit.UNKNOWN: "unknown",
    Fit.LIMITED: "limited",
    Fit.PART: "part",
    Fit.RESERVED: "reserved",
    Fit.FULL: "use-4",
    Fit.DOWN: "down",
    Fit.RULED_OUT: "none",
}


def allocated(total: Resources, used: Resources, names: Sequence[str]) -> str:
    def of(name: str) -> str:
        part = (wording.memory if name.endswith("_mb") else wording.number)(used.get(name, 0))
        return f"{part} of {wording.amount(name, total[name])}"

    return ", ".join(of(name) for name in names if total.get(name))


def _once_for_like_nodes(colouring: Colouring) -> Colouring:
    """For one that looks only at state and amounts. Rows with equal amounts mostly share them, and outlive this."""
    known: dict[tuple[object, ...], tuple[Entry, str]] = {}

    def remembered(node: NodeRow) -> tuple[Entry, str]:
        if (key := (node.up, node.state, id(node.total), id(node.used))) not in known:
            known[key] = colouring(node)
        return known[key]

    return remembered


def by_use(names: Sequence[str]) -> Colouring:
    """By whichever of these resources is fullest."""
    without = Entry(10, "none", f"Has no {wording.resource_name(names[0]) if len(names) == 1 else 'resources'}")

    def colour(node: NodeRow) -> tuple[Entry, str]:
        parts = [node.used.get(name, 0) / node.total[name] for name in names if node.total.get(name)]
        if not node.up and (parts or len(names) != 1 or not node.total):
            return DOWN, node.state.capitalize()
        if not parts:
            return without, ""
        part = max(parts)
        return IDLE if part <= 0 else FULL if part >= 1 else PARTLY[int(3 * part)], allocated(
            node.total, node.used, names
        )

    return _once_for_like_nodes(colour)


def _with_sign(style: str, place: int) -> str:
    """Entries of one colour differ by their sign, while there are signs left."""
    return f"{style} sign-{min(place, SIGNS)}" if place else style


def by_state(nodes: Sequence[NodeRow]) -> Colouring:
    out = sorted({node.state for node in nodes if not node.up})
    entries = {one: Entry(2, _with_sign("down", place), one.capitalize()) for place, one in enumerate(out)}

    def colour(node: NodeRow) -> tuple[Entry, str]:
        if not node.up:
            return entries[node.state], ""
        if node.health:
            return Entry(1, "notice", f"{node.state.capitalize()}, with a message from the scheduler"), ""
        return Entry(0, "plain", node.state.capitalize()), ""

    return colour


def by_failures(counts: Mapping[str, int], suspects: Collection[str]) -> Colouring:
    def colour(node: NodeRow) -> tuple[Entry, str]:
        count = counts.get(node.scheduler_id, 0)
        entry = SUSPECT if node.scheduler_id in suspects else next(one for least, one in FAILURES if count >= least)
        return entry, f"{count:,} failed" if count else ""

    return colour


def by_stranded(names: Sequence[str]) -> Colouring:
    def colour(node: NodeRow) -> tuple[Entry, str]:
        if not node.up:
            return DOWN, node.state.capitalize()
        wasted, used_up = stranded(node.total, node.used, names)
        if not wasted:
            return Entry(10, "plain", "Nothing stranded"), ""
        rank, style = _stranded_style(wasted)
        label = f"{_names(wasted)} stranded, with no {_names(used_up)} left"
        return Entry(rank, style, label[0].upper() + label[1:]), f"{wording.amounts(wasted)} free"

    return _once_for_like_nodes(colour)


def _stranded_style(wasted: Resources) -> tuple[int, str]:
    if GPUS in wasted:
        return 0, "stranded-gpus"
    return (2, "stranded-memory") if all(name.endswith("_mb") for name in wasted) else (1, "stranded-cpus")


def _names(names: Collection[str]) -> str:
    return wording.listing([wording.resource_name(name) for name in names])


def by_fit(fits: NodeFits, names: Sequence[str]) -> Colouring:
    entries, earlier = {}, Counter[Fit]()
    for one, _ in Counter(fits.nodes.values()).most_common():
        entries[one] = Entry(one.fit.value, _with_sign(FIT_STYLES[one.fit], earlier[one.fit]), one.reason)
        earlier[one.fit] += 1
    unlisted, use = Entry(30, "unknown", "Not known: that poll did not list it"), by_use(names)

    def colour(node: NodeRow) -> tuple[Entry, str]:
        fit = fits.nodes.get(node.scheduler_id)
        return entries[fit] if fit else unlisted, use(node)[1]

    return colour
