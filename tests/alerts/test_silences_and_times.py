"""Silences, the rewound past, time zones, clocks that step back, and two admins at once."""

from datetime import UTC, datetime

import pytest
from django.utils import timezone

from scheduler_insight.alerts.deliveries import MAX_ATTEMPTS
from scheduler_insight.alerts.forms import SilenceForm
from scheduler_insight.alerts.models import Alert, Delivery, Destination, Silence
from scheduler_insight.web.zones import COOKIE
from tests.alerts.test_alerts import DESTINATIONS, OPENED, RESOLVED, SILENCES, post
from tests.problems.test_failures import ON_ONE_NODE, SOUND, USERS
from tests.problems.test_regrouping import ADVISED, over_quota, regroup
from tests.support.catalogue import RULE, save
from tests.support.edits import covers, form_in
from tests.support.story import CROWD, HOLDER, at, ended, waiter
from tests.web.support import one_line

pytestmark = pytest.mark.django_db
JSON = {"content_type": "application/json"}
HOUR = 3600


def silence(start, end):
    return Silence.objects.create(by="ada", started_at=at(start), until=at(end))


def test_a_message_that_is_being_retried_waits_for_the_end_of_a_silence(crowded, hook, tick, as_role):
    hook.status = 503
    tick(100)
    silence(110, 900)
    hook.status = 200
    tick(130, 800)
    assert (hook.calls, "held back by a silence" in as_role("viewer").get("/alerts/").text) == (1, True)
    tick(901)
    assert hook.titles == [OPENED]


def test_it_is_never_sent_if_its_alert_closes_within_the_silence(crowded, hook, tick, as_role):
    hook.status = 503
    tick(100)
    silence(110, 900)
    hook.status = 200
    crowded.poll(200, HOLDER)
    tick(200, 500, 901, 5000)
    assert (hook.calls, "Not delivered" in as_role("viewer").get("/alerts/").text) == (1, False)


@covers("retry-delivery", "api:retry-delivery")
def test_a_message_that_two_operators_retry_after_its_alert_closed_goes_once_and_is_resolved(
    crowded, hook, tick, as_role
):
    hook.status = 500
    tick(*range(100, 2000 * MAX_ATTEMPTS, 2000))
    crowded.poll(30000, HOLDER)
    tick(30000, 30300)
    hook.status, operator, pk = 200, as_role("operator"), Delivery.objects.get().pk
    for root, seconds in (("", 30305), ("/api/v1", 30310), ("", 30315)):
        operator.post(f"{root}/alerts/deliveries/{pk}/retry/")
        tick(seconds)
    assert hook.titles == [OPENED, RESOLVED]


@covers("silence")
def test_the_offered_silence_covers_a_suspect_nodes_next_alert_and_no_other_node(story, hook, tick, as_role):
    Destination.objects.update(topics=["suspect-node"])
    story.poll(60, *SOUND, *ON_ONE_NODE)
    tick(60)
    operator, offered = as_role("operator"), f"/alerts/silences/new/?alert={Alert.objects.get(topic='suspect-node').pk}"
    assert offered in operator.get("/alerts/").text
    assert operator.post(offered, form_in(operator.get(offered).text, "until")).status_code == 302
    story.poll(1900, ended(300, 1890))
    tick(1900, 2200)
    for node in (1, 11):
        again = [ended(100 * node + 400 + n, 2250, node, f"{USERS[n % 4]}{n}", code=120 + node) for n in range(6)]
        story.poll(2300 + node, *again)
    tick(2400)
    assert Alert.objects.filter(topic="suspect-node", closed_at=None).count() == 2
    assert hook.titles[2:] == ["lab: n11 failed 6 of its last 6 runs, for 6 users"]


def test_a_saved_rule_neither_resolves_a_storms_alert_nor_escapes_its_silence(story, hook, tick, as_role):
    story.poll(20, *map(over_quota, range(6)))
    tick(90)
    post(as_role("operator"), SILENCES, until="2h", alert=Alert.objects.get().pk)
    save(**RULE)
    regroup()
    tick(100, 400)
    assert hook.titles == ["lab: Unexplained failure"]
    assert Silence.objects.get().covers(Alert.objects.get(closed_at=None))


def test_an_alert_has_the_sites_advice_and_runbook(story, hook, tick):
    save(**ADVISED)
    story.poll(20, *map(over_quota, range(6)))
    tick(90)
    assert f"At this site: {ADVISED['advice']}\nRunbook: {ADVISED['runbook']}" in hook.messages[0]["message"]


def test_the_alert_of_a_wait_that_returned_says_back_since_and_first_seen(story, hook, tick):
    for seconds, submitted in ((0, 0), (100, 0), (150, None), (200, 200), (700, 200)):
        story.poll(seconds, HOLDER, *([] if submitted is None else [waiter(2 + submitted, submitted)]))
    tick(700)
    since = "back since 2026-01-01 00:03:20 UTC (first seen before 2026-01-01 00:00:00 UTC)"
    assert since in hook.messages[0]["message"]


def test_an_alert_whose_trouble_returns_before_it_closes_says_so(crowded, tick, api):
    for seconds, apps in ((110, CROWD), (200, [HOLDER]), (300, CROWD), (400, CROWD)):
        crowded.poll(seconds, *apps)
        tick(seconds)
    moments = ({}, {"at": at(250).isoformat()})
    now, then = (api.get("/api/v1/alerts/", query).json()["results"][0]["back_since"] for query in moments)
    assert (now, then) == ("2026-01-01T00:05:00Z", None)


