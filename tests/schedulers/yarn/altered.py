"""Snapshots of the lab's recordings, altered into what only a larger site has."""

from functools import cache

from msgspec.structs import replace

from scheduler_insight.explain.whatif import what_if
from tests.support.clusters import PREFIX
from tests.support.recordings import CATALOGUE, YARN, answering, body, collect, frames, snapshot_of, verdicts_of

recorded = cache(snapshot_of)


def with_queue(name, frame, path, **fields):
    """Collected again, with fields of one queue's report changed. None takes a field away."""
    *earlier, last = frames(name)[: frame + 1]
    reply = body(last, "/scheduler")
    report = reply["scheduler"]["schedulerInfo"]
    for part in path.split(".")[1:]:
        report = next(child for child in report["queues"]["queue"] if child["queueName"] == part)
    report.update(fields)
    return collect(*earlier, answering(last, "/scheduler", reply))


def with_settings(snapshot, settings):
    return replace(snapshot, settings={**snapshot.settings, **in_full(snapshot, settings)})


def in_full(snapshot, settings):
    prefix = PREFIX * (snapshot.flavour == "capacity")
    return {name if name.startswith("yarn.") else prefix + name: str(value) for name, value in settings.items()}


def refusals(snapshot, settings):
    return YARN.wait_model(snapshot).simulator().refusals(in_full(snapshot, settings))


def answer(snapshot, changes, *request):
    simulator = YARN.wait_model(snapshot).simulator()
    return what_if(simulator, CATALOGUE, changes, simulator.cluster.newcomer(*request) if request else None)


def stopped(snapshot):
    """The verdict on the first application that waits and has a fix."""
    return next(verdict for verdict in verdicts_of(snapshot).values() if any(fix.changes for fix in verdict.fixes))


def settings_of(fix):
    return {change["setting"].removeprefix(PREFIX): change["value"] for change in fix.changes if "setting" in change}
