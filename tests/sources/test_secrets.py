import json
import logging
import xml.etree.ElementTree as ET
from xml.sax.saxutils import escape

import pytest

from scheduler_insight.sources.base import Output
from scheduler_insight.sources.recording import Frame, ReplaySource
from scheduler_insight.sources.secrets import LogFormatter, SecretFreeSource, document_without_secrets, without_secrets

ROW = "\t|- 1622 1105 1099 1099 (java) 28 103 1468665856 333750 "
QUOTING = [
    (
        f"FULL_CMD_LINE\n{ROW}java Job -p CANARY \n{ROW}sh -c CANARY\n\nKilled",
        f"FULL_CMD_LINE\n{ROW}…\n{ROW}…\n\nKilled",
    ),
    ("\t|- 7 1 7 7 (a (b) c) 0 0 4 7 run CANARY", "\t|- 7 1 7 7 (a (b) c) 0 0 4 7 …"),
    (
        f"Diagnostic messages truncated, showing last 65536 chars out of 70000:\n...b -p CANARY\n{ROW}x",
        f"Diagnostic messages truncated, showing last 65536 chars out of 70000:\n…\n{ROW}…",
    ),
    (
        "/bin/bash: line 1: 4711 Killed                  /usr/bin/java Job CANARY\nnext",
        "/bin/bash: line 1: 4711 Killed                  /usr/bin/java …\nnext",
    ),
    (
        "bash: line 1:  4711 Segmentation fault      (core dumped) ./solve CANARY",
        "bash: line 1:  4711 Segmentation fault      (core dumped) ./solve …",
    ),
    ("  env:\n    A -> CANARY\n\n  command:\n    java \\ \n      CANARY\n\nnext", "  env:\n…\n\n  command:\n…\n\nnext"),
    ("stderr :\n   CANARY \\ \n      1><LOG_DIR>/stdout", "stderr :\n   … \\ \n      1><LOG_DIR>/stdout"),
    ("Full command array for failed execution: \n[nice, CANARY]", "Full command array for failed execution: \n…"),
    ('execvp(/bin/job, "/bin/job" "CANARY") failed: No such file', "execvp(/bin/job, …) failed: No such file"),
    ("Could not invoke docker run -e A=CANARY image", "Could not invoke docker run …"),
    ("sqoop import --password CANARY --table t", "sqoop import --password … --table t"),
    ("['load', '--db-password', 'a CANARY'] returned 1", "['load', '--db-password', …] returned 1"),
    ("-Dfs.s3a.secret.key=CANARY PGPASSWORD='a CANARY' run", "-Dfs.s3a.secret.key=… PGPASSWORD=… run"),
    ("jdbc:mysql://db/x?user=a&password=CANARY&ssl=true", "jdbc:mysql://db/x?user=a&password=…&ssl=true"),
    ("postgres://etl:CAN@ARY@db:5432/x refused", "postgres://etl:…@db:5432/x refused"),
    ("{'api_key': 'CANARY', 'n': 1}", "{'api_key': '…', 'n': 1}"),
    ("sent Authorization: Bearer CANARY.x", "sent Authorization: Bearer …"),
    ("CREATE USER a IDENTIFIED BY 'CANARY'", "CREATE USER a IDENTIFIED BY …"),
]


@pytest.mark.parametrize(("text", "kept"), QUOTING)
def test_a_secret_is_cut_and_the_rest_is_kept_in_every_kind_of_reply(text, kept):
    assert without_secrets(text) == without_secrets(kept) == kept
    as_json = json.dumps({"a": 'say "x"', "b": [text], "c": 1})
    for body in (as_json, as_json.replace("/", "\\/").replace("=", "\\u003d")):
        assert json.loads(document_without_secrets(body)) == {"a": 'say "x"', "b": [kept], "c": 1}
    assert ET.fromstring(document_without_secrets(f"<a><b>{escape(text)}</b></a>")).findtext("b") == kept


@pytest.mark.parametrize(
    "text",
    [
        "Failed to renew token: Kind: HDFS_DELEGATION_TOKEN, Service: ha-hdfs:ns",
        "token (token for alice: HDFS_DELEGATION_TOKEN owner=alice, renewer=yarn) is expired",
        "(-l abaqus_token=5,secret=true) cannot run globally because it offers only gc:abaqus_token=2.000000",
        "Access denied for user 'etl' (using password: YES); try --password-file /etc/key",
        "/bin/bash: line 1: /usr/java/default/bin/java: No such file or directory",
        "see http://rm.lab:8088/cluster/app/application_1_0001 or mail ops@example.com",
    ],
)
def test_the_schedulers_own_words_stay(text):
    assert without_secrets(text) == text


@pytest.mark.parametrize("piece", range(1, 60, 7))
def test_a_long_xml_reply_loses_its_secrets_wherever_it_is_divided(monkeypatch, piece):
    monkeypatch.setattr("scheduler_insight.sources.secrets.XML_PIECE", piece)
    reply = "<all>" + "<job><name>plain</name><said>run --password {} now</said></job>\n" * 3 + "</all>"
    assert document_without_secrets(reply.format(*["CANARY"] * 3)) == reply.format(*"………")


def test_a_reply_that_is_cut_short_loses_the_secret_and_stays_unreadable():
    kept = document_without_secrets('{"diagnostics": "run --password CANA')
    assert "CANA" not in kept
    with pytest.raises(json.JSONDecodeError):
        json.loads(kept)


def test_a_daemons_log_keeps_its_offsets_and_settings_stay_whole():
    log = 'né|W|job 7.1 failed because: execvp(job, "job" "CANARY") failed\nnext\n'
    frame = Frame(None, files={"messages": log}, commands={"qconf": Output(0, "token=abaqus", "bad password=CANARY")})
    source = SecretFreeSource(ReplaySource(frame, None))
    read = source.read("messages", 0, 1000).data
    assert (b"CANARY" in read, read.index(b"\nnext")) == (False, log.encode().index(b"\nnext"))
    assert source.run("qconf") == Output(0, "token=abaqus", "bad password=…")


def test_a_logged_traceback_loses_its_secrets():
    error = ValueError(f"cannot read\n{ROW}java CANARY")
    record = logging.LogRecord("", logging.ERROR, "", 0, "to %s", ("redis://:CANARY@db",), (ValueError, error, None))
    assert LogFormatter().format(record) == f"to redis://:…@db\nValueError: cannot read\n{ROW}…"