@pytest.mark.parametrize("states_kept", [True, False])
def test_the_past_shows_a_delivery_as_failing_while_it_was(crowded, hook, tick, as_role, states_kept):
    hook.status = 503
    tick(100)
    hook.status = 200
    tick(130)
    if not states_kept:
        Delivery.objects.update(states=[])
    viewer = as_role("viewer")
    for seconds, status in ((110, "pending"), (140, "sent")):
        query, failing = {"at": at(seconds).isoformat()}, status == "pending"
        page = one_line(viewer.get("/alerts/", query))
        assert ("Not delivered" in page, "opened, sent" in page) == (failing, not failing)
        assert ("could not be delivered" in viewer.get("/", query).text) == failing
        (nested,) = viewer.get("/api/v1/alerts/", query).json()["results"][0]["deliveries"]
        assert (nested["status"], nested["attempts"], bool(nested["error"])) == (status, 2 - failing, failing)
        for asked in ("pending", "sent"):
            listed = viewer.get("/api/v1/alerts/deliveries/", query | {"status": asked}).json()["results"]
            assert listed == [nested] * (asked == status)


@covers("end-silence", "api:silence")
def test_the_past_has_neither_a_silences_early_end_nor_a_later_destination(as_role, tick, webhook):
    admin, pk, then = as_role("admin"), silence(0, HOUR).pk, {"at": at(50).isoformat()}
    tick(100)
    admin.post(f"/alerts/silences/{pk}/end/")
    post(admin, DESTINATIONS, name="added-later", url=webhook.address)
    tick(200)
    admin.delete(f"{SILENCES}{pk}/")
    assert Silence.objects.get().until == at(100)
    assert admin.get(SILENCES, then).json()["results"][0]["until"] == "2026-01-01T01:00:00Z"
    page = admin.get("/alerts/", then).text
    assert ("01:00:00" in page, "00:01:40" in page, "added-later" in page) == (True, False, False)


@pytest.mark.parametrize(
    ("now", "typed", "until"),
    [
        ((12, 25, 10, 18), "07:00", (12, 25, 12)),
        ((12, 25, 10, 18), "07:00 UTC", (12, 26, 7)),
        ((12, 25, 10, 18), "2026-12-26 09:00", (12, 26, 14)),
        pytest.param((11, 1, 2), "07:00", (11, 1, 12), id="summer time ends overnight"),
    ],
)
def test_the_end_of_a_silence_is_read_in_the_active_zone(monkeypatch, now, typed, until):
    monkeypatch.setattr(timezone, "now", lambda: datetime(2026, *now, tzinfo=UTC))
    with timezone.override("America/New_York"):
        form = SilenceForm({"until": typed})
        assert form.is_valid()
    assert form.cleaned_data["until"] == datetime(2026, *until, tzinfo=UTC)
    assert "America/New_York" in form["until"].help_text


def test_the_page_shows_an_alerts_text_in_the_readers_zone(crowded, tick, reader):
    tick(100)
    reader.cookies[COOKIE] = "America/New_York"
    assert "since before 2025-12-31 19:00:00 EST" in reader.get("/alerts/").text


def test_retries_and_closing_go_on_when_the_clock_is_set_back(crowded, hook, tick):
    hook.status = 503
    tick(100, 130 + 600)
    crowded.poll(200, HOLDER)
    tick(130 + 610)
    hook.status = 200
    tick(200)
    assert hook.titles == [OPENED]
    tick(500)
    assert hook.titles == [OPENED, RESOLVED]


def test_a_silence_made_while_the_clock_was_ahead_is_listed_and_can_be_ended(tick, as_role):
    operator, pk = as_role("operator"), silence(HOUR, 2 * HOUR).pk
    tick(0)
    assert len(operator.get(SILENCES).json()["results"]) == 1
    operator.delete(f"{SILENCES}{pk}/")
    tick(-HOUR)
    assert operator.get(SILENCES).json()["results"] == []


@covers("destination", "new-destination", "remove-destination")
def test_two_admins_changes_to_a_destination_are_both_kept_or_conflict(as_role, hook):
    admin, path = as_role("admin"), f"/alerts/destinations/{Destination.objects.get().pk}/"
    opened = form_in(admin.get(path).text)
    admin.post(path, opened | {"topics": ["problem"], "url": f"{hook.address}2"})
    admin.post(path, opened | {"name": "pager"})
    refused = admin.post(path, opened | {"url": f"{hook.address}3"})
    assert (refused.status_code, form_in(refused.text)["url"]) == (409, f"{hook.address}3")
    kept = admin.post(f"{path}remove/", opened)
    assert (kept.status_code, "it was not removed" in kept.text) == (409, True)
    assert Destination.objects.values_list("name", "topics", "url").get() == ("pager", ["problem"], f"{hook.address}2")
    assert admin.post("/alerts/destinations/new/", {"name": "pager", "url": hook.address}).status_code == 400

    assert [admin.post(f"{path}remove/", form_in(kept.text)).status_code for _ in range(2)] == [302, 302]
    gone = admin.post(path, opened | {"name": "typed", "url": hook.address})
    assert (gone.status_code, 'action="/alerts/destinations/new/"' in gone.text) == (409, True)
    admin.post("/alerts/destinations/new/", form_in(gone.text))
    assert Destination.objects.values_list("name", "url").get() == ("typed", hook.address)


@covers("api:destination")
def test_the_api_refuses_a_stale_write_to_a_destination(as_role, hook):
    admin, route = as_role("admin"), f"{DESTINATIONS}{Destination.objects.get().pk}/"
    stale = {"headers": {"If-Match": admin.get(route)["ETag"]}}
    fresh = admin.patch(route, {"url": f"{hook.address}2"}, **JSON, **stale)["ETag"]
    assert (
        admin.patch(route, {"name": "x"}, **JSON, **stale).status_code
        == admin.delete(route, **stale).status_code
        == 412
    )
    assert admin.delete(route, headers={"If-Match": fresh}).status_code == 204
