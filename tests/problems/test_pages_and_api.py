import re
from pathlib import Path

import pytest
import yaml
from django.db import connection
from django.test.utils import CaptureQueriesContext
from msgspec.structs import replace
from prometheus_client.parser import text_string_to_metric_families

from scheduler_insight.alerts.dispatch import dispatch
from scheduler_insight.alerts.metrics import GAUGES, PREFIX
from scheduler_insight.clusters.models import Cluster
from scheduler_insight.problems.models import Problem
from tests.support import cells
from tests.support.jobs import jobs_of
from tests.support.recordings import frames, load, poll_frame, with_app
from tests.support.story import AM_SHARE, HOLDER, at, ended, waiter
from tests.web.support import one_line

pytestmark = pytest.mark.django_db
API = "/api/v1/clusters/lab"
JSON = {"content_type": "application/json"}
ODD = "<img src=x onerror=alert(1)>\"'$(id) =1+1 {{7*7}} \\"


@pytest.fixture
def troubled(story):
    """A setting is lowered at 20 s, and two jobs wait from 30 s. Three runs fail."""
    story.poll(0, HOLDER, share=0.5)
    story.poll(20, HOLDER)
    for seconds in (30, 130):
        story.poll(seconds, HOLDER, waiter(2, 30), waiter(3, 30), *(ended(n, 25, code=1) for n in (5, 6, 7)))
    return story


def results(client, path, **query):
    answer = client.get(path, query)
    assert answer.status_code == 200, answer.text
    return answer.json()["results"]


def samples(client):
    answer = client.get("/metrics", headers={"Accept": "application/openmetrics-text;version=1.0.0"})
    return [sample for family in text_string_to_metric_families(answer.text) for sample in family.samples]


def test_the_api_ranks_problems_and_gives_leads_failures_and_history(troubled, api):
    wait, storm = results(api, f"{API}/problems/")
    assert (wait["kind"], wait["lost_s"], storm["kind"], storm["lost_s"]) == ("wait", 200, "failure", 30)
    assert results(api, "/api/v1/problems/") == [wait, storm]
    assert results(api, f"{API}/failures/") == results(api, f"{API}/problems/", kind="failure") == [storm]
    assert results(api, api.get(f"{API}/problems/?limit=1").json()["next"]) == [storm]
    (lead,) = api.get(f"{API}/problems/{wait['id']}/").json()["leads"]
    assert results(api, f"{API}/changes/", kind="setting") == [lead["change"]]
    assert (lead["change"]["subject"], lead["change"]["before"], lead["change"]["after"]) == (AM_SHARE, "0.5", "0.01")
    assert len(results(api, f"{API}/problems/{storm['id']}/failures/", node="n1:1")) == 3
    assert [row["count"] for row in results(api, f"{API}/problems/{wait['id']}/history/")] == [2]
    (group,) = wait["groups"]
    assert len(results(api, f"{API}/applications/", blocker=group["blocker"])) == group["count"]


def test_pages_and_routes_show_a_moment_as_it_was(troubled, as_role):
    client, wait = as_role("viewer"), troubled.the_problem(kind="wait").problem
    troubled.poll(200, HOLDER)
    then, before = {"at": at(150).isoformat()}, {"at": at(10).isoformat()}
    for path in ("/", "/clusters/lab/problems/", f"{API}/problems/", "/api/v1/problems/"):
        shown = ["AM limit in root.etl" in client.get(path, query).text for query in (before, then, {})]
        assert shown == [False, True, False], path
    assert [AM_SHARE in client.get("/clusters/lab/changes/", query).text for query in (before, then)] == [False, True]
    early = client.get(wait.get_absolute_url(), before)
    assert (early.status_code, "not yet a problem" in early.text) == (404, True)
    assert "Closed" in client.get(wait.get_absolute_url()).text
    assert [found["id"] for found in results(client, f"{API}/problems/", state="closed")] == [wait.pk]
    unobserved = client.get("/", {"at": "2020-01-01"}).text
    assert "was not observed on lab" in unobserved
    assert "No problems" not in unobserved


