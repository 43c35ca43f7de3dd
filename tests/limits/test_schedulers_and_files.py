import gzip
import itertools
import lzma
import time

import pytest
from django.core.management import CommandError

from scheduler_insight.clusters.models import Cluster
from scheduler_insight.schedulers import SCHEDULERS
from scheduler_insight.schedulers.gridengine.reading import documents
from scheduler_insight.sources.base import JSON, ErrorKind, Reply, SourceError
from scheduler_insight.sources.commands import CommandOptions, CommandSource
from scheduler_insight.sources.http import HttpOptions, HttpSource
from tests.support import cells
from tests.support.imported import job_count
from tests.support.recordings import frames

from .capped import capped

MB = 1 << 20
HEALTHY = frames("healthy")[1]
GIGABYTE = gzip.compress(bytes(8 * MB)) * 128
OK = b"HTTP/1.1 200 OK\r\n"
LAUGHS = '<!DOCTYPE a [<!ENTITY e0 "ha">' + "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9)) + "]>"


@pytest.fixture
def answering(scheduler):
    """A source whose server writes these pieces, one after another."""

    def start(pieces, pause=0, **options):
        def write(handler):
            for piece in pieces:
                handler.wfile.write(piece)
                time.sleep(pause)
            return True

        server = scheduler(HEALTHY)
        server.interfere = write
        return HttpSource([server.url], HttpOptions(**options))

    return start


def trouble_of(call):
    with pytest.raises(SourceError) as raised:
        call()
    return raised.value.trouble


@pytest.mark.parametrize("status", [OK, b"HTTP/1.1 302 Found\r\nLocation: /\r\n"], ids=["reply", "redirect"])
@pytest.mark.parametrize("limit", ["a reply, once unpacked"])
def test_a_reply_that_unpacks_to_a_gigabyte(limit, answering, status):
    source = answering([status, b"Content-Encoding: gzip\r\n\r\n", GIGABYTE])
    with capped(limit, holding_mb=256):
        assert trouble_of(lambda: source.get(source.endpoints[0], "/")) == ErrorKind.TOO_LARGE


@pytest.mark.parametrize(
    ("start", "drip"),
    [
        (b"", b"H"),
        (OK + b"Server: ", b"x"),
        (b"", b"HTTP/1.1 100 Continue\r\n\r\n"),
        (OK + b"\r\n", b" "),
        (OK + b"Transfer-Encoding: chunked\r\n\r\n0\r\n", b"x"),
    ],
    ids=["status", "header", "interim replies", "body", "trailer"],
)
@pytest.mark.parametrize("limit", ["time for a reply"])
def test_a_reply_that_drips(limit, answering, start, drip):
    # It would go on for a minute, and then end with another trouble or none.
    source = answering(itertools.chain([start], itertools.repeat(drip, 1200)), pause=0.05, timeout_s=0.4)
    began = time.monotonic()
    with capped(limit):
        assert trouble_of(lambda: source.get(source.endpoints[0], "/")) == ErrorKind.TOO_SLOW
    assert time.monotonic() - began < 30


@pytest.mark.parametrize("piece", [b"A: b\r\n" * 1000, b"x" * 6000], ids=["many", "long"])
@pytest.mark.parametrize("limit", ["headers of a reply"])
def test_headers_without_end(limit, answering, piece):
    source = answering(itertools.chain([OK], itertools.repeat(piece)))
    with capped(limit):
        assert trouble_of(lambda: source.get(source.endpoints[0], "/")) == ErrorKind.UNREACHABLE


@pytest.mark.parametrize("limit", ["a command's output"])
def test_a_command_that_prints_without_end(limit):
    with capped(limit, holding_mb=256):
        assert trouble_of(lambda: CommandSource(CommandOptions(), {}, str).run("yes")) == ErrorKind.TOO_LARGE


@pytest.mark.parametrize("limit", ["time for a command"])
def test_a_command_that_hangs(limit):
    source = CommandSource(CommandOptions(timeout_s=0.3), {}, str)
    with capped(limit):
        assert trouble_of(lambda: source.run("sleep", "600")) == ErrorKind.TOO_SLOW


