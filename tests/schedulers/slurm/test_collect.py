import re
from datetime import timedelta

import msgspec
import pytest
from msgspec.structs import replace

from scheduler_insight.schedulers.slurm import commands
from scheduler_insight.schedulers.slurm.reading.values import gres, hosts, seconds
from scheduler_insight.sources.base import Output, SourceError
from scheduler_insight.sources.recording import RecordingSource
from tests.support.recordings import load
from tests.support.slurm import SLURM, collect, edited, frames, named, source_of, verdicts
from tests.web.support import text_of


@pytest.mark.parametrize(
    ("text", "expected"),
    [("30", 1800), ("30:00", 1800), ("1:00:00", 3600), ("2-0", 172800), ("1-01:30", 91800), ("soon", None)],
)
def test_durations(text, expected):
    assert seconds(text) == expected


def test_lists_of_nodes_and_of_devices():
    assert hosts("a[08-10],b,r[1-2]n[1,3]") == ("a08", "a09", "a10", "b", "r1n1", "r1n3", "r2n1", "r2n3")
    assert gres("gpu:a100:2(IDX:0,3),gpu:v100:1,fpga") == {
        **{"gpus": 3, "gres/gpu:a100": 2, "gres/gpu:v100": 1, "gres/fpga": 1}
    }


def test_odd_names_stay_whole():
    names = {app.name for app in collect(frames("odd-names")[0]).applications.values()}
    assert {"a|~|b|c", "first line\nsecond line", "caf\ufffd", "x JobState=FAILED Reason=Licenses"} < names


@pytest.mark.parametrize("number", ["99999", "27265"])
def test_a_name_forges_no_row(number):
    frame = frames("odd-names")[0]
    real = next(line for line in frame.commands[commands.QUEUE].stdout.split("\n") if line.startswith("27265"))
    forged = real.replace("27265", number).replace("RUNNING", "FAILED")
    frame = edited(frame, commands.QUEUE, ("second line|~|", f"second line|~|\n{forged}"))
    frame.commands[f"{commands.QUEUE} --jobs=27265"] = Output(0, real)
    apps = collect(frame).applications
    assert (len(apps), apps["27265"].state) == (7, "running")


@pytest.mark.parametrize("scenario", ["healthy", "odd-names"])
def test_no_comment_or_submit_line_is_stored_or_recorded(scenario):
    for frame in frames(scenario):
        recorder = RecordingSource(source_of(frame), SLURM.collector.redact)
        snapshot = SLURM.collector.collect(recorder, None, {})
        assert b"CANARY" not in msgspec.json.encode((snapshot, recorder.frame))
        assert collect(recorder.frame).applications == snapshot.applications


def test_a_hidden_queue_is_not_shown_as_an_empty_one():
    with pytest.raises(SourceError, match="PrivateData hides"):
        collect(frames("private-data")[0])


def test_it_works_without_slurmdbd_and_says_what_is_missing():
    frame = edited(frames("exit-codes")[1], commands.CONFIGURATION, ("accounting_storage/slurmdbd", "none"))
    frame = replace(frame, commands={line: o for line, o in frame.commands.items() if not line.startswith("sacct")})
    assert [notice[:29] for notice in collect(frame).notices] == ["This cluster has no slurmdbd."]
    assert verdicts(frame)["20888"].facts["exit_code"] == 3


def test_the_further_calls_are_optional():
    frame = frames("cpus-fragmented")[0]
    del frame.commands[commands.DETAILS]
    assert (collect(frame).notices, verdicts(frame)["7954"].cause) == ((), "no-node-fits")


def test_a_job_that_leaves_unseen_vanishes_only_when_sacct_has_long_had_no_record():
    first, gone, back = frames("daemons-down")[:3]
    header = commands.ACCOUNTING_FIELDS.replace(",", commands.DELIMITER)
    silent = replace(back, commands=back.commands | {commands.accounting("now-1hours"): Output(0, header)})
    late, given_up = (replace(silent, at=gone.at + timedelta(minutes=n)) for n in (1, 20))
    assert [verdicts(first, gone, last)["49054"].cause for last in (late, given_up)] == ["other", "vanished"]


def test_a_requeued_job_keeps_its_identity_and_its_runs():
    every = frames("node-fail-requeued")
    seen = [collect(*every[: n + 1]).applications["84418"] for n in range(len(every))]
    assert len({app.incarnation for app in seen}) == 1
    assert [(run.node, run.state) for run in seen[-1].runs] == [("node01", "failed"), ("node02", "succeeded")]


def test_an_exit_status_that_sacct_cuts_outlives_the_row_in_squeue():
    ended = frames("signals")[1]
    forgotten = replace(ended, commands=ended.commands | {commands.QUEUE: Output(0)})
    assert verdicts(ended, forgotten)["3397"].facts["exit_code"] == 139


def test_pages_use_its_words_and_show_its_fair_share(reader):
    cluster = load(named("busy-day"))
    pages = {path: text_of(reader.get(f"/clusters/lab/{path}")) for path in ("", "queues/", "shares/", "nodes/gpu01/")}
    assert "7 jobs wait while" in pages[""]
    assert "Busiest partitions" in pages[""]
    assert re.search(r"carol 50\S* \S+ \S+ Has used [\d.]+ times its share", pages["shares/"]), pages["shares/"][
        300:2500
    ]
    assert "By account" in pages["shares/"]
    assert "4 GPUs" in pages["nodes/gpu01/"]
    assert not cluster.discrepancies.exists()
