"""A cluster of 100 slots whose polls are written out in the test, an hour to each step."""

from datetime import UTC, datetime, timedelta

from scheduler_insight.clusters.models import Cluster, Poll
from scheduler_insight.clusters.record import record_failure, record_places, record_poll
from scheduler_insight.clusters.state import state_at
from scheduler_insight.domain.causes import Basis, Cause, Fault, State
from scheduler_insight.domain.snapshot import Application, Node, Queue, Request, Share, Snapshot
from scheduler_insight.domain.verdict import Verdict
from scheduler_insight.jobs.record.forecasts import Forecasting
from scheduler_insight.jobs.record.polls import record_jobs
from scheduler_insight.shares.periods import book_of, period_of
from scheduler_insight.shares.reading import read
from scheduler_insight.shares.record import record_ledger
from scheduler_insight.shares.statements import statement
from scheduler_insight.shares.tenants import tenant_of
from tests.support.recordings import CATALOGUE

SLOTS = "slots"


def hour(number):
    return datetime(2026, 3, 1, tzinfo=UTC) + timedelta(hours=number)


def slots(count):
    return {SLOTS: count} if count else {}


def job(id_, holds=0, asks=0, *, used_hours=0, **fields):
    """Its queue and its user are named after its first letter."""
    known = {
        "state": State.SUCCEEDED if "ended" in fields else State.RUNNING,
        "queue": id_[0],
        "user": f"user-{id_[0]}",
    }
    return Application(
        id=id_,
        held={"": slots(holds)} if holds else {},
        requests=(Request(size=slots(1), count=asks),) if asks else (),
        resource_seconds=slots(used_hours * 3600),
        **known | fields,
    )


class History:
    def __init__(self, guarantees=None, kind="yarn"):
        self.cluster = Cluster.objects.create(name="lab", kind=kind, interval_s=1800, recording=True)
        self.guarantees, self.before = guarantees or {"a": 50, "b": 50}, None

    def poll(self, at, *jobs, causes=None):
        def held(some):
            return slots(sum(app.holding.get(SLOTS, 0) for app in some))

        queues = {"all": Queue(path="all", leaf=False)}
        for name, guarantee in self.guarantees.items():
            share = Share(guaranteed=slots(guarantee), used=held(app for app in jobs if app.queue == name))
            queues[name] = Queue(path=name, parent="all", shares={"": share})
        snapshot = Snapshot(
            at=hour(at),
            kind=self.cluster.kind,
            queues=queues,
            nodes={"n": Node(id="n", host="n", up=True, total=slots(100), used=held(jobs))},
            applications={app.id: app for app in jobs},
        )
        causes = {app.id: Cause.CLUSTER_FULL if app.requests else Cause.NONE for app in jobs} | (causes or {})
        verdicts = {i: Verdict(cause=c, basis=Basis.INFERRED, fault=Fault.NONE, summary="") for i, c in causes.items()}
        poll = Poll(cluster=self.cluster, at=snapshot.at, ok=True)
        record_places(self.cluster, snapshot)
        forecasting = Forecasting(self.cluster, self.before, snapshot, verdicts)
        recorded = record_jobs(self.cluster, self.before, snapshot, verdicts, CATALOGUE, forecasting)
        record_poll(poll, snapshot, verdicts)
        record_ledger(poll, read(snapshot, self.before, verdicts, ()), recorded)
        self.before = snapshot

    def fail(self, at):
        record_failure(Poll(cluster=self.cluster, at=hour(at), ok=False, error="No answer."))

    def period(self, start=-100, end=100):
        return period_of(state_at(self.cluster), book_of(self.cluster), timedelta(0), hour(start), hour(end))

    def tenant(self, name):
        return tenant_of(self.cluster, "queue", name, "")

    def figures(self, *ends, by="queue"):
        """Slot-hours used, borrowed and denied."""
        return {
            line.tenant: tuple(
                round(hours.get(SLOTS, 0), 3) for hours in (line.used_hours, line.borrowed_hours, line.denied_hours)
            )
            for line in statement(self.period(*ends), by, "")
        }
