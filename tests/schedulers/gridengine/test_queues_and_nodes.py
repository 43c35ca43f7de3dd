"""Under which queues and nodes a waiting job is listed."""

import pytest

from scheduler_insight.clusters.times import stamp
from tests.support import cells, recordings
from tests.web.support import one_line

PAGES, API = "/clusters/lab", "/api/v1/clusters/lab"


def load(scenario):
    return recordings.load(cells.named(scenario), cells.expected(scenario)[-1]["frame"])


def held_back(reader, node, query=""):
    return sum(group["count"] for group in reader.get(f"{PAGES}/nodes/{node}/{query}").context["held_back"])


@pytest.mark.parametrize("rewound", [False, True])
def test_a_job_without_a_queue_is_counted_under_each_that_could_take_it_and_once_in_all(reader, rewound):
    recordings.load(cells.named("no-queue-named"), None if rewound else 1)
    at = f"at={stamp(cells.frames('no-queue-named')[1].at)}" if rewound else ""
    expected = {"long.q": 5, "short.q": 4, "staff.q": 0}
    queues, overview = reader.get(f"{PAGES}/queues/?{at}"), reader.get(f"{PAGES}/?{at}")
    for rows in (queues.context["rows"], overview.context["queues"]):
        assert {row.queue.path: row.waiting for row in rows} == expected
        assert {row.queue.path: row.share.pending.get("slots", 0) for row in rows} == expected
    assert "5 wait in all" in one_line(queues)
    assert "5 jobs wait" in overview.text
    for queue, count in expected.items():
        page = reader.get(f"{PAGES}/queues/{queue}/?{at}").context
        assert sum(group["count"] for group in (*page["held_back"], *page["other_waits"])) == count
        assert len(reader.get(f"{PAGES}/applications/?queue={queue}&blocked=true&{at}").context["page"]) == count
        listed = reader.get(f"{API}/applications/?queue={queue}&{at}").json()["results"]
        assert sum(app["state"] == "waiting" for app in listed) == count
    assert [held_back(reader, node, f"?{at}") for node in ("node01", "node02", "node03")] == [4, 5, 0]


def test_a_job_that_fits_no_queue_is_listed_under_all_that_it_asks_for():
    frame, id_ = cells.the_wait("no-queue-named")
    closed = cells.collect(cells.edited(frame, cells.LISTING, "<qtype>BI", "<qtype>I"))
    assert closed.applications[id_].facts["possible_queues"] == "long.q short.q staff.q"


@pytest.mark.parametrize(
    ("scenario", "counts"),
    [
        ("licence-used-up", [0, 0, 0]),
        ("gpu-used-up", [0, 0, 1]),
        ("master-queue-full", [1, 0, 0]),
        ("slots-full", [1, 1, 1]),
    ],
)
def test_a_node_lists_only_the_jobs_that_room_on_it_could_help(reader, scenario, counts):
    load(scenario)
    assert [held_back(reader, node) for node in ("node01", "node02", "node03")] == counts
