"""What the Capacity Scheduler demands of its settings taken together, when queues are refreshed."""

from collections.abc import Hashable, Iterable, Iterator, Sequence

from scheduler_insight.domain import resources, wording
from scheduler_insight.domain.resources import Resources
from scheduler_insight.domain.snapshot import Queue
from scheduler_insight.schedulers.yarn import names
from scheduler_insight.schedulers.yarn.names import plain
from scheduler_insight.schedulers.yarn.payload import number

from . import queue_settings, shares
from .calculator import Calculator, queue_number
from .capacity_forms import WEIGHT, Children, Target
from .cluster import YarnCluster
from .queue_settings import EVERY_PARTITION

PERCENT, WEIGHTS, ABSOLUTE = "percentages", "weights", "absolute amounts"
# In percent. The scheduler's own tolerance for a sum.
PRECISION = 0.05
LEGACY_MODE = f"{names.CAPACITY}legacy-queue-mode.enabled"
# Which rule is broken and where, and that in a sentence.
Breach = tuple[Hashable, str]


def refusals(
    seen: YarnCluster,
    changed: YarnCluster,
    calc: Calculator,
    children: Children,
    partitions: Sequence[str],
    targets: Sequence[Target],
) -> list[str]:
    """A rule that the running cluster breaks already is one that its version or its mode does not have."""
    after = dict(_Rules(changed, calc, children, partitions).broken_around(targets))
    before = dict(_Rules(seen, calc, children, partitions).broken_around(targets)) if after else {}
    return list(dict.fromkeys(sentence for breach, sentence in after.items() if breach not in before))


def highest_user_weight(cluster: YarnCluster, path: str, also: Iterable[str] = ()) -> float:
    """`also` has names of weight settings, for users who have nothing in the queue."""
    of_users = (f"user-settings.{user}.weight" for user in cluster.snapshot.queues[path].users)
    return max([1, *(number(queue_settings.value(cluster, path, name), 1) for name in (*of_users, *also))])


def _mode(value: str | None) -> str:
    """Empty for a capacity of nothing, which goes with any mode."""
    value = value or ""
    return ABSOLUTE if value.startswith("[") else WEIGHTS if value.endswith("w") else PERCENT if number(value) else ""


def _on(partition: str) -> str:
    return f" on {partition}" if partition else ""


