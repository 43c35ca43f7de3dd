import threading
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.db import OperationalError, connection, transaction
from django.utils import timezone

from scheduler_insight.clusters.models import Cluster
from scheduler_insight.worker import health, leases, poll, schedule, tasks
from scheduler_insight.worker.loop import PollLoop
from scheduler_insight.worker.models import Lease
from scheduler_insight.worker.schedule import poll_if_due
from tests.support.processes import until
from tests.support.recordings import frames

FRAME = frames("healthy")[1]
LONG_AGO = timezone.now() - timedelta(days=1)


@pytest.fixture
def server(scheduler):
    return scheduler(FRAME)


@pytest.fixture
def cluster(db, server):
    return Cluster.objects.create(name="lab", kind="yarn", urls=[server.url], interval_s=600, next_poll_at=LONG_AGO)


def meanwhile(monkeypatch, happening):
    """It happens after the scheduler has been read, and before anything is stored."""
    catalogue_for = poll.catalogue_for
    monkeypatch.setattr(poll, "catalogue_for", lambda cluster: (happening(), catalogue_for(cluster))[1])


def test_a_cluster_is_polled_once_in_its_own_interval(cluster):
    for _ in range(3):
        tasks.do(f"poll:{cluster.pk}")
    cluster.refresh_from_db()
    assert cluster.polls.count() == 1
    assert timedelta(seconds=590) < cluster.next_poll_at - cluster.read_at <= timedelta(seconds=600)


@pytest.mark.parametrize("why_not", ["paused", "recording", "leased"])
def test_paused_recorded_and_leased_clusters_are_left_alone(cluster, why_not):
    assert f"poll:{cluster.pk}" in tasks.due()
    leases.take(f"poll:{cluster.pk}") if why_not == "leased" else Cluster.objects.update(**{why_not: True})
    poll_if_due(cluster.pk)
    assert not cluster.polls.exists()
    assert f"poll:{cluster.pk}" not in tasks.due()


def test_the_lease_of_a_poller_that_died_runs_out(cluster):
    leases.take(f"poll:{cluster.pk}")
    Lease.objects.update(until=LONG_AGO)
    poll_if_due(cluster.pk)
    assert cluster.polls.count() == 1


def test_a_poller_that_wakes_after_its_lease_was_taken_changes_nothing(cluster, monkeypatch):
    successors = []

    def taken_over():
        Lease.objects.update(until=LONG_AGO)
        successors.append(leases.take(f"poll:{cluster.pk}"))

    meanwhile(monkeypatch, taken_over)
    poll_if_due(cluster.pk)
    cluster.refresh_from_db()
    assert (cluster.polls.count(), cluster.jobs.count(), cluster.next_poll_at) == (0, 0, LONG_AGO)
    assert successors[0].fence()


def test_a_poll_that_another_has_overtaken_writes_nothing(cluster):
    slow = Cluster.objects.get()
    first = poll.poll_now(cluster)
    assert poll.poll_now(slow) is None
    assert list(cluster.polls.all()) == [first]


def test_an_edit_during_a_poll_still_gets_its_own(cluster, monkeypatch):
    meanwhile(monkeypatch, lambda: Cluster.objects.update(next_poll_at=timezone.now() - timedelta(seconds=1)))
    poll_if_due(cluster.pk)
    assert f"poll:{cluster.pk}" in tasks.due()


def test_an_outage_of_the_database_is_not_blamed_on_the_cluster(cluster, monkeypatch, caplog):
    def outage():
        raise OperationalError("server closed the connection unexpectedly")

    meanwhile(monkeypatch, outage)
    tasks.do(f"poll:{cluster.pk}")
    assert not cluster.polls.exists()
    assert "the database is away" in caplog.text
    assert f"poll:{cluster.pk}" in tasks.due()


def test_a_poll_that_fails_outside_itself_waits_its_interval_too(cluster):
    Cluster.objects.update(options={"timeout_s": "soon"})
    tasks.do(f"poll:{cluster.pk}")
    assert f"poll:{cluster.pk}" not in tasks.due()


@pytest.mark.parametrize("fails", [False, True])
def test_alerts_are_sent_and_then_rest(db, monkeypatch, fails):
    calls = []
    monkeypatch.setattr(tasks, "dispatch", lambda: calls.append(1) or 1 / (not fails))
    tasks.do("alerts")
    tasks.do("alerts")
    assert (calls, tasks.due()) == ([1], ["logs", "upkeep"])


def test_a_holder_keeps_its_lease_for_as_long_as_it_works(transactional_db, settings):
    settings.LEASE_S = 1
    with leases.held("long") as held:
        until(lambda: Lease.objects.get().until > held.taken_at + timedelta(seconds=1.5))
    assert leases.take("long")


@pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite has one writer, and cannot evict it")
def test_a_holder_paused_inside_its_transaction_is_rolled_back_and_replaced(transactional_db, settings):
    settings.LEASE_S, fenced, woken, errors = 1, threading.Event(), threading.Event(), []

    def paused():
        leases.limit_stalls()
        held = leases.take("poll:1")
        try:
            with transaction.atomic():
                Cluster.objects.create(name="stale", kind="yarn")
                assert held.fence()
                fenced.set()
                woken.wait()
        except Exception as error:
            errors.append(error)
        connection.close()

    (thread := threading.Thread(target=paused, daemon=True)).start()
    fenced.wait(60)
    until(lambda: leases.take("poll:1"))
    woken.set()
    thread.join()
    assert ([tasks.is_outage(error) for error in errors], Cluster.objects.count()) == ([True], 0)


def test_in_the_embedded_loop_a_slow_cluster_delays_no_other(transactional_db, cluster, server, scheduler):
    answer = threading.Event()
    server.interfere = lambda handler: answer.wait(120) and None
    quick = Cluster.objects.create(name="quick", kind="yarn", urls=[scheduler(FRAME).url], interval_s=1)
    loop = PollLoop()
    loop.start()
    try:
        until(lambda: quick.polls.count() >= 2)
        assert (cluster.polls.count(), len(server.requests), health.polling_is_alive()) == (0, 1, True)
    finally:
        loop.stop()
        answer.set()
        for thread in loop._threads.values():
            thread.join()
    assert (cluster.polls.count(), health.polling_is_alive()) == (0, False)
    assert f"poll:{cluster.pk}" in tasks.due()


@pytest.mark.parametrize(("took_s", "rest_s"), [(40, 40), (1000, 300)])
def test_a_slow_scheduler_gets_a_rest_that_is_no_gap(cluster, monkeypatch, took_s, rest_s):
    Cluster.objects.update(interval_s=15)
    monkeypatch.setattr(schedule, "time", SimpleNamespace(monotonic=iter([0, took_s]).__next__))
    before = timezone.now()
    poll_if_due(cluster.pk)
    cluster.refresh_from_db()
    assert before <= cluster.next_poll_at - timedelta(seconds=rest_s) <= timezone.now()
    assert f"poll:{cluster.pk}" not in tasks.due()
    assert not cluster.has_gap_until(cluster.read_at + timedelta(seconds=took_s + rest_s))
