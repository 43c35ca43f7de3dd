"""Hierarchical weighted Dominant Resource Fairness over per-node holdings."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from scheduler_insight.domain.resources import Resources

from .amounts import LedgerError, Thousandths, as_float, describe, thousandths

# The name under which a client's own holdings compete with the clients below it.
OWN = "."


@dataclass
class Tally:
    held: Thousandths = field(default_factory=Counter)
    # Breaks ties between equal shares.
    allocations: int = 0


@dataclass
class Client(Tally):
    active: bool = False
    by_node: dict[str, Thousandths] = field(default_factory=dict)


@dataclass
class Branch(Tally):
    """A path, with all that is held at and below it."""

    path: str = ""
    client: Client | None = None
    children: dict[str, "Branch"] = field(default_factory=dict)


class Sorter:
    """Clients are paths such as `eng/web`. An illegal call raises `LedgerError` and changes nothing."""

    def __init__(self, excluded: Iterable[str] = ()) -> None:
        self._excluded = frozenset(excluded)
        self._nodes: dict[str, Thousandths] = {}
        self._total: Thousandths = Counter()
        self._weights: dict[str, float] = {}
        self._root = Branch()

    def add_node(self, node: str, resources: Resources) -> None:
        if node in self._nodes:
            raise LedgerError(f"Node {node} has been added already; to resize it, remove it first.")
        self._nodes[node] = thousandths(resources)
        self._total += self._nodes[node]

    def remove_node(self, node: str) -> None:
        """What clients hold there stays theirs until it is released."""
        if node not in self._nodes:
            raise LedgerError(f"There is no node {node}.")
        self._total -= self._nodes.pop(node)

    def add_client(self, path: str) -> None:
        """It starts inactive."""
        names = path.split("/")
        if {"", OWN} & set(names):
            raise LedgerError(f"{path!r} is no client path; give names with a slash between them, such as eng/web.")
        branch = self._root
        for depth, name in enumerate(names, 1):
            branch = branch.children.setdefault(name, Branch(path="/".join(names[:depth])))
        if branch.client:
            raise LedgerError(f"Client {path} has been added already.")
        branch.client = Client()

    def remove_client(self, path: str) -> None:
        client, line = self._find(path)
        line[-1].client = None
        for branch in line:
            branch.held -= client.held
        for parent, name in reversed(list(zip([self._root, *line], path.split("/"), strict=False))):
            branch = parent.children[name]
            if branch.children:
                break
            if branch.client:
                branch.client.allocations = branch.allocations
            else:
                del parent.children[name]

    def activate(self, path: str) -> None:
        self._find(path)[0].active = True

    def deactivate(self, path: str) -> None:
        self._find(path)[0].active = False

    def set_weight(self, path: str, weight: float) -> None:
        """The path need not be a client, and the weight outlives one."""
        if not weight > 0:
            raise LedgerError(f"The weight of {path} must be above 0, not {weight}.")
        self._weights[path] = weight

    def allocate(self, path: str, node: str, resources: Resources) -> None:
        client, line = self._find(path)
        self._move(client, line, node, Counter(), thousandths(resources))
        for tally in (client, *line):
            tally.allocations += 1

    def release(self, path: str, node: str, resources: Resources) -> None:
        self.update(path, node, resources, {})

    def update(self, path: str, node: str, old: Resources, new: Resources) -> None:
        client, line = self._find(path)
        given_up, gained, held = thousandths(old), thousandths(new), client.by_node.get(node, Counter())
        if not held or not given_up <= held:
            raise LedgerError(f"{path} holds {describe(held)} on node {node}, and cannot give up {describe(given_up)}.")
        self._move(client, line, node, given_up, gained)

    def order(self) -> list[str]:
        """The active clients, the next to be served first."""
        return list(self._walk(self._root))

    def share(self, path: str) -> float:
        """The weighted dominant share. For a client with others below it, that of its own holdings at weight 1."""
        client, line = self._find(path)
        return self._dominant(client) if line[-1].children else self._weighted(line[-1])

    def _find(self, path: str) -> tuple[Client, list[Branch]]:
        """The client, and the branches from the top down to it."""
        line = [self._root]
        for name in path.split("/"):
            line.append(line[-1].children.get(name) or Branch())
        if not (client := line[-1].client):
            raise LedgerError(f"There is no client {path}.")
        return client, line[1:]

    def _move(self, client: Client, line: list[Branch], node: str, given_up: Thousandths, gained: Thousandths) -> None:
        if left := client.by_node.pop(node, Counter()) - given_up + gained:
            client.by_node[node] = left
        for tally in (client, *line):
            tally.held = tally.held - given_up + gained

    def _dominant(self, tally: Tally) -> float:
        names = (tally.held.keys() & self._total.keys()) - self._excluded
        return max((as_float(tally.held[name]) / as_float(self._total[name]) for name in names), default=0.0)

    def _weighted(self, branch: Branch) -> float:
        return self._dominant(branch) / self._weights.get(branch.path, 1)

    def _walk(self, branch: Branch) -> Iterator[str]:
        rivals = [(self._weighted(child), child.allocations, name) for name, child in branch.children.items()]
        if branch.client and branch.client.active:
            rivals.append((self._dominant(branch.client), branch.client.allocations, OWN))
        for *_, name in sorted(rivals):
            yield from [branch.path] if name == OWN else self._walk(branch.children[name])
