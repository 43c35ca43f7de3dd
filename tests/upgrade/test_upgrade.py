"""What an earlier release stored opens whole. `make.py` made the files, with that release's code."""

import lzma
import math
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from scheduler_insight.catalogue import store, transfer
from scheduler_insight.clusters.models import Cluster
from tests.support.services import postgres_program

from . import contents

RELEASE = Path(__file__).with_name("f74db4b")
# What is meant to differ now: patterns for the places that `differences` names, each with its reason.
MENDED = {
    r"rows > catalogue_reclassification > .*": "Every ending is read again, to learn whether a retry helps.",
    r"answers > ada > clusters/preempting/.*_0002/usage/ .*": "Two entries of one moment came in any order.",
}
# These tables have been converted. The API's answers show that all they held is still there.
CONVERTED = {
    *(
        f"history_{name}"
        for name in ["application", "run", "exitstate", "verdictspan", "blocker", "usage", "allocationattempt"]
    ),
    *(f"history_{name}" for name in ["receipt", "ruling", "shape", "word", "dailyuse"]),
    *("ledger_capacity", "ledger_standing", "ledger_charge", "ledger_preemption", "catalogue_reading"),
}
PROCESS_TREE = "Dump of the process-tree"


def differences(old, new, place=""):
    """New fields are none. A row that is missing is one, and so is a list of another length."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            # A cursor is good for one release.
            if key == "next" and value and new.get(key):
                continue
            yield from differences(value, new.get(key, "(missing)"), f"{place} > {key}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for number, pair in enumerate(zip(old, new, strict=True)):
            yield from differences(*pair, f"{place} > {number}")
    elif old != new and not (isinstance(old, float) and isinstance(new, float) and math.isclose(old, new)):
        yield place.removeprefix(" > "), old, new


def lost_only_arguments(old, new):
    """Of a text with a process tree, each process's line may have lost its end."""
    if not (isinstance(old, str) and isinstance(new, str) and PROCESS_TREE in old):
        return False
    kept = [line for line in old.splitlines() if not line.lstrip().startswith("|- ")]
    return all(line in new for line in kept) and old.count("|- ") == new.count("|- ")


def assert_whole(installation):
    """The first command upgrades the database."""
    read = f"from tests.upgrade import contents; contents.read_again({str(RELEASE / 'sqlite.json.xz')!r}, 'found.xz')"
    installation.run("shell", "--command", f"import sys; sys.path.append({str(RELEASE.parents[2])!r}); {read}")
    old = contents.load(RELEASE / f"{'postgresql' if 'DATABASE_URL' in installation.env else 'sqlite'}.json.xz")
    new = contents.load(installation.home / "found.xz")
    assert old["rows"].keys() - new["rows"].keys() == CONVERTED
    jobs = [
        *old["rows"]["history_application"],
        *(r for r in old["rows"]["history_receipt"].values() if r["ruling_id"]),
    ]
    assert len(new["rows"]["jobs_job"]) == len(jobs) > 150
    compared = {"answers": old["answers"], "rows": {k: v for k, v in old["rows"].items() if k not in CONVERTED}}
    unexplained = [
        f"{place}: {before!r:.300} became {after!r:.300}"
        for place, before, after in differences(compared, new)
        if not lost_only_arguments(before, after) and not any(re.fullmatch(pattern, place) for pattern in MENDED)
    ]
    assert not unexplained, "\n".join(unexplained[:40])
    assert "hunter2" in str(old["rows"]) and "hunter2" not in str(new)
    assert (new["signs_in"], new["poll_errors"]) == (True, [])


def put_in_place(installation):
    if url := installation.env.get("DATABASE_URL"):
        dump = lzma.decompress((RELEASE / "postgresql.sql.xz").read_bytes())
        psql = [postgres_program("psql"), "--set=ON_ERROR_STOP=1", url]
        subprocess.run(psql, input=dump, stdout=subprocess.DEVNULL, check=True)
    else:
        (installation.home / "data").mkdir()
        (installation.home / "data/insight.sqlite3").write_bytes(
            lzma.decompress((RELEASE / "insight.sqlite3.xz").read_bytes())
        )


def test_its_database_opens_whole(installation):
    put_in_place(installation)
    assert_whole(installation)
    assert not any(b"hunter2" in file.read_bytes() for file in (installation.home / "data").iterdir())


def test_an_upgrade_that_is_killed_again_and_again_loses_nothing(installation):
    put_in_place(installation)
    env = installation.env | {"DJANGO_SETTINGS_MODULE": "scheduler_insight.settings"}
    command, kills = [sys.executable, "-P", Path(__file__).with_name("killed.py")], 0
    # Steps that are done still commit, so each start is given longer.
    while (status := subprocess.run([*command, str(9 + 10 * kills)], env=env).returncode) == -signal.SIGKILL:
        kills += 1
    assert (status, kills > 3) == (0, True)
    assert_whole(installation)


def test_an_upgrade_without_room_is_refused_before_it_changes_anything(installation):
    put_in_place(installation)
    pending = installation.run("showmigrations").stdout
    (installation.home / "cramped.py").write_text("from scheduler_insight.settings import *\nDISK_GB = 0.001\n")
    installation.env |= {"PYTHONPATH": str(installation.home), "DJANGO_SETTINGS_MODULE": "cramped"}
    refused = installation.run("cluster", "list", check=False)
    assert refused.returncode == 1 and refused.stderr.startswith("The upgrade needs")
    assert installation.run("showmigrations").stdout == pending and "[ ]" in pending


def test_its_backup_opens_whole(installation):
    installation.run("restore", RELEASE / "backup.gz")
    assert_whole(installation)


@pytest.mark.parametrize("whole", [False, True])
def test_its_catalogue_export_imports(db, command, tmp_path, whole):
    Cluster.objects.create(name="yarn", kind="yarn")
    edits = (RELEASE / "rules.yaml").read_bytes()
    file = tmp_path / "rules.yaml"
    file.write_bytes(lzma.decompress((RELEASE / "whole-catalogue.yaml.xz").read_bytes()) if whole else edits)
    command("rules", "import", file)
    stored = store.stored_edits()
    assert stored["", "site.licence"].fields["runbook"] == "https://wiki.example.com/licences"
    assert stored["", "yarn.exit.physical-memory"].fields["advice"] == 'Zwölf GB is "the most" here.'
    assert stored["yarn", "yarn.exit.sigkill"].enabled is False
    assert whole or transfer.export(stored).encode() == edits
