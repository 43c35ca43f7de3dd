"""Which fix a good operator would give first, who has to act, and who pays."""

from collections import Counter
from collections.abc import Sequence
from datetime import timedelta
from enum import IntEnum

from msgspec.structs import replace

from scheduler_insight.domain import wording
from scheduler_insight.domain.causes import Cause
from scheduler_insight.domain.cluster import SimulatedCluster
from scheduler_insight.domain.resources import MEMORY
from scheduler_insight.domain.snapshot import Application, Use
from scheduler_insight.domain.verdict import Fix, Verdict

from .plans import Cost, Plan, round_values

# A shorter pause is named, but is no reason to end a job.
IDLE_SHOWN, IDLE_ENDED = timedelta(minutes=1), timedelta(minutes=10)
# A peak below this part of what was asked for is worth a word.
LITTLE = 0.25
MAX_NAMED = 3
MAY_PASS = (
    *(Cause.CLUSTER_FULL, Cause.NO_NODE_FITS, Cause.OUTRANKED, Cause.PLACEMENT, Cause.HELD),
    *(Cause.USER_LIMIT, Cause.QUEUE_LIMIT, Cause.APP_COUNT_LIMIT, Cause.AM_LIMIT),
)
CUTS = "The job may fail if it needs what it asked for, and nothing shows that it does not."


class Harm(IntEnum):
    REPAIR = 0
    FREE_CHANGE = 1
    SETTING = 2
    # These never come first, unless the job can never run as it is.
    CUT = 3
    LOST_WORK = 4
    LAST_RESORT = 5


OF_A_COST = {
    **{Cost.REPAIR: Harm.REPAIR, Cost.FREE: Harm.FREE_CHANGE, Cost.SETTING: Harm.SETTING},
    **{Cost.REQUEST: Harm.CUT, Cost.LAST_RESORT: Harm.LAST_RESORT},
}


def wait(summary: str) -> Fix:
    return Fix(summary, by="nobody", cost="Its owner waits, and nobody else pays.")


def idle_for(app: Application, cluster: SimulatedCluster) -> timedelta:
    return cluster.snapshot.at - app.use.idle_since if app.use and app.use.idle_since else timedelta()


def harm_of(plan: Plan, cluster: SimulatedCluster, app: Application) -> Harm:
    harms = [
        # To raise a limit of the cluster's is a setting, however late it is tried.
        Harm.SETTING if one.cost == Cost.REQUEST and not one.of_request else OF_A_COST[one.cost]
        for one, _ in plan.adjustments
    ]
    ended = [one for id_ in plan.end for one in cluster.named(id_)]
    harms += [Harm.LOST_WORK] if any(idle_for(one, cluster) < IDLE_ENDED for one in ended) else []
    harms += [Harm.LAST_RESORT] if plan.move else []
    if plan.instead:
        harms.append(Harm.CUT)
    return max(harms, default=Harm.REPAIR)


def with_consequences(fix: Fix, plan: Plan, cluster: SimulatedCluster, app: Application) -> Fix:
    harm, own = harm_of(plan, cluster, app), [one for one, _ in plan.adjustments if one.of_request]
    ended = [one for id_ in plan.end for one in cluster.named(id_)]
    working = sorted({one.user for one in ended if idle_for(one, cluster) < IDLE_ENDED})
    jumps = any(one.jumps for one, _ in plan.adjustments)
    cuts = any(one.cost >= Cost.REQUEST and not one.jumps for one in own) or plan.instead
    settings = {
        name: value
        for one, step in plan.adjustments
        if not one.of_request and one.cost != Cost.REPAIR
        for name, value in one.steps[step].items()
    }
    costs = {
        f"If they are ended, the work so far of {wording.listing(working)} is lost.": bool(working),
        "What is ended has been idle, and loses only what it keeps in memory.": bool(ended and not working),
        CUTS: bool(cuts),
        "Those that it passes wait longer.": jumps,
        "The partition that the node leaves gets smaller.": bool(plan.move),
        f"{_who_gives(cluster, app)} To go back: {_as_now(cluster, settings)}.": bool(settings),
    }
    cost = " ".join(sentence for sentence, holds in costs.items() if holds) or "Nobody pays."
    risk = (
        "loses-work" if working else "may-fail" if cuts else "others-pay" if settings or jumps or plan.move else "none"
    )
    of_the_cluster = plan.settings or plan.restore or plan.move or jumps or any(one.user != app.user for one in ended)
    by = "operator" if of_the_cluster or any(one.for_an_operator for one in own) else "owner"
    return replace(fix, by=by, risk=risk, harmful=harm >= Harm.CUT, cost=cost)


