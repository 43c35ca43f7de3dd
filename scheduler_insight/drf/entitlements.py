"""What weighted DRF gives each tenant when resources can be divided at will.

Dominant shares rise together, in proportion to weight. A tenant stops when it has all that it asks for, or when a
resource that it needs runs out. In a tree, what a tenant leaves goes to its siblings first.
"""

from collections import defaultdict
from collections.abc import Mapping

from scheduler_insight.domain import resources
from scheduler_insight.domain.resources import Resources

# A tenant without weight gets only what the others leave.
MIN_WEIGHT = 1e-12
# As many as a float has bits.
HALVINGS = 53
# A tenant's own demand, or with True the whole subtree under its name.
Member = tuple[str, bool]


def dominant(amounts: Resources, capacity: Resources) -> tuple[str, float]:
    """The resource of which the largest part is taken, and that part."""
    parts = ((name, amount / capacity[name]) for name, amount in amounts.items() if amount > 0 < capacity.get(name, 0))
    return max(parts, key=lambda part: part[1], default=("", 0.0))


def entitlements(
    capacity: Resources,
    demands: Mapping[str, Resources],
    weights: Mapping[str, float] | None = None,
    parents: Mapping[str, str] | None = None,
) -> dict[str, Resources]:
    """Weights count among siblings, and are 1 unless given. A resource that has no capacity is left out."""
    capacity = resources.positive(capacity)
    wanted = {tenant: resources.positive(resources.only(demand, capacity)) for tenant, demand in demands.items()}
    asked = {tenant: dominant(demand, capacity)[1] for tenant, demand in wanted.items() if demand}
    caps = dict(asked)

    def granted(shares: Mapping[str, float]) -> dict[str, Resources]:
        return {tenant: resources.scale(wanted[tenant], share / asked[tenant]) for tenant, share in shares.items()}

    def exhausted(shares: Mapping[str, float]) -> set[str]:
        return {name for name in scarce if sum(rate * shares[t] for t, rate in rates[name]) > capacity[name]}

    scarce = set(resources.lacking(resources.total(wanted.values()), capacity))
    rates = {name: [(t, wanted[t][name] / asked[t]) for t in asked if name in wanted[t]] for name in scarce}
    while spent := exhausted(caps):
        tree = _Tree(caps, weights or {}, parents or {})
        # No resource runs out before the dominant shares add up to 1, nor lasts once they pass 1 for each resource.
        low, high = 0.0, len(capacity) + 1.0
        for _ in range(HALVINGS):
            middle = (low + high) / 2
            if over := exhausted(tree.divide(middle)):
                high, spent = middle, over
            else:
                low = middle
        caps |= {tenant: share for tenant, share in tree.divide(low).items() if spent & wanted[tenant].keys()}
        scarce -= spent
    return wanted | granted(caps)


class _Tree:
    """Divides a sum of dominant shares by weight, level by level, giving no tenant more than its cap."""

    def __init__(self, caps: Mapping[str, float], weights: Mapping[str, float], parents: Mapping[str, str]) -> None:
        inner = set(parents.values())
        members: defaultdict[str | None, defaultdict[Member, float]] = defaultdict(lambda: defaultdict(float))
        for tenant, cap in caps.items():
            member, above = (tenant, False), tenant if tenant in inner else parents.get(tenant)
            members[above][member] += cap
            while above is not None:
                member, above = (above, True), parents.get(above)
                members[above][member] += cap
        self._levels: dict[str | None, list[tuple[Member, float, float]]] = {}
        for above, below in members.items():
            weight = {m: 1.0 if m[0] == above else max(weights.get(m[0], 1), MIN_WEIGHT) for m in below}
            # From the last to be satisfied, each with its part of the weight that is then still unsatisfied.
            level, unsatisfied = [], 0.0
            for _, member in sorted(((below[m] / weight[m], m) for m in below), reverse=True):
                unsatisfied += weight[member]
                level.append((member, below[member], weight[member] / unsatisfied))
            self._levels[above] = level[::-1]

    def divide(self, budget: float, above: str | None = None) -> dict[str, float]:
        shares: dict[str, float] = {}
        for (name, subtree), cap, part in self._levels[above]:
            given = min(cap, budget * part)
            budget -= given
            if subtree:
                shares |= self.divide(given, name)
            else:
                shares[name] = given
        return shares
