"""The run among faults, the clean run, and what differs."""

import statistics
import time
from collections import Counter
from contextlib import closing, suppress
from importlib.resources import files

from django.core.management import call_command
from django.db import Error, connection

from scheduler_insight.clusters.models import Cluster, Poll
from scheduler_insight.schedulers import SCHEDULERS
from scheduler_insight.sources.base import ErrorKind
from scheduler_insight.sources.recording import read_frames
from scheduler_insight.worker import import_queue
from scheduler_insight.worker.models import Import
from tests.support.cells import record

from . import books
from .crew import COMMANDS, LEASE_S, WORKERS, Crew
from .saboteur import Saboteur
from .stage import Stage, kind_of

INTERVAL_S = 2
RECORDS_PER_FAULT = 100
PATIENCE_S = 180


def run(folder, postgres, redis, faults, seed):
    """Gives what went wrong."""
    recordings = {k: list(read_frames(files("scheduler_insight.demo") / f"{k}-busy-day.jsonl.xz")) for k in SCHEDULERS}
    accounting = folder / "accounting"
    jobs = range(1, RECORDS_PER_FAULT * len(faults) + 1)
    accounting.write_text("".join(record(job, owner=f"user{job % 7}", end=1070 + job) for job in jobs))
    call_command("migrate", verbosity=0)
    _queue_import(accounting)
    with (
        closing(Stage(folder, recordings, faults, seed)) as stage,
        closing(Crew(folder, stage.url, postgres.url, redis.url)) as crew,
    ):
        _Performance(stage, crew, {"PostgreSQL": postgres, "Redis": redis}).play(len(faults))

    good = set(Poll.objects.filter(ok=True).values_list("cluster__name", "at"))
    stored = [take for take in stage.takes if (take.cluster, take.frame.at) in good and _answers(take)]
    after_gaps = set(Poll.objects.exclude(gap_since=None).values_list("cluster__name", "at"))
    _summarise(stage, stored)
    wrong, among_faults = _broken_promises(stored), books.contents()
    names = list(Cluster.objects.exclude(name="imported").values_list("name", flat=True))

    connection.close()
    connection.settings_dict["NAME"] = postgres.new_database().rpartition("/")[2]
    call_command("migrate", verbosity=0)
    _queue_import(accounting)
    import_queue.import_next(lambda: True)
    for name in names:
        _add_cluster(name)
    books.poll_cleanly(stored, after_gaps)
    for table, clean in books.contents().items():
        extra, missing = among_faults[table] - clean, clean - among_faults[table]
        print(f"{table}: {clean.total():,} rows, {missing.total()} missing, {extra.total()} extra")
        if extra or missing:
            wrong.append(f"{table} differs.\n  clean:  {min(missing, default='')}\n  faults: {min(extra, default='')}")
    return wrong


def _answers(take):
    return take.frame.replies or take.frame.commands


def _queue_import(file):
    import_queue.enqueue(
        Cluster.objects.create(name="imported", kind="gridengine", paused=True), [file], background=True
    )


def _add_cluster(name):
    return Cluster.objects.get_or_create(name=name, kind=kind_of(name), interval_s=INTERVAL_S)[0]


class _Performance:
    """One cluster of each kind is polled. When its recording ends, a new one starts from the first frame."""

    def __init__(self, stage, crew, services):
        self._stage, self._crew, self._keys, self._laps = stage, crew, {}, Counter()
        stage.crew, stage.saboteur = crew, Saboteur(stage, crew, services, self._keys)

    def play(self, count):
        stage = self._stage
        try:
            for done in range(1, count + 1):
                self._until(f"fault {done}", lambda done=done: sum(bool(t.struck) for t in stage.takes) >= done)
                if done % 20 == 0:
                    print(f"{done} faults in {len(stage.takes)} polls", flush=True)
            # Without the embedded loop, beat and both workers must be seen to have recovered.
            self._crew.kill("loop")
        finally:
            stage.saboteur.mend_all()
        mended, celery = len(stage.takes), (*WORKERS, "beat")
        self._until("both workers", lambda: {t.poller for t in stage.takes[mended:] if t.ended} >= {*WORKERS}, celery)
        self._until("the import", Import.objects.filter(finished=True, error="").exists, celery)

    def _until(self, what, condition, running=COMMANDS):
        deadline = time.monotonic() + PATIENCE_S
        while time.monotonic() < deadline:
            self._crew.start_missing(running)
            with suppress(Error), closing(connection):
                self._change_laps()
                if condition():
                    return
            time.sleep(0.3)
        raise TimeoutError(f"Waited {PATIENCE_S} s for {what}.")

    def _change_laps(self):
        for kind in SCHEDULERS:
            if (name := f"{kind}-{self._laps[kind]}") in self._stage.played_out:
                Cluster.objects.filter(name=name).update(paused=True)
                self._laps[kind] += 1
            if (name := f"{kind}-{self._laps[kind]}") not in self._keys:
                self._keys[name] = _add_cluster(name).pk


def _broken_promises(stored):
    wrong = [f"Poll {take.number} was stored after its lease had passed on." for take in stored if take.overslept]
    wrong += [f"A poll failed inside the product: {p.error}" for p in Poll.objects.filter(trouble=ErrorKind.INTERNAL)]
    if (count := Poll.objects.filter(ok=True).count()) != len(stored):
        wrong.append(f"{count} good polls are stored, of {len(stored)} frames.")
    if unread := set(SCHEDULERS) - {kind_of(take.cluster) for take in stored}:
        wrong.append(f"No poll of {', '.join(unread)} succeeded.")
    return wrong


def _summarise(stage, stored):
    struck = [take for take in stage.takes if take.struck]
    for kind, count in sorted(Counter(take.fault.kind for take in struck).items()):
        writing = sum(bool(take.fault.statement) for take in struck if take.fault.kind == kind)
        print(f"{kind}: {count}, of which {writing} while writing")
    pollers = ", ".join(f"{count} by {name}" for name, count in sorted(Counter(t.poller for t in stored).items()))
    print(f"{len(stage.takes)} polls begun and {len(stored)} successful: {pollers}")
    print(f"{sum(bool(take.unanswered) for take in stored)} succeeded without one of their replies")
    print(f"{sum(take.overslept for take in struck)} woke after their lease had passed on")
    print(f"The import was started {Import.objects.get().starts} times")
    killed = [take for take in struck if take.fault.kind in ("kill process", "kill worker", "kill loop")]
    if waits := [later[0].began - take.struck for take in killed if (later := stage.after(take))]:
        spread = f"{statistics.median(waits):.1f} s in the median and {max(waits):.1f} s at most"
        print(f"From a kill to the cluster's next poll, with a lease of {LEASE_S} s: {spread}")
