from datetime import timedelta
from urllib.parse import parse_qs, urlsplit

import pytest
from django.utils import timezone
from msgspec.structs import replace

from scheduler_insight.accounts.models import Role
from scheduler_insight.accounts.users import add_user
from scheduler_insight.catalogue.models import Change
from scheduler_insight.clusters.models import Cluster, Poll
from scheduler_insight.clusters.times import stamp
from scheduler_insight.domain.snapshot import Attempt, Snapshot
from scheduler_insight.jobs.record.attempts import record_attempts
from scheduler_insight.worker.recordings import open_replay
from tests.support.recordings import frames, load, numbered, path_of, poll_frame

from .support import API, CELL, MASTER, PAGES, every_result, links_of, text_of

RECORDINGS = [
    "queue-am-limit",
    "node-unhealthy-under-am",
    CELL + "quota-user",
    CELL + "host-lost",
    MASTER + "agent-lost",
]


def told(api, query=""):
    def of(route):
        return every_result(api, f"{API}/{route}/?{query}")

    return {
        **{
            app["id"]: (app["state"], app["held"], *(app["verdict"][key] for key in ("cause", "blocker", "since")))
            for app in of("applications")
        },
        **{node["id"]: (node["state"], node["up"], node["used"], node["health"]) for node in of("nodes")},
        **{queue["id"]: queue["state"] for queue in of("queues")},
        "settings": of("settings"),
        "totals": api.get(f"{API}/?{query}").json()["totals"],
    }


def from_snapshots(api, query=""):
    apps, nodes, queues = (every_result(api, f"{API}/{of}/?{query}") for of in ("applications", "nodes", "queues"))
    return {app["id"]: app["verdict"]["holders"] for app in apps} | {one["id"]: one for one in (*nodes, *queues)}


@pytest.mark.parametrize("recording", RECORDINGS)
def test_each_past_poll_reads_as_it_did_when_it_was_the_present(api, recording):
    seen = {
        f"at={stamp(poll.at)}": (told(api), from_snapshots(api))
        for poll in open_replay(path_of(recording), "lab").polls()
        if poll.ok
    }
    assert len({str(then) for then in seen.values()}) > 1
    for query, (then, numbers) in seen.items():
        assert told(api, query) == then, query
        assert from_snapshots(api, query) == numbers, query
    Poll.objects.update(snapshot=None)
    for query, (then, _) in seen.items():
        assert told(api, query) == then, query


@pytest.fixture
def waited(db):
    """Its second application waits from the second poll to the fourth, five minutes apart, and then runs."""
    before, waiting, *_, after = frames("queue-am-limit")
    cluster = Cluster.objects.create(name="lab", kind="yarn", recording=True, interval_s=300)
    polls = [
        poll_frame(cluster, replace(frame, at=after.at + timedelta(minutes=5 * number)))
        for number, frame in enumerate([before, waiting, waiting, waiting, after])
    ]
    return numbered(cluster, 2), [poll.at for poll in polls]


def keep_snapshots(*moments):
    Poll.objects.exclude(at__in=moments).update(snapshot=None)


def test_a_past_wait_shows_its_verdict_and_holder_and_nothing_that_came_later(reader, waited):
    app, polls = waited
    page = reader.get(app.get_absolute_url(), {"at": stamp(polls[2])})
    assert (app.cause, page.context["app"].state, page.context["runs"]) != ("am-limit", "waiting", [])
    assert (page.context["verdict"].cause, page.context["app"].state) == ("am-limit", "waiting")
    assert [holder.name for holder in page.context["verdict"].holders] == ["orders-daily"]
    assert [(span.cause, span.ended_at) for span in page.context["spans"]] == [("am-limit", None)]
    assert "You are looking at the past" in page.text
    assert "data-refresh" not in page.text
    assert "numbers-at" not in page.text


@pytest.mark.parametrize(
    ("kept", "said", "holders"),
    [(1, "5 min earlier", 1), (3, "5 min later", 1), (0, "no longer known", 0), (4, "no longer known", 0)],
)
def test_holders_say_which_snapshot_they_are_from(reader, waited, kept, said, holders):
    app, polls = waited
    keep_snapshots(polls[kept])
    page = reader.get(app.get_absolute_url(), {"at": stamp(polls[2])})
    assert (said in text_of(page), len(page.context["verdict"].holders)) == (True, holders)
    assert "root.etl allows 2 GB" in page.text


def test_an_application_does_not_exist_before_it_was_seen(reader, api, waited):
    app, polls = waited
    assert "no poll had seen" in reader.get(app.get_absolute_url(), {"at": stamp(polls[0])}).text
    assert api.get(f"{API}/applications/{app.scheduler_id}/history/", {"at": stamp(polls[0])}).status_code == 404


def test_pages_filter_count_and_chart_by_the_past(reader, waited):
    app, polls = waited
    at = {"at": stamp(polls[2])}
    listed = reader.get(f"{PAGES}/applications/", at | {"cause": "am-limit"}).context
    assert ([row.key for row in listed["page"]], dict(listed["causes"])["am-limit"]) == ([app.key], 1)
    assert not reader.get(f"{PAGES}/applications/", {"cause": "am-limit"}).context["page"]
    overview = reader.get(f"{PAGES}/", at).context
    assert [group.cause for row in overview["problems"] for group in row.found.description.groups] == ["am-limit"]
    assert max(overview["waiting_chart"]["data"]["x"]) == polls[2].timestamp()
    assert [group["count"] for group in reader.get(f"{PAGES}/queues/root.etl/", at).context["held_back"]] == [1]
    assert reader.get(f"{PAGES}/shares/", at).context["period"].end == polls[2]
    assert reader.get(f"{PAGES}/health/", at).context["polls"][0].at == polls[2]


