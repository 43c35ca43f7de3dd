"""No command deletes what it was not asked to."""

import io
from datetime import timedelta

import pytest
from django.core.management import CommandError
from django.utils import timezone
from msgspec.structs import replace

from scheduler_insight.alerts.models import Destination, Silence
from scheduler_insight.cli import files
from scheduler_insight.clusters.models import Cluster
from scheduler_insight.problems.models import Acknowledgement, Thresholds
from scheduler_insight.sources.base import Reply
from scheduler_insight.sources.recording import write_frames
from tests.support import recordings

BAD_NODE = recordings.path_of("bad-node")


@pytest.fixture
def annotated(command):
    command("replay", BAD_NODE, "--name", "lab")
    lab, now = Cluster.objects.get(), timezone.now()
    Destination.objects.create(name="on call", url="json://hooks.invalid", cluster=lab)
    Silence.objects.create(cluster=lab, by="olga", started_at=now, until=now + timedelta(days=1))
    Thresholds.objects.create(cluster=lab, wait_s=20, alert_failures=7)
    return Acknowledgement.objects.create(problem=lab.problems.earliest("pk"), by="olga", note="Ticket 4711", at=now)


def owners():
    """Of the destination, the silence, the thresholds and the note."""
    settings = [model.objects.get().cluster.name for model in (Destination, Silence, Thresholds)]
    return [*settings, Acknowledgement.objects.get().problem.cluster.name]


def typing(monkeypatch, answer):
    terminal = io.StringIO(answer)
    terminal.isatty = lambda: True
    monkeypatch.setattr("sys.stdin", terminal)


def test_replaying_again_keeps_what_people_typed(annotated, command):
    key = annotated.problem.key
    said = command("replay", BAD_NODE, "--name", "lab")
    assert "keeps 1 alert destination, 1 silence, 1 acknowledgement, its thresholds" in said
    assert (owners(), Cluster.objects.count(), Acknowledgement.objects.get().problem.key) == (["lab"] * 4, 1, key)


def test_a_note_on_a_problem_that_the_new_recording_lacks_stays_with_the_old(annotated, command):
    assert "stays as lab.old" in command("replay", recordings.path_of("healthy"), "--name", "lab")
    assert owners() == ["lab", "lab", "lab", "lab.old"]


def test_a_recording_that_cannot_be_read_replaces_nothing(annotated, command, tmp_path):
    frame = recordings.frames("healthy")[0]
    write_frames(file := tmp_path / "refused.jsonl", [replace(frame, replies=dict.fromkeys(frame.replies, Reply(403)))])
    with pytest.raises(CommandError, match="No frame"):
        command("replay", file, "--name", "lab")
    assert (owners(), Cluster.objects.get().pk) == (["lab"] * 4, annotated.problem.cluster_id)


@pytest.mark.parametrize(("answer", "flags", "goes"), [("\n", [], 0), ("", [], 0), ("y\n", [], 1), ("", ["--yes"], 1)])
def test_prune_asks_on_a_terminal(command, monkeypatch, answer, flags, goes):
    cluster = Cluster.objects.create(name="lab", kind="yarn")
    cluster.polls.create(at=timezone.now() - timedelta(days=9), ok=False)
    typing(monkeypatch, answer)
    if goes:
        command("prune", "lab", "--keep-days", 1, *flags)
    else:
        with pytest.raises(CommandError, match="Nothing was changed"):
            command("prune", "lab", "--keep-days", 1)
    assert cluster.polls.count() == 1 - goes


def test_record_overwrites_no_file(command, scheduler, tmp_path):
    Cluster.objects.create(name="lab", kind="yarn", urls=[scheduler(recordings.frames("healthy")[0]).url])
    (file := tmp_path / "kept").write_text("mine")
    with pytest.raises(CommandError, match="File exists"):
        command("record", "lab", file)
    assert file.read_text() == "mine"


@pytest.mark.parametrize("nameless", [True, False])
def test_a_backup_overwrites_no_file_that_appears_meanwhile(tmp_path, monkeypatch, nameless):
    if not nameless:
        monkeypatch.delattr("os.O_TMPFILE", raising=False)
    with pytest.raises(FileExistsError), files.new_private_file(file := tmp_path / "backup") as draft:
        draft.write(b"later")
        file.write_text("first")
    with files.new_private_file(other := tmp_path / "other") as draft:
        draft.write(b"whole")
    assert {path: path.read_text() for path in tmp_path.iterdir()} == {file: "first", other: "whole"}
    assert other.stat().st_mode & 0o777 == 0o600
