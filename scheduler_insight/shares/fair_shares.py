"""The tree by which a scheduler itself sets priorities, in words."""

from functools import lru_cache
from typing import NamedTuple

import msgspec

from scheduler_insight.clusters.queries import last_stored
from scheduler_insight.clusters.snapshots import unpack_part
from scheduler_insight.clusters.state import ClusterState
from scheduler_insight.domain.snapshot import FairShare
from scheduler_insight.jobs.masking import Own, sees

MAX_ROWS = 300
# Use within this factor of the share counts as even.
EVEN = 1.2


class _Tree(msgspec.Struct):
    fair_shares: tuple[FairShare, ...] = ()


class Branch(NamedTuple):
    share: FairShare
    words: str

    @property
    def indents(self) -> range:
        return range(self.share.depth)


@lru_cache(maxsize=4)
def _tree(stored: bytes) -> tuple[FairShare, ...]:
    return unpack_part(stored, _Tree).fair_shares


def fair_shares(state: ClusterState, own: Own) -> list[Branch]:
    """Of a large tree, only the parts that have used something, and of those the first."""
    stored = last_stored(state) if state.cluster.scheduler.terms.fair_share else None
    rows = [row for row in (_tree(stored) if stored else ()) if not row.user or sees(own, row.user)]
    rows = [row for row in rows if row.used or len(rows) <= MAX_ROWS]
    return [Branch(row, _in_words(row)) for row in rows[:MAX_ROWS]]


def _in_words(row: FairShare) -> str:
    if not row.used:
        return "Has used nothing lately, and so goes before its siblings."
    if not row.entitled:
        return "Has no share of its own."
    times = row.used / row.entitled
    if times > EVEN:
        return f"Has used {times:.1f} times its share, and so goes after siblings that have used less of theirs."
    return f"Has used {times:.0%} of its share, and so goes early." if times < 1 / EVEN else "Has used about its share."
