import re

import pytest

from scheduler_insight.clusters.models import Cluster
from tests.support.jobs import jobs_of
from tests.support.recordings import frames, load, numbered, poll_frame, with_app

from .support import one_line

LISTS = ["", "applications/", "queues/", "nodes/", "health/", "what-if/"]
MARKUP = '<img src=x onerror="alert(1)">'


def every_page(cluster):
    things = [*jobs_of(cluster), *cluster.queues.all(), *cluster.nodes.all()]
    return ["/", *(f"/clusters/lab/{page}" for page in LISTS), *(thing.get_absolute_url() for thing in things)]


def text_of(response):
    return " ".join(re.sub(r"<[^>]+>", " ", response.text).split())


@pytest.mark.parametrize(
    "recording",
    ["command-line", "fair-max-resources", "no-nodes-registered", "caller-without-rights", "evicted", "unknown-queue"],
)
def test_every_page_opens_and_says_that_it_is_a_recording(reader, recording):
    for url in every_page(load(recording, 1)):
        response = reader.get(url)
        assert (response.status_code, "ecording" in response.text) == (200, True), url


@pytest.mark.parametrize("page", LISTS)
def test_a_cluster_that_was_never_read_says_what_to_do(reader, page):
    Cluster.objects.create(name="lab", kind="yarn")
    assert "Waiting for the first poll" in reader.get(f"/clusters/lab/{page}").text


def test_without_a_login_pages_redirect_and_the_api_refuses(client, db):
    cluster = load("healthy")
    assert {client.get(url).status_code for url in every_page(cluster)} == {302}
    for path in ("clusters/", "clusters/lab/applications/", "clusters/lab/nodes/node1.lab/", "schema/", "docs/"):
        assert client.get(f"/api/v1/{path}").status_code == 401
    assert client.post("/api/v1/clusters/lab/what-if/").status_code == 401
    assert client.get("/api/v1/clusters/", headers={"Authorization": "Token wrong"}).status_code == 401


def test_an_expired_login_reloads_the_page_instead_of_filling_a_fragment(client, db):
    assert client.get("/", headers={"HX-Request": "true"})["HX-Refresh"] == "true"


def test_the_login_page_says_how_to_make_the_first_user_until_there_is_one(client, db, request):
    assert "user add NAME --role admin" in client.get("/login/").text
    request.getfixturevalue("viewer")
    assert "user add" not in client.get("/login/").text


def test_a_jobs_text_stays_text(reader):
    cluster = load("queue-am-limit", 0)
    frame = frames("queue-am-limit")[1]
    hostile = {"name": MARKUP, "user": MARKUP, "trackingUrl": "javascript:alert(1)", "applicationType": MARKUP}
    poll_frame(cluster, with_app(with_app(frame, 1, diagnostics=MARKUP, **hostile), 2, **hostile))
    pages = [reader.get(url).text for url in every_page(cluster)]
    assert not any("<img" in page or "javascript:" in page for page in pages)
    assert sum("&lt;img" in page for page in pages) >= 5


def test_how_a_cluster_is_reached_is_in_no_page(reader):
    cluster = load("healthy")
    Cluster.objects.update(options={"basic_user": "CANARY", "password_env": "CANARY", "user_name": "CANARY"})
    assert not any("CANARY" in reader.get(url).text for url in [*every_page(cluster), "/api/v1/clusters/"])


def test_a_failed_poll_is_shown_above_the_last_good_state(reader):
    cluster = load("healthy")
    poll_frame(cluster, frames("standby")[0])
    text = text_of(reader.get("/clusters/lab/applications/"))
    assert text.index("The last poll failed") < text.index("is a standby") < text.index("orders-daily")


def test_the_application_page_leads_with_the_sentence_then_bar_and_fix(reader):
    text = text_of(reader.get(numbered(load("queue-am-limit", 1), 2).get_absolute_url()))
    order = [
        "root.etl allows 2 GB",
        "2 GB · orders-daily",
        "limit 2 GB",
        "maximum-am-resource-percent=0.26",
        "own words",
    ]
    assert sorted(order, key=text.index) == order


def test_a_queue_holds_back_only_those_who_wait_on_its_own_limit(reader):
    load("parent-maximum", 1)
    parent, leaf = (
        reader.get(f"/clusters/lab/queues/{path}/").context for path in ("root.analytics", "root.analytics.bi")
    )
    assert [group["example"].name for group in parent["held_back"]] == ["revenue-report"]
    assert (leaf["held_back"], len(leaf["other_waits"])) == ([], 1)
    assert ("maximum-capacity", "25", "") in parent["settings"]
    assert not any(name.startswith("bi.") for name, _, _ in parent["settings"])


def test_a_node_holds_back_those_who_are_pinned_to_it(reader):
    load("strict-locality", 1)
    counts = [len(reader.get(f"/clusters/lab/nodes/node{n}.lab/").context["held_back"]) for n in (1, 2, 4)]
    assert counts == [0, 1, 0]


def test_filters_count_what_the_other_filters_leave(reader):
    load("command-line")
    context = reader.get("/clusters/lab/applications/?state=failed").context
    assert dict(context["states"])["killed"] == 1
    assert dict(context["causes"]) == {"application-error": 1, "memory-limit": 1}


def test_a_bad_filter_is_named(reader):
    load("healthy")
    response = reader.get("/clusters/lab/applications/?state=sleeping&sort=password&page=x")
    assert (response.status_code, "The filter “state” cannot be used" in response.text) == (400, True)


@pytest.mark.parametrize("memory", ["4096", "4 GB", "4g", " 4.0GiB ", "4096 mb"])
def test_what_if_takes_a_size_as_people_type_it(reader, memory):
    load("queue-maximum", 1)
    verdict = reader.get("/clusters/lab/what-if/", {"queue": "adhoc", "memory_mb": memory}).context["verdict"]
    assert verdict.facts["requested_memory_mb"] == 4096


@pytest.mark.parametrize(
    ("query", "field"),
    [
        ({"queue": "etl", "memory_mb": "1,5 GB"}, "memory_mb"),
        ({"queue": "etl"}, "memory_mb"),
        ({"memory_mb": "1g"}, "queue"),
        ({"settings": "capacity"}, "settings"),
    ],
)
def test_what_if_puts_a_message_at_the_field(reader, query, field):
    load("healthy")
    response = reader.get("/clusters/lab/what-if/", query)
    assert (response.status_code, list(response.context["form"].errors)) == (400, [field])


def test_the_overviews_grid_marks_a_suspect_node(reader):
    load("gridengine/8.1.9/bad-host")
    page = one_line(reader.get("/clusters/lab/"))
    assert (page.count('class="suspect"'), 'aria-label="node02" class="suspect"' in page) == (1, True)
