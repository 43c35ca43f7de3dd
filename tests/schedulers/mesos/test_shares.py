from contextlib import suppress

from scheduler_insight.domain.resources import WEIGHTED_SHARE
from scheduler_insight.explain.verdicts import explain
from scheduler_insight.shares.published import compare_shares
from scheduler_insight.shares.reading import read
from scheduler_insight.sources.base import SourceError
from tests.support.jobs import standings_of
from tests.support.masters import CATALOGUE, MESOS, METRICS, STATE, altered, collect, frames, later, load, named
from tests.support.recordings import RECORDINGS, poll_frame


def reading_of(snapshot):
    model = MESOS.wait_model(snapshot)
    return read(snapshot, None, explain(model, CATALOGUE), model.counted)


def test_in_every_settled_frame_our_shares_are_the_masters_and_the_books_balance():
    compared = 0
    for folder in (RECORDINGS / "mesos/1.11.0").iterdir():
        snapshot = None
        for frame in frames(folder.name):
            with suppress(SourceError):
                snapshot = collect(frame, before=snapshot)
                shares = compare_shares(snapshot)
                assert {share.queue: share.ours for share in shares} == snapshot.sharing.published, folder.name
                assert reading_of(snapshot).mismatches == [], folder.name
                compared += len(shares)
    assert compared > 300


def test_the_ledger_follows_weights_and_excluded_names(db):
    rows = [row for row in standings_of(load("nested-roles")) if row.by == "queue" and not row.subtree]
    assert {row.tenant: (row.weight, row.dominant_resource, row.dominant_share) for row in rows} == {
        "eng": (2, "cpus", 0.125),
        "eng/ci": (4, "memory_mb", 0.375),
        "eng/sim": (1, "cpus", 0.125),
        "sales": (0.5, "scratch", 0.4),
    }


def test_offers_count_as_held_and_tasks_count_once():
    balances = reading_of(collect(frames("offer-hoarder")[0])).balances[""]
    assert {b.tenant: b.held.get("cpus") for b in balances if b.by == "queue"} == {"legacy": 12, "etl": None}


def test_a_framework_in_two_roles_is_charged_to_each():
    def second_role(state):
        framework = named(state["frameworks"], "web-services")
        framework["roles"].append("extra")
        framework["tasks"][0]["role"] = "extra"

    reading = reading_of(collect(altered(frames("agent-deactivated")[0], STATE, second_role)))
    held = {b.tenant: b.held.get("cpus") for b in reading.balances[""] if b.by == "queue"}
    assert held == {"web": 2, "extra": 2, "etl": None}
    assert {mismatch.resource for mismatch in reading.mismatches} == {WEIGHTED_SHARE}


def test_a_difference_from_the_masters_share_is_a_discrepancy_once_it_lasts(db):
    cluster, frame = load("nested-roles"), frames("nested-roles")[-1]
    wrong = altered(frame, METRICS, lambda m: m.update({"allocator/mesos/roles/sales/shares/dominant": 0.5}))
    counts = []
    for seconds in (15, 30, 45):
        poll_frame(cluster, later(wrong, seconds))
        counts.append(cluster.discrepancies.count())
    found = cluster.discrepancies.get()
    assert (counts, found.queue, found.left, found.right) == ([0, 0, 1], "sales", 80, 50)
