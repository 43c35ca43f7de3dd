"""The kinds of crash that mutated replies have shown, each with its right result."""

import json

import pytest
from msgspec.structs import replace

from scheduler_insight.clusters.models import Cluster
from scheduler_insight.clusters.snapshots import latest_snapshot, pack
from scheduler_insight.domain.snapshot import Snapshot
from scheduler_insight.domain.soundness import LONGEST_KEY, Unsound, shortened
from scheduler_insight.sources.base import ErrorKind
from tests.support.clusters import NOW
from tests.support.jobs import jobs_of
from tests.support.mutations import LONG
from tests.support.recordings import frames, poll_frame

YARN, CELL, MESOS = "yarn/3.4.3/user-limit-factor", "gridengine/8.1.9/licence-used-up", "mesos/1.11.0/quota-limit"


def poll_with(recording, old, new, number=1):
    """A frame in which every `old` reads `new`."""
    cluster = Cluster.objects.create(name="lab", kind=recording.partition("/")[0], recording=True)
    frame, escaped = frames(recording)[number], json.dumps(new)[1:-1]
    changed = replace(
        frame,
        replies={call: replace(r, body=r.body.replace(old, escaped)) for call, r in frame.replies.items()},
        commands={call: replace(o, stdout=o.stdout.replace(old, new)) for call, o in frame.commands.items()},
    )
    assert changed != frame
    return poll_frame(cluster, changed)


@pytest.mark.parametrize(("recording", "queue"), [(YARN, "adhoc"), (MESOS, "analytics")])
def test_a_long_name_that_a_user_chose_is_shortened_alike_everywhere(db, recording, queue):
    result = poll_with(recording, queue, LONG)
    assert result.ok, result.error
    (path,) = result.cluster.queues.filter(path__contains=LONG[:100]).values_list("path", flat=True)
    assert jobs_of(result.cluster, queue=path)


@pytest.mark.parametrize(
    ("recording", "old", "new", "said"),
    [
        (CELL, "alice", LONG, "names a user with more than 600 characters"),
        (CELL, "all.q", "", "has a nameless queue"),
        (CELL, "<JB_job_number>", "<JB_job_number>a.", "lists a job with the number 'a."),
    ],
    ids=lambda value: value[:20],
)
def test_what_no_scheduler_sends_is_refused_by_name(db, recording, old, new, said):
    result = poll_with(recording, old, new)
    assert (result.trouble, said in result.error) == (ErrorKind.UNREADABLE, True), result.error


@pytest.mark.parametrize(
    ("recording", "old", "new", "said"),
    [
        (YARN, "node1.lab", LONG, "1 node (its id has more than 600 characters"),
        ("yarn/3.4.3/fair-am-share", "root.adhoc", "root", "1 queue (below root"),
        (MESOS, "1024.0", "1e308", "Expected `float` <= 1e+18"),
    ],
    ids=lambda value: value[:20],
)
def test_an_odd_record_is_left_out_with_a_notice(db, recording, old, new, said):
    result = poll_with(recording, old, new)
    assert result.ok, result.error
    assert said in " ".join(result.cluster.notices)


@pytest.mark.parametrize(("recording", "name"), [(YARN, "adhoc"), (CELL, "builtin"), (MESOS, "analytics")])
def test_a_nul_is_never_stored(db, recording, name):
    result = poll_with(recording, name, "a\0b")
    assert result.ok, result.error
    assert "\\x00" not in repr(latest_snapshot(result.cluster))


@pytest.mark.parametrize("amount", ["INFINITY", "1e308", "9" * 400], ids=lambda amount: amount[:8])
def test_an_endless_amount_leaves_a_snapshot_that_can_be_read_back(db, amount):
    result = poll_with(CELL, "matlab=2", f"matlab={amount}")
    assert result.ok, result.error
    assert latest_snapshot(result.cluster).consumed == {}


def test_a_snapshot_that_could_not_be_read_back_is_not_stored():
    with pytest.raises(Unsound, match=r"out of range.*metrics"):
        pack(Snapshot(at=NOW, kind="yarn", metrics={"used": float("inf")}))


def test_long_keys_stay_apart():
    first, second = shortened(f"{LONG}a"), shortened(f"{LONG}b")
    assert (len(first), first == second, shortened(first)) == (LONGEST_KEY, False, first)
