"""Our shares beside those of a scheduler that goes by DRF itself."""

from typing import NamedTuple

from scheduler_insight.domain.snapshot import Sharing, Snapshot
from scheduler_insight.drf import LedgerError, Sorter

EVERYWHERE = "all"


class Comparison(NamedTuple):
    """Weighted dominant shares."""

    queue: str
    ours: float
    theirs: float


def compare_shares(snapshot: Snapshot) -> list[Comparison]:
    """None are compared if the scheduler names a queue, weight or amount that DRF cannot have."""
    try:
        return _compared(snapshot, snapshot.sharing) if snapshot.sharing else []
    except LedgerError:
        return []


def _compared(snapshot: Snapshot, sharing: Sharing) -> list[Comparison]:
    holders = (app for app in snapshot.applications.values() if app.live and not app.part_of)
    holdings = [(queue, held) for app in holders for queue, held in app.held_in.items()]
    queues = {queue for queue, _ in holdings}
    sorter = Sorter(sharing.excluded)
    sorter.add_node(EVERYWHERE, sharing.total)
    for queue, weight in sharing.weights.items():
        sorter.set_weight(queue, weight)
    for queue in queues:
        sorter.add_client(queue)
    for queue, held in holdings:
        sorter.allocate(queue, EVERYWHERE, held)
    return [Comparison(q, sorter.share(q) if q in queues else 0, theirs) for q, theirs in sharing.published.items()]
