import re

import pytest

from scheduler_insight.jobs.queries import find_job
from tests.support import cells, recordings
from tests.support.jobs import present
from tests.web.support import one_line

WHAT_IF = "/api/v1/clusters/lab/what-if/"


def load(scenario):
    case = [case for case in cells.expected(scenario) if case["state"] == "waiting"][-1]
    return recordings.load(cells.named(scenario), case["frame"]), case["id"]


def test_pages_count_slots_and_use_no_word_of_yarn(reader):
    _, id_ = load("slots-full")
    paths = (
        "",
        "queues/",
        "queues/all.q/",
        "nodes/",
        "nodes/node01/",
        "applications/",
        f"applications/{id_}/",
        "what-if/",
    )
    pages = {path: reader.get(f"/clusters/lab/{path}") for path in (*paths, "shares/")}
    assert {path: page.status_code for path, page in pages.items()} == dict.fromkeys(pages, 200)
    texts = {path: re.sub(r"<[^>]*>", " ", one_line(page)) for path, page in pages.items()}
    assert "1 job waits while 0% of slots are free" in texts[""]
    assert "It has 0 slots of 2 slots free, and runs 2 jobs" in texts["nodes/node01/"]
    assert [path for path, text in texts.items() if re.search("container|partition|memory", text, re.IGNORECASE)] == []


def test_an_array_is_one_row_until_it_is_opened(reader):
    cluster, id_ = load("array-concurrency")
    array = id_.partition(".")[0]
    folded = reader.get("/clusters/lab/applications/")
    assert [app.scheduler_id for app in folded.context["page"]] == [id_]
    assert "Array: 4 waiting, 2 running" in one_line(folded)
    assert len(reader.get(f"/clusters/lab/applications/?array={array}").context["page"]) == 3
    found = [find_job(present(cluster), asked) for asked in (array, f"{array}.6", f"{array}.7")]
    assert [row and row.scheduler_id for row in found] == [id_, id_, None]


@pytest.mark.parametrize(
    ("options", "starts", "cause"),
    [
        ("-l h_vmem=2G", "now", "none"),
        ("-l h_vmem=7G", "later", "no-node-fits"),
        ("-l h_vmem=17G", "never", "never-fits"),
    ],
)
def test_what_if_takes_the_options_of_qsub(api, options, starts, cause):
    load("memory-fragmented")
    answer = api.post(WHAT_IF, {"request": {"options": options}}, content_type="application/json").json()["request"]
    assert (answer["starts"], answer["verdict"]["cause"]) == (starts, cause)


def test_what_if_tries_a_setting_and_a_drain(api):
    _, id_ = load("quota-user")
    raised = api.post(WHAT_IF, {"settings": {"quota.per_user/1.limit.slots": "4"}}, content_type="application/json")
    assert [app["id"] for app in raised.json()["start"]] == [id_]
    drained = api.post(WHAT_IF, {"drain": ["node01", "node02", "node03"]}, content_type="application/json")
    assert [app["id"] for app in drained.json()["impossible"]] == [id_]
    wrong = {"request": {"options": "-l tpu=1"}, "settings": {"queue.all.q.slots": "many"}}
    errors = api.post(WHAT_IF, wrong, content_type="application/json").json()
    assert "no resource called tpu" in errors["request"]["options"][0]
    assert "takes an amount" in errors["settings"][0]


def test_only_a_scheduler_with_projects_has_shares_by_project(reader):
    recordings.load("gridengine/8.1.9/bad-host", as_name="cell")
    recordings.load("queue-am-limit", as_name="hadoop")
    cell, hadoop = (reader.get(f"/clusters/{name}/shares/?by=project") for name in ("cell", "hadoop"))
    assert (cell.status_code, "Projects count as equals" in cell.text, hadoop.status_code) == (200, True, 400)
