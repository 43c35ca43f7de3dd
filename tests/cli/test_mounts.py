from types import SimpleNamespace

import pytest
from django.db import connection

from scheduler_insight.cli import checks, main, mounts

pytestmark = pytest.mark.skipif(connection.vendor != "sqlite", reason="Only SQLite has a file")


@pytest.fixture
def mounted(monkeypatch, tmp_path):
    """Puts the database in `home/data`, with file systems mounted on the given folders in turn."""
    (tmp_path / "home/data").mkdir(parents=True)
    monkeypatch.setitem(connection.settings_dict, "NAME", tmp_path / "home/data/insight.sqlite3")

    def mount(*table):
        found = [SimpleNamespace(mountpoint=str(tmp_path / folder), fstype=kind) for folder, kind in table]
        monkeypatch.setattr("psutil.disk_partitions", lambda all: found)

    return mount


@pytest.mark.parametrize(
    ("table", "refused"),
    [
        ([("", "ext4"), ("home", "autofs"), ("home", "nfs4")], True),
        ([("", "lustre")], True),
        ([("home", "fuse.sshfs")], True),
        ([("home/data", "xfs"), ("home", "nfs")], False),
        ([("", "ext4"), ("home/da", "nfs")], False),
        ([], False),
    ],
)
def test_the_nearest_mount_decides(mounted, table, refused):
    mounted(*table)
    assert ("SCHEDULER_INSIGHT_HOME" in mounts.network_mount_refusal()) == refused


def test_a_link_is_followed_and_existing_data_is_to_be_moved(mounted, tmp_path):
    (tmp_path / "shared").mkdir()
    (tmp_path / "shared/file").touch()
    (tmp_path / "home/data/insight.sqlite3").symlink_to(tmp_path / "shared/file")
    mounted(("", "ext4"), ("shared", "nfs"))
    assert f"move all of {tmp_path / 'shared'} to a local disk" in mounts.network_mount_refusal()


@pytest.mark.parametrize("arguments", [["serve"], ["restore", "-"], ["migrate", "history"]])
def test_commands_and_doctor_refuse_before_they_open_the_file(mounted, tmp_path, monkeypatch, arguments):
    mounted(("home", "nfs"))
    monkeypatch.setattr("django.setup", lambda: None)
    with pytest.raises(SystemExit, match=r"network file system \(nfs\)"):
        main._run(arguments)
    assert checks.database().grade == checks.Grade.FAIL
    assert not list((tmp_path / "home/data").iterdir())
