from scheduler_insight.clusters.state import ClusterState
from scheduler_insight.domain import wording
from scheduler_insight.domain.resources import MEMORY


def headline(state: ClusterState) -> str:
    if not (totals := state.totals):
        return "Not read yet"
    waiting, leading = sum(totals["waiting"].values()), state.cluster.scheduler.terms.leading_resource
    whole, verb = totals["total"].get(leading, 0), "is" if leading == MEMORY else "are"
    free = max(1 - totals["used"].get(leading, 0) / whole, 0) if whole else 0
    room = f"{free:.0%} of {wording.resource_name(leading)} {verb} free" if whole else "no node is up"
    if not waiting:
        return f"Nothing waits, and {room}"
    jobs = wording.counted(waiting, state.cluster.scheduler.terms.job)
    return f"{jobs} {'waits' if waiting == 1 else 'wait'} while {room}"
