"""Applications whose master runs outside the cluster. YARN writes no text on why one waits."""

from tests.support.fixes import first_change
from tests.support.recordings import answering, body, collect, frames, numbered, verdicts_of

(FRAME,) = frames("edited/unmanaged-am-not-activated")


def with_etl(change):
    tree = body(FRAME, "/scheduler")
    etl = next(q for q in tree["scheduler"]["schedulerInfo"]["queues"]["queue"] if q["queueName"] == "etl")
    change(etl, next(user for user in etl["users"]["user"] if user["username"] == "bob"))
    return answering(FRAME, "/scheduler", tree)


def test_it_needs_the_minimum_allocation_of_the_share_and_asks_for_no_more_than_its_containers():
    snapshot = collect(FRAME)
    verdict = verdicts_of(snapshot)[2]
    assert (verdict.cause, [holder.user for holder in verdict.holders]) == ("am-limit", ["alice"])
    assert "maximum-am-resource-percent" in first_change(verdict).settings[0]
    assert numbered(snapshot, 2).asking["memory_mb"] == 4096


def test_one_that_the_queue_counts_as_active_is_not_held_by_the_share():
    def activate(queue, user):
        queue.update(numPendingApplications=0, numActiveApplications=2)
        user.update(numPendingApplications=0, numActiveApplications=1)

    assert verdicts_of(collect(with_etl(activate)))[2].cause != "am-limit"


def test_a_cap_on_running_applications_holds_it_back_too():
    def cap(queue, user):
        queue.update(numPendingApplications=0, maxParallelApps=1)
        user.update(numPendingApplications=0)

    assert verdicts_of(collect(with_etl(cap)))[2].cause == "app-count-limit"
