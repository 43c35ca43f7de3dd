from collections.abc import Mapping

from scheduler_insight.domain.snapshot import Snapshot
from scheduler_insight.domain.verdict import Verdict
from scheduler_insight.history.models import Poll


def record_problems(poll: Poll, before: Snapshot | None, snapshot: Snapshot, verdicts: Mapping[str, Verdict]) -> None:
    """Runs in the poll's transaction, after history and the ledger."""
