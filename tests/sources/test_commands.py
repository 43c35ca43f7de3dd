import os

import pytest
from django.core.management import CommandError

from scheduler_insight.clusters.models import Cluster
from scheduler_insight.sources.base import SourceError
from scheduler_insight.sources.commands import CommandOptions, CommandSource

# Does what sshd does with a command: gives it to a shell, after a login script that prints.
SSH = 'for last; do :; done; echo "Welcome"; exec sh -c "$last"'


@pytest.fixture
def program(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")

    def write(name, script):
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)

    write("ssh", SSH)
    return write


@pytest.fixture(params=["", "head"], ids=["local", "ssh"])
def source(request, tmp_path, program):
    options = CommandOptions(bin=str(tmp_path), ssh=request.param, timeout_s=2, max_reply_mb=1)
    return CommandSource(options, {"TZ": "UTC0"}, lambda name: str(tmp_path / name))


def test_arguments_stay_words_and_odd_bytes_cost_nothing(source, program):
    program("qstat", r'printf "%s|" "$TZ" "$@"; printf "\374"; echo warned >&2; exit 3')
    output = source.run("qstat", "-u", "*", "a b; echo $HOME")
    assert (output.exit, output.stdout, output.stderr) == (3, "UTC0|-u|*|a b; echo $HOME|\ufffd", "warned")


def test_a_file_is_read_from_an_offset_or_from_its_end(source, tmp_path):
    (tmp_path / "it's a file").write_bytes(b"0123\n5678\xff")
    pieces = [source.read("it's a file", start, 4) for start in (3, -2, -99)]
    assert [(p.start, p.data, p.size) for p in pieces] == [(3, b"3\n56", 10), (8, b"8\xff", 10), (0, b"0123", 10)]
    with pytest.raises(SourceError, match="There is no file"):
        source.read("missing", 0, 4)


@pytest.mark.parametrize(
    ("script", "trouble", "advice"),
    [(None, "not-found", "--bin"), ("sleep 600", "too-slow", "--timeout"), ("yes", "too-large", "--max-reply-mb")],
)
def test_a_command_that_is_missing_hangs_or_floods(source, program, script, trouble, advice):
    if script:
        program("qstat", script)
    with pytest.raises(SourceError, match=advice) as raised:
        source.run("qstat")
    assert raised.value.trouble == trouble


def test_a_refused_login_fails_the_poll_with_its_reason(command, program):
    program("ssh", "echo 'ada@head: Permission denied (publickey).' >&2; exit 255")
    assert "The ssh login to head was refused" in command(
        "cluster", "add", "cell", "--kind", "gridengine", "--ssh", "head"
    )
    with pytest.raises(CommandError, match="Permission denied"):
        command("poll", "cell")
    assert Cluster.objects.get().polls.get().trouble == "not-authorised"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--kind", "gridengine", "--ssh=-oProxyCommand=x"], "is not a host"),
        (["--kind", "gridengine", "--ssh", "head", "--bin", "bin"], "whole path on head"),
        (["--kind", "gridengine", "--bin", "/no/such/folder"], "There is no folder"),
        (["--kind", "gridengine", "--url", "http://head"], "--url does not apply to Grid Engine"),
        (["--kind", "yarn", "--ssh", "head"], "--ssh does not apply to YARN"),
        (["--kind", "yarn"], "needs --url"),
    ],
)
def test_options_that_cannot_work_are_refused(command, options, message):
    with pytest.raises(CommandError, match=message):
        command("cluster", "add", "cell", *options)
    assert not Cluster.objects.exists()


def test_the_cell_of_the_shell_that_adds_it_is_kept_for_the_process_that_polls(command, program, monkeypatch):
    program("qstat", 'echo "cell $SGE_CELL, ports $SGE_QMASTER_PORT $SGE_EXECD_PORT" >&2; exit 1')
    with monkeypatch.context() as shell:
        shell.setenv("SGE_CELL", "west")
        shell.setenv("SGE_QMASTER_PORT", "6444")
        command("cluster", "add", "cell", "--kind", "gridengine")
    with pytest.raises(CommandError, match="cell west, ports 6444 6445"):
        command("poll", "cell")


def test_a_character_that_straddles_two_reads_stays_whole(monkeypatch):
    monkeypatch.setattr("scheduler_insight.sources.commands.CHUNK_BYTES", 1)
    monkeypatch.setattr("scheduler_insight.sources.commands.UNDECODED_BYTES", 0)
    assert CommandSource(CommandOptions(), {}, str).run("printf", "größe €").stdout == "größe €"


def test_a_command_that_is_too_long_is_not_taken_for_a_missing_one(source):
    with pytest.raises(SourceError, match="Argument list too long") as raised:
        source.run("qconf", "x" * 2**21)
    assert raised.value.trouble == "unreadable"