class _Rules:
    def __init__(self, cluster: YarnCluster, calc: Calculator, children: Children, partitions: Sequence[str]) -> None:
        self._cluster = cluster
        self._calc = calc
        self._queues = cluster.snapshot.queues
        self._children = children
        self._partitions = partitions
        self._may_mix = cluster.setting(LEGACY_MODE) == "false"

    def broken_around(self, targets: Sequence[Target]) -> Iterator[Breach]:
        touched = [(queue, target) for target in targets for queue in target.queues]
        shared_out = {
            (path, target.partition): None
            for queue, target in touched
            for path in (queue.parent, queue.path)
            if target.name == names.SHARE and self._children.get(path) and not self._may_mix
        }
        for path, partition in shared_out:
            yield from self._mixed_modes(path) or self._wrong_sum(self._queues[path], partition)
        weights = [target.name for target in targets if WEIGHT.fullmatch(target.name)]
        for queue, target in touched:
            if target.name in (names.SHARE, names.MAXIMUM_SHARE):
                for below in self._branch(queue):
                    yield from self._wrong_maximum(below, target.partition)
            elif target.name == names.LABELS:
                for below in self._branch(queue):
                    yield from self._labels_beyond_parents(below)
            elif target.name == names.USER_PERCENT or target.name in weights:
                yield from self._heavy_user(queue.path, weights)

    def _mixed_modes(self, path: str) -> list[Breach]:
        below = self._modes(self._children[path])
        if len(below) > 1:
            mixed = wording.listing(sorted(below))
            return [
                (("mixed", path), f"The capacities of the queues in {path} would mix {mixed}; give all in one way.")
            ]
        own = self._modes([self._queues[path]]) if self._queues[path].parent else set()
        if own and below and (ABSOLUTE in own) != (ABSOLUTE in below):
            sentence = f"{path} and its queues must all have their capacities in {ABSOLUTE}, or none of them."
            return [(("mixed with parent", path), sentence)]
        return []

    def _wrong_sum(self, parent: Queue, partition: str) -> Iterator[Breach]:
        children, path = self._children[parent.path], parent.path
        # The scheduler leaves a template's queues without a guarantee when it runs out, so they have no sum.
        if any(child.creation == names.LEGACY_QUEUE for child in children):
            return
        values = [self._value(child, names.SHARE, partition) for child in children]
        own, modes = self._value(parent, names.SHARE, partition), self._modes(children)
        breach, subject = ("sum", path, partition), f"The capacities of the queues in {path}{_on(partition)}"
        if ABSOLUTE in modes:
            total, most = resources.total(map(names.read_amounts, values)), names.read_amounts(own)
            if most and self._exceeds(total, most):
                yield breach, f"{subject} would add up to {names.absolute_text(total)}, more than its own {own}."
        elif WEIGHTS not in modes:
            percent = sum(map(number, values))
            strict = self._modes([parent]) <= {PERCENT} and self._value(parent, "allow-zero-capacity-sum") != "true"
            has_some = bool(number(own)) or not (parent.parent or partition)
            if abs(percent - 100) > PRECISION and (percent > PRECISION or (strict and has_some)):
                yield (
                    breach,
                    f"{subject} would add up to {plain(percent)}%, and must add up to 100%; change them together.",
                )
            elif percent > PRECISION and strict and not has_some:
                yield breach, f"{subject} would add up to 100% of nothing; give {path} a capacity too, or them none."

    def _wrong_maximum(self, queue: Queue, partition: str) -> Iterator[Breach]:
        if not queue.parent:
            return
        path, subject = queue.path, f"{queue.path}'s maximum capacity{_on(partition)}"
        capacity, maximum = (self._value(queue, name, partition) for name in (names.SHARE, names.MAXIMUM_SHARE))
        modes = self._modes([queue]) or self._modes(self._children[queue.parent])
        if modes and maximum not in ("", "100", "-1") and (_mode(maximum) == ABSOLUTE) != (ABSOLUTE in modes):
            if not self._may_mix:
                wanted = "[memory=...], like its capacity" if ABSOLUTE in modes else "a percentage"
                yield ("maximum's mode", path, partition), f"{subject} must be {wanted}; YARN ignores any other."
        elif _mode(maximum) == ABSOLUTE:
            amounts, parents = (
                names.read_amounts(maximum),
                self._value(self._queues[queue.parent], names.MAXIMUM_SHARE, partition),
            )
            inherited = maximum == queue_settings.seen(self._cluster, queue.parent, names.MAXIMUM_SHARE, partition)
            if self._exceeds(names.read_amounts(capacity), amounts):
                yield (
                    ("below capacity", path, partition),
                    f"{subject}, {maximum}, would be below its capacity, {capacity}.",
                )
            if _mode(parents) == ABSOLUTE and not inherited and self._exceeds(amounts, names.read_amounts(parents)):
                yield (
                    ("above parent", path, partition),
                    f"{subject}, {maximum}, would be above {queue.parent}'s, {parents}.",
                )
        elif _mode(capacity) == PERCENT:
            guaranteed, most = self._percents_of_partition(path, partition)
            if guaranteed > most + PRECISION / 100:
                where = f"partition {partition}" if partition else "the cluster"
                sentence = (
                    f"{path}'s capacity, {plain(guaranteed)}% of {where}, would be above its maximum capacity, "
                    f"{plain(most)}%; change them together."
                )
                yield ("below capacity", path, partition), sentence

    def _labels_beyond_parents(self, queue: Queue) -> Iterator[Breach]:
        own, allowed = (queue_settings.labels(self._cluster, path) for path in (queue.path, queue.parent))
        if own and allowed and EVERY_PARTITION not in allowed and (beyond := sorted(set(own) - set(allowed))):
            sentence = f"{queue.path} may not use {wording.listing(beyond)} unless {queue.parent} may; change both."
            yield ("labels", queue.path), sentence

    def _heavy_user(self, path: str, also: Sequence[str]) -> Iterator[Breach]:
        weight, percent = (
            highest_user_weight(self._cluster, path, also),
            queue_number(self._cluster, path, names.USER_PERCENT),
        )
        if weight * percent > 100:
            sentence = (
                f"A user's weight in {path} would be {plain(weight)}, and with a {names.USER_PERCENT} of "
                f"{plain(percent)} it may be at most {plain(100 / percent)}."
            )
            yield ("weight", path), sentence

    def _percents_of_partition(self, path: str, partition: str) -> tuple[float, float]:
        guaranteed = most = 100.0
        for level in self._cluster.lineage(path)[:-1]:
            capacity, maximum = (
                self._value(self._queues[level], n, partition) for n in (names.SHARE, names.MAXIMUM_SHARE)
            )
            weighted = _mode(capacity) == WEIGHTS
            guaranteed *= (
                shares.weight_percent(self._cluster, level, partition) if weighted else number(capacity)
            ) / 100
            most *= 1 if maximum == "-1" else number(maximum, 100) / 100
        return guaranteed, most

    def _branch(self, queue: Queue) -> Iterator[Queue]:
        yield queue
        for child in self._children.get(queue.path, ()):
            yield from self._branch(child)

    def _modes(self, queues: Iterable[Queue]) -> set[str]:
        return {_mode(self._value(q, names.SHARE, partition)) for q in queues for partition in self._partitions} - {""}

    def _value(self, queue: Queue, name: str, partition: str = "") -> str:
        return queue_settings.value(self._cluster, queue.path, name, partition) or ""

    def _exceeds(self, amounts: Resources, most: Resources) -> bool:
        return self._calc.size(self._cluster, None, amounts) > self._calc.size(self._cluster, None, most)
