"""What doctor says of the background work, with a real Redis."""

from datetime import timedelta

from django.utils import timezone

from scheduler_insight.clusters.models import Cluster
from scheduler_insight.worker import health
from scheduler_insight.worker.heartbeats import HeartbeatSender
from scheduler_insight.worker.models import Heartbeat

LONG_AGO = timezone.now() - timedelta(days=1)


def troubles():
    return {check.name: check.text for check in health.checks() if not check.ok}


def test_health_says_what_is_missing_and_how_to_mend_it(db, settings, redis_url):
    Cluster.objects.create(name="lab", kind="yarn", next_poll_at=LONG_AGO)
    assert "start scheduler-insight serve" in troubles()["polling"]
    settings.CELERY_BROKER_URL = redis_url
    HeartbeatSender(Heartbeat.Role.BEAT).send()
    assert (list(troubles()), health.polling_is_alive()) == (["workers"], False)
    HeartbeatSender(Heartbeat.Role.WORKER).send()
    Heartbeat.objects.filter(role=Heartbeat.Role.WORKER).update(clock_ahead_s=-90)
    assert "90 s behind" in troubles()["poller clocks"]
    assert "1 poll more than a minute late (lab)" in troubles()["backlog"]
    Heartbeat.objects.update(at=LONG_AGO)
    settings.CELERY_BROKER_URL = "localhost:6379"
    assert list(troubles()) == ["broker", "beat", "workers"]
