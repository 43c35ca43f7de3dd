from scheduler_insight.clusters import series
from scheduler_insight.clusters.models import SeriesBlock
from scheduler_insight.clusters.state import state_at
from scheduler_insight.domain.causes import Cause, State
from scheduler_insight.jobs import store
from scheduler_insight.jobs.codes import CODES, WORDS
from scheduler_insight.jobs.details import OLDER_SPANS
from scheduler_insight.jobs.queries import find_job
from scheduler_insight.jobs.record import changes
from tests.support import clusters
from tests.support.jobs import job_of, spans_of
from tests.support.story import Story, at, ended

# Databases hold these numbers, so they never change.
RELEASED = """
    waiting running succeeded failed killed unknown none never-fits held app-count-limit am-limit user-limit queue-limit
    node-unavailable placement no-node-fits cluster-full outranked not-asking launching awaiting-resources
    invalid-request access-denied rejected application-error memory-limit time-limit disk-limit launch-failure
    preempted node-lost vanished ledger-violation other
"""


def test_every_state_and_cause_has_a_number_that_stays():
    assert {*State, *Cause} == set(CODES)
    assert WORDS[: len(RELEASED.split())] == tuple(RELEASED.split())


def test_a_job_that_keeps_changing_keeps_a_small_detail_and_its_whole_past(db, monkeypatch):
    for module in (series, changes):
        monkeypatch.setattr(module, "ENTRIES_IN_A_BLOCK", 4)
    story = Story(monkeypatch)
    for turn in range(15):
        story.poll(100 * turn, clusters.running(1, "etl", {1: 2}, asks=64 if turn % 2 else None))
    story.poll(1500, ended(1, 1500))
    job = job_of(story.cluster)
    causes = [span.cause for span in spans_of(job)]
    assert (len(causes), causes[0], causes[-1]) == (16, "none", "succeeded")
    assert len(job.stored.spans) <= 4
    past = [find_job(state_at(story.cluster, at(100 * turn + 50)), job.scheduler_id).cause for turn in range(15)]
    assert past == causes[:15] and len(set(past)) == 2

    assert OLDER_SPANS.blocks_of(story.cluster).exists()
    store.delete(story.cluster, store.with_keys(story.cluster, [job.key]))
    assert not SeriesBlock.objects.filter(subject__text=str(job.key)).exists()
