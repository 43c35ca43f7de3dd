"""What two operators do at once, and what the lists say of problems that return or are acknowledged."""

import pytest
from django.test import Client
from django.utils import timezone

from scheduler_insight.accounts.users import add_user
from scheduler_insight.problems.console import acknowledge, sightings
from scheduler_insight.problems.models import Kind, Thresholds
from tests.support.edits import covers, form_in
from tests.support.jobs import present
from tests.support.recordings import load
from tests.support.story import HOLDER, at, ended, waiter
from tests.web.support import one_line

from .test_failures import ON_ONE_NODE, SOUND

pytestmark = pytest.mark.django_db
API = "/api/v1/clusters/lab"
JSON = {"content_type": "application/json"}
THRESHOLDS = "/clusters/lab/problems/thresholds/"


@pytest.fixture
def operators():
    clients = Client(), Client()
    for client, name in zip(clients, ("ada", "ben"), strict=True):
        client.force_login(add_user(name, "operator", None))
    return clients


@pytest.fixture
def problem(story):
    story.poll(10, *(ended(n, 5, code=1) for n in range(3)))
    return story.the_problem().problem


def notes(story):
    return [(note.by, note.note) for note in story.the_problem().acknowledgements]


@covers("acknowledge")
def test_two_operators_notes_are_both_kept_and_a_withdrawal_spares_an_unseen_one(story, problem, operators):
    (ada, ben), page = operators, problem.get_absolute_url()
    opened = form_in(ben.get(page).text, "note")
    ada.post(f"{page}acknowledge/", opened | {"note": "draining it"})
    seen_by_ada = form_in(ada.get(page).text, "note")["seen"]
    for _ in range(2):
        told = ben.post(f"{page}acknowledge/", opened | {"note": "asked storage"}, follow=True).text
    assert "ada acknowledged it meanwhile. Both notes are kept." in told
    assert notes(story) == [("ada", "draining it"), ("ben", "asked storage")]
    assert all(note in ada.get(path).text for path in (page, "/") for _, note in notes(story))
    told = ada.post(f"{page}acknowledge/", {"withdraw": "", "seen": seen_by_ada}, follow=True).text
    assert ("ben acknowledged it meanwhile" in told, notes(story)) == (True, [("ben", "asked storage")])


def test_a_note_that_is_refused_stays_in_its_box(problem, operators):
    refused = operators[0].post(f"{problem.get_absolute_url()}acknowledge/", {"note": "x" * 2001})
    assert (refused.status_code, form_in(refused.text, "note")["note"]) == (400, "x" * 2001)


@covers("api:acknowledgement")
def test_the_api_keeps_both_notes_and_refuses_a_stale_write(story, problem, operators):
    (ada, ben), route = operators, f"{API}/problems/{problem.pk}/acknowledgement/"
    stale = {"headers": {"If-Match": ben.get(f"{API}/problems/{problem.pk}/")["ETag"]}}
    ada.post(route, {"note": "one"}, **JSON)
    assert ben.post(route, {}, **JSON, **stale).status_code == ben.delete(route, **stale).status_code == 412
    answer = ben.post(route, {"note": "two"}, **JSON)
    assert [each["note"] for each in answer.json()["acknowledgements"]] == ["one", "two"]
    assert ben.delete(route, headers={"If-Match": answer["ETag"]}).status_code == 204
    assert notes(story) == []


@covers("thresholds", "api:thresholds")
def test_two_changes_of_thresholds_are_both_kept_or_conflict(story, operators):
    ada, ben = operators
    opened, tag = form_in(ben.get(THRESHOLDS).text), ben.get(f"{API}/thresholds/")["ETag"]
    ada.post(THRESHOLDS, opened | {"wait_s": "90"})
    ben.post(THRESHOLDS, opened | {"alert_failures": "7"})
    refused = ben.post(THRESHOLDS, opened | {"wait_s": "45"})
    assert (refused.status_code, form_in(refused.text)["wait_s"]) == (409, "45")
    assert ben.patch(f"{API}/thresholds/", {"wait_s": 1}, **JSON, headers={"If-Match": tag}).status_code == 412
    assert Thresholds.objects.values_list("wait_s", "alert_failures").get() == (90, 7)


