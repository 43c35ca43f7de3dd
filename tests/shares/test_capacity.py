"""What shares are measured against: licences, other consumables, and nodes that take no new work."""

import csv
import io
from zoneinfo import ZoneInfo

import pytest
from django.utils import timezone

from scheduler_insight.domain.causes import Cause
from scheduler_insight.domain.snapshot import Application, Node, Request, Sharing, Snapshot
from scheduler_insight.domain.verdict import Verdict
from scheduler_insight.shares.periods import MomentField
from scheduler_insight.shares.reading import read
from scheduler_insight.web.zones import COOKIE
from tests.support import cells, recordings

from .history import hour

SHARES = "/clusters/lab/shares/"
LICENCE = cells.named("licence-on-disabled-host")
HOSTS = "qconf -se global -se node01 -se node02 -se node03"


def job(user, held, asks=None):
    requests = (Request(size=asks),) if asks else ()
    return Application(id=user, state="running", user=user, queue="q", held={"": held}, requests=requests)


def balances(nodes, *jobs, by="user", **more):
    nodes = {
        str(n): Node(id=str(n), host="h", up=up, total=total, used=used) for n, (up, total, used) in enumerate(nodes)
    }
    snapshot = Snapshot(at=hour(0), kind="yarn", nodes=nodes, applications={app.id: app for app in jobs}, **more)
    verdicts = {app.id: Verdict(cause=Cause.NO_NODE_FITS, summary="") for app in jobs}
    counted = ("slots",) if snapshot.sharing else ()
    return {b.tenant: b for b in read(snapshot, None, verdicts, counted).balances[""] if b.by == by}


def standings(page):
    return {n.tenant: (n.status, n.standing.dominant_share, n.standing.dominant_resource) for n in page.context["page"]}


def test_disabling_a_host_under_a_licensed_job_makes_nobody_a_borrower(reader):
    recordings.load(LICENCE, 1)
    users = reader.get(f"{SHARES}?by=user&resource=matlab")
    assert standings(users) == dict.fromkeys(("alice", "bob"), ("even", 0.5, "matlab"))
    assert standings(reader.get(SHARES)) == {"all.q": ("even", 1, "matlab")}
    assert [line.borrowed_hours for line in users.context["page"]] == [{}, {}]


def test_a_licence_that_jobs_wait_for_is_shared_out(reader):
    recordings.load(LICENCE)
    users, queues = (reader.get(f"{SHARES}?by={by}&resource=matlab") for by in ("user", "queue"))
    assert users.context["headline"].startswith("carol was denied the most")
    assert queues.context["headline"].startswith("Jobs waited for")
    assert [line.standing.entitled["matlab"] for line in users.context["page"]] == [1, 1, 1]
    assert "ignores" not in users.text


@pytest.mark.parametrize(
    ("kind", "owner", "value", "name", "capacity"),
    [
        ("MEMORY", "host.global", "2G", "scratch_mb", 2048),
        ("MEMORY", "host.node02", "2G", "scratch_mb", 2048),
        ("INT", "queue.long.q", "3", "scratch", 3),
    ],
)
def test_every_consumable_with_a_capacity_is_counted(kind, owner, value, name, capacity):
    frame, _ = cells.the_wait("no-queue-named")
    defined = f"scratch scratch {kind} <= YES YES 0 0\narch "
    frame = cells.edited(frame, "qconf -sc", "\narch ", f"\n{defined}")
    command, start = ("qconf -sq *@*", "long.q") if "queue" in owner else (HOSTS, owner.removeprefix("host."))
    before, found, rest = frame.commands[command].stdout.partition(f" {start}\n")
    text = before + found + rest.replace("complex_values        NONE", f"complex_values scratch={value}", 1)
    snapshot = cells.collect(cells.printing(frame, command, text))
    verdicts = dict.fromkeys(snapshot.applications, Verdict(cause=Cause.NONE, summary=""))
    reading = read(snapshot, None, verdicts, ())
    assert (reading.terms[""].capacity[name], name in reading.counted) == (capacity, True)


@pytest.mark.parametrize(
    ("down", "share"),
    [
        pytest.param((False, {"slots": 10}, {"slots": 5}), 15 / 20, id="draining"),
        pytest.param((False, {}, {"slots": 5}), 1, id="size unknown"),
        pytest.param((False, {"slots": 10}, {}), 1, id="reports no use"),
    ],
)
def test_work_on_a_node_out_of_service_is_neither_borrowed_nor_is_its_idle_room_owed(down, share):
    found = balances([(True, {"slots": 10}, {"slots": 10}), down], job("ada", {"slots": 15}, {"slots": 5}))["ada"]
    assert (found.dominant_share, found.borrowed, found.denied) == (share, {}, {})


def test_a_share_stays_within_the_whole_where_the_scheduler_has_dropped_the_node():
    found = balances([], job("ada", {"slots": 15}), sharing=Sharing(total={"slots": 10}))["ada"]
    assert (found.dominant_share, found.borrowed) == (1, {})


def test_a_queue_that_waits_for_licences_does_not_borrow_its_slots_from_nobody():
    held = {"slots": 10, "matlab": 2}
    only = job("ada", held, {"slots": 20, "matlab": 20})
    found = balances([(True, {"slots": 100}, held)], only, by="queue", cluster_wide={"matlab": 2})["q"]
    assert (found.borrowed, found.entitled) == ({}, held)


def test_the_page_and_the_exports_name_the_exports_unit(reader):
    recordings.load(cells.named("memory-full"))
    assert "(in MB-hours)" in reader.get(f"{SHARES}?resource=memory_mb").text
    rows = csv.DictReader(io.StringIO(reader.get(f"{SHARES}export/").text))
    assert {row["resource"]: row["unit"] for row in rows} == {"memory_mb": "MB-hours", "slots": "slot-hours"}


def test_a_period_is_typed_shown_and_exported_in_the_readers_zone(reader, quarrel):
    reader.cookies[COOKIE] = "America/New_York"
    query = "from=2026-02-28 20:00&to=2026-02-28 21:00"
    page = reader.get(f"{SHARES}?{query}")
    assert (page.context["period"].start, page.context["period"].end) == (hour(1), hour(2))
    assert 'placeholder="2026-02-28 20:00"' in page.text
    assert '<span class="sub">America/New_York</span>' in page.text
    assert '"2026-02-28T20:00:00-05:00"' in reader.get(f"{SHARES}export/?{query}").text


def test_a_day_on_which_the_clocks_change_ends_at_its_midnight():
    with timezone.override(ZoneInfo("America/New_York")):
        assert MomentField(closes_day=True).clean("2026-03-08").isoformat() == "2026-03-09T04:00:00+00:00"
