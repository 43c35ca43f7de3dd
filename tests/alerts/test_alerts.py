import threading
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from scheduler_insight.alerts import retention
from scheduler_insight.alerts.deliveries import MAX_ATTEMPTS
from scheduler_insight.alerts.dispatch import dispatch
from scheduler_insight.alerts.models import Alert, Delivery, Destination, Silence
from scheduler_insight.clusters.models import Cluster
from scheduler_insight.problems.console import acknowledge
from scheduler_insight.problems.models import Thresholds
from tests.support import cells
from tests.support.recordings import load
from tests.support.story import CROWD, HOLDER, at, ended, waiter
from tests.support.webhook import SECRET, Webhook

OPENED, RESOLVED = "lab: AM limit in root.etl", "Resolved: lab: AM limit in root.etl"
DESTINATIONS, SILENCES = "/api/v1/alerts/destinations/", "/api/v1/alerts/silences/"


def post(client, path, **body):
    return client.post(path, body, content_type="application/json")


def test_one_message_when_it_opens_and_one_when_it_closes_however_it_flaps(crowded, hook, tick):
    tick(100, 105, 110)
    (message,) = hook.messages
    assert (message["title"], message["type"]) == (OPENED, "failure")
    assert "for application masters" in message["message"]
    assert message["message"].endswith(f"http://ops.test/insight{crowded.the_problem().problem.get_absolute_url()}")
    for seconds in range(200, 1100, 100):
        crowded.poll(seconds, *(CROWD if seconds % 200 else [HOLDER]))
        tick(seconds, seconds + 50)
    assert hook.titles == [OPENED]
    tick(1300, 1305, 5000)
    assert hook.titles == [OPENED, RESOLVED]
    for rows in retention.expired(crowded.cluster, at(2000)):
        rows.delete()
    assert not Alert.objects.exists()


def test_a_round_with_nothing_new_writes_nothing(crowded, hook, tick):
    tick(100)
    with CaptureQueriesContext(connection) as queries:
        tick(105)
    assert {query["sql"].split()[0] for query in queries} == {"SELECT"}


def test_a_small_or_acknowledged_problem_opens_no_alert(story, hook, tick):
    story.poll(100, *CROWD)
    tick(100)
    acknowledge(story.the_problem().problem, "ada", "")
    story.poll(400, *CROWD)
    tick(400)
    assert (Alert.objects.count(), hook.calls) == (0, 0)


def test_failures_that_lose_no_time_alert_by_their_number(story, hook, tick):
    story.poll(10, *(ended(n, 5, code=1, ran=0) for n in range(4)))
    tick(10)
    assert hook.calls == 0
    story.poll(20, ended(5, 15, code=1, ran=0))
    tick(90)
    assert "5 runs failed" in hook.messages[0]["message"]


def test_failures_that_trickle_for_hours_neither_open_an_alert_nor_hide_the_next_storm(story, hook, tick):
    Thresholds.objects.update(alert_failures=7)
    for n in range(16):
        storm = [ended(100 * n + k, 1700 * n, code=1) for k in range(1, 6)] if n in (7, 15) else []
        story.poll(1700 * n, ended(100 * n, 1700 * n, code=1), *storm)
        tick(1700 * n)
        assert n >= 7 or hook.calls == 0
    assert [message["type"] for message in hook.messages] == ["failure", "success", "failure"]


def test_a_silence_holds_a_message_back_until_it_ends(crowded, hook, tick):
    Silence.objects.create(match="am LIMIT", by="ada", started_at=at(0), until=at(500))
    Silence.objects.create(topic="discrepancy", by="ada", started_at=at(0), until=at(9000))
    tick(100, 400)
    assert hook.calls == 0
    tick(501, 502)
    assert hook.titles == [OPENED]


def test_an_alert_that_opens_and_closes_within_a_silence_sends_nothing(crowded, hook, tick):
    Silence.objects.create(cluster=crowded.cluster, by="ada", started_at=at(0), until=at(900))
    tick(100)
    crowded.poll(200, HOLDER)
    tick(200, 600, 1000)
    assert (hook.calls, Alert.objects.get().closed_at) == (0, at(600))


