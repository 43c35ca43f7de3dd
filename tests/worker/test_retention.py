import random
from datetime import timedelta
from itertools import combinations

import pytest
from django.contrib.sessions.models import Session
from django.core.management import CommandError
from django.utils import timezone
from msgspec.structs import replace

from scheduler_insight.clusters import series
from scheduler_insight.clusters.models import Cluster, Node
from scheduler_insight.clusters.usage import USAGE
from scheduler_insight.jobs.usage import usage_by
from scheduler_insight.shares.balances import GROUPINGS
from scheduler_insight.shares.periods import book_of, period_of
from scheduler_insight.shares.statements import statement
from scheduler_insight.worker import retention, tasks
from tests.shares.history import History, hour, job
from tests.support import recordings
from tests.support.cells import record
from tests.support.imported import job_count
from tests.support.jobs import charges_of, entries_of, jobs_of, present, standings_of

DAY_S = 86400


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(retention, "BATCH", 3)
    monkeypatch.setattr(retention, "PAUSE_S", 0)
    monkeypatch.setattr(series, "ENTRIES_IN_A_BLOCK", 2)


def figures(cluster, start=None, end=None):
    book = book_of(Cluster.objects.get(pk=cluster.pk))
    period = period_of(present(cluster), book, timedelta(days=36_500), start, end)
    return {
        (by, partition, line.tenant, measure, resource): hours
        for by in GROUPINGS
        for partition in book.resources
        for line in statement(period, by, partition)
        for measure in ("used_hours", "borrowed_hours", "denied_hours")
        for resource, hours in getattr(line, measure).items()
    }


@pytest.fixture
def history(db):
    """Eight hours of jobs that come, change and go, with a gap from about the fourth hour to the sixth."""
    history, rng, running = History(), random.Random(1), {"a-long": 0.05}
    for step in [*range(24), *range(36, 48)]:
        at = 0.05 + step / 6
        running[f"{rng.choice('ab')}{step}"] = at
        ending = [id_ for id_ in running if (step == 21 if id_ == "a-long" else rng.random() < 0.3)]
        ended = [job(id_, started=hour(running.pop(id_)), ended=hour(at)) for id_ in ending]
        live = [
            job(id_, 5) if id_ == "a-long" else job(id_, rng.randint(0, 25), rng.choice([0, 60])) for id_ in running
        ]
        history.poll(at, *live, *ended)
    return history


def test_the_totals_of_every_period_of_whole_hours_stay_at_each_step(history):
    cluster, ends = history.cluster, [hour(number) for number in (0, 1, 2, 5, 7, 9)]
    expected = {pair: pytest.approx(figures(cluster, *pair)) for pair in combinations(ends, 2)}
    rows, gaps = (len(charges_of(cluster)), len(standings_of(cluster))), history.period().gaps
    kept = {job.key for job in jobs_of(cluster) if job.live or job.ended_at >= hour(7)}

    steps = 0
    # Begun afresh after each batch, as by a worker that is killed each time.
    while next(retention.prune(cluster, hour(7)), None) is not None:
        steps += 1
        if steps % 4 == 0:
            assert figures(cluster, ends[0], ends[-1]) == expected[ends[0], ends[-1]]

    assert steps > 10
    assert {pair: figures(cluster, *pair) for pair in expected} == expected
    assert {job.key for job in jobs_of(cluster)} == kept
    assert len(charges_of(cluster)) < rows[0] / 2 and len(standings_of(cluster)) < rows[1] * 0.85
    assert history.period().gaps == gaps != []


def test_what_speaks_for_the_first_kept_moment_stays(history):
    list(retention.prune(history.cluster, hour(2)))
    last_before = hour(0.05 + 11 / 6)
    assert history.cluster.polls.earliest("at").at == last_before
    usage = [one for one in entries_of(USAGE[Node], history.cluster) if one.at < hour(2)]
    assert 1 <= len(usage) <= 2 and usage[-1].at == last_before
    assert history.cluster.jobs.filter(scheduler_id="a-long").exists()


@pytest.mark.parametrize("name", ["yarn/3.4.3/command-line", "gridengine/8.1.9/cpu-limit", "mesos/1.11.0/task-endings"])
def test_polls_go_on_unharmed_and_charge_nothing_twice(db, name):
    cluster, last = recordings.load(name), recordings.frames(name)[-1]
    later = replace(last, at=last.at + timedelta(days=2))
    assert recordings.poll_frame(cluster, later).ok
    Cluster.objects.update(read_at=later.at)
    expected, used = figures(cluster), usage_by(present(cluster), "user")
    cluster.polls.update(gap_since=None)

    list(retention.prune(cluster, retention.horizon(cluster, -1)))

    assert recordings.poll_frame(Cluster.objects.get(), later).ok
    assert cluster.polls.count() == 3
    assert (figures(cluster), usage_by(present(cluster), "user")) == (pytest.approx(expected), used)


@pytest.fixture
def imported(command, tmp_path):
    """Gives a function that imports a job for each of these days in the past."""
    Cluster.objects.create(name="hpc", kind="gridengine", paused=True)
    now = int(timezone.now().timestamp())

    def load(*days, id_=None, options=()):
        times = [(id_ or day, now - day * DAY_S) for day in days]
        (file := tmp_path / "accounting").write_text(
            "".join(record(number, submitted=at - 900, start=at - 600, end=at) for number, at in times)
        )
        return command("import_accounting", "hpc", file, *options)

    return load


def slot_minutes():
    cluster = Cluster.objects.get()
    return round(60 * figures(cluster)["user", "", "alice", "used_hours", "slots"]), usage_by(present(cluster), "user")[
        0
    ].runs


def test_a_pruned_record_is_not_counted_again_and_older_history_can_still_be_added(command, imported):
    imported(1, 40, 50, 60)
    assert "up to 3 applications" in command("prune", "hpc", "--keep-days", 30, "--dry-run")
    assert "with 3 applications" in command("prune", "hpc", "--keep-days", 30)
    assert (job_count(Cluster.objects.get()), slot_minutes()) == (1, (40, 4))

    assert "count as already there" in imported(1, 40, 50, 60)
    imported(2, id_=40)
    imported(70)
    assert slot_minutes() == (60, 6)


def test_nothing_is_pruned_while_an_import_is_unfinished(command, imported):
    imported(60)
    imported(50, options=["--background"])
    with pytest.raises(CommandError, match="An import into hpc is unfinished"):
        command("prune", "hpc", "--keep-days", 30)


@pytest.mark.parametrize(("days", "left"), [(0, 2), (30, 1)])
def test_upkeep_prunes_only_when_told_to(imported, settings, days, left):
    settings.KEEP_DAYS = days
    imported(1, 60)
    Session.objects.create(session_key="old", expire_date=timezone.now() - timedelta(days=1))
    tasks.do("upkeep")
    assert (job_count(Cluster.objects.get()), Session.objects.count()) == (left, 0)