def _who_gives(cluster: SimulatedCluster, app: Application) -> str:
    if "waiting users" not in cluster.memo:
        cluster.memo["waiting users"] = Counter(one.user for line in cluster.waiters.values() for one in line)
    others = [user for user, _ in cluster.memo["waiting users"].most_common(MAX_NAMED + 2) if user != app.user]
    if not others:
        return "Nobody else waits now, but later jobs of others will find less room."
    return f"It may take room from {wording.listing(others[:MAX_NAMED])}, whose jobs wait too."


def _as_now(cluster: SimulatedCluster, settings: dict[str, str]) -> str:
    return wording.listing(
        [f"{name}={old}" if (old := cluster.setting(name)) else f"unset {name}" for name in settings]
    )


def with_patience(verdict: Verdict, app: Application) -> tuple[Fix, ...]:
    """To wait comes first where a limit is doing its job, and where every fix would do harm."""
    fixes = verdict.fixes
    if not fixes or verdict.cause not in MAY_PASS:
        return fixes
    hold, of_its_owner = verdict.facts.get("hold"), {one.user for one in verdict.holders} == {app.user}
    ends_idle = fixes[0].risk == "none" and any("end" in change for change in fixes[0].changes)
    if verdict.cause == Cause.HELD:
        awaited = hold == "start-time" or (hold == "dependency" and verdict.holders)
        when = "when its time has come" if hold == "start-time" else "after the jobs that it depends on"
        first = wait(f"Wait: it is released by itself {when}.") if awaited else None
    elif verdict.cause in (Cause.USER_LIMIT, Cause.APP_COUNT_LIMIT) and of_its_owner and not ends_idle:
        first = wait("Wait: the limit is doing its job, and this one starts as its owner's other jobs end.")
    elif fixes[0].harmful:
        first = wait("Wait for its turn: each way to start it sooner risks this job or costs others.")
    else:
        first = None
    return (first, *fixes) if first else fixes


def over_request(use: Use) -> str:
    """Completes a sentence about a running job, or is empty."""
    if not use.peak_memory_mb or not use.of_memory_mb or use.peak_memory_mb > LITTLE * use.of_memory_mb:
        return ""
    return (
        f"has used at most {wording.memory(round(use.peak_memory_mb))} of {wording.memory(use.of_memory_mb)}{use.each}"
    )


def with_own_use(verdict: Verdict, app: Application, cluster: SimulatedCluster) -> Verdict:
    """Of a running job with which nothing is wrong."""
    assert app.use
    if (idle := idle_for(app, cluster)) >= IDLE_SHOWN:
        return replace(verdict, summary=f"It runs, but has been idle for {wording.duration(idle.total_seconds())}.")
    if not app.use.setting or app.use.idle_since or not (little := over_request(app.use)):
        return verdict
    # It has not finished, so its peak may still grow.
    advised = int(max(next(round_values(4 * app.use.peak_memory_mb, MEMORY)), 1024))
    next_step = f"If that holds to its end, try {app.use.setting}={advised}m." * (advised < app.use.of_memory_mb)
    return replace(verdict, summary=f"It runs, and {little}.", next_step=next_step)


def note_on_holders(holders: Sequence[Application], cluster: SimulatedCluster) -> str:
    """A sentence on the largest one that is idle, or else on the largest that uses little of its memory."""
    if idle := next((one for one in holders if idle_for(one, cluster) >= IDLE_SHOWN), None):
        since = wording.duration(idle_for(idle, cluster).total_seconds())
        return f" {idle.name or idle.id} ({idle.user}) holds some of that, and has been idle for {since}."
    for one in holders:
        if one.use and (little := over_request(one.use)) and MEMORY in one.holding:
            return f" {one.name or one.id} ({one.user}) holds {wording.memory(one.holding[MEMORY])}, and {little}."
    return ""
