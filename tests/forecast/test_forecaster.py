import heapq
import random

import pytest

from scheduler_insight.forecast import WaitForecaster, time_left
from scheduler_insight.forecast.queue import TRAITS, QueueState
from scheduler_insight.jobs.forecasts import Sized

PROCESSORS = 32


def first_come_first_served(count):
    """Each job with its start and its end."""
    rng, free, now, last = random.Random(1), [0.0] * PROCESSORS, 0.0, 0.0
    for number in range(count):
        now += rng.expovariate(1 / 700)
        limit = rng.choice((1800, 7200, 14400))
        job = Sized(str(number), f"u{rng.randrange(8)}", "main", rng.choice((1, 2, 4, 8)), limit, now)
        last = max(now, last, *(heapq.heappop(free) for _ in range(job.processors)))
        end = last + limit * rng.uniform(0.3, 0.9)
        for _ in range(job.processors):
            heapq.heappush(free, end)
        yield job, last, end


def played(count, forecaster):
    """Each forecast with the wait that followed."""
    jobs, found = list(first_come_first_served(count)), []
    events = [(at, order, job) for job, *times in jobs for order, at in enumerate((job.submitted_at, *times))]
    starts = {job: start for job, start, _ in jobs}
    for at, order, job in sorted(events):
        if order:
            (forecaster.started if order == 1 else forecaster.ended)(job, at)
        else:
            forecaster.submitted(job)
            found.append((forecaster.wait(job), starts[job] - at))
    return found


def test_it_learns_the_queue_and_keeps_score():
    found = played(3000, forecaster := WaitForecaster())
    assert {forecast for forecast, _ in found[:100]} == {None}
    late = found[1000:]
    usual = sorted(waited for _, waited in late)[len(late) // 2]
    assert sum(abs(median - waited) for (median, _), waited in late) < 0.5 * sum(abs(usual - w) for _, w in late)
    covered = sum(waited <= bound for (_, bound), waited in late) / len(late)
    assert 0.87 <= covered <= 0.96
    assert forecaster.score == (pytest.approx(covered, abs=0.01), 2000)


def test_what_is_saved_gives_the_same_forecast():
    played(400, forecaster := WaitForecaster())
    job = Sized("new", "u1", "main", 4, 7200, 400_000)
    assert WaitForecaster.restored(forecaster.saved()).wait(job) == pytest.approx(forecaster.wait(job))
    assert len(QueueState().traits(job)) == TRAITS


def test_time_waited_is_allowed_for():
    quantiles = (0, 60, 600, 1200, 1800, 3600, 9000)
    assert time_left(quantiles, 0) == pytest.approx((600, 3600), abs=1)
    # One in ten waits an hour, and of those three in ten wait two and a half.
    assert 0 < time_left(quantiles, 3600)[0] < 9000 - 3600 < time_left(quantiles, 3600)[1]
    assert time_left(quantiles, 86400)[0] > 3600
