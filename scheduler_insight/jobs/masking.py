"""Which jobs a reader may see, and what is left of a verdict for one who may see only their own.

`jobs.mask` takes other users out of the texts that remain.
"""

from typing import Any, TypeVar

from msgspec.structs import replace

from scheduler_insight.domain import wording
from scheduler_insight.domain.causes import Cause
from scheduler_insight.domain.verdict import Fix, Further, Verdict

V = TypeVar("V", bound=Verdict)
# The cluster users whose jobs a reader may see. None for everyone's.
Own = frozenset[str] | None

OUTRANKED = "There is room, but it is kept for others."
# Mesos tells of offers that another framework sits on under more than one cause.
SAT_ON = "offers|"
SAT_ON_SUMMARY = "It gets too little to start, while another framework sits on offers."


def sees(own: Own, user: str) -> bool:
    return own is None or user in own


def _stand_in(cause: str, blocker: str) -> str:
    """For the sentences that name who is in the way. All others speak of the job itself, of limits and of nodes."""
    return OUTRANKED if cause == Cause.OUTRANKED else SAT_ON_SUMMARY if SAT_ON in blocker else ""


def masked_summary(cause: str, blocker: str, summary: str) -> str:
    return _stand_in(cause, blocker) or summary


def masked(own: Own, verdict: V) -> V:
    """Of one of the reader's own jobs."""
    if own is None:
        return verdict
    withheld = _stand_in(verdict.cause, verdict.blocker)
    others = [holder.id for holder in verdict.holders if holder.user not in own]
    mine = {holder.id for holder in verdict.holders if holder.user in own}
    fixes = (_masked_fix(fix, mine, others, withheld=bool(withheld)) for fix in verdict.fixes)
    if verdict.cause == Cause.ACCESS_DENIED:
        # The new value of an access list repeats all who are on it.
        fixes = (Fix(fix.summary) if fix and fix.settings else fix for fix in fixes)
    return replace(
        verdict,
        summary=withheld or verdict.summary,
        blocker="",
        blocker_group="",
        holders=tuple(h if h.user in own else replace(h, id="", user="", name="") for h in verdict.holders),
        fixes=tuple(fix for fix in fixes if fix),
        further=tuple(Further(f.cause, _stand_in(f.cause, "") or f.summary) for f in verdict.further),
    )


def _masked_fix(fix: Fix, mine: set[str], others: list[str], *, withheld: bool) -> Fix | None:
    if not fix.changes:
        words = set((fix.command or "").split())
        return None if withheld or not words.isdisjoint(others) else fix
    ending: list[Any] = [id_ for change in fix.changes for id_ in change.get("end", ())]
    if mine.issuperset(ending):
        return fix
    if len(fix.changes) > 1:
        return None
    return Fix(f"Wait for {wording.counted(len(ending), 'job')} ahead of it to end.", by="nobody")
