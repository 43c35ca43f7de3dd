import pytest

from scheduler_insight.history.models import Cluster
from tests.support.recordings import load

PREFIX = "yarn.scheduler.capacity."


@pytest.fixture
def ask(api):
    return lambda **body: api.post("/api/v1/clusters/lab/what-if/", body, content_type="application/json")


@pytest.mark.parametrize(
    ("request_", "starts", "cause"),
    [
        ({"queue": "root.etl", "memory_mb": 4096, "containers": 3}, "now", "none"),
        ({"queue": "adhoc", "memory_mb": 1024}, "later", "queue-limit"),
        ({"queue": "root.etl", "memory_mb": 12288}, "never", "never-fits"),
        ({"queue": "root.adhoc", "memory_mb": 6145, "master": True}, "never", "never-fits"),
        ({"queue": "root.etl", "memory_mb": 20000}, "never", "invalid-request"),
        ({"queue": "root.etl", "memory_mb": 1024, "gpus": 1}, "never", "invalid-request"),
        ({"queue": "root.etl", "memory_mb": 1024, "partition": "highmem"}, "never", "never-fits"),
    ],
)
def test_a_request_starts_now_later_or_never(ask, request_, starts, cause):
    load("queue-maximum", 1)
    answer = ask(request=request_).json()
    assert (answer["request"]["starts"], answer["request"]["verdict"]["cause"]) == (starts, cause)
    assert answer["ignores"]


@pytest.mark.parametrize(
    ("recording", "setting", "value", "names"),
    [
        # Each of these was applied to the real scheduler in the frames that follow.
        ("queue-am-limit", f"{PREFIX}root.etl.maximum-capacity", 100, []),
        ("queue-am-limit", f"{PREFIX}root.etl.maximum-am-resource-percent", 0.5, ["clicks-hourly"]),
        ("parent-maximum", f"{PREFIX}root.analytics.bi.maximum-capacity", 100, []),
        ("parent-maximum", f"{PREFIX}root.analytics.maximum-capacity", 60, ["revenue-report"]),
        ("minimum-user-limit", f"{PREFIX}root.adhoc.user-limit-factor", 4, []),
        ("cluster-full", f"{PREFIX}root.adhoc.capacity", 80, []),
        (
            "fair-max-resources",
            "root.adhoc.maxResources",
            "16384 mb, 16 vcores",
            ["feature-backfill", "revenue-report"],
        ),
    ],
)
def test_a_changed_setting_starts_those_that_it_started_in_the_lab(ask, recording, setting, value, names):
    load(recording, 1)
    assert [app["name"] for app in ask(settings={setting: value}).json()["start"]] == names


def test_draining_the_node_that_a_request_is_pinned_to_makes_it_impossible(ask):
    load("strict-locality", 1)
    assert ask(drain=["node1.lab"]).json()["impossible"] == []
    assert [app["name"] for app in ask(drain=["node2.lab"]).json()["impossible"]] == ["local-scan"]


def test_a_lower_maximum_makes_a_waiting_request_impossible(ask):
    load("fragmentation", 1)
    assert [app["name"] for app in ask(settings={f"{PREFIX}root.adhoc.maximum-capacity": 20}).json()["impossible"]] == [
        "graph-rank"
    ]


@pytest.mark.parametrize(
    ("body", "field", "says"),
    [
        ({}, "non_field_errors", "Describe a request"),
        ({"request": {"queue": "root", "memory_mb": 1}}, "request", "'queue': ['Name a leaf queue"),
        ({"request": {"queue": "etl", "memory_mb": -1}}, "request", "'memory_mb'"),
        ({"request": {"queue": "etl", "memory_mb": 1, "containers": 10**9}}, "request", "'containers'"),
        ({"request": {"queue": "etl", "memory_mb": 1, "partition": "gpu"}}, "request", "no partition called gpu"),
        ({"request": {"queue": "etl", "memory": 1}}, "request", "Unknown field"),
        ({"settings": {f"{PREFIX}root.etl.maximum-capacity": "140"}}, "settings", "percentage from 0 to 100"),
        ({"settings": {f"{PREFIX}root.etl.user-limit-factor": "1,5"}}, "settings", "positive number"),
        ({"settings": {f"{PREFIX}root.elt.capacity": "10"}}, "settings", "not a setting"),
        ({"drain": ["node9"]}, "drain", "no node called node9"),
    ],
)
def test_bad_input_gets_a_message_at_its_field(ask, body, field, says):
    load("healthy")
    response = ask(**body)
    assert response.status_code == 400
    assert says in str(response.json()[field])


def test_a_cluster_that_was_never_read_says_so(ask):
    Cluster.objects.create(name="lab", kind="yarn")
    assert "not been read" in ask(drain=["a"]).json()["non_field_errors"][0]
