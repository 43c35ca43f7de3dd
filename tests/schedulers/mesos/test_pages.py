import re

import pytest

from tests.support.jobs import jobs_of, runs_of, spans_of
from tests.support.masters import STATE, altered, frames, later, load
from tests.support.recordings import poll_frame

LISTS = ["", "applications/", "queues/", "nodes/", "health/", "shares/"]


def text_of(response):
    return " ".join(re.sub(r"<[^>]+>", " ", response.text).split())


@pytest.mark.parametrize(("recording", "frame"), [("quota-sub-role", 2), ("maintenance", 2)])
def test_every_page_opens_and_offers_no_what_if(reader, recording, frame):
    cluster = load(recording, frame)
    things = [*jobs_of(cluster), *cluster.queues.all(), *cluster.nodes.all()]
    for url in [*(f"/clusters/lab/{page}" for page in LISTS), *(thing.get_absolute_url() for thing in things)]:
        response = reader.get(url)
        assert (response.status_code, "what-if" in response.text) == (200, False), url


def test_a_crash_loop_is_one_row_with_a_count(reader):
    load("crash-loop", 2)
    for page in ("", "applications/"):
        # The overview's problems come first, and may quote the same ending.
        text = text_of(reader.get(f"/clusters/lab/{page}")).rpartition("Latest failures")[2]
        assert text.count("Its program exited with 1.") == text.count("Its program exited with 2.") == 1
        assert "Tasks of this name: 6 failed" in text
        assert "6 runs under this id" in text


def test_our_share_stands_beside_the_masters(reader):
    load("nested-roles")
    assert "eng/ci 4 0.0938 0.0938" in text_of(reader.get("/clusters/lab/shares/"))
    assert "Weight 0.50 Weighted share 0.8000 (Mesos states 0.8000)" in text_of(
        reader.get("/clusters/lab/queues/sales/")
    )


def test_a_role_lists_the_frameworks_below_it(api):
    load("nested-roles")
    found = api.get("/api/v1/clusters/lab/applications/?queue=eng").json()["results"]
    assert {app["queue"] for app in found} == {"eng", "eng/ci", "eng/sim"}


def test_a_what_if_is_refused_with_the_reason(api):
    load("healthy", 0)
    response = api.post("/api/v1/clusters/lab/what-if/", {"drain": ["agent1.lab"]}, content_type="application/json")
    assert (response.status_code, "does not know what applications want" in response.text) == (400, True)


def test_a_frameworks_name_stays_text(reader):
    cluster, markup = load("offer-hoarder", 1), "<img src=x>"
    frame = altered(frames("offer-hoarder")[2], STATE, lambda s: [f.update(name=markup) for f in s["frameworks"]])
    poll_frame(cluster, later(frame, 1))
    page = reader.get("/clusters/lab/").text
    assert ("&lt;img src=x&gt; has neither accepted" in page, markup in page) == (True, False)


def test_a_lost_task_that_comes_back_has_no_exit_state(db):
    tasks = jobs_of(load("agent-lost"), kind="task")
    assert {(run.state, run.exit) for task in tasks for run in runs_of(task)} == {("running", None)}
    assert sum(span.cause == "node-lost" for task in tasks for span in spans_of(task)) == 2


def test_the_busiest_queues_have_whole_names_and_include_a_parent_with_frameworks_of_its_own(reader):
    cluster = load("quota-sub-role", 1)
    own = {job.queue for job in jobs_of(cluster, ended_at=None)}
    assert cluster.queues.filter(path__in=own, leaf=False)
    listed = text_of(reader.get("/clusters/lab/")).partition("Busiest queues")[2].partition("Dominant share")[0]
    assert own <= set(listed.split())
