"""A listing that the scheduler's other replies contradict is doubted until a second poll confirms it."""

from collections.abc import Mapping
from typing import TypeVar

from msgspec.structs import replace

from scheduler_insight.domain import wording
from scheduler_insight.domain.snapshot import Snapshot

T = TypeVar("T")


class ListingCheck:
    """One for each poll."""

    def __init__(self, before: Snapshot | None) -> None:
        self._before = before.doubted if before else {}
        self._doubted: dict[str, tuple[str, ...]] = {}
        self._notices: list[str] = []

    def kept(self, noun: str, missing: Mapping[str, T], contradiction: str) -> dict[str, T]:
        """Of the entries that a listing has lost since the poll before, those to keep as they were.

        `contradiction` completes "although ...", and is empty if the other replies agree with the listing.
        An entry that is missing for the second poll running is not kept.
        """
        confirmed = set(self._before.get(noun, ()))
        kept = {id_: entry for id_, entry in missing.items() if id_ not in confirmed} if contradiction else {}
        if kept:
            self._doubted[noun] = tuple(kept)
            self._notices.append(
                f"The scheduler no longer lists {wording.counted(len(kept), noun)}, although {contradiction}; "
                "the earlier listing stands until the next poll confirms this one."
            )
        return kept

    def noted_in(self, snapshot: Snapshot) -> Snapshot:
        """The snapshot with the notices, and with what the next poll has to confirm."""
        return replace(snapshot, doubted=self._doubted, notices=(*snapshot.notices, *self._notices))
