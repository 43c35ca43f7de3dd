from datetime import timedelta

import pytest
from django.utils import timezone

from scheduler_insight.alerts.dispatch import dispatch
from scheduler_insight.alerts.models import Destination
from scheduler_insight.clusters import disk
from scheduler_insight.clusters.models import Cluster, DiskSample
from scheduler_insight.problems.models import Kind
from scheduler_insight.worker.poll import NOT_STORED, poll_now
from tests.support.jobs import jobs_of
from tests.support.recordings import frames
from tests.support.webhook import Webhook
from tests.web.support import text_of

GB = 1024**3


@pytest.fixture
def lab(db, scheduler):
    return Cluster.objects.create(name="lab", kind="yarn", urls=[scheduler(frames("healthy")[1]).url])


def sampled(days_left, import_in_hour=None):
    """Six hours of samples, in which the database grew by 24 GB a day."""
    DiskSample.objects.all().delete()
    now, used = timezone.now(), 0
    for hour in range(7):
        used += 500 * GB if hour == import_in_hour else GB
        free = disk.RESERVE + (24 * days_left + 6 - hour) * GB
        at = now - timedelta(hours=6 - hour)
        DiskSample.objects.create(at=at, used=used, free=free, after_import=hour == import_in_hour)


@pytest.mark.parametrize("import_in_hour", [None, 4])
def test_the_health_page_gives_growth_and_days_and_an_import_is_no_growth(lab, reader, import_in_hour):
    sampled(30, import_in_hour)
    text = text_of(reader.get("/clusters/lab/health/"))
    assert "Growth a day 24.0 GB" in text and "Days until it is full 30" in text


def test_the_first_hours_give_no_forecast(lab):
    poll_now(lab)
    found = disk.forecast(timezone.now())
    assert found.room.used > 0 and (found.growth_a_day, found.days_left) == (None, None)


def test_a_problem_and_one_alert_open_at_14_days_and_close_after_16(lab):
    second = Cluster.objects.create(name="second", kind="yarn", urls=lab.urls)
    open_at = {}
    with Webhook() as hook:
        Destination.objects.create(name="hook", url=hook.address)
        for step, days in enumerate((15, 14, 15, 17)):
            sampled(days)
            for cluster in (lab, second):
                poll_now(cluster)
            dispatch()
            open_at[step] = [one.problems.filter(kind=Kind.DISK, closed_at=None).count() for one in (lab, second)]
    assert list(open_at.values()) == [[0, 0], [1, 0], [1, 0], [0, 0]]
    assert hook.titles[0] == "lab: Scheduler Insight's disk is full in 14 days"
    assert sum(not title.startswith("Resolved") for title in hook.titles) == 1


def test_without_room_polls_stop_and_pages_go_on(lab, reader, monkeypatch):
    poll_now(lab)
    stored = [job.stored for job in jobs_of(lab)]
    with monkeypatch.context() as full:
        full.setattr(disk, "room", lambda: disk.Room(GB, disk.RESERVE - 1))
        refused = poll_now(lab)
        assert (refused.error, refused.calls) == (NOT_STORED, {})
        assert "no room" in text_of(reader.get("/clusters/lab/"))
    assert [job.stored for job in jobs_of(lab)] == stored != []
    assert poll_now(lab).ok


def test_a_stated_size_bounds_the_free_room(db, settings):
    settings.DISK_GB = 1
    used, free = disk.room()
    assert used + free == GB
