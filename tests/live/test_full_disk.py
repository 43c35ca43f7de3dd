"""A disk that is really full, and a kill in the middle of a write. Mounting the disk needs root."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
import requests

from tests.support import recordings
from tests.support.processes import Installation, until
from tests.upgrade.test_upgrade import RELEASE, assert_whole, put_in_place

MAKE_ACCOUNTING = Path(__file__).parent.parent / "lab/gridengine/make_accounting.py"


class Disk:
    def __init__(self, folder):
        self.folder, self._filler = folder, folder / "filler"

    def leave(self, kb):
        self.clear()
        with self._filler.open("wb") as file:
            os.posix_fallocate(file.fileno(), 0, psutil.disk_usage(self.folder).free - (kb << 10))

    def clear(self):
        self._filler.unlink(missing_ok=True)


@pytest.fixture
def disk(tmp_path):
    (folder := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=24m", "tmpfs", folder]).returncode:
        pytest.skip("This account may not mount a tmpfs")
    try:
        yield Disk(folder)
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def assert_one_sentence(done, part="room"):
    assert (done.returncode, len(done.stderr.splitlines()), part in done.stderr) == (1, 1, True), done.stderr


def test_an_install_without_room_is_finished_later(disk):
    site = Installation(disk.folder)
    disk.leave(kb=200)
    assert_one_sentence(site.run("cluster", "list", check=False))
    disk.clear()
    assert "There are no clusters" in site.run("cluster", "list").stderr


def test_an_upgrade_an_import_and_a_backup_without_room_lose_nothing(disk, tmp_path):
    site = Installation(disk.folder)
    put_in_place(site)
    disk.leave(kb=150)
    assert_one_sentence(site.run("cluster", "list", check=False))
    disk.clear()
    assert_whole(site)

    with (accounting := tmp_path / "accounting").open("w") as file:
        subprocess.run([sys.executable, MAKE_ACCOUNTING, "1500"], stdout=file, check=True)
    disk.leave(kb=100)
    assert_one_sentence(site.run("import-accounting", "licensed", accounting, check=False))
    assert_one_sentence(site.run("backup", disk.folder / "backup.gz", check=False), "no backup was made")
    assert not list(disk.folder.glob("*backup*"))
    disk.clear()
    assert "1,500 new records" in site.run("import-accounting", "licensed", accounting).stdout


def test_serve_says_briefly_that_it_cannot_store_and_recovers(disk, scheduler, tmp_path):
    site = Installation(tmp_path, SCHEDULER_INSIGHT_HOME=str(disk.folder), SCHEDULER_INSIGHT_LEASE_S="2")
    manager = scheduler(recordings.frames("healthy")[1])
    site.run("cluster", "add", "lab", "--kind", "yarn", "--url", manager.url, "--interval", "1")
    with site.serving("serve") as address:

        def status():
            return requests.get(f"{address}/healthz").status_code

        assert status() == 200
        disk.leave(kb=0)
        until(lambda: status() == 503)
        until(lambda: "cannot store anything" in (tmp_path / "serve.log").read_text())
        disk.clear()
        asked = len(manager.requests)
        until(lambda: len(manager.requests) > asked and status() == 200)
    log = (tmp_path / "serve.log").read_text()
    assert "Traceback" not in log and len(log.splitlines()) < 12, log


def test_a_backup_that_is_killed_leaves_nothing_and_can_be_made_again(tmp_path):
    site = Installation(tmp_path)
    site.run("restore", RELEASE / "backup.gz")
    (folder := tmp_path / "backups").mkdir()
    process = psutil.Popen([site.command, "backup", folder / "insight.gz"], env=site.env)

    def written():
        """Its open file has no name yet."""
        with suppress(OSError):
            files = Path(f"/proc/{process.pid}/fd").iterdir()
            return any(file.readlink().parent == folder and file.stat().st_size for file in files)

    while not written():
        assert process.poll() is None, "It finished before it could be killed"
    process.send_signal(signal.SIGKILL)
    assert (process.wait(), list(folder.iterdir())) == (-signal.SIGKILL, [])
    assert "Saved" in site.run("backup", folder / "insight.gz").stdout
