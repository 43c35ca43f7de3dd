import pytest
from django.apps import apps

from scheduler_insight.clusters.models import SeriesBlock
from scheduler_insight.domain.causes import Cause
from scheduler_insight.jobs.record.imports import Imported
from scheduler_insight.shares.denials import denials
from scheduler_insight.shares.drilldown import hours_by_application, with_applications
from scheduler_insight.shares.record.imports import record_imported
from scheduler_insight.shares.statements import line_of, statement
from tests.support.jobs import preemptions_of

from .history import SLOTS, History, hour, job


def test_hours_used_borrowed_and_denied_leave_out_the_gap_and_the_repeated_poll(quarrel):
    assert quarrel.figures() == {"a": (330, 50, 0), "b": (170, 0, 50)}
    assert quarrel.figures(by="user") == {"user-a": (330, 50, 0), "user-b": (170, 0, 50)}
    assert quarrel.period().gaps == [(hour(3), hour(6))]


def test_a_period_cuts_through_spans(quarrel):
    assert quarrel.figures(1.5, 6.5) == {"a": (130, 30, 0), "b": (70, 0, 30)}
    assert quarrel.figures(4, 5) == {}


def test_a_parent_queue_sums_up_those_below_it(quarrel):
    line = line_of(quarrel.period(), quarrel.tenant("all"))
    assert (line.used_hours, line.borrowed_hours, line.standing.dominant_share) == ({SLOTS: 500}, {}, 1)


def test_standing_and_order_are_those_at_the_periods_end(quarrel):
    lines = statement(quarrel.period(0, 1.5), "queue", "")
    assert [(n.tenant, n.status, n.order, n.standing.dominant_share) for n in lines] == [
        ("a", "borrowing", 2, 0.8),
        ("b", "owed", 1, 0.2),
    ]


def test_each_denial_names_who_held_the_excess(quarrel):
    found = denials(quarrel.period(), quarrel.tenant("b"), SLOTS)
    assert [(d.start, d.end, d.hours, d.holders) for d in found] == [
        (hour(1), hour(3), 40, [("a", 40)]),
        (hour(6), hour(7), 10, [("a", 10)]),
    ]


@pytest.mark.parametrize(
    ("queue", "measure", "expected"),
    [("a", "used", {"a1": 290, "a2": 40}), ("a", "borrowed", {"a1": 42.5, "a2": 7.5}), ("b", "denied", {"b1": 50})],
)
def test_each_figure_divides_among_applications(quarrel, queue, measure, expected):
    parts = with_applications(
        quarrel.period().cluster, hours_by_application(quarrel.period(), quarrel.tenant(queue), measure, SLOTS)
    )
    assert {app.scheduler_id: hours for app, hours in parts} == pytest.approx(expected)


def test_borrowers_share_the_blame_and_idle_room_is_nobodys(db):
    history = History({"a": 20, "b": 20, "c": 60})
    for at in (0, 1):
        history.poll(at, job("a1", 50), job("b1", 30), job("c1", 0, 90))
    [denial] = denials(history.period(), history.tenant("c"), SLOTS)
    assert (denial.hours, denial.holders, denial.unclaimed_hours) == (60, [("a", 30), ("b", 10)], 20)


def test_a_tenant_that_its_own_limit_holds_back_blames_nobody(history):
    for at in (0, 1):
        history.poll(at, job("a1", 80), job("b1", 20, 60), causes={"b1": Cause.USER_LIMIT})
    [denial] = denials(history.period(), history.tenant("b"), SLOTS)
    assert (denial.holders, denial.unclaimed_hours) == ([], 30)


@pytest.mark.parametrize("cause", [Cause.HELD, Cause.NEVER_FITS])
def test_a_job_that_no_share_would_start_is_not_denied(history, cause):
    for at in (0, 1):
        history.poll(at, job("a1", 80), job("b1", 20, 60), causes={"b1": cause})
    assert history.figures() == {"a": (80, 0, 0), "b": (20, 0, 0)}


