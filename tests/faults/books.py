"""What a database holds, without row numbers, and the clean run that it is compared with."""

import json
from collections import Counter, defaultdict

import msgspec
from msgspec.structs import asdict

from scheduler_insight.clusters.models import Cluster
from scheduler_insight.jobs.usage import usage_by
from scheduler_insight.shares.balances import GROUPINGS
from scheduler_insight.shares.models import Book
from scheduler_insight.shares.periods import Period
from scheduler_insight.shares.statements import statement
from scheduler_insight.sources.base import ErrorKind, Output, SourceError
from scheduler_insight.sources.recording import ReplaySource
from scheduler_insight.storage.intervals import moment
from scheduler_insight.worker.poll import poll
from scheduler_insight.worker.schedule import MAX_REST_S
from tests.support.jobs import capacities_of, charges_of, jobs_of, preemptions_of, present, runs_of, standings_of


def contents():
    found = defaultdict(Counter)
    for cluster in Cluster.objects.all():
        for what, rows in _rows(cluster).items():
            found[what].update(_text([cluster.name, row]) for row in rows)
    return dict(found)


def _rows(cluster):
    """An import dates its jobs by the wall clock, and takes its keys in turn with the polls."""
    jobs, state = jobs_of(cluster), present(cluster)
    named = {job.key: [job.scheduler_id, job.incarnation] for job in jobs}
    runs = [(named[job.key], run) for job in jobs for run in runs_of(job)]
    book = Book.objects.filter(cluster=cluster).first()
    return {
        "jobs": map(_without_forecast, jobs),
        "rows of jobs": cluster.jobs.values_list(
            "scheduler_id", "incarnation", "state", "cause", "since", "user__text"
        ),
        "runs": [[job, _without(vars(run), "application", "exit")] for job, run in runs],
        "exit states": [[job, run.number, vars(run.exit)] for job, run in runs if run.exit],
        "verdict spans": [[named[job.key], span] for job in jobs for span in job.stored.spans],
        "accounting records": [record for job in jobs for record in job.stored.records],
        "charges": [asdict(charge) | {"job": named[charge.job]} for charge in charges_of(cluster)],
        "preemptions": preemptions_of(cluster),
        "standings": standings_of(cluster),
        "capacities": capacities_of(cluster),
        "discrepancies": [_without(row, "id", "cluster_id") for row in cluster.discrepancies.values()],
        "ledger totals": [
            [by, line.tenant, partition, line.used_hours, line.borrowed_hours, line.denied_hours]
            for by in GROUPINGS
            for partition in (book.resources if book else ())
            for line in statement(Period(state, book, moment(book.first), moment(book.last)), by, partition)
        ],
        "accounting totals": usage_by(state, "user"),
    }


def _without_forecast(job):
    """A process that takes over a cluster rebuilds the forecaster's queue, which moves its estimates a little."""
    fields = _without(vars(job) | asdict(job.verdict), "cluster", "key", "stored", "verdict", "as_of", "evidence")
    fixes = [fix for fix in job.verdict.fixes if fix.by != "nobody"]
    return _without(fields, "forecast", "outlook", "score", *["next_step"] * bool(job.outlook)) | {"fixes": fixes}


def _without(fields, *names):
    return {name: value for name, value in fields.items() if name not in names}


def _text(row):
    """Sums differ in their last digits with the order of their terms."""
    rounded = json.loads(msgspec.json.encode(row), parse_float=lambda text: float(f"{float(text):.13g}"))
    return json.dumps(rounded, sort_keys=True)


def poll_cleanly(takes, after_gaps):
    """A slow poll lengthens the time that counts as no gap, so the polls that followed one are given."""
    for take in takes:
        cluster = Cluster.objects.get(name=take.cluster)
        cluster.rest_s = 0 if (take.cluster, take.frame.at) in after_gaps else MAX_REST_S
        result = poll(cluster, _Repeat(take, cluster.scheduler.collector.stand_in))
        assert result and result.ok, f"Poll {take.number} succeeded among the faults, and fails by itself."


class _Repeat(ReplaySource):
    """A poll may succeed without one of its replies. Then it must do without it here too."""

    def __init__(self, take, stand_in):
        super().__init__(take.frame, stand_in)
        self._unanswered, self._calls = take.unanswered, 0

    def get(self, *call):
        return self._instead() or super().get(*call)

    def run(self, *command):
        return self._instead() or super().run(*command)

    def read(self, *piece):
        return self._instead() or super().read(*piece)

    def _instead(self):
        self._calls += 1
        outcome = self._unanswered.get(self._calls)
        if outcome and "trouble" in outcome:
            raise SourceError(ErrorKind(outcome["trouble"]), outcome["message"])
        return outcome and Output(**outcome)
