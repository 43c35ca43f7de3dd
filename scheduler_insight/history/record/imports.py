"""The jobs of imported records. One that ran once is only its record's row; any other is stored whole."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from operator import attrgetter
from typing import NamedTuple

from scheduler_insight.domain import snapshot as seen
from scheduler_insight.domain.causes import LIVE_STATES, State
from scheduler_insight.domain.rules import Catalogue
from scheduler_insight.explain.endings import explain_ending
from scheduler_insight.history.imported import jobs_in, receipts_in
from scheduler_insight.history.models import Application, Cluster, Receipt
from scheduler_insight.history.models.receipts import STANDS_FOR_A_JOB
from scheduler_insight.schedulers.base import Accounting

from .applications import Change, Key, Stored, stored_under, write_applications
from .daily_use import add_to_daily_use
from .receipts import Entry, Identity, known_of, unseen, write_receipts
from .rows import among
from .rulings import Rulings


class Written(NamedTuple):
    new_receipts: int
    entries: list[Entry]
    # Those stored whole, by their keys; and which of them a poll had stored.
    applications: dict[int, seen.Application]
    stored_before: list[int]


class Importer:
    """Reads records against the cluster's settings as they are now. The caller holds the cluster's lock."""

    def __init__(self, cluster: Cluster, accounting: Accounting, catalogue: Catalogue) -> None:
        settings = cluster.settings_versions.order_by("pk").last()
        self.catalogue = catalogue
        self._history = accounting.history(settings.values if settings else {})
        self._rulings = Rulings(cluster, settings, catalogue)

    def store(self, cluster: Cluster, receipts: Sequence[seen.Receipt]) -> Written:
        known = known_of(cluster, receipts)
        if not (new := unseen(cluster, receipts, known)):
            return Written(0, [], {}, [])
        counts = Counter([receipt.application for receipt in new])
        stored = stored_under(cluster, counts)
        tangled = {id_ for id_, count in counts.items() if count > 1}
        tangled |= {id_ for id_, _ in (*known, *stored) if id_ in counts}
        again, changes = self._made_again(cluster, [one for one in new if one.application in tangled], stored)
        alone = [self._entry(one) for one in new if one.application not in tangled]
        write_receipts(cluster, entries := again + alone)
        add_to_daily_use(cluster, new)
        stored_before = [change.old.pk for change in changes if change.old]
        return Written(len(new), entries, _write_whole(cluster, changes, self.catalogue), stored_before)

    def _entry(self, receipt: seen.Receipt) -> Entry:
        if receipt.part:
            return Entry(receipt)
        run, array, size = self._history.sole_run(receipt)
        return Entry(receipt, self._rulings.key_for(run), run.state == State.SUCCEEDED, array, size)

    def _made_again(
        self, cluster: Cluster, new: Sequence[seen.Receipt], stored: Mapping[Key, Stored]
    ) -> tuple[list[Entry], list[Change]]:
        """From all the records of each id, so that the order in which files are imported makes no difference.

        A job that is live is left to the polls, and one that a poll saw knows more than its records do.
        """
        kept = {key: row for key, row in stored.items() if row.scheduler_state or cluster.was_pruned(row.since)}
        Application.objects.filter(pk__any_of=[row.pk for key, row in stored.items() if key not in kept]).delete()
        live = {id_ for (id_, _), row in kept.items() if row.state in LIVE_STATES}
        by_id, being_pruned = _take_out_earlier(cluster, new)
        changes, sole = [], set()
        for app in (app for receipts in by_id.values() for app in self._history(receipts)):
            old, first = kept.get((app.id, app.incarnation)), (app.id, app.runs[0].id)
            wanted = old.state == State.UNKNOWN if old else app.incarnation or app.id not in live
            if not wanted or cluster.was_pruned(app.ended) or first in being_pruned:
                continue
            if old or len(app.runs) > 1:
                changes.append(Change(app, explain_ending(app, self.catalogue), old))
            else:
                sole.add(first)
        entries = [
            self._entry(one) if (one.application, one.key) in sole else Entry(one)
            for receipts in by_id.values()
            for one in receipts
            if (one.application, one.key) not in being_pruned
        ]
        return entries, changes


def _take_out_earlier(
    cluster: Cluster, new: Sequence[seen.Receipt]
) -> tuple[dict[str, list[seen.Receipt]], set[Identity]]:
    """Gives all the records of these ids in their order, and deletes their rows but for those that await pruning."""
    by_id: defaultdict[str, list[seen.Receipt]] = defaultdict(list)
    going, being_pruned = [], set()
    rows = among(Receipt, cluster, "scheduler_id", {receipt.application for receipt in new})
    for pk, ruling, receipt in sorted(receipts_in(rows)):
        by_id[receipt.application].append(receipt)
        if ruling and cluster.was_pruned(receipt.at):
            being_pruned.add((receipt.application, receipt.key))
        else:
            going.append(pk)
    Receipt.objects.filter(pk__any_of=going).delete()
    for receipt in new:
        by_id[receipt.application].append(receipt)
    return {id_: sorted(receipts, key=attrgetter("at")) for id_, receipts in by_id.items()}, being_pruned


def store_whole(cluster: Cluster, wanted: Collection[Key], catalogue: Catalogue) -> dict[int, seen.Application]:
    """Gives rows of their own to imported jobs that a poll is about to store, so that none is there twice."""
    rows = among(Receipt, cluster, "scheduler_id", {id_ for id_, _ in wanted}).filter(STANDS_FOR_A_JOB)
    named = sorted(jobs_in(cluster, rows), key=attrgetter("receipt"))
    if not (jobs := [job for job in named if (job.app.id, job.app.incarnation) in wanted]):
        return {}
    Receipt.objects.filter(pk__any_of=[job.receipt for job in jobs]).update(ruling=None, scale=0, array="")
    return _write_whole(cluster, [Change(job.app, explain_ending(job.app, catalogue), None) for job in jobs], catalogue)


def _write_whole(cluster: Cluster, changes: Sequence[Change], catalogue: Catalogue) -> dict[int, seen.Application]:
    keys = write_applications(cluster, changes, cluster.now.replace(microsecond=0), catalogue, {})
    return {key: change.app for key, change in zip(keys, changes, strict=True)}
