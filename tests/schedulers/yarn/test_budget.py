from scheduler_insight.schedulers.yarn import activities
from scheduler_insight.sources.base import JSON, Reply
from scheduler_insight.sources.metered import MeteredSource
from scheduler_insight.sources.recording import ReplaySource
from tests.support.recordings import API, YARN, answering, body, collect, frames, numbered

LIMITED = frames("user-limit-factor")[1]


def crowd(count, **fields):
    one = body(LIMITED, "/apps")["apps"]["app"][0]
    return answering(
        LIMITED, "/apps", {"apps": {"app": [one | fields | {"id": f"application_1_{n:04}"} for n in range(count)]}}
    )


class Obliging(ReplaySource):
    """Answers every call, and notes it."""

    def __init__(self, frame):
        super().__init__(frame, lambda frame, path: YARN.collector.stand_in(frame, path) or Reply(200, JSON, "{}"))
        self.paths = []

    def get(self, endpoint, path, accept=JSON):
        self.paths.append(path)
        return super().get(endpoint, path, accept)


def test_calls_stay_within_the_budget_however_many_jobs_wait_or_were_retried():
    source = MeteredSource(Obliging(crowd(500, amContainerLogs="http://n/container_1_0001_03_000001/u")))
    YARN.collector.collect(source, None, {})
    assert 40 < sum(calls.count for calls in source.calls.values()) <= YARN.collector.call_budget


def test_every_waiting_application_gets_its_turn_to_be_armed():
    frame, snapshot, armed = crowd(3 * activities.APPLICATIONS_PER_POLL), None, []
    for _ in range(3):
        snapshot = YARN.collector.collect(source := Obliging(frame), snapshot, {})
        armed += [path for path in source.paths if "actions=refresh" in path]
    assert len(armed) == len(set(armed)) == len(snapshot.applications)


def test_node_views_are_not_repeated_while_the_same_queue_waits():
    first, second = Obliging(LIMITED), Obliging(LIMITED)
    YARN.collector.collect(second, YARN.collector.collect(first, None, {}), {})
    assert [sum("nodeId=" in path for path in source.paths) for source in (first, second)] == [6, 0]


def test_records_older_than_the_arming_are_dropped():
    snapshot = collect(LIMITED)
    assert numbered(snapshot, 1).heard
    arming = next(path for path in LIMITED.replies if "actions=refresh" in path).removeprefix(API)
    later = {"appActivities": {"timestamp": int(LIMITED.at.timestamp() * 1000) + 60_000}}
    assert numbered(collect(answering(LIMITED, arming, later)), 1).heard == ()


def test_the_attempts_of_ended_applications_are_caught_up_on_in_later_polls():
    ended = {"state": "FAILED", "finishedTime": 5, "amContainerLogs": "http://n/container_1_0001_02_000001/u"}
    snapshot, owed = None, []
    for frame in (crowd(10, **ended), crowd(0)):
        snapshot = YARN.collector.collect(Obliging(frame), snapshot, {})
        owed.append(sum(not app.runs_complete for app in snapshot.applications.values()))
    assert owed == [4, 0]
