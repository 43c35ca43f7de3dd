"""What became of each framework's offers between two polls."""

from collections.abc import Collection, Iterator, Mapping
from datetime import datetime, timedelta

from msgspec.structs import replace

from scheduler_insight.domain.snapshot import Attempt

from ..holdings import Piece, role_of, summed
from ..metrics import Figures
from ..notes import FrameworkNote, Notes, OfferNote, Refusal
from ..payload import Framework, amounts

REFUSAL_STANDS = timedelta(minutes=10)
NEW = FrameworkNote()


def note_framework(
    framework: Framework, pieces: list[Piece], figures: Figures, old: FrameworkNote, at: datetime
) -> FrameworkNote:
    # No time that was noted lies ahead, even if this host's clock has stepped back.
    seen = {offer.id: min(offer.since, at) for offer in old.offers}
    counts = figures.offers.get(framework.id) or old.counts
    flags = figures.suppressed.get(framework.id)
    suppressed = None if flags is None else tuple(role for role, is_so in flags.items() if is_so)
    offered = bool(old.counts and _grown(counts, old.counts).get("sent"))
    return FrameworkNote(
        roles=tuple(framework.subscribed_roles),
        capabilities=tuple(framework.capabilities),
        suppressed=suppressed if figures.read else old.suppressed,
        constrained=bool(framework.offer_constraints and framework.offer_constraints.role_constraints),
        failover_timeout_s=framework.failover_timeout,
        used=summed((piece.agent, piece.amounts) for piece in pieces),
        offers=tuple(
            OfferNote(
                id=offer.id,
                agent=offer.slave_id,
                role=role_of(offer, framework),
                amounts=amounts(offer.resources),
                since=seen.get(offer.id, at),
            )
            for offer in framework.offers
        ),
        counts=counts,
        just_offered=offered if figures.read else old.just_offered,
        quiet_since=at if offered or (old.just_offered and not figures.read) else min(old.quiet_since or at, at),
        refusal=old.refusal if old.refusal and abs(at - old.refusal.at) < REFUSAL_STANDS else None,
    )


def with_refusals(notes: Notes, before: Notes, launched: Collection[str], at: datetime) -> Notes:
    """The master only counts refused launches. They are laid to a framework if no other accepted an offer in vain."""
    frameworks = {
        id_: replace(note, refusal=None) if id_ in launched else note for id_, note in notes.frameworks.items()
    }
    if notes.refused is not None and before.refused is not None:
        reasons = [reason for reason, count in notes.refused.items() if count > before.refused.get(reason, 0)]
        in_vain = [
            id_
            for id_, note in frameworks.items()
            if id_ not in launched and _grown(note.counts, before.frameworks.get(id_, NEW).counts).get("accepted")
        ]
        if reasons and len(in_vain) == 1:
            frameworks[in_vain[0]] = replace(frameworks[in_vain[0]], refusal=Refusal(reason=reasons[0], at=at))
    return replace(notes, frameworks=frameworks)


def attempts(notes: Notes, before: Notes, at: datetime) -> Iterator[Attempt]:
    """Counters that were first read now are of unknown age, and are left out."""
    for id_, note in notes.frameworks.items():
        old, role = before.frameworks.get(id_), note.roles[0] if len(note.roles) == 1 else ""
        if old.counts if old else before.refused is not None:
            for outcome, count in _grown(note.counts, (old or NEW).counts).items():
                yield Attempt(
                    at=at, level="application", outcome=f"offer {outcome}", application=id_, queue=role, count=count
                )
        for offer in note.offers:
            if offer.since < at:
                node = notes.nodes.get(offer.agent, "")
                yield Attempt(at=at, level="node", outcome="offer held", application=id_, queue=offer.role, node=node)


def _grown(counts: Mapping[str, int], old: Mapping[str, int]) -> dict[str, int]:
    return {name: count - old.get(name, 0) for name, count in counts.items() if count > old.get(name, 0)}
