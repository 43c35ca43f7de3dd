"""The host's clock is an hour ahead, and is then set right."""

import io
from contextlib import contextmanager, suppress
from datetime import timedelta
from itertools import pairwise

import pytest
from django.core.management import CommandError, call_command
from django.db.models import F
from django.utils import timezone
from msgspec.structs import replace

from scheduler_insight.clusters.models import Cluster, StateSpan
from scheduler_insight.clusters.state import state_at
from scheduler_insight.jobs.live import live_jobs
from scheduler_insight.problems.models import Problem, ProblemState
from scheduler_insight.shares.models import Book
from scheduler_insight.worker import clock_steps, health, heartbeats, leases, schedule, tasks
from scheduler_insight.worker.models import Heartbeat, Lease
from tests.support import cells
from tests.support.jobs import capacities_of, charges_of, jobs_of, present, spans_of, standings_of
from tests.support.recordings import frames, poll_frame

HOUR, INTERVAL = timedelta(hours=1), timedelta(seconds=15)
WAITS = cells.frames("slots-full")[1]
HELD = cells.edited(WAITS, cells.LISTING, "<state>qw</state>", "<state>hqw</state>")
START = HELD.at + 24 * HOUR


@pytest.fixture
def cell(db):
    return Cluster.objects.create(name="hpc", kind="gridengine")


@pytest.fixture
def lab(db, scheduler):
    return Cluster.objects.create(name="lab", kind="yarn", urls=[scheduler(frames("healthy")[1]).url])


@contextmanager
def an_hour_ahead():
    with pytest.MonkeyPatch.context() as patch:
        for module in (tasks, leases, heartbeats, schedule):
            patch.setattr(module, "shared_now", lambda: timezone.now() + HOUR)
        yield


def poll_at(cluster, frame, *moments):
    for moment in moments:
        assert poll_frame(cluster, replace(frame, at=moment)).ok


def every(count, start):
    return [start + number * INTERVAL for number in range(count)]


def assert_in_order(cluster):
    moments = list(cluster.polls.order_by("pk").values_list("at", flat=True))
    assert all(earlier < later for earlier, later in pairwise(moments))
    histories = [spans_of(job) for job in jobs_of(cluster)]
    assert any(len(spans) > 1 for spans in histories)
    assert all(a.end == b.start for spans in histories for a, b in pairwise(spans))
    assert not StateSpan.objects.filter(ended_at__lt=F("started_at")).exists()
    for spans in (*histories, capacities_of(cluster), standings_of(cluster), charges_of(cluster)):
        assert all(span.end is None or span.end >= span.start for span in spans)
    assert not Problem.objects.filter(closed_at__lt=F("started_at")).exists()
    for problem in Problem.objects.all():
        assert all(a.at <= b.at and a.lost_s <= b.lost_s for a, b in pairwise(problem.readings.order_by("pk")))


@pytest.mark.parametrize("polls_before", [0, 2])
def test_a_few_polls_in_the_future_are_moved_back(cell, polls_before):
    poll_at(cell, WAITS, *every(polls_before, START - 2 * INTERVAL), *every(2, START + HOUR))
    now = START + 2 * INTERVAL
    poll_at(cell, HELD, now)

    assert_in_order(cell)
    assert list(cell.polls.order_by("pk").values_list("at", flat=True)) == every(
        polls_before + 3, START - polls_before * INTERVAL
    )
    assert ProblemState.objects.exists() and not ProblemState.objects.filter(at__gt=now).exists()
    assert max(span.started_at for job in jobs_of(cell) for span in spans_of(job)) == now
    assert max(job.since for job in live_jobs(present(cell))) == now.timestamp()
    assert max(span.start for span in (*charges_of(cell), *standings_of(cell))) == now.timestamp()
    assert (Book.objects.get().last, state_at(cell, now - INTERVAL).observed) == (now.timestamp(), True)
    poll_at(cell, HELD, now + INTERVAL)
    assert "clock stepped back by about 60 min" in cell.notices[0]
    poll_at(cell, HELD, now + HOUR)
    assert not any("clock" in notice for notice in cell.notices)


def test_a_longer_history_stays_and_the_polls_go_on_after_it(cell):
    stored = every(10, START)
    poll_at(cell, WAITS, *stored)
    stepped = stored[-1] - timedelta(seconds=70)
    poll_at(cell, WAITS, stepped)
    assert "clock has stepped back, and is 70 s" in cell.notices[0]
    charged_until = Book.objects.get().last
    poll_at(cell, HELD, stepped + INTERVAL)
    assert Book.objects.get().last > charged_until + 7

    poll_at(cell, HELD, *every(10, stepped + 2 * INTERVAL))
    assert_in_order(cell)
    assert list(cell.polls.order_by("pk").values_list("at", flat=True)[:10]) == stored
    assert (cell.read_at, [notice for notice in cell.notices if "clock" in notice]) == (stepped + 11 * INTERVAL, [])


def test_a_clock_that_falls_back_by_years_moves_no_long_history(cell):
    poll_at(cell, WAITS, START, START + 25 * HOUR)
    poll_at(cell, HELD, START.replace(year=2001))
    assert_in_order(cell)
    assert (cell.polls.earliest("at").at, present(cell).age_s >= 0) == (START, True)


def test_nothing_of_that_cluster_stays_in_the_future_and_no_other_is_moved(cell):
    other = Cluster.objects.create(name="other", kind="gridengine")
    for cluster in (cell, other):
        poll_at(cluster, WAITS, *every(2, START + HOUR))
    poll_at(cell, HELD, START)
    for model, path, columns in clock_steps.TIMES[1:]:
        limit = START.timestamp() if model._meta.app_label == "ledger" and "at" not in columns[0][-2:] else START
        late = model.objects.filter(**{f"{columns[0]}__gt": limit})
        assert not late.filter(**{path: cell.pk}).exists(), model
    assert other.polls.earliest("at").at == START + HOUR


def test_all_work_resumes_at_once(lab):
    with an_hour_ahead():
        everything = tasks.due()
        for name in ("alerts", f"poll:{lab.pk}"):
            tasks.do(name)
        assert leases.take(tasks.IMPORTS) and leases.take("upkeep") and leases.take("logs")
        assert tasks.due() == []
    assert tasks.due() == everything
    assert leases.take(tasks.IMPORTS)
    tasks.do(f"poll:{lab.pk}")
    assert (lab.polls.count(), f"poll:{lab.pk}" in tasks.due()) == (2, False)


def test_a_lease_that_was_only_renewed_in_the_future_is_free(db):
    held = leases.take("imports")
    with an_hour_ahead():
        held.renew()
    assert leases.take("imports")
    assert not held.renew()


def test_a_lease_from_before_the_upgrade_still_holds(db):
    leases.take("imports")
    Lease.objects.update(renewed_at=None)
    assert not leases.take("imports")


def test_doctor_believes_no_heartbeat_from_the_future_and_names_the_step(lab):
    with an_hour_ahead():
        heartbeats.HeartbeatSender(Heartbeat.Role.LOOP).send()
    lab.polls.create(at=timezone.now() + HOUR + INTERVAL, ok=False)
    with suppress(CommandError):
        call_command("doctor", stdout=(printed := io.StringIO()))
    assert "FAIL  polling: Nothing polls" in printed.getvalue()
    assert "warn  cluster lab: This host's clock has stepped back, and is 60 min" in printed.getvalue()

    Cluster.objects.update(next_poll_at=timezone.now() + HOUR)
    heartbeats.HeartbeatSender(Heartbeat.Role.LOOP).send()
    assert [check.name for check in health.checks() if not check.ok] == ["backlog"]
