import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scheduler_insight.schedulers.gridengine import GRID_ENGINE
from scheduler_insight.schedulers.gridengine.endings import follow
from scheduler_insight.sources.recording import Frame, RecordingSource, ReplaySource, read_frames, write_frames
from tests.support.cells import collect, frames, record

from .test_dialects import NOON

HEADER = "# Version: 8.1.9\n"
BOUNCE = record(job=9, submitted=0, start=0, end=0, failed=1)


def jobs(followed):
    return [receipt.application for receipt in followed.receipts]


def from_files(place, **files):
    return follow.follow(ReplaySource(Frame(NOON, files=files), GRID_ENGINE.stand_in), place)


@given(st.lists(st.integers(0, 1200), max_size=8))
def test_every_record_is_read_once_wherever_the_writing_stood(cuts):
    text = HEADER + record(job=1) + BOUNCE + BOUNCE + "".join(record(job=job) for job in (2, 3, 4))
    place = follow.Place()
    receipts = [r for cut in (*sorted(cuts), len(text)) for r in from_files(place, accounting=text[:cut]).receipts]
    assert [receipt.application for receipt in receipts] == ["1", "9", "9", "2", "3", "4"]
    assert len({receipt.key for receipt in receipts}) == 6


@pytest.mark.parametrize("packed", [False, True])
def test_the_rest_of_a_rotated_file_is_read_before_the_new_one(tmp_path, packed):
    live, place = tmp_path / "accounting", follow.Place()
    source = GRID_ENGINE.connect([], {"accounting": str(live)})
    live.write_text(HEADER + record(job=1))
    assert jobs(follow.follow(source, place)) == ["1"]
    old = (live.read_text() + record(job=2)).encode()
    (tmp_path / f"accounting.0{'.gz' * packed}").write_bytes(gzip.compress(old) if packed else old)
    live.unlink()
    assert jobs(follow.follow(source, place)) == ["2"]
    live.write_text(HEADER + record(job=3) + record(job=4) + record(job=5))
    assert jobs(follow.follow(source, place)) == ["3", "4", "5"]
    assert jobs(follow.follow(source, place)) == []


def test_a_first_poll_reads_only_the_end_of_a_long_file_and_later_ones_catch_up(monkeypatch):
    monkeypatch.setattr(follow, "FIRST_BYTES", 2 * len(record(job=100)) + 9)
    monkeypatch.setattr(follow, "MOST_BYTES", 3 * len(record(job=100)))
    lines, place = [record(job=job) for job in range(100, 115)], follow.Place()
    assert jobs(from_files(place, accounting="".join(lines[:10]))) == ["108", "109"]
    polls = [from_files(place, accounting="".join(lines)) for _ in range(2)]
    assert [(jobs(poll), poll.behind) for poll in polls] == [(["110", "111", "112"], True), (["113", "114"], False)]


def test_a_bad_line_costs_only_itself():
    followed = from_files(follow.Place(), accounting=record(job=1) + "garbage\n" + record(job=2))
    assert jobs(followed) == ["1", "2"]
    assert "Skipped 1 line" in followed.notices[0]


def test_a_recording_holds_no_secret_and_replays_the_same(tmp_path):
    frame = frames("healthy")[1]
    as_json = json.dumps({"job_number": 8, "owner": "bob", "submit_cmd_line": 'qsub -v A="placeholder-secret"'})
    univa = record(extra=":NONE:NONE:0:0:head:/home:qsub -v A=placeholder-secret")
    frame.files["accounting"] = f"{univa}{as_json}\n{as_json[:-4]}"
    assert "placeholder-secret" in frame.commands["qstat -xml -j *"].stdout
    recorder = RecordingSource(ReplaySource(frame, GRID_ENGINE.stand_in), GRID_ENGINE.redact)
    snapshot = GRID_ENGINE.collect(recorder, None, {})
    write_frames(file := tmp_path / "recording.jsonl", [recorder.frame])
    assert "placeholder" not in file.read_text() + repr(snapshot)
    assert len(snapshot.receipts) == 2
    assert collect(*read_frames(file)) == snapshot
