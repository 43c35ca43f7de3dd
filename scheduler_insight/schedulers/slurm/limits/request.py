"""What a job asks for. Its terms are in the words of `scontrol update`, so that a fix is a change of some of them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from scheduler_insight.domain import resources
from scheduler_insight.domain.resources import MEMORY, Resources

from ..reading.values import CPUS, NODES, gres, hosts, licences, number, seconds, whole

Amounts = tuple[tuple[str, float], ...]


class Layout(NamedTuple):
    """All that decides whether some nodes have room for a job."""

    cpus: int
    min_nodes: int
    max_nodes: float
    cpus_per_task: int
    cpus_per_node: int
    # Infinite for all that a node has.
    memory_per_node: float
    memory_per_cpu: float
    per_node: Amounts
    per_task: Amounts
    per_job: Amounts
    exclusive: bool
    required: tuple[str, ...]
    max_cpus_per_node: float = math.inf


@dataclass(frozen=True)
class JobRequest:
    terms: Mapping[str, str]
    layout: Layout

    @classmethod
    def of(cls, terms: Mapping[str, str]) -> "JobRequest":
        """Raises `ValueError`."""
        cpus, (least, _, most) = max(int(terms.get("NumCPUs", 1)), 1), terms.get("NumNodes", "1").partition("-")
        per_task = max(int(terms.get("CPUsPerTask") or cpus // int(terms.get("NumTasks") or cpus)), 1)
        per_cpu = 0 if "MinMemoryNode" in terms else number(terms.get("MinMemoryCPU", "0"), "M")
        required = hosts(terms.get("ReqNodeList", ""))
        min_nodes = max(int(least), len(required), 1)
        layout = Layout(
            cpus=cpus,
            min_nodes=min_nodes,
            max_nodes=max(min(int(most) if most else math.inf, cpus // per_task), min_nodes),
            cpus_per_task=per_task,
            cpus_per_node=max(int(terms.get("MinCPUsNode") or 1), per_task),
            memory_per_node=0 if per_cpu else number(terms.get("MinMemoryNode", "0"), "M") or math.inf,
            memory_per_cpu=per_cpu,
            per_node=tuple(gres(terms.get("TresPerNode", "")).items()),
            per_task=tuple(gres(terms.get("TresPerTask", "")).items()),
            per_job=tuple(gres(terms.get("TresPerJob", "")).items()),
            exclusive=terms.get("OverSubscribe") == "NO",
            required=required,
        )
        return cls(terms, layout)

    def term(self, name: str) -> str:
        return self.terms.get(name, "")

    @property
    def partitions(self) -> list[str]:
        return self.term("Partition").split(",")

    @property
    def time_limit(self) -> float | None:
        """None where it is left to the partition."""
        return seconds(self.term("TimeLimit"))

    @property
    def licences(self) -> Resources:
        return licences(self.term("Licenses"))

    @cached_property
    def on_nodes(self) -> Resources:
        """In sum, on as few nodes as it allows."""
        layout = self.layout
        memory = layout.memory_per_cpu * layout.cpus or layout.memory_per_node * layout.min_nodes
        times = (
            (layout.per_node, layout.min_nodes),
            (layout.per_task, layout.cpus // layout.cpus_per_task),
            (layout.per_job, 1),
        )
        special = resources.total(resources.scale(dict(amounts), count) for amounts, count in times)
        return {CPUS: layout.cpus, **({MEMORY: whole(memory)} if math.isfinite(memory) else {}), **special}

    @property
    def size(self) -> Resources:
        return {name: amount for name, amount in self.on_nodes.items() if ":" not in name} | dict(self.licences)

    @cached_property
    def tres(self) -> Resources:
        """As limits count it."""
        named = {f"license/{name}": count for name, count in self.licences.items()}
        billing = float(self.term("Billing") or self.layout.cpus)
        return {**self.on_nodes, **named, NODES: self.layout.min_nodes, "billing": whole(billing)}
