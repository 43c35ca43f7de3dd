import pytest

from scheduler_insight.accounts.models import Role
from scheduler_insight.accounts.tokens import create_token
from scheduler_insight.accounts.users import add_user
from scheduler_insight.clusters.models import Cluster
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


def test_a_larger_guarantee_starts_nobody_on_a_full_cluster(ask):
    load("cluster-full", 1)
    assert ask(settings={f"{PREFIX}root.adhoc.capacity": 80, f"{PREFIX}root.etl.capacity": 20}).json()["start"] == []


def test_draining_the_node_that_a_request_is_pinned_to_makes_it_impossible(ask):
    load("strict-locality", 1)
    assert ask(drain=["node1.lab"]).json()["impossible"] == []
    assert [app["name"] for app in ask(drain=["node2.lab"]).json()["impossible"]] == ["local-scan"]


def test_a_lower_maximum_makes_a_waiting_request_impossible(ask):
    load("fragmentation", 1)
    shares = {"adhoc.maximum-capacity": 20, "adhoc.capacity": 20, "etl.capacity": 80}
    answer = ask(settings={f"{PREFIX}root.{name}": value for name, value in shares.items()}).json()
    assert [app["name"] for app in answer["impossible"]] == ["graph-rank"]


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


def test_settings_are_checked_together(ask):
    load("queue-maximum", 1)
    response = ask(settings={f"{PREFIX}root.adhoc.capacity": 65})
    assert response.status_code == 400
    assert "add up to 145%" in response.json()["settings"][0]
    assert "above its maximum capacity, 25%" in response.json()["settings"][1]


def test_the_settings_that_can_be_tried_are_listed_with_their_values(api, reader):
    load("queue-maximum", 1)
    name = f"{PREFIX}root.adhoc.maximum-capacity"
    listed = api.get("/api/v1/clusters/lab/what-if/", {"find": "ADHOC.maximum cap"}).json()["results"]
    assert {"name": name, "value": "25", "takes": "a percentage from 0 to 100, or [memory=...]"} in listed
    assert all("adhoc.maximum" in setting["name"] for setting in listed)
    page = reader.get("/clusters/lab/what-if/", {"find": "adhoc"})
    assert (page.status_code, f"{name}=25" in page.text, f"{PREFIX}root.etl" in page.text) == (200, True, False)


def test_one_who_sees_only_their_own_jobs_gets_no_list(client, db):
    load("user-limit-factor", 1)
    user = add_user("uma", Role.USER, "a long password")
    client.force_login(user)
    page = client.get("/clusters/lab/what-if/")
    assert (page.status_code, PREFIX in page.text) == (200, False)
    headers = {"Authorization": f"Token {create_token(user)}"}
    assert client.get("/api/v1/clusters/lab/what-if/", headers=headers).status_code == 403


@pytest.mark.parametrize(
    "part", [{"vcores": 4}, {"containers": 9}, {"gpus": 1}, {"partition": "highmem"}, {"master": "on"}, {"user": "bo"}]
)
def test_part_of_a_request_beside_a_drain_is_not_passed_over(reader, ask, part):
    load("healthy")
    page = reader.get("/clusters/lab/what-if/", {"drain": "node1.lab", **part})
    assert (page.status_code, set(page.context["form"].errors)) == (400, {"queue", "memory_mb"})
    assert set(ask(drain=["node1.lab"], request=part).json()["request"]) == {"queue", "memory_mb"}


def test_a_drain_with_the_form_left_as_it_came_is_answered(reader):
    load("healthy")
    untouched = {"queue": "", "memory_mb": "", "vcores": 1, "gpus": "", "containers": 1}
    assert reader.get("/clusters/lab/what-if/", {"drain": "node1.lab", **untouched}).status_code == 200
    assert reader.get("/clusters/lab/what-if/", {"drain": "node1.lab", "options": "-l a=1"}).status_code == 400


def test_a_drained_node_is_called_so(ask):
    load("strict-locality", 1)
    summary = ask(drain=["node2.lab"]).json()["impossible"][0]["summary"]
    assert summary == "Every node that could take it would be out of service: node2.lab (drained)."


def test_a_request_for_what_no_node_has_is_told_to_leave_it_out(ask):
    load("healthy")
    verdict = ask(request={"queue": "etl", "memory_mb": 1024, "gpus": 1}).json()["request"]["verdict"]
    assert verdict["summary"] == "It would be refused: no node in service has GPUs."
    assert verdict["fixes"][0]["summary"] == "Ask for no GPUs, and try that here."


def test_a_mesos_cluster_gets_no_form(reader):
    load("mesos/1.11.0/healthy", 0)
    page = reader.get("/clusters/lab/what-if/").text
    assert ("has no what-if" in page, "qsub" in page) == (True, False)
