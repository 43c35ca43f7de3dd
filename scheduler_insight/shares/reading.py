"""All that the ledger makes of one poll, worked out before the transaction opens."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from scheduler_insight.domain import resources
from scheduler_insight.domain.snapshot import Snapshot
from scheduler_insight.domain.verdict import Verdict
from scheduler_insight.schedulers import SCHEDULERS

from .audit import Mismatch, audit, sees_all, unequal_shares
from .balances import Balance, balances, groupings_of
from .positions import Position, positions_of
from .preemptions import Loss, losses
from .terms import ShareTerms, terms_of


@dataclass(frozen=True)
class ShareSample:
    snapshot: Snapshot
    before: Snapshot
    counted: tuple[str, ...]
    counts_all: bool
    complete: bool
    # By application.
    positions: Mapping[str, list[Position]]
    # By partition.
    terms: Mapping[str, ShareTerms]
    balances: Mapping[str, list[Balance]]
    losses: list[Loss]
    mismatches: list[Mismatch]


def read(
    snapshot: Snapshot, before: Snapshot | None, verdicts: Mapping[str, Verdict], counted: tuple[str, ...]
) -> ShareSample:
    """A scheduler that names no `counted` resources goes by all that its nodes and the whole cluster have."""
    before = before or snapshot
    counts_all = not counted
    on_nodes = counted or tuple(sorted({name for node in snapshot.nodes.values() for name in node.total}))
    counted = counted or tuple(sorted({*on_nodes, *snapshot.cluster_wide}))
    positions = positions_of(snapshot, verdicts)
    by_partition: defaultdict[str, list[Position]] = defaultdict(list)
    for places in positions.values():
        for place in places:
            by_partition[place.partition].append(place)
    held = {partition: resources.total(place.held for place in places) for partition, places in by_partition.items()}
    terms = terms_of(snapshot, counted, held)
    groupings = groupings_of(SCHEDULERS[snapshot.kind])
    return ShareSample(
        snapshot=snapshot,
        before=before,
        counted=counted,
        counts_all=counts_all,
        complete=sees_all(snapshot),
        positions=positions,
        terms=terms,
        balances={
            partition: [balance for by in groupings for balance in balances(by_partition[partition], shared, by)]
            for partition, shared in terms.items()
        },
        losses=list(losses(snapshot, before, verdicts)),
        mismatches=[*audit(snapshot, on_nodes), *unequal_shares(terms.values())],
    )
