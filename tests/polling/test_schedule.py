from datetime import timedelta

import pytest
from django.utils import timezone

from scheduler_insight.history.models import Cluster
from scheduler_insight.polling.poll import poll_now
from scheduler_insight.polling.schedule import due, poll_if_due
from tests.support.recordings import frames


@pytest.fixture
def cluster(db, scheduler):
    return Cluster.objects.create(name="lab", kind="yarn", urls=[scheduler(frames("healthy")[1]).url], interval_s=600)


def test_a_cluster_is_polled_once_in_its_own_interval(cluster):
    for _ in range(3):
        poll_if_due(cluster.pk)
    cluster.refresh_from_db()
    assert cluster.polls.count() == 1
    assert timedelta(seconds=599) < cluster.next_poll_at - cluster.read_at <= timedelta(seconds=600)


@pytest.mark.parametrize(
    "why_not", [{"paused": True}, {"recording": True}, {"leased_until": timezone.now() + timedelta(days=1)}]
)
def test_paused_recorded_and_leased_clusters_are_left_alone(cluster, why_not):
    Cluster.objects.update(**why_not)
    poll_if_due(cluster.pk)
    assert not cluster.polls.exists()


def test_the_lease_of_a_poller_that_died_runs_out(cluster):
    Cluster.objects.update(leased_until=timezone.now() - timedelta(seconds=1))
    assert list(due()) == [cluster]


def test_a_poll_that_another_has_overtaken_writes_nothing(cluster):
    slow = Cluster.objects.get()
    first = poll_now(cluster)
    assert poll_now(slow) is None
    assert list(cluster.polls.all()) == [first]
