"""A verdict for every application of a Snapshot."""

from scheduler_insight.domain.rules import Catalogue
from scheduler_insight.domain.verdict import Verdict

from .budget import SearchBudget
from .endings import explain_ending
from .model import WaitModel
from .waits import WaitExplainer

# Causes and holders are never rationed; the search for fixes is.
BUDGET_PER_POLL = 12_000
BUDGET_PER_APPLICATION = 3_000
BUDGET_ON_DEMAND = 40_000


def explain(model: WaitModel, catalogue: Catalogue, *, with_fixes: bool = True) -> dict[str, Verdict]:
    """Those that have waited longest get their fixes first."""
    ended = (app for app in model.cluster.snapshot.applications.values() if not app.live)
    verdicts = {app.id: explain_ending(app, catalogue) for app in ended}
    waits, left = WaitExplainer(model, catalogue), BUDGET_PER_POLL if with_fixes else 0
    for app in model.cluster.applications.values():
        budget = SearchBudget(allowed := min(left, BUDGET_PER_APPLICATION))
        verdicts[app.id] = waits.explain(app, budget)
        left -= allowed - max(budget.left, 0)
    return verdicts


def explain_one(model: WaitModel, catalogue: Catalogue, id_: str) -> Verdict:
    """A live application, with the budget for fixes that a poll may not have had."""
    return WaitExplainer(model, catalogue).explain(model.cluster.applications[id_], SearchBudget(BUDGET_ON_DEMAND))
