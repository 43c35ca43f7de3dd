"""Which endings a poll asks for, and what it says of those that it missed."""

from datetime import timedelta

import pytest
from msgspec.structs import replace

from scheduler_insight.schedulers.yarn import ended_listing, numbering
from scheduler_insight.sources.base import JSON
from scheduler_insight.sources.recording import ReplaySource
from tests.support.recordings import YARN, answering, body, frames

FRAME = frames("success")[-1]
REPORT = body(FRAME, "/apps")["apps"]["app"][0]
NOW_MS = int(FRAME.at.timestamp() * 1000)


class Manager:
    """Remembers endings by their true times, as a real one does even where it hides them."""

    def __init__(self, hidden=False):
        self.hidden, self.ended, self.count, self.snapshot, self.seconds = hidden, {}, 0, None, 0

    def end(self, number, ago_s=0):
        self.ended[number] = NOW_MS + 1000 * (self.seconds - ago_s)
        self.count += 1

    def poll(self, after_s=15):
        """Gives the numbers in the snapshot."""
        self.seconds += after_s
        self.served, manager = 0, self
        counts = {"appsRunning": 0, "appsCompleted": self.count, "appsFailed": 0, "appsKilled": 0}
        frame = answering(FRAME, "/metrics", {"clusterMetrics": counts})

        class Source(ReplaySource):
            def get(self, endpoint, path, accept=JSON):
                if "states=FINISHED" in path:
                    self._frame = answering(self._frame, "/apps", {"apps": {"app": manager.reports(path)}})
                return super().get(endpoint, path.partition("&finishedTimeBegin=")[0], accept)

        frame = replace(answering(frame, "/apps", {"apps": None}), at=FRAME.at + timedelta(seconds=self.seconds))
        self.snapshot = YARN.collector.collect(Source(frame, YARN.collector.stand_in), self.snapshot, {})
        return {int(id_.rpartition("_")[2]) for id_ in self.snapshot.applications}

    def reports(self, path):
        since = int(path.partition("&finishedTimeBegin=")[2] or 0)
        found = [
            REPORT
            | {"id": f"application_1_{number:04}"}
            | ({"startedTime": 0, "finishedTime": 0} if self.hidden else {"finishedTime": at})
            for number, at in self.ended.items()
            if at >= since
        ]
        self.served += len(found)
        return found

    @property
    def notices(self):
        return " ".join(self.snapshot.notices)


def with_history(count, **options):
    manager = Manager(**options)
    for number in range(1, count + 1):
        manager.end(number, ago_s=60 * (count - number))
    assert len(manager.poll()) == count
    return manager


def test_a_caller_without_rights_fetches_only_recent_endings_and_misses_none():
    manager = with_history(60, hidden=True)
    for number in range(61, 66):
        manager.poll(after_s=200)
        assert manager.served <= 3
        manager.end(number)
        assert number in manager.poll()
        assert manager.served <= 3


@pytest.mark.parametrize(("history", "step_s"), [(1, 600), (60, 600), (60, 7200)])
def test_endings_are_still_read_after_the_managers_clock_steps_back(history, step_s):
    manager = with_history(history)
    manager.end(history + 1, ago_s=step_s)
    assert history + 1 in manager.poll()
    assert "clock has gone back" in manager.notices
    manager.end(history + 2, ago_s=step_s)
    assert history + 2 in manager.poll()
    assert (manager.notices, manager.served <= len(manager.ended)) == ("", True)


def test_a_steady_poll_fetches_few_endings_and_keeps_fewer():
    manager = with_history(60)
    assert manager.poll() == {58, 59, 60}
    assert manager.served == ended_listing.LOOK_BACK_ENDINGS


def test_endings_that_yarn_forgot_in_an_outage_are_counted_for_a_day():
    manager = with_history(2)
    for number in range(3, 51):
        manager.end(number)
    manager.ended = {number: at for number, at in manager.ended.items() if number > 45}
    manager.poll(after_s=3600)
    assert manager.notices.startswith("43 applications never appeared")
    manager.end(44)
    manager.poll()
    assert manager.notices.startswith("42 applications never appeared")
    manager.poll(after_s=86400)
    assert manager.notices == ""


def test_a_refused_submission_between_two_polls_is_not_a_missed_ending():
    manager = with_history(2)
    manager.end(4)
    assert (4 in manager.poll(), manager.notices) == (True, "")


def test_endings_that_are_counted_and_never_listed_cost_one_search_in_ten_minutes():
    manager, served = with_history(60), []
    for _ in range(3):
        manager.count += 1
        manager.poll()
        served.append(manager.served)
    assert served == [85, 25, 25]


def test_the_notes_stay_small_however_many_numbers_are_skipped():
    ids = [f"application_1_{number}" for number in range(1, 5000, 2)]
    noted = numbering.Numbering().with_listed([], ids)
    assert len(noted.series[1].ended) == numbering.MAX_RANGES
    assert all(map(noted.has_ended, ids))
    assert not noted.has_ended("application_1_4998")
