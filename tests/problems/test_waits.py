from datetime import timedelta

import pytest
from django.apps import apps
from msgspec.structs import replace

from scheduler_insight.problems import retention
from scheduler_insight.problems.console import acknowledge, sighting, sightings
from scheduler_insight.problems.leads import leads
from scheduler_insight.problems.models import Kind, Problem, ProblemState, Thresholds
from tests.support import cells, clusters
from tests.support.jobs import present
from tests.support.recordings import load, poll_frame
from tests.support.story import AM_SHARE, HOLDER, at, ended, waiter

pytestmark = pytest.mark.django_db
TWO = (HOLDER, waiter(2), waiter(3, user="bob"))


def row_counts():
    return {model: model.objects.count() for model in apps.get_app_config("problems").get_models()}


def test_waits_on_one_limit_are_one_problem_with_its_holder_and_fix(story):
    story.poll(0, *TWO)
    story.poll(100, *TWO)
    found = story.the_problem()
    description = found.description
    assert (description.title, found.reading.count, found.lost_s) == ("AM limit in root.etl", 2, 200)
    assert (description.users, [holder.user for holder in description.holders]) == ({"alice": 1, "bob": 1}, ["olga"])
    assert description.fix.changes[0]["setting"] == AM_SHARE


def test_a_limit_that_many_short_waits_pass_through_is_no_problem(story):
    for n in range(6):
        story.poll(40 * n, HOLDER, waiter(10 + n, submitted=40 * n - 30))
    assert not Problem.objects.exists()


def test_a_wait_is_charged_from_its_start_once_it_passes_the_threshold(story):
    story.poll(0, HOLDER)
    story.poll(10, HOLDER, waiter(2, 10))
    story.poll(80, HOLDER, waiter(2, 10), waiter(3, 50))
    assert (story.the_problem().reading.count, story.the_problem().lost_s) == (1, 70)
    story.poll(120, HOLDER, waiter(2, 10), waiter(3, 50))
    found = story.the_problem()
    assert (found.lost_s, found.problem.started_at, found.problem.start_unseen) == (110 + 70, at(10), False)


def test_a_backlog_is_a_problem_at_the_first_poll_and_nothing_unseen_is_charged(story):
    story.poll(5000, *TWO)
    assert (story.the_problem().lost_s, story.the_problem().problem.start_unseen) == (0, True)


def test_a_gap_a_repeated_poll_and_a_clock_set_back_charge_nothing(story):
    for seconds in (0, 100, 100, 50, 9000):
        story.poll(seconds, *TWO)
    assert story.the_problem().lost_s == 200
    story.poll(9010, *TWO)
    assert story.the_problem().lost_s == 220


def test_an_unchanged_cluster_adds_no_rows_while_time_lost_grows(story):
    story.poll(100, *TWO, ended(9, 90, code=1))
    before = row_counts()
    for seconds in (200, 700, 1300):
        story.poll(seconds, *TWO, ended(9, 90, code=1))
    assert (row_counts(), story.the_problem(kind=Kind.WAIT).lost_s) == (before, 2400)


def test_it_closes_by_itself_and_keeps_its_acknowledgement_only_if_it_is_back_soon(story):
    story.poll(100, *TWO)
    acknowledge(first := story.the_problem().problem, "ada", "asked olga")
    story.poll(200, HOLDER)
    assert (story.problems(), sighting(present(story.cluster), first.pk).closed_at) == ([], at(200))
    story.poll(300, HOLDER, waiter(4, 210))
    assert (story.the_problem().problem, story.the_problem().acknowledgement.note) == (first, "asked olga")
    assert (story.the_problem(150).lost_s, story.problems(250)) == (0, [])
    story.poll(400, HOLDER)
    for seconds in (1100, 1200):
        story.poll(seconds, HOLDER, waiter(5, 1100))
    assert story.the_problem().problem != first
    assert story.the_problem().acknowledgement is None


@pytest.mark.parametrize(("then", "now", "trend"), [(2, 5, "growing"), (5, 5, "steady"), (5, 2, "easing")])
def test_the_trend_compares_with_three_thresholds_ago(story, then, now, trend):
    story.poll(100, HOLDER, *(waiter(n + 2) for n in range(then)))
    assert story.the_problem().trend == "new"
    story.poll(300, HOLDER, *(waiter(n + 2) for n in range(now)))
    assert story.the_problem().trend == trend


