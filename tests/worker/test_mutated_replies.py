"""Whatever a scheduler answers, a poll gives a result or a clear error, and the next good poll is unharmed.

MUTATIONS=3000 runs this wide, over every recording. MUTATION_SEED=1 draws other cases.
"""

import os
import random
import re
import signal
import traceback
from contextlib import contextmanager
from datetime import timedelta

import pytest
from django.db import transaction
from msgspec.structs import replace

from scheduler_insight.clusters.models import Cluster
from scheduler_insight.clusters.snapshots import latest_snapshot
from scheduler_insight.sources.base import ErrorKind
from scheduler_insight.sources.recording import ReplaySource, read_frames
from scheduler_insight.worker.poll import poll
from tests.support.mutations import MutatedSource
from tests.support.recordings import RECORDINGS, poll_frame

CASES = int(os.environ.get("MUTATIONS", 24))
SEED = os.environ.get("MUTATION_SEED", "0")
CASES_PER_RECORDING = 12
ENDLESS_CPU_S = 10


@pytest.mark.parametrize("kind", ["yarn", "gridengine", "mesos"])
def test_a_mutated_reply_gives_a_result_or_a_clear_error(db, caplog, kind):
    paths = sorted(path for path in RECORDINGS.glob(f"{kind}/*/*/frames.jsonl.xz") if path.parent.name != "busy-day")
    random.Random(SEED).shuffle(paths)
    faults, mutated = {}, 0
    for round_ in range(CASES // CASES_PER_RECORDING):
        path = paths[round_ % len(paths)]
        for changes, fault in _outcomes(kind, path, f"{SEED}-{round_}", caplog):
            mutated += bool(changes)
            if fault:
                print(fault, changes, path.parent.name, flush=True)
                faults.setdefault(fault, []).append((len(changes), changes, str(path.parent.relative_to(RECORDINGS))))

    assert mutated > CASES / 2
    assert not faults, "\n".join(f"{len(cases)} of {fault}\n    {min(cases)[1:]}" for fault, cases in faults.items())


def _outcomes(kind, path, seed, caplog):
    frames = list(read_frames(path))
    number = random.Random(seed).randrange(len(frames))
    frame, stand_in = frames[number], Cluster(kind=kind).scheduler.collector.stand_in
    pk = Cluster.objects.create(name=seed, kind=kind, recording=True).pk
    if number:
        poll_frame(Cluster.objects.get(pk=pk), frames[number - 1])
    with transaction.atomic():
        cluster, untouched = Cluster.objects.get(pk=pk), MutatedSource(frame, stand_in, random.Random())
        readable, names = poll(cluster, untouched).ok, _names(latest_snapshot(cluster))
        transaction.set_rollback(True)

    for case in range(CASES_PER_RECORDING if untouched.calls else 0):
        rng = random.Random(f"{seed}-{case}")
        what = {"name": rng.choice(names)} if names and case % 4 == 0 else {"call": rng.choice(untouched.calls)}
        source = MutatedSource(frame, stand_in, rng, **what)
        with transaction.atomic():
            fault = _fault(pk, source, caplog)
            later = ReplaySource(replace(frame, at=frame.at + timedelta(seconds=1)), stand_in)
            if readable and not fault and (harm := _fault(pk, later, caplog, must_succeed=True)):
                fault = f"the next poll: {harm}"
            transaction.set_rollback(True)
        yield source.changes, fault
    Cluster.objects.filter(pk=pk).delete()


def _names(snapshot):
    if not snapshot:
        return []
    apps, nodes = snapshot.applications.values(), snapshot.nodes.values()
    names = {name for app in apps for name in (app.id, app.name, app.user, app.project)}
    names |= {name for node in nodes for name in (node.id, node.host, node.partition, *node.total)}
    return sorted({*names, *(path.rpartition(".")[2] for path in snapshot.queues), *snapshot.queues} - {""})


def _fault(pk, source, caplog, must_succeed=False):
    caplog.clear()
    try:
        with _stopped_if_endless():
            result = poll(Cluster.objects.get(pk=pk), source)
    except Exception as error:
        return f"raised {_described(error)}"
    if result and (result.ok or (result.trouble != ErrorKind.INTERNAL and not must_succeed)):
        return ""
    logged = [record.exc_info[1] for record in caplog.records if record.exc_info]
    return _described(logged[-1]) if logged else f"no result: {result and result.error}"


@contextmanager
def _stopped_if_endless():
    """A loop up to a huge number would otherwise fill the machine's memory."""

    def stop(*frame):
        raise RuntimeError("It does not end.")

    earlier = signal.signal(signal.SIGVTALRM, stop)
    signal.setitimer(signal.ITIMER_VIRTUAL, ENDLESS_CPU_S)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, earlier)


def _described(error):
    places = [f"{step.filename}:{step.lineno}" for step in traceback.extract_tb(error.__traceback__)]
    ours = [place.rpartition("scheduler_insight/")[2] for place in places if "scheduler_insight/" in place]
    return f"{type(error).__name__} at {' < '.join(ours[:-3:-1])}: {re.sub(r'[0-9]+', '0', str(error))[:70]!r}"
