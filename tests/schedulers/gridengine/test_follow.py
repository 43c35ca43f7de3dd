import gzip
import json
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from scheduler_insight.clusters.models import Cluster
from scheduler_insight.schedulers.gridengine import SCHEDULER as GRID_ENGINE
from scheduler_insight.schedulers.gridengine.endings import follow
from scheduler_insight.sources.recording import Frame, RecordingSource, ReplaySource, read_frames, write_frames
from tests.support.cells import collect, frames, record
from tests.support.recordings import poll_frame

from .test_dialects import NOON

HEADER = "# Version: 8.1.9\n"
BOUNCE = record(job=9, submitted=0, start=0, end=0, failed=1)


def jobs(followed):
    return [record.application for record in followed.records]


def from_files(place, **files):
    return follow.follow(ReplaySource(Frame(NOON, files=files), GRID_ENGINE.collector.stand_in), place)


@given(st.lists(st.integers(0, 1200), max_size=8))
def test_every_record_is_read_once_wherever_the_writing_stood(cuts):
    text = HEADER + record(job=1) + BOUNCE + BOUNCE + "".join(record(job=job) for job in (2, 3, 4))
    place = follow.Place()
    records = [r for cut in (*sorted(cuts), len(text)) for r in from_files(place, accounting=text[:cut]).records]
    assert [record.application for record in records] == ["1", "9", "9", "2", "3", "4"]
    assert len({record.key for record in records}) == 6


@pytest.mark.parametrize("packed", [False, True])
def test_the_rest_of_a_rotated_file_is_read_before_the_new_one(tmp_path, packed):
    live, place = tmp_path / "accounting", follow.Place()
    source = GRID_ENGINE.connection.open([], {"accounting": str(live)})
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
    monkeypatch.setattr(follow, "MAX_BYTES", 3 * len(record(job=100)))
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
    recorder = RecordingSource(ReplaySource(frame, GRID_ENGINE.collector.stand_in), GRID_ENGINE.collector.redact)
    snapshot = GRID_ENGINE.collector.collect(recorder, None, {})
    write_frames(file := tmp_path / "recording.jsonl", [recorder.frame])
    assert "placeholder" not in file.read_text() + repr(snapshot)
    assert len(snapshot.records) == 2
    assert collect(*read_frames(file)) == snapshot


def lines_of(numbers):
    return "".join(record(job=job, end=2000 + job) for job in numbers)


def test_json_lines_are_found_beside_a_file_that_is_no_longer_written(tmp_path):
    def as_json(job):
        return json.dumps({"job_number": job, "owner": "bob", "end_time": 2000 + job}) + "\n"

    (common := tmp_path / "default/common").mkdir(parents=True)
    source, place = GRID_ENGINE.connection.open([], {"root": str(tmp_path)}), follow.Place()
    assert "It appears when a job ends" in follow.follow(source, place).notices[0]
    (live := common / "accounting.jsonl").write_text(as_json(1))
    followed = follow.follow(source, place)
    assert (jobs(followed), followed.notices) == (["1"], [])
    (common / "accounting").write_text(record(job=9))
    (common / "accounting.jsonl.0").write_text(as_json(1) + as_json(2))
    live.write_text(as_json(3))
    assert [jobs(follow.follow(source, place)) for _ in range(2)] == [["9", "2", "3"], []]


@pytest.mark.parametrize("new", [2, 300])
@pytest.mark.parametrize(
    "trimmed",
    [
        lambda text: {"accounting": text[text.index(lines_of([600])) :]},
        lambda text: {"accounting": text[70_001:]},
        lambda text: {"accounting": lines_of([100]) + text[text.index(lines_of([600])) :]},
        lambda text: {"accounting": text[text.index(lines_of([600])) :], "accounting.0": lines_of(range(100, 600))},
    ],
    ids=["old lines", "within a line", "but for the first", "into an archive"],
)
def test_a_trimmed_file_is_resumed_after_the_last_record_seen(monkeypatch, trimmed, new):
    place, seen = follow.Place(), lines_of(range(100, 1000)) + BOUNCE
    from_files(place, accounting=seen)
    monkeypatch.setattr(follow, "MAX_BYTES", 40 * len(BOUNCE))
    monkeypatch.setattr(follow, "HEAD_BYTES", 5 * len(BOUNCE))
    files = trimmed(seen + lines_of(range(1000, 1000 + new)))
    polls = [from_files(place, **files) for _ in range(10)]
    assert [job for poll in polls for job in jobs(poll)] == [str(job) for job in range(1000, 1000 + new)]
    assert not any(poll.notices for poll in polls)


def test_a_file_that_was_replaced_is_read_whole_however_old_its_records():
    place = follow.Place()
    from_files(place, accounting=lines_of([500, 501]))
    followed = from_files(place, accounting=lines_of([1, 2, 3]))
    assert jobs(followed) == ["1", "2", "3"]
    assert "was replaced" in followed.notices[0]


def test_no_ending_is_lost_when_the_qmasters_clock_steps_back(db):
    cluster, frame = Cluster.objects.create(name="cell", kind="gridengine"), frames("success")[0]
    now, text = int(frame.at.timestamp()), ""
    for job, end in enumerate((now, now - 600, now - 86400, now - 590), 1):
        text += record(job=job, submitted=end - 70, start=end - 60, end=end, status=3)
        assert poll_frame(cluster, replace(frame, at=frame.at + timedelta(seconds=job), files={"accounting": text})).ok
    assert dict(cluster.jobs.values_list("scheduler_id", "state")) == dict.fromkeys("1234", "failed")
