"""A map of the nodes: one cell each, in groups, with a legend."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from scheduler_insight.domain.blockers import digest
from scheduler_insight.queries.nodes import NodeRow
from scheduler_insight.schedulers.base import Terms

from .node_colours import Colouring, Entry

# The most nodes for each size of cell.
SIZES = ((48, "named"), (600, "medium"))
WITHOUT_DIGITS = str.maketrans("", "", "0123456789")


@dataclass(frozen=True)
class LegendRow:
    # Stands for it in an address.
    id: str
    tone: str
    label: str
    count: int
    chosen: bool


class Cells:
    """Of one group: a node, its place in the legend and its figures.

    The mask leaves this class alone, so it shows only host names and amounts. Other words come from the legend.
    """

    def __init__(self) -> None:
        self.cells: list[tuple[NodeRow, int, str]] = []


@dataclass(frozen=True)
class Group:
    title: str
    count: int
    cells: Cells


@dataclass(frozen=True)
class NodeMap:
    legend: list[LegendRow]
    groups: list[Group]
    size: str

    @property
    def narrowed(self) -> bool:
        return any(row.chosen for row in self.legend)


@dataclass(frozen=True)
class Grouping:
    label: str
    title_of: Callable[[NodeRow], str]


def in_number_order(name: str) -> tuple[str, int, str]:
    """A key that puts node9 before node10."""
    return name.translate(WITHOUT_DIGITS), len(name), name


def groupings(nodes: Sequence[NodeRow], terms: Terms) -> dict[str, Grouping]:
    """Those that these nodes allow, the most telling first. A node in several queues is in the group of just those."""
    found, racks = {}, {node.rack for node in nodes}
    if any(node.partition for node in nodes):
        found["partition"] = Grouping(
            terms.partition or "Partition", lambda node: node.partition or "Default partition"
        )
    elif any(node.queues for node in nodes):
        without = f"In no {terms.queue}"
        found["partition"] = Grouping(terms.queue.capitalize(), lambda node: ", ".join(node.queues) or without)
    if any(racks):
        by_rack = {"rack": Grouping("Rack", lambda node: node.rack or "No rack")}
        found = by_rack | found if len(racks) > 1 else found | by_rack
    return found | {"none": Grouping("Nothing", lambda node: "")}


def node_map(
    nodes: Sequence[NodeRow], colouring: Colouring, grouping: Grouping, only: str
) -> tuple[NodeMap, list[NodeRow]]:
    """Also gives the nodes under the legend's row `only`, or all of them if there is no such row."""
    coloured = [colouring(node) for node in nodes]
    counts = Counter(entry for entry, _ in coloured)
    entries = sorted(counts, key=lambda entry: (entry.rank, -counts[entry], entry.label))
    legend = [LegendRow(id_ := _id_of(one), one.style, one.label, counts[one], id_ == only) for one in entries]
    places = {entry: place for place, entry in enumerate(entries)}
    groups: defaultdict[str, Cells] = defaultdict(Cells)
    for node, (entry, figures) in zip(nodes, coloured, strict=True):
        groups[grouping.title_of(node)].cells.append((node, places[entry], figures))
    drawn = NodeMap(
        legend,
        [Group(title, len(groups[title].cells), groups[title]) for title in sorted(groups, key=in_number_order)],
        next((size for most, size in SIZES if len(nodes) <= most), "small"),
    )
    pairs = zip(nodes, coloured, strict=True)
    return drawn, [node for node, (one, _) in pairs if legend[places[one]].chosen] if drawn.narrowed else list(nodes)


def _id_of(entry: Entry) -> str:
    return digest([entry.label])
