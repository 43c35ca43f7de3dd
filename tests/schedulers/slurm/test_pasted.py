import json

import pytest

from tests.explain.paste.reading import explain
from tests.support.recordings import RECORDINGS, frames

PRINTED = [
    (truth.parent.relative_to(RECORDINGS).as_posix(), case)
    for truth in sorted(RECORDINGS.glob("slurm/*/*/truth.json"))
    for case in json.loads(truth.read_text()).get("pasted", ())
]
SEFF = """Job ID: 4411
Cluster: x
User/Group: ada/ada
State: OUT_OF_MEMORY (exit code 0)
Job Wall-clock time: 00:02:10
Memory Utilized: 3.90 GB
Memory Efficiency: 97.50% of 4.00 GB"""


def test_all_that_the_real_commands_printed():
    assert len(PRINTED) > 100
    for name, case in PRINTED:
        output = frames(name)[case["frame"]].commands[case["command"]]
        found = explain(output.stderr + output.stdout)
        assert found.verdict.cause in (case["cause"], *case.get("also", ())), (name, case)
        assert found.state == case.get("state", found.state), (name, case)
        assert found.verdict.facts.items() >= case.get("facts", {}).items(), (name, case)
        assert "CANARY" not in repr(found)


@pytest.mark.parametrize(
    ("text", "cause", "words"),
    [
        (SEFF, "memory-limit", "limit of 4 GB"),
        (
            "REASON   USER  TIMESTAMP  NODELIST\nKill task failed root 2026-03-01T10:00:00 n[1-2]",
            "node-unavailable",
            "n[1-2]",
        ),
        ("  812_[3-9] gpu  fit ada PD  0:00  1 (QOSMaxGRESPerUser)", "user-limit", "for one user"),
        ("JobID|State|ExitCode\n9|COMPLETED|0:0\n9.0|FAILED|2:0", "succeeded", "step 9.0"),
        (
            "JobId=5 JobName=x JobState=FAILED Reason=None UserId=a(1) QOS=normal JobState=RUNNING Reason=None",
            "none",
            "running",
        ),
    ],
)
def test_other_reports(text, cause, words):
    verdict = explain(text).verdict
    assert (verdict.cause, words in verdict.summary) == (cause, True)