def test_a_shortage_stays_one_problem_when_a_node_is_lost(story):
    full = [clusters.running(n, "etl", {n: 16}) for n in (1, 2, 3)]
    wants = clusters.running(9, "etl", {4: 16}, asks=4)
    story.poll(0, *full, wants, share=1)
    story.poll(100, *full, wants, share=1)
    story.poll(200, *full[1:], wants, share=1, down=(1,))
    assert (Problem.objects.count(), story.the_problem().description.title) == (1, "Short of memory")


def test_a_lowered_setting_is_the_first_lead(story):
    story.poll(0, HOLDER, share=0.5)
    story.poll(20, HOLDER)
    story.poll(40, HOLDER, down=(4,))
    for seconds in (50, 120):
        story.poll(seconds, HOLDER, waiter(2, 50), down=(4,))
    story.poll(130, HOLDER, waiter(2, 50), down=(3, 4))
    found = [(c.subject, c.before, c.after, related, ago) for c, related, ago in leads(story.the_problem())]
    assert found == [(AM_SHARE, "0.5", "0.01", True, 30), ("n4:1", "RUNNING", "LOST", False, 10)]


def test_readings_are_thinned_to_those_of_kept_snapshots_and_expire_with_age(story):
    for n in range(25):
        story.poll(300 * n, HOLDER, *(waiter(k + 2, -100) for k in range(n + 1)), with_fixes=False)
    early = ProblemState.objects.filter(at__lt=at(3000)).order_by("at")
    assert [reading.at for reading in early] == [at(600 * n) for n in range(5)]
    assert story.the_problem(1200).lost_s == 300 * (1 + 2 + 3 + 4)
    lost = story.the_problem().lost_s
    for rows in retention.expired(story.cluster, at(99999)):
        rows.delete()
    assert (ProblemState.objects.count(), story.the_problem().lost_s) == (1, lost)
    story.poll(7300, HOLDER)
    for rows in retention.expired(story.cluster, at(99999)):
        rows.delete()
    assert not Problem.objects.exists()


def test_a_busy_cell_sets_aside_holds_own_caps_and_what_cannot_start():
    cluster = load(cells.named("busy-day"))
    listed = {kind: set() for kind in Kind}
    for found in sightings(present(cluster)):
        listed[found.problem.kind] |= {job.id for job in found.description.jobs}
    assert listed[Kind.NEVER] == {"57563", "57565"}
    assert listed[Kind.WAIT] == {"57558.21", "57560", "57561", "57564", "57566", "57567"}
    assert Thresholds.of(cluster).wait_s == 20
    lost = [found.lost_s for found in sightings(present(cluster))]
    assert lost == sorted(lost, reverse=True)
    disabled = next(found for found in sightings(present(cluster)) if found.reading.cause == "node-unavailable")
    assert "qmod -e long.q@cn04" in disabled.description.fix.command
    wide = next(found.description for found in sightings(present(cluster)) if found.description.example.id == "57566")
    assert (wide.holders[0].user, wide.held_by[:2]) == ("chen", ("amara", "chen"))
    assert (wide.holdings[0].count, wide.holdings[0].resources["slots"]) == (20, 20)


@pytest.mark.parametrize(
    ("recording", "kind", "title"),
    [
        ("exit-100", Kind.NEVER, "Application error for alice in all.q"),
        ("quota-project", Kind.WAIT, "Limit per_project/1 is reached"),
        ("quota-user", Kind.WAIT, "Limit per_user/1 is reached for alice"),
    ],
)
def test_a_title_names_what_binds(monkeypatch, recording, kind, title):
    monkeypatch.setattr(Thresholds, "of", lambda *of: Thresholds(wait_s=0))
    found = sightings(present(load(cells.named(recording))), closed_within=timedelta(days=1))
    assert [(each.problem.kind, each.description.title) for each in found if not each.counts_failures] == [
        (kind, title)
    ]


def test_the_time_in_a_hold_does_not_count_towards_the_threshold():
    frame, id_ = cells.the_wait("slots-full")
    held = cells.edited(frame, cells.LISTING, "<state>qw</state>", "<state>hqw</state>")
    cluster = load(cells.named("slots-full"), 0)
    cluster.problems.all().delete()

    def problems_after(seconds, shown):
        poll_frame(cluster, replace(shown, at=frame.at + timedelta(seconds=seconds)))
        return [job.id for found in sightings(present(cluster)) for job in found.description.jobs]

    assert problems_after(600, held) == problems_after(610, frame) == problems_after(625, frame) == []
    assert problems_after(635, frame) == [id_]
