"""A cluster with failures that no built-in rule knows, and a rule for them."""

from scheduler_insight.catalogue import proposals, reclassify, store
from scheduler_insight.clusters.models import Cluster
from scheduler_insight.worker.reclassify import step

from .recordings import frames, poll_frame, with_app

UNKNOWN = "Site policy stopped job {number}: scratch volume /scratch/{number} is over quota"
RULE = {
    "key": "site.scratch",
    "scheduler": "yarn",
    "family": "exit",
    "cause": "disk-limit",
    "pattern": r"scratch volume (?P<path>\S+) is over quota",
    "meaning": "Its scratch volume was full.",
    "summary": "{path} was full.",
    "examples": [UNKNOWN.format(number=1)],
}


def frame_with_unknown_failures():
    """Applications 2 and 4 failed in unknown words; 3 passed its memory limit, and 6 waits on the AM limit."""
    frame = frames("command-line")[0]
    for number in (2, 4):
        frame = with_app(frame, number, state="FAILED", finalStatus="FAILED", diagnostics=UNKNOWN.format(number=number))
    return frame


def cluster_with_unknown_failures(name="lab"):
    cluster = Cluster.objects.create(name=name, kind="yarn", paused=True)
    poll_frame(cluster, frame_with_unknown_failures())
    return cluster


def save(**rule):
    edits = store.stored_edits()
    return store.save(edits, proposals.propose_one(rule, edits), "olga", "Edited")


def catch_up():
    for run in reclassify.progress():
        while step(run.cluster):
            pass
