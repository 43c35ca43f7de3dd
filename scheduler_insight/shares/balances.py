"""Where each tenant of one partition stands at one moment."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from scheduler_insight.domain import resources
from scheduler_insight.domain.resources import Resources
from scheduler_insight.drf import dominant, entitlements
from scheduler_insight.schedulers.base import Scheduler

from .positions import Position
from .terms import ShareTerms

QUEUE, USER, PROJECT = "queue", "user", "project"
GROUPINGS = (QUEUE, USER, PROJECT)


def groupings_of(scheduler: Scheduler) -> tuple[str, ...]:
    return scheduler.terms.tenants


@dataclass(frozen=True)
class Balance:
    by: str
    tenant: str
    # Whether it sums up a queue and all below it.
    subtree: bool
    parent: str
    weight: float
    held: Resources
    asked: Resources
    entitled: Resources
    guaranteed: Resources
    borrowed: Resources
    denied: Resources
    # The part of `denied` that borrowers hold.
    taken: Resources
    dominant_resource: str
    dominant_share: float
    entitled_share: float
    # Where the scheduler states a weighted dominant share: ours by its rules, and its own.
    weighted_share: float | None
    published_share: float | None


def balances(positions: Sequence[Position], terms: ShareTerms, by: str) -> list[Balance]:
    """Queues go by their weights and their tree. Users and projects are equals."""
    parents, weights, guarantees = (terms.parents, terms.weights, terms.guarantees) if by == QUEUE else ({}, {}, {})
    groups: defaultdict[str, list[Position]] = defaultdict(list)
    for position in positions:
        # A job that waits for whichever queue has room is a claim of its user, and of no queue.
        if by != QUEUE or position.queue or position.held:
            groups[getattr(position, by)].append(position)
    held = {tenant: _sum(p.held for p in group) for tenant, group in groups.items()}
    asked = {tenant: _sum(p.asked for p in group) for tenant, group in groups.items()}
    demands = {tenant: resources.add(held[tenant], asked[tenant]) for tenant in groups}
    entitled = _with_unclaimed(entitlements(terms.usable, demands, weights, parents), held, terms.usable)
    claims = {
        tenant: _capped(_beyond(entitled[tenant], held[tenant]), _sum(p.asked for p in group if p.crowded_out))
        for tenant, group in groups.items()
    }
    excess = _sum(_beyond(resources.only(held[tenant], terms.capacity), entitled[tenant]) for tenant in groups)
    # Claims beyond what the borrowers hold are on room that lies idle.
    taken = _covered(claims, resources.only(excess, terms.counted))

    def balance(tenant: str, subtree: bool, members: list[str]) -> Balance:
        holds, due = _sum(held[member] for member in members), _sum(entitled[member] for member in members)
        resource, share = dominant(holds, terms.capacity)
        compared = terms.compared.get(tenant) if by == QUEUE and not subtree else None
        return Balance(
            by=by,
            tenant=tenant,
            subtree=subtree,
            parent=parents.get(tenant, ""),
            weight=weights.get(tenant, 1),
            held=holds,
            asked=_sum(asked[member] for member in members),
            entitled=due,
            guaranteed=guarantees.get(tenant, {}),
            borrowed=_beyond(resources.only(holds, terms.capacity), due),
            denied=(denied := _beyond(due, holds)),
            taken=_capped(denied, _sum(taken[member] for member in members)),
            dominant_resource=resource,
            dominant_share=share,
            entitled_share=dominant(due, terms.capacity)[1],
            weighted_share=compared.ours if compared else None,
            published_share=compared.theirs if compared else None,
        )

    own = [balance(tenant, False, [tenant]) for tenant in groups]
    return own + [balance(tenant, True, members) for tenant, members in _subtrees(groups, parents).items()]


def _with_unclaimed(
    entitled: Mapping[str, Resources], held: Mapping[str, Resources], usable: Resources
) -> dict[str, Resources]:
    """DRF stops a tenant in every resource when one runs out. What it then gives to nobody is borrowed from nobody."""
    unclaimed = _beyond(usable, _sum(entitled.values()))
    excess = {tenant: _beyond(resources.only(held[tenant], unclaimed), due) for tenant, due in entitled.items()}
    return {tenant: resources.add(entitled[tenant], part) for tenant, part in _covered(excess, unclaimed).items()}


def _subtrees(tenants: Iterable[str], parents: Mapping[str, str]) -> dict[str, list[str]]:
    found: defaultdict[str, list[str]] = defaultdict(list)
    inner = set(parents.values())
    for tenant in tenants:
        above = tenant if tenant in inner else parents.get(tenant)
        while above:
            found[above].append(tenant)
            above = parents.get(above)
    return found


def _covered(claims: Mapping[str, Resources], supply: Resources) -> dict[str, Resources]:
    """Each claim, cut in proportion where together they exceed the supply."""
    cover = {name: min(1, supply.get(name, 0) / amount) for name, amount in _sum(claims.values()).items()}
    return {tenant: {name: amount * cover[name] for name, amount in claim.items()} for tenant, claim in claims.items()}


def _sum(parts: Iterable[Resources]) -> Resources:
    """In thousandths, so that equal states give equal rows whatever the order of adding."""
    return resources.positive({name: round(amount, 3) for name, amount in resources.total(parts).items()})


def _beyond(left: Resources, right: Resources) -> Resources:
    return _sum([resources.subtract(left, right)])


def _capped(amounts: Resources, cap: Resources) -> Resources:
    return resources.positive(resources.least(amounts, resources.only(cap, amounts)))
