"""The verdict on a live framework or task."""

from msgspec.structs import replace

from scheduler_insight.domain import wording
from scheduler_insight.domain.causes import Basis, Cause, State
from scheduler_insight.domain.resources import MEMORY
from scheduler_insight.domain.rules import Catalogue
from scheduler_insight.domain.snapshot import Application, Snapshot
from scheduler_insight.domain.soundness import shortened
from scheduler_insight.domain.verdict import MOST_HOLDERS, Evidence, FunnelStep, Further, Holder, Verdict

from .collect import UNLISTED
from .notes import SAT_ON_AFTER, FrameworkNote
from .offers import idle
from .offers.bars import Reason, reasons
from .offers.room import Market, Room
from .payload import CPUS
from .tasks import TASK

# A framework that turns down less than this may well be asking.
MODEST_TASK = {CPUS: 1, MEMORY: 256}
MAY_WANT_MORE = "It runs tasks. If it wants more, it cannot get resources"
NUMBERS = Evidence("numbers", "The agents, roles and frameworks of the latest poll.")


class MesosJudge:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._market = Market(snapshot)
        self._told: dict[tuple[tuple[Room, ...], str], Verdict] = {}
        sharing = snapshot.sharing
        self.counted = tuple(name for name in sharing.total if name not in sharing.excluded) if sharing else ()

    def judge(self, application: Application, catalogue: Catalogue) -> Verdict:
        if application.scheduler_state == UNLISTED:
            verdict = _unlisted(application)
        elif application.kind == TASK:
            verdict = _task(application, catalogue)
        else:
            verdict = self._framework(application, self._market.notes.frameworks[application.id])
        return replace(verdict, facts={"queue": application.queue, "role": application.queue, **verdict.facts})

    def _framework(self, app: Application, note: FrameworkNote) -> Verdict:
        running = app.state == State.RUNNING
        if app.scheduler_state in idle.AWAY:
            return idle.away(app, note)
        if not (roles := [role for role in note.roles if role not in (note.suppressed or ())]):
            wants_nothing = Verdict(cause=Cause.NONE, summary="It runs tasks, and has suppressed further offers.")
            return wants_nothing if running else idle.suppressed(note)
        rooms = tuple(self._market.room(app.id, role) for role in roles)
        if not (room := next((room for room in rooms if room.offers), None)):
            return self._hindered(rooms, MAY_WANT_MORE if running else "It cannot get resources")
        if running:
            sits = any(self._snapshot.at - offer.since >= SAT_ON_AFTER for offer in note.offers)
            rest = "sits on offers, which no other framework can then use" if sits else "an agent has room for more"
            return Verdict(cause=Cause.NONE, summary=f"It runs tasks, and {rest}.")
        modest = tuple(self._market.room(app.id, role, least=MODEST_TASK) for role in roles)
        if not note.refusal and not any(room.offers for room in modest):
            return self._only_scraps(modest, room)
        room = next((room for room in modest if room.offers), room)
        return replace(idle.unhindered(app.id, room), evidence=(NUMBERS,), funnel=_funnel(room))

    def _only_scraps(self, modest: tuple[Room, ...], room: Room) -> Verdict:
        """Whether they are too little depends on its tasks, so the cause stays open."""
        most = wording.amounts(max(room.offers, key=lambda offer: (offer[CPUS], offer[MEMORY])), MODEST_TASK)
        opening = (
            f"It has no task, and the agent with the most for it has only {most}, which may be too little. "
            f"A task of {wording.amounts(MODEST_TASK)} would not start"
        )
        verdict = self._hindered(modest, opening)
        return replace(
            verdict, cause=Cause.AWAITING_RESOURCES, basis=Basis.UNKNOWN, blocker=f"scraps|{verdict.blocker}"
        )

    def _hindered(self, rooms: tuple[Room, ...], opening: str) -> Verdict:
        """Of several roles, one that is held back by more than full agents tells the most."""
        if (rooms, opening) in self._told:
            return self._told[rooms, opening]
        told = sorted(((room, reasons(room)) for room in rooms), key=lambda pair: pair[0].bars is None)
        room, (first, *_) = told[0]
        further = {Further(reason.cause, _sentence(reason)): None for _, found in told for reason in found}
        self._told[rooms, opening] = Verdict(
            cause=first.cause,
            summary=f"{opening} because {first.because}",
            basis=Basis.INFERRED,
            fault=first.fault,
            next_step=first.next_step,
            facts={"role": room.role, **first.facts},
            blocker=shortened(first.blocker),
            holders=self._holders(first),
            holder_count=len(first.holders),
            fixes=first.fixes,
            further=tuple(further)[1:],
            evidence=(NUMBERS,),
            limits=(first.gauge,) if first.gauge else (),
            funnel=_funnel(room),
        )
        return self._told[rooms, opening]

    def _holders(self, reason: Reason) -> tuple[Holder, ...]:
        held = reason.holders
        largest = sorted(held, key=lambda id_: (-held[id_].get(CPUS, 0), -held[id_].get(MEMORY, 0), id_))
        apps = (self._snapshot.applications[id_] for id_ in largest[:MOST_HOLDERS])
        return tuple(Holder(app.id, app.user, app.name, held[app.id], app.started or app.submitted) for app in apps)


def _sentence(reason: Reason) -> str:
    return reason.because[0].upper() + reason.because[1:]


def _funnel(room: Room) -> tuple[FunnelStep, ...]:
    places = room.market.places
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