def test_an_unchanged_cluster_adds_no_rows(history):
    def rows():
        return {model: model.objects.count() for model in apps.get_app_config("ledger").get_models()}

    history.poll(0, job("a1", 80, used_hours=1), job("b1", 20, 60))
    first = rows()
    history.poll(1, job("a1", 80, used_hours=81), job("b1", 20, 60))
    assert rows() == first
    assert history.figures() == {"a": (80, 30, 0), "b": (20, 0, 30)}


def test_a_job_between_two_polls_is_charged_its_total_once_however_often_it_is_listed(history):
    brief = job("a1", used_hours=3, started=hour(0.25), ended=hour(0.5))
    for at, listed in enumerate([[], [brief], [brief], [], [brief]]):
        history.poll(at, *listed)
    assert history.figures() == history.figures(0.25, 0.5) == {"a": (3, 0, 0)}


def test_the_schedulers_total_corrects_what_polls_saw_but_not_for_a_gap_or_before_the_first_poll(history):
    history.poll(0, job("a1", 10, used_hours=500), job("b0", used_hours=9, started=hour(-2), ended=hour(-1)))
    history.poll(1, job("a1", 10, used_hours=517))
    history.fail(2)
    history.poll(3, job("a1", 10, used_hours=600), job("b1", used_hours=9, started=hour(2), ended=hour(2.5)))
    history.poll(4, job("a1", used_hours=604, ended=hour(3.5)))
    assert history.figures() == {"a": (21, 0, 0)}


def test_a_total_that_comes_only_at_the_end_is_not_charged_on_top(history):
    history.poll(0, job("a1", 10, started=hour(-5)))
    history.poll(1, job("a1", 10, 5, started=hour(-5)))
    history.poll(2, job("a1", used_hours=65, started=hour(-5), ended=hour(1.5)))
    assert history.figures()["a"][0] == 15


def test_a_total_that_was_reset_falls_back_on_what_was_held(history):
    history.poll(0, job("a1", 10, used_hours=500))
    history.poll(1, job("a1", 20, used_hours=2))
    history.poll(2, job("a1", used_hours=20, ended=hour(2)))
    assert history.figures() == {"a": (28, 0, 0)}


def test_a_clock_that_is_set_back_charges_nothing_twice(history):
    history.cluster.interval_s = 3600
    for at, holds in ((0, 10), (2, 20), (1, 30), (3, 30)):
        history.poll(at, job("a1", holds))
    assert history.figures() == {"a": (50, 0, 0)}


def test_imported_jobs_are_charged_and_open_the_books_earlier(history):
    old = job("a1", used_hours=8, started=hour(-6), ended=hour(-2))
    history.poll(0, old)
    row = history.cluster.jobs.get().pk
    record_imported(history.cluster, Imported(uncharged=[(row, old)]))
    assert (history.figures(), history.figures(-3, 0)) == ({"a": (8, 0, 0)}, {"a": (2, 0, 0)})


def test_removing_the_cluster_removes_its_ledger(quarrel):
    quarrel.cluster.delete()
    assert not SeriesBlock.objects.exists()


def test_a_job_that_ends_preempted_is_a_victim_once(history):
    history.poll(0, job("a1", 100), job("b1", 0, 50))
    for at in (1, 2):
        history.poll(at, job("a1", used_hours=70, ended=hour(0.7)), job("b1", 50), causes={"a1": Cause.PREEMPTED})
    [loss] = preemptions_of(history.cluster)
    assert (loss.released, loss.lost_seconds, loss.lost_basis) == ({SLOTS: 100}, {SLOTS: 70 * 3600}, "inferred")
    assert ([app.id for app in loss.beneficiaries], loss.beneficiary_basis) == (["b1"], "inferred")


def test_a_job_that_waits_for_any_queue_is_denied_to_its_user_only(history):
    for at in (0, 1):
        history.poll(at, job("a1", 100), job("b1", 0, 50, queue=""))
    assert history.figures() == {"a": (100, 0, 0)}
    assert history.figures(by="user") == {"user-a": (100, 50, 0), "user-b": (0, 0, 50)}


def test_projects_share_as_equals_whatever_their_queues(db):
    history = History(kind="gridengine")
    for at in (0, 1):
        history.poll(at, job("a1", 80, project="ocean"), job("a2", 20, 40, project="ice"))
    assert history.figures(by="project") == {"ocean": (80, 30, 0), "ice": (20, 0, 30)}
