"""A verdict for every application of a Snapshot."""

from scheduler_insight.domain.board import Board
from scheduler_insight.domain.judge import Judge
from scheduler_insight.domain.limits import Policy
from scheduler_insight.domain.rules import Catalogue
from scheduler_insight.domain.snapshot import Snapshot
from scheduler_insight.domain.verdict import Verdict

from .endings import explain_ending
from .trial import Effort
from .waits import WaitExplainer

# In tests of a request against its limits and nodes. Causes and holders are never rationed; the search for fixes is.
EFFORT_PER_POLL = 12_000
EFFORT_PER_APPLICATION = 3_000
EFFORT_ON_DEMAND = 40_000


def explain(
    snapshot: Snapshot, policy: Policy | Judge, catalogue: Catalogue, *, with_fixes: bool = True
) -> dict[str, Verdict]:
    """Those that have waited longest get their fixes first."""
    verdicts = {app.id: explain_ending(app, catalogue) for app in snapshot.applications.values() if not app.live}
    if isinstance(policy, Judge):
        return verdicts | {app.id: policy.judge(app, catalogue) for app in snapshot.applications.values() if app.live}
    board = Board(snapshot)
    waits, left = WaitExplainer(board, policy, catalogue), EFFORT_PER_POLL if with_fixes else 0
    for app in board.applications.values():
        effort = Effort(allowed := min(left, EFFORT_PER_APPLICATION))
        verdicts[app.id] = waits.explain(app, effort)
        left -= allowed - max(effort.left, 0)
    return verdicts


def explain_one(snapshot: Snapshot, policy: Policy | Judge, catalogue: Catalogue, id_: str) -> Verdict:
    """A live application, with the effort for fixes that a poll may not have had."""
    if isinstance(policy, Judge):
        return policy.judge(snapshot.applications[id_], catalogue)
    return WaitExplainer(Board(snapshot), policy, catalogue).explain(
        snapshot.applications[id_], Effort(EFFORT_ON_DEMAND)
    )
