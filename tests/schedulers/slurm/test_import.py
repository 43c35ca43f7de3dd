"""sacct's output as people save it."""

import gzip
import json
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from django.core.management import CommandError

from scheduler_insight.clusters.models import Cluster
from scheduler_insight.schedulers.slurm import commands
from scheduler_insight.schedulers.slurm.endings.sacct import Reader
from tests.support.jobs import jobs_of
from tests.support.recordings import load
from tests.support.slurm import frames, named

TEXT = frames("busy-day")[-1].commands[commands.accounting("now-1hours")].stdout
HEADER, *ROWS = [line.split(commands.DELIMITER) for line in TEXT.splitlines()]
TABLE = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
ENDED = [row for row in TABLE if "." not in row["JobID"] and row["End"] != "Unknown"]
USUAL = ["JobID", "JobName", "User", "Account", "Partition", "State", "ExitCode", "Submit", "Start", "End", "AllocTRES"]


def dated(cell, column):
    is_time = column in ("Submit", "Start", "End") and cell.isdecimal()
    return f"{datetime.fromtimestamp(int(cell), ZoneInfo('Asia/Tokyo')):%Y-%m-%dT%H:%M:%S}" if is_time else cell


def saved(columns, rows=TABLE, join="|".join):
    return "".join(f"{join(cells)}\n" for cells in (columns, *([dated(row[c], c) for c in columns] for row in rows)))


def fixed(width):
    def join(cells):
        return " ".join((cell if len(cell) <= width else f"{cell[: width - 1]}+").rjust(width) for cell in cells)

    first, _, rest = saved(USUAL, join=join).partition("\n")
    return f"{first}\n{join(['-' * width] * len(USUAL))}\n{rest}"


FORMS = {
    "as polled": TEXT.encode(),
    "-P": saved(USUAL).encode(),
    "-p": saved(USUAL, join=lambda cells: "|".join([*cells, ""])).encode(),
    "another order": saved(USUAL[::-1]).encode(),
    "without steps": saved(USUAL, [row for row in TABLE if "." not in row["JobID"]]).encode(),
    "gzipped": gzip.compress(saved(USUAL).encode()),
    "from Windows": b"\xef\xbb\xbf" + saved(USUAL).replace("\n", "\r\n").encode(),
    "two files in one": (saved(USUAL, TABLE[:20]) + saved(USUAL, TABLE[20:])).encode(),
    "fixed columns": fixed(60).encode(),
}


@pytest.fixture
def run(db, command, tmp_path):
    Cluster.objects.create(name="site", kind="slurm", options={"time_zone": "Asia/Tokyo"})

    def imported(data, name="site"):
        (file := tmp_path / "sacct.txt").write_bytes(data)
        return command("import_accounting", name, str(file))

    return imported


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_jobs_and_the_totals_of_sacct(run, command, form):
    run(FORMS[form])
    jobs = jobs_of(Cluster.objects.get())
    assert {(job.scheduler_id, job.name, int(job.ended_at.timestamp())) for job in jobs} == {
        (row["JobID"], row["JobName"], int(row["End"])) for row in ENDED
    }
    assert {job.cause for job in jobs} == {"succeeded", "application-error", "memory-limit", "time-limit", "killed"}
    totals = [json.loads(line) for line in command("usage", "site", "--json").splitlines()]
    assert sum(row["wallclock_s"] for row in totals) == sum(int(row["ElapsedRaw"]) for row in ENDED)


@pytest.mark.parametrize(
    ("text", "why"),
    [
        (saved([column for column in USUAL if column != "User"]), "the column User is missing"),
        (fixed(19), "is cut short with +"),
        (saved(USUAL).partition("\n")[2], "does not name the columns"),
    ],
)
def test_a_file_that_cannot_be_used_gets_the_right_command(run, text, why):
    with pytest.raises(CommandError, match="Save it with: sacct -a") as refused:
        run(text.encode())
    assert why in str(refused.value)
    assert not jobs_of(Cluster.objects.get())


def test_what_polls_have_stored_is_not_counted_again(run):
    cluster = load(named("busy-day"))
    before = cluster.jobs.count()
    assert ": 0 new records" in run(TEXT.encode(), "lab")
    assert cluster.jobs.count() == before


@pytest.mark.parametrize(
    "lines",
    [
        ("JobID,User,State,Start,End,AllocTRES", '7,ada,FAILED,1790000000,1790000060,"cpu=4,mem=1G"'),
        ('"JobID"|"User"|"State"|"Start"|"End"|"AllocCPUS"', '"7"|"ada"|"FAILED"|"1790000000"|"1790000060"|"4"'),
        ("JobID | User | State | Start | End | AllocCPUS", "7 | ada | FAILED | 1790000000 | 1790000060 | 4"),
    ],
)
def test_a_file_that_a_spreadsheet_has_saved_again(lines):
    reader = Reader()
    *_, record = (reader.read(line.encode()) for line in (*lines, ""))
    assert (record.application, record.user, record.wallclock_s, record.slots) == ("7", "ada", 60, 4)
