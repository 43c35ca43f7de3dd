"""The verdict on a live framework or task."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from scheduler_insight.domain import wording
from scheduler_insight.domain.blockers import Blocker, BlockerKey
from scheduler_insight.domain.causes import Basis, Cause, State
from scheduler_insight.domain.cluster import SimulatedCluster
from scheduler_insight.domain.resources import MEMORY, Resources
from scheduler_insight.domain.rules import Catalogue
from scheduler_insight.domain.snapshot import Application, Snapshot
from scheduler_insight.domain.verdict import Evidence, FunnelStep, Verdict
from scheduler_insight.explain.model import WaitModel
from scheduler_insight.explain.node_fits import NodeFits

from .collect import UNLISTED
from .notes import SAT_ON_AFTER, FrameworkNote
from .offers import idle
from .offers.node_fits import node_fits
from .offers.reasons import Reason, reasons
from .offers.room import LEAST, AgentPool, RoleOffers
from .payload import CPUS
from .tasks import TASK

# A framework that turns down less than this may well be asking.
MODEST_TASK = {CPUS: 1, MEMORY: 256}
MAY_WANT_MORE = "It runs tasks. If it wants more, it cannot get resources"


class MesosWaits(WaitModel):
    """The master never learns what a framework wants, so there is no request to simulate, and fixes are advice."""

    numbers_from = "The agents, roles and frameworks of the latest poll."

    def __init__(self, snapshot: Snapshot) -> None:
        super().__init__(SimulatedCluster(snapshot))
        self._pool = AgentPool(snapshot)
        self._blockers: dict[tuple[Any, ...], list[Blocker]] = {}
        sharing = snapshot.sharing
        self.counted = tuple(name for name in sharing.total if name not in sharing.excluded) if sharing else ()

    def own_verdict(self, app: Application, catalogue: Catalogue) -> Verdict | None:
        if app.scheduler_state == UNLISTED:
            verdict = _unlisted(app)
        elif app.kind == TASK:
            verdict = _task(app, catalogue)
        elif self.blockers(app):
            return None
        else:
            verdict = self._unblocked(app, self._pool.notes.frameworks[app.id])
        return replace(verdict, facts={"queue": app.queue, "role": app.queue, **verdict.facts})

    def blockers(self, app: Application) -> Sequence[Blocker]:
        if not (rooms := self._rooms_without_offers(app)):
            return ()
        if (key := (rooms, app.queue, app.state)) not in self._blockers:
            found = [(room, reason) for room in rooms for reason in reasons(room)]
            _, *rest = {reason.because: _blocker(app, room, reason) for room, reason in found}.values()
            self._blockers[key] = [self._leading(app, *found[0]), *rest]
        return self._blockers[key]

    def funnel(self, app: Application) -> tuple[FunnelStep, ...]:
        return _funnel(self._rooms_without_offers(app)[0])

    def node_fits(self, app: Application) -> NodeFits | None:
        if app.kind == TASK or app.scheduler_state == UNLISTED:
            return None
        rooms = self._rooms_without_offers(app) or self._rooms(app)
        return node_fits(rooms) if rooms else None

    def _rooms(self, app: Application, least: Resources = LEAST) -> list[RoleOffers]:
        """One for each role in which it takes offers."""
        note = self._pool.notes.frameworks[app.id]
        roles = [role for role in note.roles if role not in (note.suppressed or ())]
        return [] if app.scheduler_state in idle.AWAY else [self._pool.room(app.id, r, least=least) for r in roles]

    def _rooms_without_offers(self, app: Application) -> tuple[RoleOffers, ...]:
        """Empty if it can get any. A role that is held back by more than full agents comes first."""
        rooms = self._rooms(app)
        if _offering(rooms) and app.state != State.RUNNING and not self._pool.notes.frameworks[app.id].refusal:
            rooms = self._rooms(app, MODEST_TASK)
        return () if _offering(rooms) else tuple(sorted(rooms, key=lambda room: room.obstacles is None))

    def _leading(self, app: Application, room: RoleOffers, reason: Reason) -> Blocker:
        blocker = _blocker(app, room, reason)
        if not (scraps := _offering(self._rooms(app))):
            opening = MAY_WANT_MORE if app.state == State.RUNNING else "It cannot get resources"
            return replace(blocker, summary=f"{opening} because {reason.because}")
        # Whether what is offered is too little depends on its tasks, so the cause stays open.
        most = wording.amounts(max(scraps.offers, key=lambda offer: (offer[CPUS], offer[MEMORY])), MODEST_TASK)
        summary = (
            f"It has no task, and the agent with the most for it has only {most}, which may be too little. "
            f"A task of {wording.amounts(MODEST_TASK)} would not start because {reason.because}"
        )
        key = BlockerKey(Cause.AWAITING_RESOURCES, reason.key, kind="scraps")
        return replace(blocker, summary=summary, key=key, basis=Basis.UNKNOWN)

    def _unblocked(self, app: Application, note: FrameworkNote) -> Verdict:
        running = app.state == State.RUNNING
        if app.scheduler_state in idle.AWAY:
            return idle.away(app, note)
        if not (room := _offering(self._rooms(app))):
            wants_nothing = Verdict(cause=Cause.NONE, summary="It runs tasks, and has suppressed further offers.")
            return wants_nothing if running else idle.suppressed(note)
        if running:
            sits = any(self.cluster.snapshot.at - offer.since >= SAT_ON_AFTER for offer in note.offers)
            rest = "sits on offers, which no other framework can then use" if sits else "an agent has room for more"
            return Verdict(cause=Cause.NONE, summary=f"It runs tasks, and {rest}.")
        room = _offering(self._rooms(app, MODEST_TASK)) or room
        evidence = (Evidence("numbers", self.numbers_from),)
        return replace(idle.unhindered(app.id, room), evidence=evidence, funnel=_funnel(room))


def _offering(rooms: Sequence[RoleOffers]) -> RoleOffers | None:
    return next((room for room in rooms if room.offers), None)


def _blocker(app: Application, room: RoleOffers, reason: Reason) -> Blocker:
    return Blocker(
        reason.because[0].upper() + reason.because[1:],
        reason.fault,
        BlockerKey(reason.cause, reason.key[1:], kind=reason.key[0]),
        {"queue": app.queue, "role": room.role, **reason.facts},
        reason.holders,
        short=(CPUS,),
        limits=(reason.gauge,) if reason.gauge else (),
        advice=reason.fixes,
        next_step=reason.next_step,
    )


def _funnel(room: RoleOffers) -> tuple[FunnelStep, ...]:
    places = room.pool.places
    return (
        FunnelStep("all", len(places)),
        FunnelStep("active", sum(place.node.up for place in places)),
        FunnelStep("open to it", sum(place.node.up and not room.lacks(place) for place in places)),
        FunnelStep("with CPUs and memory for it", len(room.offers)),
    )


def _task(app: Application, catalogue: Catalogue) -> Verdict:
    facts = {**(app.statement.facts if app.statement else {}), "attempts": app.runs[-1].number}
    if app.state == State.WAITING and (match := catalogue.match(app.statement)):
        rule = match.rule
        return Verdict(
            cause=rule.cause,
            summary=match.summary,
            fault=rule.fault,
            rule=rule.key,
            next_step=rule.next_step,
            facts=facts,
        )
    if app.state == State.WAITING:
        return Verdict(cause=Cause.LAUNCHING, summary="It has its resources, and is starting.", facts=facts)
    if app.scheduler_state == "TASK_KILLING":
        return Verdict(cause=Cause.NONE, summary="It is being killed, and has its grace period.", facts=facts)
    summary = "It runs, and fails its health check." if app.diagnostics else "It runs."
    return Verdict(cause=Cause.NONE, summary=summary, facts=facts)


def _unlisted(app: Application) -> Verdict:
    return Verdict(
        cause=Cause.NONE if app.state == State.RUNNING else Cause.AWAITING_RESOURCES,
        summary=f"It was {app.state} when last seen. The master has just taken over, and has not heard of it yet.",
        basis=Basis.UNKNOWN,
    )
