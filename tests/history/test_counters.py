from tests.support.recordings import collect, frames, load


def test_a_running_applications_counters_are_those_of_the_latest_poll(db):
    last = 12
    rows = load("busy-day", last).applications.filter(state="running")
    seen = collect(*frames("busy-day")[: last + 1]).applications
    assert any(row.changed_at < row.cluster.read_at for row in rows)
    assert {r.scheduler_id: r.resource_seconds for r in rows} == {
        r.scheduler_id: seen[r.scheduler_id].resource_seconds for r in rows
    }
