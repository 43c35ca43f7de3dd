"""SPNEGO with a real MIT KDC, before a recorded ResourceManager that checks every ticket."""

import base64
import os
import socket
import subprocess
import time
from contextlib import suppress

import gssapi
import pytest

from scheduler_insight.clusters.models import Cluster
from scheduler_insight.sources.base import Reply
from scheduler_insight.worker.poll import poll_now
from tests.support.jobs import job_of
from tests.support.recordings import frames
from tests.support.services import Service

FRAME = frames("user-limit-factor")[1]
REALM = "INSIGHT.TEST"
BRIEF_S = 3
CONFIGURATION = """
[libdefaults]
default_realm = {realm}
dns_lookup_kdc = false
dns_lookup_realm = false
dns_canonicalize_hostname = false
qualify_shortname = ""
rdns = false
udp_preference_limit = 1
[realms]
{realm} = {{
kdc = 127.0.0.1:{port}
kdc_listen = 127.0.0.1:{port}
kdc_tcp_listen = 127.0.0.1:{port}
database_name = {folder}/principals
key_stash_file = {folder}/stash
}}
[logging]
kdc = STDERR
"""
pytestmark = pytest.mark.django_db


class Kdc(Service):
    def admin(self, query):
        subprocess.run(["/usr/sbin/kadmin.local", "-q", query], check=True, capture_output=True)

    def keytab(self, principal, options=""):
        file = self.folder / f"{principal.replace('/', '-')}.keytab"
        self.admin(f"addprinc -randkey +requires_preauth {options} {principal}")
        self.admin(f"ktadd -k {file} {principal}")
        return file

    def logins(self, principal):
        lines = (self.folder / "log").read_text().splitlines()
        return sum("AS_REQ" in line and "ISSUE" in line and f" {principal}@" in line for line in lines)

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.wait(60)

    def _command(self):
        return ["/usr/sbin/krb5kdc", "-n"]

    def _answers(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port), 1):
            return True


@pytest.fixture(scope="module")
def kdc():
    kdc = Kdc()
    (file := kdc.folder / "krb5.conf").write_text(CONFIGURATION.format(realm=REALM, port=kdc.port, folder=kdc.folder))
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {"KRB5_CONFIG": file, "KRB5_KDC_PROFILE": file, "KRB5RCACHEDIR": kdc.folder}.items():
            patch.setenv(name, str(value))
        create = ["/usr/sbin/kdb5_util", "create", "-s", "-r", REALM, "-P", os.urandom(8).hex()]
        subprocess.run(create, check=True, capture_output=True)
        with kdc:
            kdc.service = kdc.keytab("HTTP/localhost")
            yield kdc


@pytest.fixture
def manager(kdc, scheduler):
    server = scheduler(FRAME)
    server.address, server.callers = server.url.replace("127.0.0.1", "localhost"), []
    own = gssapi.Credentials(usage="accept", store={"keytab": str(kdc.service)})

    def check(handler):
        scheme, _, ticket = (handler.headers["Authorization"] or "").partition(" ")
        if scheme != "Negotiate":
            return Reply(401, headers={"WWW-Authenticate": "Negotiate"})
        context = gssapi.SecurityContext(creds=own, usage="accept")
        context.step(base64.b64decode(ticket))
        server.callers.append(str(context.initiator_name))

    server.interfere = check
    return server


@pytest.fixture
def add(command, manager):
    def run(*options, name="lab", url=manager.address):
        return command("cluster", "add", name, "--kind", "yarn", "--url", url, *options)

    return run


def test_the_command_gives_a_verdict_with_nothing_but_a_keytab(kdc, manager, add):
    assert "is active" in add("--keytab", kdc.keytab("insight"))
    cluster, logins = Cluster.objects.get(), kdc.logins("insight")
    assert poll_now(cluster).ok and poll_now(cluster).ok
    assert job_of(cluster).cause == "user-limit"
    assert manager.callers == [f"insight@{REALM}"] * len(manager.requests)
    assert kdc.logins("insight") == logins > 0


def test_each_cluster_has_its_own_principal(kdc, manager, add):
    for name in ("one", "two"):
        add("--keytab", kdc.keytab(name), "--principal", name, name=name)
    for name in ("one", "two", "one"):
        assert poll_now(Cluster.objects.get(name=name)).ok
        assert manager.callers[-1] == f"{name}@{REALM}"


def test_a_ticket_that_has_ended_is_fetched_again(kdc, add):
    add("--keytab", kdc.keytab("brief", f"-maxlife {BRIEF_S}s"))
    before = kdc.logins("brief")
    time.sleep(BRIEF_S + 1)
    assert poll_now(Cluster.objects.get()).ok
    assert kdc.logins("brief") > before


def test_no_ticket_gets_into_a_recording(kdc, manager, add, command, tmp_path):
    add("--keytab", kdc.keytab("recorder"))
    manager.interfere = lambda handler: Reply(403, "text/html", f"Refused: {handler.headers['Authorization']}")
    with pytest.raises(Exception, match="403"):
        command("record", "lab", tmp_path / "lab.jsonl")
    assert '"Refused: Negotiate [hidden]' in (tmp_path / "lab.jsonl").read_text()


def test_each_mistake_is_named(kdc, manager, add, tmp_path):
    assert "--keytab" in add(name="none")

    good, old = kdc.keytab("careful"), kdc.keytab("rotated")
    kdc.admin("cpw -randkey rotated")
    (tmp_path / "text").write_text("not a keytab")
    assert "klist -k" in add("--keytab", old, name="old")
    assert "klist -k" in add("--keytab", tmp_path / "text", name="text")
    assert "klist -k" in add("--keytab", good, "--principal", "nobody", name="nobody")
    assert "host name of the service's HTTP/ principal" in add("--keytab", good, name="number", url=manager.url)

    fresh = kdc.keytab("fresh")
    kdc.stop()
    try:
        assert "check that the KDC is up" in add("--keytab", fresh, name="down")
    finally:
        kdc.start()
    assert manager.callers == []
