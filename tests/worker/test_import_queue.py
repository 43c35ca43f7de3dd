import pytest
from django.core.management import CommandError

from scheduler_insight.clusters.models import Cluster
from scheduler_insight.jobs.usage import usage_by
from scheduler_insight.worker import import_queue, imports, tasks
from tests.support.cells import record
from tests.support.imported import job_count
from tests.support.jobs import present


@pytest.fixture
def file(db, tmp_path, monkeypatch):
    monkeypatch.setattr(imports, "BATCH", 100)
    Cluster.objects.create(name="hpc", kind="gridengine", paused=True)
    (file := tmp_path / "accounting").write_text("".join(record(job) for job in range(1, 251)) + "torn\n")
    return file


def stored():
    cluster = Cluster.objects.get()
    return (
        job_count(cluster),
        cluster.jobs.exclude(scale=None).count(),
        sum(used.runs for used in usage_by(present(cluster), "user")),
    )


def test_an_import_is_handed_over_and_resumed_after_its_worker_stops(command, file):
    assert "Nothing runs that could take them up" in command("import_accounting", "hpc", file, "--background")
    assert command("import_accounting", "hpc", "--status") == f"{file}: waiting.\n"

    import_queue.import_next(may_go_on=lambda: False)
    assert stored() == (100, 100, 100)
    assert "% read at" in command("import_accounting", "hpc", "--status")

    assert "imports" in tasks.due()
    tasks.do("imports")
    assert stored() == (250, 250, 250)
    assert "imports" not in tasks.due()
    status = command("import_accounting", "hpc", "--status")
    assert "150 new records, 100 already there, 1 bad line skipped" in status
    assert "line 251: skipped" in status


def test_a_cancelled_import_stops_after_its_batch(command, file):
    command("import_accounting", "hpc", file, "--background")
    import_queue.import_next(may_go_on=lambda: bool(command("import_accounting", "hpc", "--cancel")))
    assert stored()[0] < 250
    assert "imports" not in tasks.due()


def test_a_file_that_the_worker_cannot_see_holds_up_no_other(command, file, tmp_path):
    (local := tmp_path / "local").write_text(record(999))
    command("import_accounting", "hpc", local, file, "--background")
    local.unlink()
    tasks.do("imports")
    tasks.do("imports")
    assert stored()[0] == 250
    with pytest.raises(CommandError, match="must see the file under the same path"):
        command("import_accounting", "hpc", "--status")


def test_files_and_status_exclude_each_other(command, file):
    for arguments in ([], [file, "--status"]):
        with pytest.raises(CommandError, match="Give either"):
            command("import_accounting", "hpc", *arguments)
