"""The lab's user-limit-factor scenario on older ResourceManagers, saved by the `record` command."""

import pytest

from scheduler_insight.sources.recording import read_frames
from tests.support.fixes import first_change
from tests.support.recordings import RECORDINGS, collect, verdicts_of


@pytest.mark.parametrize(
    ("version", "words"),
    [("3.2.4", "Hit user capacity maximum limit"), ("3.3.6", "Queue hits user max-capacity limit")],
)
def test_the_verdict_fix_and_activities_are_those_of_3_4(version, words):
    snapshot = collect(*read_frames(RECORDINGS / "yarn-older" / f"{version}-user-limit.jsonl.xz"))
    verdict = verdicts_of(snapshot)[1]
    assert (snapshot.version, verdict.cause, verdict.basis, verdict.facts["queue"]) == (
        version,
        "user-limit",
        "reported",
        "root.adhoc",
    )
    assert first_change(verdict).settings == ["yarn.scheduler.capacity.root.adhoc.user-limit-factor=2.4"]
    assert words in {attempt.text for attempt in snapshot.attempts}