def test_the_past_has_the_thresholds_and_notes_of_its_time(story, problem, operators, monkeypatch):
    monkeypatch.setattr(timezone, "now", lambda: at(100))
    client, then = operators[0], {"at": at(50).isoformat()}
    client.patch(f"{API}/thresholds/", {"wait_s": 30}, **JSON)
    acknowledge(problem, "ada", "a later note")
    now, past = (client.get("/clusters/lab/problems/", query).text for query in ({}, then))
    assert [words in now for words in ("counts after 30 s", "a later note")] == [True, True]
    assert [words in past for words in ("counts after 30 s", "a later note")] == [False, False]
    assert client.get(f"{API}/thresholds/", then).json()["wait_s"] == 60


def test_a_wait_that_returns_says_since_when_and_when_it_was_first_seen(story, as_role):
    for seconds, submitted in ((0, 0), (100, 0), (150, None), (200, 200), (300, 200), (310, 200)):
        story.poll(seconds, HOLDER, *([] if submitted is None else [waiter(2 + submitted, submitted)]))
    found, client = story.the_problem(), as_role("viewer")
    assert (found.started_at, found.back_since, story.the_problem(100).back_since) == (at(0), at(200), None)
    (told,) = client.get(f"{API}/problems/").json()["results"]
    assert (told["started_at"], told["back_since"]) == ("2026-01-01T00:00:00Z", "2026-01-01T00:03:20Z")
    for path in ("/", found.problem.get_absolute_url()):
        text = client.get(path).text.lower()
        assert text.index("back since") < text.index("00:03:20", text.index("back since")) < text.index("first seen")


@pytest.mark.parametrize("path", ["/", "/clusters/lab/", "/clusters/lab/problems/", "/clusters/lab/failures/"])
def test_an_acknowledged_suspect_node_comes_after_open_problems(story, reader, path):
    story.poll(60, *SOUND, *ON_ONE_NODE)
    first = reader.get(path).text
    acknowledge(story.the_problem(kind=Kind.NODE).problem, "ada", "")
    later = reader.get(path).text
    assert [text.index("n1 failed 4") < text.index("(exit 127)") for text in (first, later)] == [True, False]


def test_an_acknowledged_problem_stays_on_the_first_page_however_many_there_are(story, reader):
    story.poll(10, *(ended(10 * code + n, 5, code=code) for code in range(1, 14) for n in range(3)))
    acknowledge(story.problems()[0].problem, "ada", "known to us")
    text = one_line(reader.get("/"))
    assert [words in text for words in ("known to us", "13 problems", "2 more on lab")] == [True] * 3


def test_failures_on_one_node_offer_to_drain_it_though_it_is_not_suspect(as_role):
    (storm,) = sightings(present(load("bad-node")))
    client = as_role("viewer")
    command = client.get(f"{API}/problems/{storm.problem.pk}/").json()["drain"]["command"]
    assert "node2.lab >>" in command
    assert command.endswith("yarn rmadmin -refreshNodes -g 3600 -server")
    assert "node2.lab &gt;&gt;" in client.get(storm.problem.get_absolute_url()).text


@pytest.mark.parametrize(("code", "down"), [(-104, ()), (1, (1,))])
def test_no_drain_is_offered_for_the_jobs_own_limit_or_a_node_that_is_down(story, code, down):
    story.poll(10, *(ended(n, 5, code=code) for n in range(3)), down=down)
    assert story.the_problem().drain is None


def test_a_moment_that_no_cluster_was_observed_at_leads_to_the_nearest_poll(problem, reader):
    text = one_line(reader.get("/", {"at": "2020-01-01"}))
    assert "This moment was not observed" in text
    assert 'href="?at=2026-01-01T00%3A00%3A10Z">lab, ' in text
