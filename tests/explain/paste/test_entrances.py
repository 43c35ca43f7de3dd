"""The page, the API and the command."""

import json

import pytest
from django.core.management import CommandError
from django.db import connection
from django.test.utils import CaptureQueriesContext

from scheduler_insight.explain.pasted import MAX_BYTES
from tests.support.catalogue import RULE, cluster_with_unknown_failures, save

from .reading import text_of


def ask(api, **body):
    return api.post("/api/v1/explain/", body, "application/json")


def test_the_api_leaves_out_what_the_text_does_not_give(api):
    answer = ask(api, text="\0Container preempted by scheduler").json()
    assert (answer["scheduler"], answer["verdict"]["cause"], answer["lines"]) == ("yarn", "preempted", [1])
    assert not {"id", "state", "user"} & answer.keys()
    nothing = ask(api, text="Good morning").json()
    assert (nothing["recognised"], nothing["verdict"]["summary"]) == (False, "Nothing recognised.")


def test_local_rules_and_advice_apply(api):
    cluster_with_unknown_failures()
    save(**RULE, cluster="lab", advice="Clean up.")
    assert ask(api, text=RULE["examples"][0]).json()["recognised"] is False
    verdict = ask(api, text=RULE["examples"][0], cluster="lab").json()["verdict"]
    assert (verdict["summary"], verdict["advice"]) == ("/scratch/1 was full.", "Clean up.")


def test_the_page_marks_lines_shows_text_as_text_and_stores_nothing(reader):
    with CaptureQueriesContext(connection) as queries:
        reply = reader.post("/explain/", {"text": "<script>x</script>\n" + text_of("fair-am-share")})
    assert "<script>x" not in reply.text
    assert [(line.number, line.marked) for line in reply.context["lines"]] == [(1, False), (2, True)]
    assert {query["sql"].split()[0] for query in queries} == {"SELECT"}
    assert "no-store" in reply["Cache-Control"]


def test_more_than_5_mb_is_refused_everywhere(api, reader, command, tmp_path):
    text = "é" * (MAX_BYTES // 2 + 1)
    (file := tmp_path / "big.log").write_text(text)
    assert ask(api, text=text).status_code == 413
    assert "larger than 5 MB" in reader.post("/explain/", {"text": text}).context["form"].errors["text"][0]
    with pytest.raises(CommandError, match="larger than 5 MB"):
        command("explain", file)


def test_the_command_prints_a_line_for_each_file(command, tmp_path):
    (first := tmp_path / "a").write_bytes(text_of("quota").encode("utf-8-sig") + b"\n\xff")
    (second := tmp_path / "b").write_text(text_of("sorter-short"))
    lines = command("explain", "--json", first, second).splitlines()
    assert [json.loads(line)["verdict"]["cause"] for line in lines] == ["user-limit", "ledger-violation"]
    assert command("explain", first).startswith("The quota rule per_user/1 allows alice no more.\n")
    with pytest.raises(CommandError, match="No such file"):
        command("explain", tmp_path / "missing")
