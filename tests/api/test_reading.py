import pytest
from msgspec.structs import replace

from scheduler_insight.jobs import store
from tests.support.recordings import load, numbered

ROOT = "/api/v1/clusters/lab"


def test_an_application_has_the_public_shape(api):
    cluster = load("queue-am-limit", 1)
    found = api.get(f"{ROOT}/applications/{numbered(cluster, 2).scheduler_id}/").json()
    verdict = found["verdict"]
    assert [found[key] for key in ("name", "user", "queue", "state", "scheduler_state")] == [
        "clicks-hourly",
        "bob",
        "root.etl",
        "waiting",
        "ACCEPTED",
    ]
    assert [verdict[key] for key in ("cause", "rule", "basis", "fault", "holder_count")] == [
        "am-limit",
        "yarn.am-limit.queue",
        "reported",
        "configuration",
        1,
    ]
    assert verdict["summary"] == "root.etl allows 2 GB for application masters; 2 GB is in use and this one needs 2 GB."
    assert (verdict["holders"][0]["user"], verdict["holders"][0]["resources"]["memory_mb"]) == ("alice", 2048)
    assert verdict["fixes"][1]["changes"] == [{"end": [numbered(cluster, 1).scheduler_id]}]
    assert verdict["since"] == verdict["as_of"] == cluster.read_at.isoformat().replace("+00:00", "Z")
    assert all(item["at"] for item in verdict["evidence"])


@pytest.mark.parametrize(
    ("recording", "number", "level", "reason"),
    [
        ("user-limit-factor", 1, "application", "Queue hits user max-capacity limit"),
        ("fits-no-node", 1, "node", "Node's total resource is insufficient for request"),
        ("fragmentation", 2, "node", "Node does not have sufficient resource for request"),
        ("anti-affinity", 1, "node", "Node does not match partition or placement constraints"),
        ("queue-am-limit", 2, "application", "Queue's AM resource limit exceeded"),
        ("physical-memory-kill", 1, "node", "The application's master"),
    ],
)
def test_allocation_attempts_hold_the_schedulers_reasons(api, recording, number, level, reason):
    id_ = numbered(load(recording), number).scheduler_id
    rows = api.get(f"{ROOT}/applications/{id_}/allocation-attempts/?level={level}").json()["results"]
    assert any(row["reason"].startswith(reason) and (row["node"] or level != "node") for row in rows)


def test_queues_and_nodes_have_detail_history_attempts_and_usage(api):
    load("user-limit-factor")
    assert api.get(f"{ROOT}/queues/root.adhoc/").json()["shares"][""]["guaranteed"]["memory_mb"] == 6144
    assert api.get(f"{ROOT}/nodes/node4.lab/").json()["partition"] == "highmem"
    for one in ("queues/root.adhoc", "queues/root", "nodes/node1.lab:8041"):
        assert api.get(f"{ROOT}/{one}/history/").json()["results"]
        assert api.get(f"{ROOT}/{one}/allocation-attempts/").json()["results"]
    held = [
        row["amounts"]["used"].get("memory_mb", 0)
        for row in api.get(f"{ROOT}/queues/root.adhoc/usage/").json()["results"]
    ]
    assert (held[0], held[-1]) == (17408, 0)


def test_lists_page_by_cursor_without_skipping_or_repeating(api):
    cluster, ids, url = load("command-line"), [], f"{ROOT}/applications/?limit=4"
    while url:
        page = api.get(url).json()
        assert page.keys() == {"next", "results"}
        ids, url = ids + [app["id"] for app in page["results"]], page["next"]
    assert sorted(ids) == sorted(cluster.jobs.values_list("scheduler_id", flat=True))


@pytest.mark.parametrize(
    ("query", "names"),
    [
        ("state=failed&state=killed", {"revenue-report", "churn-model", "notebook-1"}),
        ("cause=memory-limit", {"churn-model"}),
        ("queue=root.etl", {"orders-daily", "stock-sync"}),
        ("queue=root.et", set()),
        ("blocked=true", {"stock-sync"}),
        ("q=WORD+COUNT", {"word count"}),
    ],
)
def test_page_and_api_filter_alike(api, reader, query, names):
    load("command-line")
    assert {app["name"] for app in api.get(f"{ROOT}/applications/?{query}").json()["results"]} == names
    assert {app.name for app in reader.get(f"/clusters/lab/applications/?{query}").context["page"]} == names


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("applications/?state=sleeping", 400),
        ("applications/?submitted_after=teatime", 400),
        ("applications/?q=%00", 400),
        ("applications/?limit=99999999999999999999", 200),
        ("applications/?cursor=cD1hYmM%3D", 404),
        ("applications/nothing/", 404),
        ("applications/a%00b/history/", 404),
    ],
)
def test_bad_parameters_are_answered_and_do_not_crash(api, path, status):
    load("healthy")
    assert api.get(f"{ROOT}/{path}").status_code == status


def test_an_id_may_hold_a_slash(api):
    cluster = load("healthy")
    [job] = store.load(cluster, cluster.jobs.filter(name="word count"))
    store.save(cluster, [(job, replace(job.detail, app=replace(job.detail.app, id="framework/task")))])
    assert api.get(f"{ROOT}/applications/framework/task/").json()["name"] == "word count"
    assert api.get(f"{ROOT}/applications/framework/task/history/").json()["results"][0]["cause"] == "none"


def test_a_caller_without_rights_is_told_so(api):
    load("caller-without-rights")
    assert "yarn.admin.acl" in api.get(f"{ROOT}/").json()["notices"][0]
    apps = api.get(f"{ROOT}/applications/").json()["results"]
    assert [(app["redacted"], app["submitted_at"]) for app in apps] == [(True, None)] * 2


def test_the_schema_describes_the_verdict(api):
    schema = api.get("/api/v1/schema/?format=json").json()
    assert "/api/v1/clusters/{name}/applications/{id}/allocation-attempts/" in schema["paths"]
    assert {"cause", "holders", "fixes", "as_of"} <= schema["components"]["schemas"]["DatedVerdict"][
        "properties"
    ].keys()
