"""Services with incidents, through the real apprise. HTTP is answered here, and no request leaves the process."""

import json
from types import SimpleNamespace

import pytest
import requests
from apprise.plugins import N_MGR

from scheduler_insight.alerts.deliveries import send_test
from scheduler_insight.alerts.incidents import KEYED
from scheduler_insight.alerts.models import Alert, Delivery, Destination
from tests.support.story import HOLDER, waiter

TOKEN = "0123456789abcdef" * 2
UUID = "01234567-89ab-4def-8123-456789abcdef"
# The field with the key, the field with the action, and the action that closes.
IN_THE_BODY = {
    f"pagerduty://{TOKEN}@apikey": ("dedup_key", "event_action", "resolve"),
    f"pagerduty://{TOKEN}@apikey?action=trigger&dedup=all": ("dedup_key", "event_action", "resolve"),
    f"firehydrant://{TOKEN}": ("idempotency_key", "status", "CLOSED"),
    f"goalerts://goalert.example.com/{UUID}": ("dedup", "action", "close"),
    f"ilert://{TOKEN}": ("alertKey", "eventType", "RESOLVE"),
    f"incidentio://01GW2G3V0S59R238FAHPDS1R66/{TOKEN}": ("deduplication_key", "status", "resolved"),
    f"opsimates://{TOKEN}@opsimate.example.com": ("id", "status", "resolved"),
    "pagertree://int_abcdefghi": ("id", "event_type", "resolve"),
    "signl4://secret?status=new": ("X-S4-ExternalID", "X-S4-Status", "resolved"),
    f"splunk://route@{TOKEN}?action=warning": ("entity_id", "message_type", "RECOVERY"),
    f"victorops://route@{TOKEN}": ("entity_id", "message_type", "RECOVERY"),
    f"squadcast://{TOKEN}": ("event_id", "status", "resolve"),
    f"spike://{TOKEN}": ("title", "status", "resolve"),
}
BETTER_STACK = f"betterstack://{TOKEN}/ops@example.com"


@pytest.fixture(autouse=True)
def http(monkeypatch):
    """`statuses` are given in turn, and then 200."""
    seen = SimpleNamespace(urls=[], bodies=[], headers=[], statuses=[])

    def answer(adapter, request, **options):
        seen.urls.append(request.url)
        seen.bodies.append(json.loads(request.body))
        seen.headers.append(request.headers)
        reply = requests.Response()
        reply.status_code, reply.request = seen.statuses.pop(0) if seen.statuses else 200, request
        reply._content = json.dumps({"requestId": "r", "data": {"id": str(len(seen.urls))}}).encode()
        return reply

    monkeypatch.setattr(requests.adapters.HTTPAdapter, "send", answer)
    monkeypatch.setattr("apprise.URLBase.throttle", lambda *given, **options: None)
    return seen


@pytest.fixture
def open_and_close(crowded, tick):
    def run(address):
        Destination.objects.create(name="pager", url=address, cluster=crowded.cluster, site="http://ops.test")
        tick(100, 130)
        crowded.poll(200, HOLDER)
        tick(200, 500, 530)
        return list(Delivery.objects.order_by("pk").values_list("status", flat=True))

    return run


@pytest.mark.parametrize("address", IN_THE_BODY, ids=lambda address: address.partition(":")[0])
def test_an_incident_is_retried_and_closed_by_its_alerts_key(open_and_close, http, address):
    (key, action, closing), http.statuses = IN_THE_BODY[address], [500]
    assert open_and_close(address) == ["sent", "sent"]
    assert [body.get(action) == closing for body in http.bodies] == [False, False, True]
    (used,) = {body[key] for body in http.bodies}
    assert Alert.objects.get().incident_key in used


@pytest.mark.parametrize(
    ("address", "alerts"),
    [
        (f"opsgenie://{TOKEN}?region=eu", "https://api.eu.opsgenie.com/v2/alerts"),
        (f"jira://{TOKEN}", "https://api.atlassian.com/jsm/ops/integration/v2/alerts"),
    ],
)
def test_opsgenie_and_jira_close_by_alias_and_a_refusal_is_retried(open_and_close, http, address, alerts):
    http.statuses = [202, 503]
    assert open_and_close(address) == ["sent", "sent"]
    close = f"{alerts}/{http.bodies[0]['alias']}/close?identifierType=alias"
    assert http.urls == [alerts, close, close]
    assert http.headers[-1]["Authorization"] == f"GenieKey {TOKEN}"


def test_better_stack_opens_one_incident_for_each_team_and_resolves_each_by_its_id(open_and_close, http):
    http.statuses = [201, 500, 201, 409]
    assert open_and_close(f"{BETTER_STACK}/blue/red") == ["sent", "sent"]
    assert [body["team_name"] for body in http.bodies[:3]] == ["blue", "red", "red"]
    assert sorted(url.partition("/incidents/")[2] for url in http.urls[3:]) == ["1/resolve", "3/resolve"]


def test_xmatters_is_not_paged_a_second_time(open_and_close, http, as_role):
    assert open_and_close(f"xmatters://{UUID}@acme/{UUID}") == ["sent", "skipped"]
    assert len(http.urls) == 1
    page = as_role("viewer").get("/alerts/", {"state": "closed"}).text
    assert ("Close it there" in page, "Not delivered" in page) == (True, False)


@pytest.mark.parametrize("address", [f"opsgenie://{TOKEN}", BETTER_STACK])
def test_a_test_opens_an_incident_and_closes_it(db, http, address):
    assert send_test(Destination.objects.create(name="pager", url=address)).status == "sent"
    assert ["/close" in url or "/resolve" in url for url in http.urls] == [False, True]


def test_two_alerts_have_two_keys_and_a_long_text_keeps_its_link(story, tick, http):
    Destination.objects.create(name="pager", url=next(iter(IN_THE_BODY)), cluster=story.cluster, site="http://ops.test")
    for seconds in (0, 700):
        story.poll(seconds, HOLDER, waiter(2, name="long " * 400))
    story.cluster.discrepancies.create(
        kind="over-release", resource="vcores", left=1, right=2, started_at=story.snapshot.at
    )
    tick(700)
    assert len({body["dedup_key"] for body in http.bodies}) == 2
    summary = http.bodies[0]["payload"]["summary"]
    assert len(summary) <= 1024
    assert summary.endswith(story.the_problem().problem.get_absolute_url())


def test_every_service_that_apprise_gives_a_key_is_known():
    keys = {"dedup", "alias", "entity_id", "external_id", "thirdparty"}
    assert {plugin.__name__ for plugin in N_MGR.plugins() if keys & plugin.template_args.keys()} == KEYED.keys()
