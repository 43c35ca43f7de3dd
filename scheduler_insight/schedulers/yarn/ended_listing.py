"""Fetches the applications that have ended since the poll before, without asking for all that YARN remembers."""

from collections.abc import Collection, Mapping
from datetime import datetime, timedelta

from msgspec.structs import replace

from scheduler_insight.domain import wording
from scheduler_insight.domain.snapshot import Application, Record

from .listings import Listing, listing_of
from .manager import Manager
from .numbering import Numbering
from .payload import Payload, items, whole

ENDED_APPLICATIONS = "/apps?states=FINISHED,FAILED,KILLED&deSelects=resourceRequests"
# An ending is dated before the ResourceManager has stored it, and so can show up behind the watermark.
OVERLAP_MS = 120_000
# Where it costs only this many reports, the window reaches further back, in case the manager's clock steps back.
LOOK_BACK_ENDINGS = 25
LOOK_BACK_MS = 86_400_000
SEARCH_AGAIN_AFTER = timedelta(minutes=10)
# A few skipped numbers between two close polls are submissions that were refused or are still on their way.
LONG_GAP = timedelta(minutes=5)
MANY_SKIPPED = 10


class Progress(Record, frozen=True, kw_only=True):
    """How far the endings of one ResourceManager process have been read. Times are in its milliseconds."""

    watermark: int = 0
    # Where the next listing begins.
    since: int = 0
    # The caller may not see when applications end.
    times_hidden: bool = False
    # How many of the endings that the metrics count have been read.
    accounted: int | None = None
    searched_in_vain: datetime | None = None
    read_at: datetime | None = None


class EndingsReader:
    """After `read`, `progress` and `numbering` are those for the next poll."""

    def __init__(
        self, manager: Manager, progress: Progress, numbering: Numbering, known: Mapping[str, Application]
    ) -> None:
        self._manager = manager
        self._known = known
        self.progress = progress
        self.numbering = numbering
        self.notices: list[str] = []
        # All ended applications were asked for, and none was listed.
        self.lists_none = False

    def read(self, live: Collection[str], counted: int | None, remembered: int) -> Listing:
        """`counted` is the metrics' count of endings, and `remembered` the most that YARN keeps."""
        old, at = self.progress, self._manager.began
        listing, has_all = self._list(old.since), not old.since
        long_gap = not old.read_at or at - old.read_at > LONG_GAP

        def some_are_lacking() -> bool:
            unread = counted is not None and old.accounted is not None and counted - old.accounted > len(new)
            skipped = sum(missed.count for missed in self.numbering.skipped([*live, *listing.reports], at))
            return unread or skipped >= (1 if long_gap else MANY_SKIPPED)

        new, in_vain = self._new(listing), old.searched_in_vain
        left = any(app.live and id_ not in live and id_ not in listing.reports for id_, app in self._known.items())
        may_search = not in_vain or not timedelta() <= at - in_vain < SEARCH_AGAIN_AFTER
        if not has_all and (left or (may_search and some_are_lacking())):
            everything, has_all, found_before = self._list(0), True, len(new)
            listing = Listing(listing.reports | everything.reports, listing.unreadable | everything.unreadable)
            new = self._new(listing)
            in_vain = at if len(new) == found_before and not left else in_vain

        listed = [*live, *listing.reports]
        forgets = some_are_lacking() or len(listing.reports) >= remembered
        arrived = [id_ for id_ in (*live, *new) if id_ not in self._known]
        missed = self.numbering.skipped(listed, at) if forgets else []
        self.numbering = self.numbering.with_missed(missed, arrived, at).with_listed(live, new)
        self.lists_none = has_all and not listing.reports
        self.progress = replace(
            self._moved_on(listing.reports, new, has_all),
            accounted=_accounted(old.accounted, len(new), counted, has_all and not self.lists_none),
            searched_in_vain=in_vain,
            read_at=at,
        )
        lately = {id_: r for id_, r in listing.reports.items() if _finished(r) >= max(old.watermark - OVERLAP_MS, 1)}
        return Listing(lately | new, listing.unreadable)

    def _list(self, since: int) -> Listing:
        path = ENDED_APPLICATIONS + (f"&finishedTimeBegin={since}" if since else "")
        return listing_of(items(self._manager.require(path, "apps", keep_repeats=True), "app"))

    def _new(self, listing: Listing) -> dict[str, Payload]:
        return {
            id_: report
            for id_, report in listing.reports.items()
            if not self.numbering.has_ended(id_) or (id_ in self._known and self._known[id_].live)
        }

    def _moved_on(self, listed: Mapping[str, Payload], new: Mapping[str, Payload], has_all: bool) -> Progress:
        old, now = self.progress, int(self._manager.began.timestamp() * 1000)
        times = sorted(map(_finished, listed.values()))
        if times[0] <= 0 if times else old.times_hidden:
            return Progress(watermark=now, since=now - OVERLAP_MS, times_hidden=True)
        # The newest of the new endings, and not of all: those from before a step of the clock are dated later.
        newest = max(map(_finished, new.values()), default=old.watermark or max(times, default=0))
        if (step := old.watermark - newest) > OVERLAP_MS:
            self.notices.append(
                f"The ResourceManager's clock has gone back: it dates a new ending {wording.duration(step / 1000)} "
                "before the last one. Nothing was lost; set its clock by NTP."
            )
        # Never ahead of our own clock: one ending dated in the future must not hide those that follow.
        watermark = min(newest, now)
        earlier = [time for time in times if time <= watermark]
        cheap = earlier[-LOOK_BACK_ENDINGS] if len(earlier) >= LOOK_BACK_ENDINGS else 0 if has_all else old.since
        since = min(max(cheap, watermark - LOOK_BACK_MS), watermark - OVERLAP_MS)
        return Progress(watermark=watermark, since=max(since, 0))


def _finished(report: Payload) -> int:
    return whole(report.get("finishedTime"))


def _accounted(before: int | None, new: int, counted: int | None, has_all: bool) -> int | None:
    """The metrics are read first, so they may still lack the new endings. Those that YARN refused they never count."""
    if counted is None:
        return None if before is None else before + new
    if before is None:
        return counted
    accounted = min(before, counted) + new
    return max(accounted, counted) if has_all else accounted
