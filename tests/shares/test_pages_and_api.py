import csv
import html
import io
import re

import pytest

from scheduler_insight.clusters.models import Cluster
from tests.support.recordings import load

from .history import job

API = "/api/v1/clusters/lab"
PAGES = "/clusters/lab"


def test_the_api_gives_hours_standing_and_gaps(api, quarrel):
    answer = api.get(f"{API}/shares/").json()
    assert answer["period"]["gaps"] == [{"start": "2026-03-01T03:00:00Z", "end": "2026-03-01T06:00:00Z"}]
    assert [(row["tenant"], row["denied_hours"], row["standing"]["entitled"]) for row in answer["results"]] == [
        ("a", {}, {"slots": 50}),
        ("b", {"slots": 50}, {"slots": 50}),
    ]
    [past] = api.get(f"{API}/shares/?at=2026-03-01T01:30&by=user&tenant=user-b").json()["results"]
    assert (past["status"], past["order"], past["denied_hours"]) == ("owed", 1, {"slots": 15})


def test_the_export_of_loans_says_who_borrowed_from_whom(reader, quarrel):
    rows = csv.DictReader(io.StringIO(reader.get(f"{PAGES}/shares/loans/?from=2026-03-01").text))
    assert [(row["borrower"], row["lender"], row["resource"], float(row["hours"])) for row in rows] == [
        ("a", "b", "slots", 50)
    ]


def test_the_api_drills_down(api, quarrel):
    first = api.get(f"{API}/shares/applications/?tenant=a&measure=borrowed&limit=1").json()
    rows = first["results"] + api.get(first["next"]).json()["results"]
    assert [(row["id"], row["hours"]) for row in rows] == [("a1", 42.5), ("a2", 7.5)]
    denials = api.get(f"{API}/shares/denials/?tenant=b").json()["results"]
    assert [row["held_by"] for row in denials] == [{"a": 10}, {"a": 40}]
    history = api.get(f"{API}/shares/history/?tenant=b").json()["results"]
    assert [row["dominant_share"] for row in history] == [0.5, 0.4, 0.4, 0.2, 0.2]
    assert api.get(f"{API}/shares/denials/").json() == {"tenant": ["Name the queue or the user."]}


@pytest.mark.parametrize(
    "query",
    [
        "from=2026-03-01T01:00:00Z&to=2026-03-01",
        "from= 2026-03-01 01:00 UTC ",
        "from=2026-03-01T03:00+02:00",
        "from=2026-03-01T03:00%2B02:00",
        "from=2026-03-01t01:00z&to=",
    ],
)
def test_a_period_may_be_typed_in_several_ways(api, quarrel, query):
    period = api.get(f"{API}/shares/?{query}").json()["period"]
    assert (period["start"], period["end"]) == ("2026-03-01T01:00:00Z", "2026-03-01T08:00:00Z")


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("from=2026-03-01 05:00&to=2026-03-01 02:00", "must end after it starts"),
        ("from=teatime", "is not a time"),
        ("from=03/01/2026", "day or the month first"),
        ("to=9999-12-31", "is not a time"),
        ("from=2026-02-01&to=2026-02-02", "before the first poll; the ledger starts 2026-03-01 00:00:00 UTC"),
        ("from=2027-01-01", "after the ledger"),
        ("resource=gold", "no such resource; it has slots"),
        ("by=colour", "Select a valid choice"),
    ],
)
def test_a_bad_question_gets_a_clear_message(reader, history, query, message):
    history.poll(0, job("a1", 10))
    for path in (f"{API}/shares/", f"{PAGES}/shares/", f"{PAGES}/shares/tenant/", f"{PAGES}/shares/export/"):
        answer = reader.get(f"{path}?{query}")
        assert (answer.status_code, message in answer.text) == (400, True)


def test_the_page_says_who_was_denied_by_whom_and_shows_the_gap(reader, quarrel):
    text = reader.get(f"{PAGES}/shares/?window=24h").text
    assert "b was denied the most: 50.00 slot-hours, 100% of it held by a" in text
    assert "Polls missed 3 h of this period" in text


def test_queues_and_users_have_a_share_panel(reader, quarrel):
    for path in ("queues/b/?", "users/user-b/?"):
        assert "170.00 slot-hours" in reader.get(f"{PAGES}/{path}window=24h").text


def test_the_page_says_when_the_scheduler_counts_memory_only(reader):
    load("vcores-ignored")
    assert "This scheduler counts memory only</strong> and ignores vcores" in reader.get(f"{PAGES}/shares/").text


def test_names_stay_text_in_the_export_and_in_every_page_that_is_linked(reader, history):
    names = ["=1+1", "@sum", "<b>x</b>/..", ""]
    for at in (0, 1):
        history.poll(at, *(job(f"a{n}", 10 + n, user=name) for n, name in enumerate(names)))
    rows = csv.DictReader(io.StringIO(reader.get(f"{PAGES}/shares/export/?by=user").text))
    assert {row["tenant"]: float(row["used_hours"]) for row in rows} == {
        "'=1+1": 10,
        "'@sum": 11,
        names[2]: 12,
        "": 13,
    }
    listing = reader.get(f"{PAGES}/shares/?by=user").text
    links = set(re.findall(r'href="([^"#]*/shares/tenant/[^"#]*)"', listing))
    pages = [reader.get(html.unescape(link)).text for link in links]
    assert ["slot-hours," in text for text in pages] == [True] * 4
    assert not any("<b>x" in text for text in [listing, *pages])


@pytest.mark.parametrize(("path", "queries"), [(f"{API}/shares/?by=user", 11), (f"{PAGES}/shares/?by=user", 28)])
def test_queries_do_not_grow_with_tenants(reader, history, django_assert_max_num_queries, path, queries):
    for at in (0, 1):
        history.poll(at, *(job(f"a{n}", 1 + n % 3, 9, user=f"u{n}") for n in range(40)))
    with django_assert_max_num_queries(queries):
        assert "u39" in reader.get(path).text


def test_a_cluster_that_was_never_read_has_empty_books(reader):
    Cluster.objects.create(name="lab", kind="yarn")
    assert "The ledger opens with the next good poll" in reader.get(f"{PAGES}/shares/").text
    for route in ("shares", "shares/history", "shares/applications", "shares/denials", "preemptions"):
        assert reader.get(f"{API}/{route}/?tenant=a").json()["results"] == []


def test_the_ledger_needs_a_login(client, quarrel):
    assert client.get(f"{PAGES}/shares/export/").status_code == 302
    assert client.get(f"{API}/shares/").status_code == 401