@pytest.mark.parametrize("kind", ["yarn", "mesos"])
@pytest.mark.parametrize("limit", ["nesting of a reply's JSON"])
def test_json_nested_without_end(limit, scheduler, kind):
    server, body = scheduler(HEALTHY), '{"a":' * MB
    server.interfere = lambda handler: Reply(200, JSON, body)
    source = HttpSource([server.url], HttpOptions())
    with capped(limit):
        assert trouble_of(lambda: SCHEDULERS[kind].collector.collect(source, None, {})) == ErrorKind.UNREADABLE


@pytest.mark.parametrize(
    ("limit", "text", "says"),
    [
        ("nesting of a reply's XML", "<job_info>" + "<a>" * 3 * MB, "200 deep"),
        ("entities in XML", f"{LAUGHS}<job_info>&e9;</job_info>", "declares an entity"),
    ],
    ids=["nesting", "entities"],
)
def test_xml_from_a_command(limit, text, says):
    with capped(limit), pytest.raises(SourceError, match=says):
        documents.parse(text, "qstat", "job_info")


@pytest.mark.parametrize(
    ("limit", "content", "holding_mb", "says"),
    [
        (
            "a line of a recording, once unpacked",
            lzma.compress(bytes(8 * MB), preset=0) * 256,
            512,
            "longer than 512 MB",
        ),
        ("nesting of a recording", b"[" * 8 * MB, 0, "not a frame"),
    ],
    ids=["size", "nesting"],
)
def test_a_recording(command, tmp_path, limit, content, holding_mb, says):
    (tmp_path / "frames").write_bytes(content)
    with capped(limit, holding_mb), pytest.raises(CommandError, match=says):
        command("replay", tmp_path / "frames", "--name", "lab")
    assert not Cluster.objects.exists()


@pytest.mark.parametrize(
    ("content", "size", "says"),
    [
        ("", 1 << 30, "20 MB"),
        ("<allocations>" + "<queue>" * MB, 0, "200 deep"),
        (f"{LAUGHS}<a>&e9;</a>", 0, "Entit"),
    ],
    ids=["size", "nesting", "entities"],
)
@pytest.mark.parametrize("limit", ["a scheduler's XML file"])
def test_a_schedulers_xml_file(limit, command, tmp_path, content, size, says):
    with (tmp_path / "a.xml").open("w") as file:
        file.write(content)
        file.truncate(size or None)
    with capped(limit), pytest.raises(CommandError, match=says):
        command("cluster", "add", "lab", "--kind", "yarn", "--url", "http://127.0.0.1:1", "--scheduler-xml", file.name)


@pytest.mark.parametrize("limit", ["a line of accounting, once unpacked"])
def test_a_line_of_accounting_that_unpacks_past_the_cap(limit, command, tmp_path):
    Cluster.objects.create(name="cell", kind="gridengine")
    long_line = gzip.compress(b"x" * 8 * MB) * 20
    (tmp_path / "a.gz").write_bytes(long_line + gzip.compress(b"\n" + cells.record().encode()))
    with capped(limit):
        assert "longer than 1 MB" in command("import_accounting", "cell", tmp_path / "a.gz")
    assert job_count(Cluster.objects.get()) == 1


@pytest.mark.parametrize("limit", ["lines before the first record"])
def test_a_gigabyte_of_other_lines(limit, command, tmp_path):
    Cluster.objects.create(name="cell", kind="gridengine")
    (tmp_path / "a.gz").write_bytes(gzip.compress(b"x\n" * MB) * 512)
    with capped(limit), pytest.raises(CommandError, match="accounting"):
        command("import_accounting", "cell", tmp_path / "a.gz")


@pytest.mark.parametrize(
    ("limit", "start", "holding_mb", "says"),
    [
        ("the header of a backup", b'{"format":"scheduler-insight-backup-', 0, "not a whole backup"),
        ("a line of a backup, once unpacked", None, 512, "longer than 512 MB"),
        ("nesting of a backup", b"[" * MB + b"\n", 0, "recursion"),
    ],
    ids=["header", "size", "nesting"],
)
def test_a_backup(transactional_db, command, tmp_path, limit, start, holding_mb, says):
    command("backup", tmp_path / "whole.gz")
    with gzip.open(tmp_path / "whole.gz") as whole:
        header = b"" if "header" in limit else whole.readline()
    (tmp_path / "a.gz").write_bytes(gzip.compress(header + (start or b"")) + GIGABYTE)
    with capped(limit, holding_mb), pytest.raises(CommandError, match=says):
        command("restore", tmp_path / "a.gz")
