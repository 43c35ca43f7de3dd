from tests.support.jobs import jobs_of
from tests.support.recordings import collect, frames, load


def test_a_running_applications_counters_are_those_of_the_latest_poll(db):
    last = 12
    rows = jobs_of(load("busy-day", last), state="running")
    seen = collect(*frames("busy-day")[: last + 1]).applications
    assert any(row.stored.changed < row.cluster.read_at.timestamp() for row in rows)
    assert {r.scheduler_id: r.resource_seconds for r in rows} == {
        r.scheduler_id: seen[r.scheduler_id].resource_seconds for r in rows
    }