def test_a_what_if_is_tried_on_the_past(reader, waited):
    question = {"settings": "yarn.scheduler.capacity.root.etl.maximum-am-resource-percent=0.9"}
    then = reader.get(f"{PAGES}/what-if/", question | {"at": stamp(waited[1][2])})
    assert [app.name for app in then.context["start"]] == ["clicks-hourly"]
    assert reader.get(f"{PAGES}/what-if/", question).context["start"] == []


def test_links_keep_the_moment_even_if_it_was_typed_as_some_time_ago(reader, waited):
    app, polls = waited
    present = ("/account/", "/explain/", "/api/v1/docs/", "#")
    places = ["", "applications/", "queues/", "queues/root.etl/", "nodes/", "nodes/node1.lab/", "users/bob/"]
    places += ["shares/", "shares/tenant/?tenant=root.etl", "discrepancies/", "what-if/"]
    for path in (*(f"{PAGES}/{place}" for place in places), app.get_absolute_url()):
        page = reader.get(f"{path}{'&' if '?' in path else '?'}at=10m+ago")
        inside = [link for link in links_of(page) if not link.startswith(("http", *present))]
        moments = [parse_qs(urlsplit(link).query).get("at", [None])[0] for link in inside]
        # The one that does not is the way back.
        assert (moments.count(None), stamp(polls[2]) in moments, "10m ago" in moments) == (1, True, False), path
        assert f'data-copy="http://testserver{path}' in page.text


@pytest.fixture
def interrupted(db):
    first, second = frames("healthy")[:2]
    cluster = Cluster.objects.create(name="lab", kind="yarn", recording=True)
    poll_frame(cluster, first)
    poll_frame(cluster, replace(second, at=first.at + timedelta(hours=1)))
    return first.at


@pytest.mark.parametrize(
    ("minutes", "said"), [(-1, "its history starts at"), (30, "no poll succeeded between"), (90, "last good poll")]
)
def test_a_moment_that_was_not_observed_says_so_and_leads_to_one_that_was(reader, api, interrupted, minutes, said):
    at = {"at": stamp(interrupted + timedelta(minutes=minutes))}
    page, answer = reader.get(f"{PAGES}/nodes/", at), api.get(f"{API}/nodes/", at)
    assert (page.status_code, said in page.text, "node1" in page.text) == (404, True, False)
    assert (answer.status_code, said in answer.json()["detail"]) == (404, True)
    nearest = answer.json().get("observed_before") or answer.json()["observed_after"]
    assert "node1" in reader.get(f"{PAGES}/nodes/", {"at": nearest}).text
    assert said in reader.get("/clusters/", at).text
    assert [cluster["observed"] for cluster in api.get("/api/v1/clusters/", at).json()["results"]] == [False]


def test_history_that_retention_has_pruned_is_not_shown_as_empty(reader, interrupted):
    Cluster.objects.update(kept_since=interrupted + timedelta(minutes=1))
    assert "no longer kept" in reader.get(f"{PAGES}/applications/", {"at": stamp(interrupted)}).text


@pytest.mark.parametrize("url", ["/", "/search/", "/catalogue/", f"{PAGES}/shares/", f"{API}/polls/", "/api/v1/rules/"])
def test_an_unreadable_time_is_named(reader, url):
    load("healthy", 0)
    response = reader.get(url, {"at": "teatime"})
    assert (response.status_code, "teatime” is not a time" in response.text) == (400, True)


def test_the_catalogue_rewinds_too(client, db):
    client.force_login(add_user("olga", Role.OPERATOR, None))
    rule, before = "/api/v1/rules/yarn.am-limit.queue/", {"at": stamp(timezone.now() - timedelta(seconds=1))}
    client.patch(rule, {"advice": "Call Olga."}, "application/json")
    assert Change.objects.count() == 1
    for url in (rule, "/catalogue/rules/yarn.am-limit.queue/", "/catalogue/changes/", "/api/v1/rules/changes/"):
        assert ["Call Olga." in client.get(url, query).text for query in ({}, before)] == [True, False], url


def test_accounted_use_counts_the_days_that_were_over(api):
    cluster = load(CELL + "success")
    now, then, later = (
        api.get(f"{API}/usage/", {"at": at and stamp(at)}).json()
        for at in ("", cluster.now, cluster.now + timedelta(days=1))
    )
    assert (then["results"], then["before"]) == ([], str(cluster.now.date()))
    assert later["results"] == now["results"] != []


def test_allocation_attempts_stop_at_the_moment(api):
    cluster = load("fits-no-node")
    moment = cluster.polls.order_by("at")[1].at
    node = cluster.nodes.first()
    attempts = [
        Attempt(at=at, level="node", outcome="skipped", text="No room\nlater figures", node=node.scheduler_id, count=45)
        for at in (moment, moment + timedelta(hours=1))
    ]
    record_attempts(cluster, Snapshot(at=moment, kind="yarn", attempts=attempts), {})
    url = f"{API}/nodes/{node.scheduler_id}/allocation-attempts/?outcome=skipped"
    [then] = [row for row in every_result(api, f"{url}&at={stamp(moment)}") if row["reason"] == "No room"]
    assert (then["last_at"], then["count"], then["at_least"], then["text"]) == (stamp(moment), 1, True, "No room")
    [now] = [row for row in every_result(api, url) if row["reason"] == "No room"]
    assert (now["count"], now["at_least"]) == (90, False)


def test_among_recordings_alone_ago_counts_from_the_last_frame(reader):
    cluster = load("queue-am-limit")
    assert reader.get("/", {"at": "1s ago"}).context["request"].at == cluster.read_at - timedelta(seconds=1)
