"""Every recording is read as its truth.json says. A new recording needs no new test."""

import json

import msgspec
import pytest

from scheduler_insight.jobs.queries import find_job
from scheduler_insight.worker.recordings import open_replay
from tests.support.jobs import present

from .support.recordings import RECORDINGS

TRUTHS = sorted(RECORDINGS.rglob("truth.json"))


def test_the_recordings_are_there():
    assert len(TRUTHS) >= 60


@pytest.mark.parametrize("truth", TRUTHS, ids=lambda path: "/".join(path.parts[-4:-1]))
def test_state_cause_facts_holders_and_words_are_as_staged(db, truth):
    expected = json.loads(truth.read_text())["expect"]
    replay = open_replay(truth.with_name("frames.jsonl.xz"), "lab")
    assert all(0 <= case["frame"] < replay.frames for case in expected)
    for number, poll in enumerate(replay.polls()):
        assert poll.trouble != "internal"
        for case in (case for case in expected if case["frame"] == number):
            app = find_job(present(replay.cluster), case["id"])
            verdict = app.verdict
            assert app.state == case.get("state", app.state), case
            assert verdict.cause in (case["cause"], *case.get("also", ())), case
            facts = case.get("facts", {})
            assert {name: verdict.facts.get(name) for name in facts} == pytest.approx(facts), case
            lead = f"{verdict.summary} {verdict.root_cause.text if verdict.root_cause else ''} {verdict.next_step}"
            fixes = msgspec.json.encode(verdict.fixes).decode()
            assert all(words.lower() in lead.lower() for words in case.get("mentions", ())), (case, lead)
            assert all(words in fixes for words in case.get("fix_mentions", ())), (case, fixes)
            assert not any(words in lead + fixes for words in case.get("avoids", ())), (case, lead, fixes)
            if case.get("holders"):
                assert {holder.id for holder in verdict.holders} - {case["id"]} == set(case["holders"]) - {case["id"]}
