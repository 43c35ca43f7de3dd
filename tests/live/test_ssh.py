"""`--ssh` against a real sshd on loopback."""

import json
import os
import shutil
import signal
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from scheduler_insight.schedulers.gridengine import SCHEDULER as GRID_ENGINE
from scheduler_insight.schedulers.gridengine.qconf import Qconf
from scheduler_insight.schedulers.gridengine.qmaster import Qmaster
from scheduler_insight.schedulers.lastgood import LastGood
from scheduler_insight.sources.base import SourceError
from tests.support.services import Service

from .gridengine_lab import cell as cells
from .test_gridengine import cell

__all__ = ["cell"]

SERVER = """ListenAddress 127.0.0.1:{port}
HostKey {folder}/host
AuthorizedKeysFile {folder}/authorized
PidFile none
StrictModes no
PasswordAuthentication no
SetEnv HOME={folder}
"""
CLIENT = """Host head
HostName 127.0.0.1
Port {port}
HostKeyAlias head
IdentityFile {folder}/login
IdentitiesOnly yes
IdentityAgent none
UserKnownHostsFile {folder}/known
GlobalKnownHostsFile /dev/null
KexAlgorithms curve25519-sha256
"""
SHARING = "ControlMaster auto\nControlPath {folder}/shared\nControlPersist 60\n"


class Sshd(Service):
    """Its folder holds an `ssh` that is the real one with a configuration of its own, which knows it as `head`."""

    def __init__(self):
        super().__init__()
        folder, self._ssh = self.folder, shutil.which("ssh")
        for key in ("host", "login"):
            subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
        shutil.copy(folder / "login.pub", folder / "authorized")
        (folder / "known").write_text(f"head {(folder / 'host.pub').read_text()}")
        (folder / "server").write_text(SERVER.format(port=self.port, folder=folder))
        self.configure(CLIENT)
        script(folder / "ssh", f'exec {self._ssh} -F {folder}/client "$@"')
        if not os.geteuid():
            Path("/run/sshd").mkdir(exist_ok=True)

    def configure(self, text):
        (self.folder / "client").write_text(text.format(port=self.port, folder=self.folder))

    def stop(self, how=signal.SIGTERM):
        subprocess.run([self.folder / "ssh", "-O", "exit", "head"], capture_output=True, check=False)
        super().stop(how)

    def _command(self):
        return ["/usr/sbin/sshd", "-D", "-e", "-f", self.folder / "server"]

    def _answers(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True
        return False


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


@pytest.fixture
def sshd(monkeypatch):
    with Sshd() as server:
        monkeypatch.setenv("PATH", f"{server.folder}{os.pathsep}{os.environ['PATH']}")
        yield server


def test_a_cell_is_polled_over_ssh_although_a_host_has_left_dns(sshd, cell, command):
    def why(job):
        command("poll", "lab")
        # Warnings come before it.
        return json.loads(command("why", "lab", job, "--json").splitlines()[-1])

    sshd.configure(CLIENT + SHARING)
    cell.scheduler(schedd_job_info="false")
    cell.queue("all.q", slots=4)
    cell.host("node03", complex_values="slots=1")
    holder = cell.submit("alice", "first", "-q all.q@node03")
    cells.until(lambda: cell.state(holder) == "r", "the first job runs")
    job = cell.submit("bob", "second", "-q all.q@node03", script="exit 3")
    names = cell.path("etc/hosts")
    names.write_text(names.read_text().replace("node02", "renamed"))

    place = ("--ssh", "head", "--bin", cell.wrappers, "--accounting", cell.accounting)
    added = command("cluster", "add", "lab", "--kind", "gridengine", *place)
    assert "SGE 8.1.9 answers on head" in added
    assert "did not show node02" in added
    verdict = why(job)["verdict"]
    assert [held["id"] for held in verdict["holders"]] == [holder]
    assert any("exechost complex_values slots=2 node03" in fix["command"] for fix in verdict["fixes"])

    cell.admin("qdel", holder)
    cells.until(lambda: cell.records(job), "the second job has run")
    ended = why(job)
    assert (ended["state"], ended["verdict"]["facts"]["exit_code"]) == ("failed", 3)


def test_more_hosts_than_fit_in_one_argument(sshd, tmp_path):
    script(tmp_path / "qconf", 'for word; do [ "$word" = -se ] || echo "hostname $word"; done')
    source = GRID_ENGINE.connection.open([], {"ssh": "head", "bin": str(tmp_path)})
    names = [f"node{number:05}.cluster.example.org" for number in range(4500)]
    shown = Qconf(Qmaster(source, LastGood(None, source.now()))).show("host", names, names)
    assert (list(shown.settings), shown.unread) == (names, [])


@pytest.mark.parametrize(
    ("emptied", "trouble", "said"),
    [
        ("authorized", "not-authorised", "Permission denied"),
        ("known", "not-authorised", "Host key verification failed"),
        (None, "unreachable", "Connection refused"),
    ],
)
def test_a_login_that_cannot_work_says_why_without_a_question(sshd, emptied, trouble, said):
    if emptied:
        (sshd.folder / emptied).write_text("")
    else:
        sshd.stop()
    with pytest.raises(SourceError, match=said) as raised:
        GRID_ENGINE.connection.open([], {"ssh": "head"}).run("qstat")
    assert raised.value.trouble == trouble
