"""No table grows for ever, and none is emptied in one long transaction."""

from collections import Counter

import pytest
from django.apps import apps
from django.utils import timezone

from scheduler_insight.alerts.dispatch import dispatch
from scheduler_insight.alerts.models import Alert, Delivery, Destination, Silence
from scheduler_insight.clusters.models import Cluster
from scheduler_insight.problems.console import acknowledge
from scheduler_insight.problems.models import Acknowledgement, Change, Failure, NodeOutcomes, Problem, ProblemState
from scheduler_insight.worker import retention
from tests.support.story import HOLDER, Story, at, ended, waiter
from tests.support.webhook import Webhook

ON_CALL = (Problem, ProblemState, Acknowledgement, Failure, NodeOutcomes, Change, Alert, Delivery, Silence)
# By app. A new table must be put in one of the two, and in docs/production.md.
PRUNED = {
    "history": "Poll Node StateSpan SeriesBlock DiskSample",
    "jobs": "Job DetailBlock LiveJob EarlierRun AllocationAttempt LooseRecord LogRequest Excerpt Shortage",
    "ledger": "Discrepancy",
    "problems": "Problem ProblemState Acknowledgement Failure NodeOutcomes Change",
    "alerts": "Alert Delivery Silence",
    "polling": "Import",
    "trends": "UncountedJobs",
}
KEPT = {
    "history": "Cluster Queue SettingsVersion Name Revision",
    "jobs": "LiveList Classification AttemptReason DailyUse DailyWaste Forecaster",
    "ledger": "Book",
    "trends": "Bucket",
    "catalogue": "LocalRule Change Step Reclassification",
    "problems": "Thresholds TrackerState",
    "alerts": "Destination",
    "polling": "Lease Heartbeat Pruning",
    "accounts": "Profile Token FirstAdminLink",
}
BATCH = 3
DAY_S = 86400


def test_every_table_is_either_pruned_or_meant_to_stay():
    ours = {model._meta.label for model in apps.get_models() if model.__module__.startswith("scheduler_insight.")}
    assert ours == {f"{app}.{name}" for app, names in (*PRUNED.items(), *KEPT.items()) for name in names.split()}


@pytest.fixture
def story(db, monkeypatch):
    """A wait and a storm that were alerted on and have closed, and a day later a wait that still lasts."""
    monkeypatch.setattr(retention, "BATCH", BATCH)
    monkeypatch.setattr(retention, "PAUSE_S", 0)
    story = Story(monkeypatch)

    def live_through(seconds, *apps, **cluster):
        monkeypatch.setattr(timezone, "now", lambda: at(seconds))
        story.poll(seconds, HOLDER, *apps, **cluster)
        dispatch()

    with Webhook() as webhook:
        Destination.objects.create(name="hook", url=webhook.address, cluster=story.cluster)
        Silence.objects.create(by="ada", match="something else", started_at=at(0), until=at(60))
        live_through(0, share=0.5)
        for n in range(1, 6):
            failed = [ended(100 + 2 * n + k, 600 * n, user=f"u{k}", code=127) for k in range(2)]
            live_through(600 * n, *failed, *(waiter(2 + k) for k in range(n)), down=(4,) * (n % 2))
        acknowledge(story.problems()[0].problem, "ada", "mine")
        for seconds in (5000, 5400, 5800):
            live_through(seconds)
        for seconds in (DAY_S, DAY_S + 600):
            live_through(seconds, waiter(50, DAY_S - 600))
    return story


def counts():
    return Counter({model: model.objects.count() for model in ON_CALL})


def test_closed_problems_with_their_changes_and_alerts_go_a_batch_at_a_time(story):
    left, lasting = counts(), story.the_problem().problem
    assert all(left.values()) and min(left[ProblemState], left[Failure], left[Change]) > 2 * BATCH

    for _ in retention.prune(Cluster.objects.get(), at(DAY_S + 300)):
        left, deleted = (now := counts()), left - now
        # An alert takes its two messages along.
        assert all(count <= (2 * BATCH if model is Delivery else BATCH) for model, count in deleted.items()), deleted

    assert {model for model in ON_CALL if left[model]} == {Problem, ProblemState, Alert, Delivery}
    assert (Problem.objects.get(), Alert.objects.get().closed_at) == (lasting, None)
    assert story.the_problem().lost_s == 600
    story.poll(DAY_S + 1200, HOLDER, waiter(50, DAY_S - 600))
    assert story.the_problem().lost_s == 1200


def test_another_cluster_and_whatever_is_newer_stay(story):
    other = Cluster.objects.create(name="other", kind="yarn")
    Silence.objects.update(cluster=story.cluster)
    before = counts()
    list(retention.prune(other, at(2 * DAY_S)))
    list(retention.prune(Cluster.objects.get(name="lab"), at(30)))
    assert counts() == before
