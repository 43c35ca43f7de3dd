"""The jobs of imported accounting records."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

import msgspec

from scheduler_insight.clusters.models import Cluster, Name
from scheduler_insight.clusters.models.names import stored_names
from scheduler_insight.domain.causes import State
from scheduler_insight.domain.resources import Resources
from scheduler_insight.domain.rules import Catalogue
from scheduler_insight.domain.snapshot import AccountingRecord, Application
from scheduler_insight.explain.endings import explain_ending
from scheduler_insight.jobs import blocks, store
from scheduler_insight.jobs.classifications import Classifier
from scheduler_insight.jobs.codes import CODES
from scheduler_insight.jobs.details import Detail, short_name
from scheduler_insight.jobs.models import Job
from scheduler_insight.jobs.records import line_of
from scheduler_insight.jobs.store import StoredJob
from scheduler_insight.schedulers.base import Accounting
from scheduler_insight.storage.intervals import scale_of
from scheduler_insight.storage.rows import append

from .accounting import keep_loose, known_keys, take_loose, unseen
from .changes import next_detail
from .daily_use import add_to_daily_use
from .waste import add_to_waste, of_record

COLUMNS = (
    *("cluster_id", "since", "submitted", "started", "wallclock_s", "size_id", "classification_id", "user_id"),
    *("queue_id", "project_id", "node_id", "block_id", "line", "scale", "state", "cause", "scheduler_id"),
    *("incarnation", "array", "name"),
)


class Imported(NamedTuple):
    """What the ledger needs to know of a batch."""

    new_records: int = 0
    # Jobs that are just one record, each with what it held. Their rows are their charges.
    sole: Sequence[tuple[AccountingRecord, Resources]] = ()
    # By key: the other jobs that have not been charged yet.
    uncharged: Sequence[tuple[int, Application]] = ()
    # Jobs that were deleted to be made again from more records.
    replaced: Sequence[StoredJob] = ()


class Importer:
    """Reads records against the cluster's settings as they are now."""

    def __init__(self, cluster: Cluster, accounting: Accounting, catalogue: Catalogue) -> None:
        settings = cluster.settings_versions.order_by("pk").last()
        self.catalogue = catalogue
        self._history = accounting.history(settings.values if settings else {})
        self._classifier = Classifier(cluster, settings, catalogue)

    def store(self, cluster: Cluster, records: Sequence[AccountingRecord]) -> Imported:
        ids = {record.application for record in records}
        stored = store.with_ids(cluster, ids)
        known = known_keys(cluster, ids, stored)
        if not (new := unseen(cluster, records, known)):
            return Imported()
        runs = [record for record in new if not record.part]
        counts = Counter([record.application for record in runs])
        others = [job for job in stored if _id_of(job) in counts]
        shared = {id_ for id_, count in counts.items() if count > 1}
        shared |= {id_ for id_, _ in known if id_ in counts} | set(map(_id_of, others))
        sole, uncharged, replaced = self._make_again(cluster, [r for r in runs if r.application in shared], others)
        charged = self._store_sole(cluster, sole + [record for record in runs if record.application not in shared])
        keep_loose(cluster, [record for record in new if record.part])
        add_to_daily_use(cluster, new)
        sizes = {id(record): size for record, size in charged}
        add_to_waste(cluster, (of_record(one, sizes.get(id(one)) or self._history.sole_run(one).size) for one in runs))
        return Imported(len(new), charged, uncharged, replaced)

    def _store_sole(
        self, cluster: Cluster, records: Sequence[AccountingRecord]
    ) -> list[tuple[AccountingRecord, Resources]]:
        """This is nearly all the work of an import, so it makes no detail."""
        read = list(map(self._history.sole_run, records))
        users, queues, projects, nodes = store.name_keys(
            cluster, [(r.user, r.queue, r.project, r.node) for r in records]
        )
        sizes = {id(job.size): msgspec.json.encode(job.size).decode() for job in read}
        size_keys = stored_names(cluster, Name.Of.SIZE, sizes.values())
        places = blocks.append(cluster, [blocks.Line(line_of(record)) for record in records])
        rows, cluster_key, classify = [], cluster.pk, self._classifier.of
        for one, (run, array, size), (block, line) in zip(records, read, places, strict=True):
            at, submitted = one.at.timestamp(), one.submitted and one.submitted.timestamp()
            started, found = one.started and one.started.timestamp(), classify(run)
            scale = scale_of(at - (started or submitted or at)) if size and one.wallclock_s > 0 else None
            rows.append(
                (
                    cluster_key, at, submitted, started, one.wallclock_s, size_keys[sizes[id(size)]], found.id,
                    users[one.user], queues[one.queue], projects[one.project], nodes[one.node], block, line, scale,
                    CODES[found.state], CODES[found.cause], one.application, "", array, short_name(one.name),
                )
            )  # fmt: skip
        append(Job, COLUMNS, rows)
        return [(record, job.size) for record, job in zip(records, read, strict=True)]

    def _make_again(
        self, cluster: Cluster, new: Sequence[AccountingRecord], stored: Sequence[StoredJob]
    ) -> tuple[list[AccountingRecord], list[tuple[int, Application]], list[StoredJob]]:
        """From all the records of each id, so that the order in which files are imported makes no difference.

        A job that is live is left to the polls, and one that a poll saw knows more than its records do.
        """
        kept = {job.identity: job for job in stored if _stays(cluster, job)}
        replaced = [job for job in stored if kept.get(job.identity) is not job]
        store.delete(cluster, replaced)
        live = {id_ for (id_, _), job in kept.items() if job.detail.app.live}
        ids = {record.application for record in new}
        unplaced = (*(r for job in replaced for r in job.records), *take_loose(cluster, ids), *new)
        free = {(record.application, record.key): record for record in unplaced}
        by_id: defaultdict[str, list[AccountingRecord]] = defaultdict(list)
        for record in sorted(
            (*(r for job in kept.values() for r in job.records), *free.values()), key=attrgetter("at")
        ):
            by_id[record.application].append(record)

        at, sole = cluster.now.replace(microsecond=0).timestamp(), list[AccountingRecord]()
        whole: list[tuple[StoredJob | None, Detail]] = []
        for app in (app for records in by_id.values() for app in self._history(records)):
            old = kept.get((app.id, app.incarnation))
            wanted = old.detail.app.state == State.UNKNOWN if old else app.incarnation or app.id not in live
            if not wanted or cluster.was_pruned(app.ended):
                continue
            own = tuple(free.pop(key) for run in app.runs if (key := (app.id, run.id)) in free)
            if old or len(app.runs) > 1 or not own:
                verdict = explain_ending(app, self.catalogue)
                whole.append((old, next_detail(old.detail if old else None, app, verdict, at, self.catalogue, own)))
            else:
                sole += own
        keep_loose(cluster, free.values())
        saved = zip(store.save(cluster, whole), whole, strict=True)
        return sole, [(key, new.app) for key, (old, new) in saved if not (old and old.detail.was_charged)], replaced


def _id_of(job: StoredJob) -> str:
    return job.records[0].application if job.rebuilder else job.detail.app.id


def _stays(cluster: Cluster, job: StoredJob) -> bool:
    """One from a pruned time may be in the totals already."""
    return bool(job.detail.app.scheduler_state) or cluster.was_pruned(job.detail.spans[-1].started_at)