def test_a_failed_delivery_is_shown_retried_in_order_and_holds_up_no_other(crowded, hook, tick, as_role):
    hook.status = 503
    with Webhook() as other:
        Destination.objects.create(name="other", url=other.address, cluster=crowded.cluster)
        tick(100, 105, 129)
        assert (hook.calls, other.titles) == (1, [OPENED])
        viewer = as_role("viewer")
        assert "It answered HTTP 503." in viewer.get("/alerts/").text
        assert "1 alert message could not be delivered" in viewer.get("/").text
        crowded.poll(200, HOLDER)
        tick(200, 500)
    hook.status = 200
    tick(505)
    assert hook.titles == []
    tick(700, 705, 710)
    assert hook.titles == [OPENED, RESOLVED]


def test_a_delivery_is_given_up_at_last_and_an_operator_can_try_it_again(crowded, hook, tick, as_role):
    hook.status = 500
    tick(*range(100, 40000, 2000))
    delivery = Delivery.objects.get()
    assert (hook.calls, delivery.status) == (MAX_ATTEMPTS, "failed")
    hook.status = 200
    assert as_role("operator").post(f"/alerts/deliveries/{delivery.pk}/retry/").status_code == 302
    tick(40000, 40005)
    assert hook.titles == [OPENED]


@pytest.mark.django_db(transaction=True)
def test_dispatchers_at_once_send_a_suspect_node_once_and_outside_any_transaction(webhook):
    cluster = load(cells.named("bad-host"))
    Destination.objects.create(name="hook", url=webhook.address, cluster=cluster)
    Destination.objects.create(name="live clusters only", url=webhook.address)
    start, connections, in_transaction = threading.Barrier(4), [], []
    webhook.on_call = lambda: in_transaction.append(Cluster.objects.update(paused=False) != 1) or connection.close()

    def run():
        start.wait()
        dispatch()
        connections.append(connection.close())

    threads = [threading.Thread(target=run) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (len(connections), in_transaction) == (4, [False])
    assert webhook.titles == ["lab: node02 failed 8 of its last 8 runs, for 4 users"]


def test_a_stale_collector_alerts_but_a_restart_or_a_pause_does_not(db, webhook, tick):
    Destination.objects.create(name="hook", url=webhook.address, topics=["stale-collector"])
    Cluster.objects.create(name="resting", kind="yarn", read_at=at(0), paused=True)
    live = Cluster.objects.filter(pk=Cluster.objects.create(name="live", kind="yarn", read_at=at(0)).pk)
    tick(3000)
    live.update(read_at=at(3010))
    tick(3015, 3100)
    assert webhook.calls == 0
    live.update(error="rm.example.com refused the connection.")
    tick(3200, 3260, 3265)
    assert webhook.titles == ["live: The collector is stale"]
    assert "refused the connection" in webhook.messages[0]["message"]


def test_a_discrepancy_alerts_those_who_want_it(story, hook, tick):
    Destination.objects.create(name="nodes only", url=hook.address, cluster=story.cluster, topics=["suspect-node"])
    story.cluster.discrepancies.create(
        key="k", kind="over-release", resource="vcores", left=1, right=2, started_at=at(0)
    )
    tick(10, 15)
    (message,) = hook.messages
    assert message["message"].endswith("/clusters/lab/discrepancies/")


def test_a_name_cannot_mention_link_or_break_a_line_in_a_message(story, hook, tick):
    name = "<!channel> @everyone [pay](http://evil.test) `x`\r\x1b[2J"
    for seconds in (0, 700):
        story.poll(seconds, HOLDER, waiter(2, name=name))
    tick(700)
    text = hook.messages[0]["message"]
    assert "everyone" in text
    assert not [part for part in ("<!", "@everyone", "](", "`", "\r", "\x1b") if part in text]


def test_an_admin_sets_and_tests_a_destination_whose_secret_never_comes_back(as_role, webhook, caplog):
    admin = as_role("admin")
    made = post(admin, DESTINATIONS, name="hook", url=f" {webhook.address}\n")
    one = f"{DESTINATIONS}{made.json()['id']}/"
    renamed = admin.patch(one, {"name": "pager"}, content_type="application/json")
    assert (renamed.json()["name"], renamed.json()["scheme"]) == ("pager", "json")
    assert admin.post(f"{one}test/").json()["status"] == "sent"
    assert webhook.messages[0]["message"].endswith("http://testserver/alerts/")
    webhook.status = 403
    failed = admin.post(f"/alerts/destinations/{made.json()['id']}/test/", follow=True)
    assert "The test did not reach pager. It answered HTTP 403." in failed.text
    refused = admin.post("/alerts/destinations/new/", {"name": "pager", "url": webhook.address})
    pages = [admin.get(path) for path in (DESTINATIONS, one, "/api/v1/alerts/deliveries/", "/metrics")]
    pages.append(admin.get(f"/alerts/destinations/{made.json()['id']}/"))
    assert (refused.status_code, {page.status_code for page in pages}) == (400, {200})
    assert SECRET not in "".join(page.text for page in (made, renamed, failed, refused, *pages)) + caplog.text


def test_only_admins_touch_destinations(as_role, webhook):
    operator = as_role("operator")
    assert post(operator, DESTINATIONS, name="hook", url=webhook.address).status_code == 403
    assert operator.post("/alerts/destinations/new/", {"name": "hook", "url": webhook.address}).status_code == 403
    assert not Destination.objects.exists()


@pytest.mark.parametrize(
    ("body", "field", "words"),
    [
        ({"url": f"example.com/{SECRET}"}, "url", "must start with its service"),
        ({"url": f"https://example.com/{SECRET}"}, "url", "jsons://HOST/PATH"),
        ({"url": f"slak://{SECRET}"}, "url", "no service slak://"),
        ({"url": f"json://a.test/{SECRET} json://b.test"}, "url", "Give one address"),
        ({"url": f"discord://1/{SECRET}?%74emplate=notes.txt"}, "url", "“template” would open a file"),
        ({"url": "json://a.test/\0"}, "url", "Null characters"),
        ({"url": "json://[" + SECRET}, "url", "lacks a part"),
        ({"cluster": "nowhere"}, "cluster", "no cluster called “nowhere”"),
        ({"topics": ["gossip"]}, "topics", "gossip"),
        ({"topic": "problem"}, "topic", "no such field"),
    ],
)
def test_an_unreadable_destination_is_named_without_its_secret(as_role, caplog, body, field, words):
    answer = post(as_role("admin"), DESTINATIONS, **{"name": "hook", "url": "json://a.test", **body})
    assert answer.status_code == 400
    assert words in answer.json()[field][0]
    assert SECRET not in answer.text + caplog.text


@pytest.mark.parametrize(
    ("typed", "lasts"),
    [("2h", 7200), ("1 h 30 min", 5400), ("2 days", 172800), ("07:00", 7 * 3600 - 60), ("2026-01-01T00:11Z", 600)],
)
def test_a_silence_takes_a_length_or_a_time_and_can_be_ended(as_role, tick, typed, lasts):
    operator = as_role("operator")
    tick(60)
    made = post(operator, SILENCES, until=typed).json()
    assert Silence.objects.get().until - timezone.now() == timedelta(seconds=lasts)
    assert [each["by"] for each in operator.get(SILENCES).json()["results"]] == ["the-operator"]
    operator.delete(f"{SILENCES}{made['id']}/")
    assert operator.get(SILENCES).json()["results"] == []


@pytest.mark.parametrize("typed", ["teatime", "2h ago", "0s", "9999999 weeks", "2020-01-01"])
def test_an_unusable_end_of_a_silence_is_quoted(as_role, typed):
    assert f"“{typed}”" in post(as_role("operator"), SILENCES, until=typed).json()["until"][0]