def test_a_large_storm_that_loses_no_time_is_on_the_first_page(story, reader):
    costly = [ended(10 * code + n, 5, code=code) for code in range(1, 13) for n in range(3)]
    story.poll(10, *costly, *(ended(1000 + n, 5, code=77, ran=0) for n in range(20)))
    text = one_line(reader.get("/"))
    assert "(exit 77)" in text
    assert "2 more on lab" in text


def test_a_cluster_that_was_never_read_is_not_said_to_have_no_problems(reader):
    Cluster.objects.create(name="new", kind="yarn")
    text = one_line(reader.get("/clusters/new/problems/"))
    assert ("No problems" in text, "Nothing is known" in text) == (False, True)


def test_the_first_page_does_not_call_an_unread_cluster_fine(reader):
    assert "No cluster has been added" in reader.get("/").text
    Cluster.objects.create(name="lab", kind="yarn", error="rm.example.com refused the connection.")
    text = one_line(reader.get("/"))
    assert "No cluster can be seen" in text
    assert "refused the connection" in text
    for path in ("problems", "failures", "changes"):
        assert reader.get(f"/clusters/lab/{path}/").status_code == reader.get(f"{API}/{path}/").status_code == 200


@pytest.mark.parametrize(
    ("path", "name", "value"),
    [
        ("problems", "state", "ajar"),
        ("problems", "kind", "gloom"),
        ("problems", "at", "teatime"),
        ("failures", "cause", "fate"),
        ("changes", "kind", "mood"),
        ("changes", "since", "teatime"),
    ],
)
def test_an_unreadable_filter_is_named(troubled, as_role, path, name, value):
    client = as_role("viewer")
    for answer in (client.get(f"{root}/{path}/", {name: value}) for root in (API, "/clusters/lab")):
        assert (answer.status_code, f"“{value}”" in answer.text) == (400, True)


def test_an_operator_acknowledges_with_a_note_and_the_problem_steps_back(troubled, as_role):
    operator, viewer, worst = as_role("operator"), as_role("viewer"), troubled.problems()[0].problem
    route, page = f"{API}/problems/{worst.pk}/acknowledgement/", f"{worst.get_absolute_url()}acknowledge/"
    assert viewer.post(route, {}, **JSON).status_code == viewer.post(page).status_code == 403
    for bad in ("\0", "x" * 2001, "\ud800"):
        assert operator.post(route, {"note": bad}, **JSON).status_code == 400
    assert "<img" not in operator.post(page, {"note": ODD}, follow=True).text
    last = results(viewer, f"{API}/problems/")[-1]
    assert (last["id"], last["acknowledgement"]["note"]) == (worst.pk, ODD)
    assert results(viewer, f"{API}/problems/", at=at(130).isoformat())[0]["acknowledgement"] is None
    operator.delete(route)
    assert results(viewer, f"{API}/problems/")[0]["id"] == worst.pk


def test_an_operator_sets_a_clusters_threshold(troubled, as_role):
    operator, route = as_role("operator"), f"{API}/thresholds/"
    assert as_role("viewer").patch(route, {"wait_s": 1}, **JSON).status_code == 403
    assert {operator.patch(route, {"wait_s": bad}, **JSON).status_code for bad in (-1, 2**40, "soon", None)} == {400}
    assert operator.patch(route, {"wait_s": 900}, **JSON).json() == {
        "wait_s": 900,
        "alert_lost_s": 600,
        "alert_failures": 5,
    }
    troubled.poll(140, HOLDER, waiter(2, 30))
    assert troubled.problems(kind="wait") == []
    form = {"wait_s": 30, "alert_lost_s": 1, "alert_failures": 1}
    assert "A wait counts after 30 s" in operator.post("/clusters/lab/problems/thresholds/", form, follow=True).text


def test_a_plain_user_sees_nothing_of_the_console(troubled, as_role):
    user, pk = as_role("user"), Problem.objects.first().pk
    paths = ["problems/", f"problems/{pk}/", "failures/", "changes/"]
    every = [f"{root}/{path}" for root in (API, "/clusters/lab") for path in paths]
    every += ["/metrics", "/alerts/", "/api/v1/alerts/", "/api/v1/problems/"]
    assert {user.get(path).status_code for path in every} == {403}
    for path in ("/", "/clusters/lab/"):
        assert "olga" not in user.get(path, follow=True).text


