"""Accounting records, each of which is stored once: in its job's detail, or loose."""

from collections.abc import Collection, Iterable, Sequence

import msgspec

from scheduler_insight.clusters.models import Cluster
from scheduler_insight.domain.snapshot import AccountingRecord
from scheduler_insight.jobs import store
from scheduler_insight.jobs.models import LooseRecord
from scheduler_insight.jobs.store import StoredJob
from scheduler_insight.storage.rows import among, append

# A record's job id and key.
RecordKey = tuple[str, str]


def new_records(cluster: Cluster, records: Sequence[AccountingRecord]) -> list[AccountingRecord]:
    ids = {record.application for record in records}
    return unseen(cluster, records, known_keys(cluster, ids, store.with_ids(cluster, ids)))


def known_keys(cluster: Cluster, ids: Collection[str], jobs: Iterable[StoredJob]) -> set[RecordKey]:
    """Of all records under these ids, given the jobs that have them."""
    loose = among(LooseRecord, cluster, "scheduler_id", ids).values_list("scheduler_id", "key")
    return {*loose, *((record.application, record.key) for job in jobs for record in job.records)}


def unseen(
    cluster: Cluster, records: Sequence[AccountingRecord], known: Collection[RecordKey]
) -> list[AccountingRecord]:
    offered = {(record.application, record.key): record for record in records}
    return [one for key, one in offered.items() if key not in known and not cluster.was_pruned(one.at)]


def keep_loose(cluster: Cluster, records: Iterable[AccountingRecord]) -> None:
    rows = [
        (cluster.pk, one.at.timestamp(), one.application, one.key, None if one.part else _as_json(one))
        for one in records
    ]
    append(LooseRecord, ("cluster_id", "at", "scheduler_id", "key", "record"), rows)


def take_loose(cluster: Cluster, ids: Collection[str]) -> list[AccountingRecord]:
    """Deletes those under these ids that are of whole runs, and gives them."""
    rows = dict(among(LooseRecord, cluster, "scheduler_id", ids).exclude(record=None).values_list("pk", "record"))
    LooseRecord.objects.filter(pk__any_of=rows).delete()
    return [msgspec.json.decode(rows[key] or "", type=AccountingRecord) for key in sorted(rows)]


def _as_json(record: AccountingRecord) -> str:
    return msgspec.json.encode(record).decode()
