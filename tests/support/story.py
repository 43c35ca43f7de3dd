"""A YARN cluster whose snapshots are written by hand, and go through the real poll."""

from datetime import timedelta

from msgspec.structs import replace

from scheduler_insight.clusters.models import Cluster
from scheduler_insight.clusters.state import state_at
from scheduler_insight.domain.causes import State
from scheduler_insight.domain.snapshot import Application, Run
from scheduler_insight.problems.console import sightings
from scheduler_insight.problems.models import Thresholds
from scheduler_insight.schedulers.yarn.statements import of_attempt
from scheduler_insight.sources.recording import Frame, ReplaySource
from scheduler_insight.worker.poll import poll
from tests.support import clusters
from tests.support.clusters import NOW

AM_SHARE = "yarn.scheduler.capacity.root.etl.maximum-am-resource-percent"
HOLDER = clusters.running(1, "etl", {1: 1}, user="olga")


def at(seconds):
    return NOW + timedelta(seconds=seconds)


def waiter(number, submitted=0, user="alice", gb=1, **fields):
    app = clusters.waiting(number, "etl", gb, user=user, activated=False)
    return replace(app, submitted=at(submitted), **fields)


CROWD = (HOLDER, *(waiter(n) for n in range(2, 12)))


def ended(number, seconds, node=1, user="alice", code=0, ran=10, text=None, name=None):
    id_, state = f"application_1_{number:04}", State.FAILED if code else State.SUCCEEDED
    text = text or (f"AM Container for appattempt_1_{number}_1 exited with  exitCode: {code}" if code else "")
    said = {"diagnostics": text, "statement": of_attempt(text, {}) if text else None}
    times = {"started": at(seconds - ran), "ended": at(seconds)}
    run = Run(number=1, node=f"n{node}:1", state=state, **times, **said)
    name = name or f"job-{number}"
    return Application(id=id_, name=name, user=user, queue="root.etl", state=state, runs=(run,), **times, **said)


class Story:
    """Its queue root.etl has room for one master, which HOLDER takes. A wait is a problem after a minute."""

    def __init__(self, monkeypatch):
        clusters.collecting_with(monkeypatch, "yarn", lambda *given: self.snapshot)
        self.cluster = Cluster.objects.create(name="lab", kind="yarn", interval_s=600, recording=True)
        Thresholds.objects.create(cluster=self.cluster, wait_s=60, alert_lost_s=600, alert_failures=5)
        self.live = {}

    def poll(self, seconds, *apps, share=0.01, nodes=(16,) * 4, down=(), with_fixes=True, **fields):
        snapshot = clusters.cluster(nodes, {"etl": {"maximum-am-resource-percent": share}}, apps, down)
        # A collector reports each ending once.
        gone = {id_: Application(id=id_, state=State.KILLED, ended=at(seconds)) for id_ in self.live}
        self.snapshot = replace(snapshot, at=at(seconds), applications=gone | snapshot.applications, **fields)
        self.live = [app.id for app in apps if app.live]
        source = ReplaySource(Frame(at=at(seconds)), self.cluster.scheduler.collector.stand_in)
        result = poll(self.cluster, source, with_fixes=with_fixes)
        assert result.ok, result.error

    def problems(self, seconds=None, kind=None):
        state = state_at(self.cluster, None if seconds is None else at(seconds))
        return [found for found in sightings(state) if kind in (None, found.problem.kind)]

    def the_problem(self, seconds=None, kind=None):
        (found,) = self.problems(seconds, kind)
        return found