def test_markup_in_names_stays_text_everywhere(story, as_role):
    holder = replace(HOLDER, name=ODD, user=ODD)
    odd = [replace(ended(n, 5, code=1, user=ODD, text=ODD, name=ODD), queue=ODD) for n in range(5, 11)]
    story.poll(0, holder, settings={ODD: ODD})
    for seconds in (10, 700):
        story.poll(seconds, holder, waiter(2, name=ODD, user=ODD), replace(waiter(3), queue=ODD), *odd)
    dispatch()
    client = as_role("admin")
    paths = ["/", "/alerts/", *(f"/clusters/lab/{path}/" for path in ("problems", "failures", "changes"))]
    for path in (*paths, *(problem.get_absolute_url() for problem in Problem.objects.all())):
        text = client.get(path).text
        assert ("&lt;img" in text, "<img" in text) == (True, False), path
    assert ODD in {sample.labels.get("queue") for sample in samples(client)}


def test_nul_and_broken_characters_from_a_scheduler_reach_no_page_or_message(as_role):
    cluster, frame = load("bad-node", 0), frames("bad-node")[1]
    for number in (2, 3, 4):
        frame = with_app(frame, number, name="a\0b\ud800c", user="u\0\udc00", diagnostics="bad\0\ud800")
    assert poll_frame(cluster, frame).ok
    dispatch()
    client = as_role("viewer")
    for path in ("/clusters/lab/failures/", f"{API}/failures/"):
        assert "ab?c" in client.get(path).text


def test_metrics_need_a_token_and_name_no_job_or_user(client, as_role):
    load(cells.named("bad-host"), as_name="cell")
    load("queue-am-limit", 1)
    assert client.get("/metrics").status_code == 401
    found = samples(as_role("viewer"))
    values = {(s.name.removeprefix(PREFIX), *dict(sorted(s.labels.items())).values()): s.value for s in found}
    assert len(values) == len(found)
    waiting = jobs_of(Cluster.objects.get(name="lab"), cause="am-limit")
    assert values["waiting_applications", "am-limit", "lab", waiting[0].queue] == len(waiting)
    assert values["suspect_node", "cell", "node02"] == values["poll_up", "lab"] == 1
    assert 0 < values["dominant_share_ratio", "queue", "lab", "", waiting[0].queue] < 1
    private = {name for app in waiting for name in (app.scheduler_id, app.name, app.user)}
    assert not private & {value for sample in found for value in sample.labels.values()}


def test_a_cluster_that_is_not_read_reports_its_age_and_no_load(troubled, as_role):
    Cluster.objects.update(recording=False, read_at=at(-(10**8)))
    values = {sample.name.removeprefix(PREFIX): sample.value for sample in samples(as_role("viewer"))}
    assert (values["poll_up"], values["poll_age_seconds"] > 10**7, "waiting_applications" in values) == (0, True, False)


def test_the_example_rules_and_the_manual_know_the_metrics():
    docs = Path(__file__).parents[2] / "docs"
    (group,) = yaml.safe_load((docs / "prometheus-rules.yml").read_text())["groups"]
    used = {name for rule in group["rules"] for name in re.findall(rf"{PREFIX}(\w+)", rule["expr"])}
    assert used
    assert used <= GAUGES.keys()
    assert [name for name in GAUGES if f"`{name}`" not in (docs / "reference.md").read_text()] == []


@pytest.mark.parametrize("path", ["/", "/clusters/lab/failures/", f"{API}/problems/", "/metrics"])
def test_more_problems_cost_no_more_queries(story, as_role, path):
    client, counts = as_role("viewer"), []
    for kinds in (12, 40):
        story.poll(kinds, *(ended(10 * code + n, 5, code=code) for code in range(1, kinds) for n in range(3)))
        with CaptureQueriesContext(connection) as queries:
            assert client.get(path).status_code == 200
        counts.append(len(queries))
    assert counts[1] <= counts[0]
