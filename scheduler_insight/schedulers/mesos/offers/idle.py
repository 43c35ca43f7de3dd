"""Verdicts on a framework that takes nothing by its own doing, or for no reason that can be seen."""

from datetime import timedelta

from scheduler_insight.domain import resources, wording
from scheduler_insight.domain.causes import Basis, Cause, Fault
from scheduler_insight.domain.resources import GPUS
from scheduler_insight.domain.snapshot import Application
from scheduler_insight.domain.verdict import Fix, Verdict

from .. import frameworks
from ..notes import SAT_ON_AFTER, FrameworkNote
from .room import LEAST, RoleOffers

REVIVE = Fix("If it has work to start, have it send REVIVE, or restart its scheduler.")
AWAY = {
    frameworks.DISCONNECTED: "its scheduler is disconnected from the master",
    frameworks.RECOVERED: "its scheduler has not subscribed again since the master changed",
    frameworks.INACTIVE: "it is inactive: its scheduler has disconnected or deactivated it",
}
REFUSALS = {"INVALID": Cause.INVALID_REQUEST, "UNAUTHORIZED": Cause.ACCESS_DENIED, "OFFERS": Cause.REJECTED}


def away(app: Application, note: FrameworkNote) -> Verdict:
    timeout = wording.duration(note.failover_timeout_s)
    removal = f"Once it has been away for its failover timeout of {timeout}, the master removes it and kills its tasks."
    return Verdict(
        cause=Cause.NOT_ASKING,
        summary=f"It cannot get resources because {AWAY[app.scheduler_state]}.",
        fault=Fault.USER,
        blocker="away",
        fixes=(Fix("Start its scheduler again, and have it subscribe under the same framework id."),),
        next_step=removal if app.scheduler_state == frameworks.DISCONNECTED else "",
    )


def suppressed(note: FrameworkNote) -> Verdict:
    why = f"has suppressed offers for {wording.listing(note.roles)}" if note.roles else "is subscribed to no role"
    return Verdict(
        cause=Cause.NOT_ASKING,
        summary=f"It gets no offers because it {why}. That is as it should be while it has no work.",
        blocker="suppressed",
        fixes=(REVIVE,) if note.roles else (Fix("Have it subscribe to a role."),),
    )


def unhindered(framework: str, room: RoleOffers) -> Verdict:
    """It has no task, though an agent has room for its role."""
    note, snapshot = room.pool.notes.frameworks[framework], room.pool.snapshot
    best = max(room.offers, key=lambda offer: [offer[name] for name in LEAST])
    names = [*LEAST, *([GPUS] if "GPU_RESOURCES" in note.capabilities else [])]
    most = wording.amounts(best, names)
    if note.refusal:
        return Verdict(
            cause=REFUSALS[note.refusal.reason.rpartition("_")[2]],
            summary=f"It accepted offers and no task came of them, while the master refused launches with "
            f"{note.refusal.reason}.",
            basis=Basis.INFERRED,
            fault=Fault.USER,
            facts={"reason": note.refusal.reason},
            next_step="The master keeps no record of a refused task. Its log and the framework's have the message.",
        )
    if own := [offer.amounts for offer in note.offers if snapshot.at - offer.since >= SAT_ON_AFTER]:
        return Verdict(
            cause=Cause.NOT_ASKING,
            summary=f"It holds offers of {wording.amounts(resources.total(own), LEAST)}, and has not answered them.",
            basis=Basis.INFERRED,
            fault=Fault.USER,
            blocker="own-offers",
            next_step="Read its scheduler's log. No other framework can use what it is offered.",
        )
    if doubt := _doubt(framework, room):
        return Verdict(
            cause=Cause.AWAITING_RESOURCES,
            summary=f"It has no task, though an agent has room for its role. {doubt}",
            basis=Basis.UNKNOWN,
            facts={f"offered_{name}": best[name] for name in LEAST},
            next_step="If it lasts, read its scheduler's log.",
        )
    filtering = room.quota.filters and note.quiet_since and snapshot.at - note.quiet_since >= SAT_ON_AFTER
    what = "has declined its offers, and its filters keep new ones away" if filtering else "takes none of its offers"
    return Verdict(
        cause=Cause.NOT_ASKING,
        summary=f"It {what}. The agent with the most CPUs for it has {most}. "
        "It may have no work, or want more than that, or another kind of agent.",
        basis=Basis.INFERRED,
        facts={f"offered_{name}": best[name] for name in LEAST},
        fixes=(
            REVIVE,
            Fix(f"If a task needs more than {most}, ask for less or make room."),
        ),
    )


def _doubt(framework: str, room: RoleOffers) -> str:
    """Why its own choice cannot be blamed."""
    pool, note = room.pool, room.pool.notes.frameworks[framework]
    # While offers go round, those that a single poll sees out are no hindrance.
    if not pool.room(framework, room.role, timedelta(milliseconds=note.just_offered)).offers:
        return "That room is on offer to other frameworks, which have not had long to answer."
    if not pool.notes.quota_known:
        return "Quota could not be read, and may be what holds it back."
    if note.suppressed is None:
        return "The master does not say whether it suppresses or declines offers."
    if pool.notes.recovering and pool.unmet:
        return "A new master with quota makes no offers until most agents are back."
    if note.constrained:
        return "Its own offer constraints, which are not read, may rule that agent out."
    if pool.snapshot.settings.get("--whitelist", "*") != "*":
        return "The master's --whitelist, which cannot be read, may leave that agent out."
    return "" if note.counts.get("sent") else "It has not been made an offer yet."
