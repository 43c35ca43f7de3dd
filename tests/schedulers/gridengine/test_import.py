import gzip
import json

import pytest
from django.core.management import CommandError

from scheduler_insight.clusters.models import Cluster
from scheduler_insight.jobs.models import LooseRecord
from scheduler_insight.jobs.queries import find_job
from scheduler_insight.jobs.usage import usage_by
from scheduler_insight.worker import imports
from tests.support import cells, recordings
from tests.support.cells import record
from tests.support.imported import make_whole
from tests.support.jobs import charges_of, jobs_of, present, runs_of

BOUNCE = record(job=2, submitted=0, start=0, end=0, failed=8, cpu=0)
LINES = [
    record(job=1, status=4),
    BOUNCE,
    BOUNCE,
    record(job=3, slots=4, part="1.node02", submitted=1011, cpu=100),
    record(job=3, slots=4, end=1080, cpu=5),
    record(job=2, submitted=1050, start=1090, end=1100),
    record(job=4, end=1110, failed=25, status=99),
    record(job=4, submitted=1111, start=1112, end=1120),
    record(job=5, task=2, end=1130, failed=37, status=137, category="-l h_rt=120"),
    record(job=1, owner="bob", submitted=9000, start=9010, end=9020),
]


@pytest.fixture
def cluster(db):
    return Cluster.objects.create(name="cell", kind="gridengine")


@pytest.fixture
def load(cluster, command, tmp_path):
    def run(content):
        (file := tmp_path / "accounting").write_bytes(
            content if isinstance(content, bytes) else "".join(content).encode()
        )
        return command("import_accounting", "cell", file)

    return run


def record_count():
    return sum(len(job.stored.records) for job in jobs_of(Cluster.objects.get())) + LooseRecord.objects.count()


def rows():
    make_whole(cluster := Cluster.objects.get())
    runs = [
        (job.scheduler_id, job.incarnation, job.cause, run.number, run.exit.cause)
        for job in jobs_of(cluster)
        for run in runs_of(job)
    ]
    charged = sorted(round(charge.used["slots"] * (charge.end - charge.start)) for charge in charges_of(cluster))
    return sorted(runs), record_count(), charged


WHOLE = (
    [
        ("1", "1000", "application-error", 1, "application-error"),
        ("1", "9000", "succeeded", 1, "succeeded"),
        ("2", "1050", "succeeded", 1, "launch-failure"),
        ("2", "1050", "succeeded", 2, "launch-failure"),
        ("2", "1050", "succeeded", 3, "succeeded"),
        ("3", "1000", "succeeded", 1, "succeeded"),
        ("4", "1000", "succeeded", 1, "other"),
        ("4", "1000", "succeeded", 2, "succeeded"),
        ("5.2", "1000", "time-limit", 1, "time-limit"),
    ],
    10,
    [10, 10, 60, 108, 120, 280],
)


def test_reruns_reused_numbers_and_parallel_records(cluster, load):
    assert "10 new records, 0 already there" in load(LINES)
    assert rows() == WHOLE
    assert usage_by(present(cluster), "user") == [("alice", 8, 368, 578, 255), ("bob", 1, 10, 10, 30)]


@pytest.mark.parametrize(
    "files", [(LINES, LINES), (LINES[:7], LINES[4:]), (LINES[5:], LINES[:7]), (LINES[:2], LINES)], ids=range(4)
)
def test_twice_overlapping_or_newest_first_leaves_the_same_rows(cluster, load, files):
    for file in files:
        load(file)
    assert rows() == WHOLE
    assert find_job(present(cluster), "1").user == "bob"


def test_an_import_that_was_killed_is_resumed(load, monkeypatch):
    monkeypatch.setattr(imports, "BATCH", 3)
    charge, batches = imports.record_imported, iter((True, False))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):

        def dies_in_the_second_batch(*args):
            if not next(batches):
                raise KeyboardInterrupt
            charge(*args)

        patch.setattr(imports, "record_imported", dies_in_the_second_batch)
        load(LINES)
    assert "7 new records, 3 already there" in load(LINES)
    assert rows() == WHOLE


@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_gzip_a_byte_order_mark_and_other_line_ends_change_nothing(load, line_end):
    load(gzip.compress("".join(["\ufeff# Version\n", *LINES]).replace("\n", line_end).encode()))
    assert rows() == WHOLE


def test_bad_lines_are_skipped_and_named(load):
    printed = load(
        ["# comment\n", LINES[0], "all.q:node01:cut\n", record(job="x"), "y" * 2**21 + "\n", "{]\n", LINES[-1]]
    )
    assert "line 3: skipped, as it has 3 of the 45 fields" in printed
    assert "line 4: skipped, as its job_number is not a number" in printed
    assert "line 6: skipped, as it is not a whole record in JSON" in printed
    assert "2 new records, 0 already there, 4 bad lines skipped" in printed


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"qname        all.q\nhostname     node01\n", "is not an accounting file"),
        (json.dumps({"at": 1}).encode(), "no job_number"),
        (LINES[0].encode("utf-16"), "UTF-16"),
        (b"\xfd7zXZ\x00", "packed with xz"),
    ],
)
def test_a_file_that_is_not_accounting_is_refused(load, content, message):
    with pytest.raises(CommandError, match=message):
        load(content)
    assert not record_count()


def test_a_gzip_that_is_cut_short_keeps_what_came_before_and_fails(load):
    with pytest.raises(CommandError, match="was not read whole"):
        load(gzip.compress("".join(record(job=job) for job in range(1, 301)).encode())[:-200])
    assert 100 < record_count() < 300


def test_importing_what_polls_have_read_changes_nothing(db, command, tmp_path):
    cluster = recordings.load(cells.named("qdel-logged"))
    before = [job.stored for job in jobs_of(cluster)]
    (file := tmp_path / "accounting").write_text(cells.frames("qdel-logged")[-1].files["accounting"])
    assert "0 new records, 1 already there" in command("import_accounting", "lab", file)
    assert [job.stored for job in jobs_of(cluster)] == before
