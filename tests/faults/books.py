"""What a database holds, without row numbers, and the clean run that it is compared with."""

import json
from collections import Counter

from django.apps import apps

from scheduler_insight.history.models import Cluster
from scheduler_insight.history.usage import usage_by
from scheduler_insight.ledger.balances import GROUPINGS
from scheduler_insight.ledger.models import Book
from scheduler_insight.ledger.periods import Period, moment
from scheduler_insight.ledger.statements import statement
from scheduler_insight.polling.poll import poll
from scheduler_insight.sources.base import Output, SourceError, Trouble
from scheduler_insight.sources.recording import ReplaySource

# Each with the way to its application, or else to its cluster.
TABLES = {
    "history.Application": "",
    "history.Run": "application__",
    "history.ExitState": "run__application__",
    "history.VerdictSpan": "application__",
    "ledger.Charge": "application__",
    "ledger.Preemption": "victim__",
    "ledger.Standing": None,
    "ledger.Capacity": None,
    "ledger.Discrepancy": None,
}
# An import dates its rows by the wall clock, and reclassifying clears digests.
IGNORED = {"id", "changed_at", "digest"}


def contents():
    found = {label: _rows(apps.get_model(label), way) for label, way in TABLES.items()}
    found["ledger totals"] = Counter(
        _text([book.cluster.name, by, line.tenant, partition, line.used_hours, line.borrowed_hours, line.denied_hours])
        for book in Book.objects.all()
        for by in GROUPINGS
        for partition in book.resources
        for line in statement(Period(book, moment(book.first), moment(book.last)), by, partition)
    )
    found["accounting totals"] = Counter(
        _text([cluster.name, *used]) for cluster in Cluster.objects.all() for used in usage_by(cluster, "user")
    )
    return found


def _rows(model, way):
    owner = ["cluster__name"] if way is None else [way + of for of in ("cluster__name", "scheduler_id", "incarnation")]
    fields = [f.name for f in model._meta.concrete_fields if not f.is_relation and f.name not in IGNORED]
    return Counter(map(_text, model.objects.values(*owner, *fields)))


def _text(row):
    """Sums differ in their last digits with the order of their terms."""
    rounded = json.loads(json.dumps(row, default=str), parse_float=lambda text: float(f"{float(text):.13g}"))
    return json.dumps(rounded, sort_keys=True)


def poll_cleanly(takes):
    for take in takes:
        cluster = Cluster.objects.get(name=take.cluster)
        result = poll(cluster, _Repeat(take, cluster.scheduler.stand_in))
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
            raise SourceError(Trouble(outcome["trouble"]), outcome["message"])
        return outcome and Output(**outcome)
