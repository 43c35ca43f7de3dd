"""Which fix comes first, and who pays."""

from datetime import timedelta

import pytest
from msgspec.structs import replace

from scheduler_insight.domain.snapshot import Use
from scheduler_insight.explain.verdicts import explain
from scheduler_insight.explain.whatif import fix_for_all
from scheduler_insight.schedulers.gridengine.use import use_of
from tests.support import cells, recordings, slurm


def first_fixes(scenario, id_):
    return [(fix.by, fix.risk) for fix in slurm.verdicts(slurm.frames(scenario)[0])[id_].fixes[:2]]


@pytest.mark.parametrize(
    ("scenario", "id_", "expected"),
    [
        ("memory-fragmented", "84417", [("nobody", "none"), ("owner", "may-fail")]),
        ("cpus-full", "45585", [("nobody", "none"), ("operator", "loses-work")]),
        ("qos-user-cpus", "34415", [("nobody", "none"), ("operator", "others-pay")]),
        ("account-cpus", "31228", [("operator", "others-pay"), ("owner", "loses-work")]),
        ("node-drained", "41992", [("operator", "none")]),
        ("holds", "55469", [("owner", "none")]),
        ("holds", "55470", [("operator", "none")]),
        ("never-fits", "4984", [("owner", "may-fail")]),
    ],
)
def test_the_least_harmful_comes_first(scenario, id_, expected):
    assert first_fixes(scenario, id_) == expected


def test_a_setting_gives_the_value_to_go_back_to():
    fix = slurm.verdicts(slurm.frames("account-cpus")[0])["31228"].fixes[0]
    assert fix.cost.endswith("To go back: account.physics.GrpTRES.cpu=6.")


def test_no_busy_day_leads_with_a_harmful_fix_for_a_job_that_can_run():
    days = (
        slurm.verdicts(*slurm.frames("busy-day")),
        cells.verdicts(*cells.frames("busy-day")),
        recordings.verdicts_of(recordings.collect(*recordings.frames("busy-day"))),
    )
    for verdicts in days:
        fixed = [one for one in verdicts.values() if one.fixes and one.cause not in ("never-fits", "held")]
        assert fixed
        assert [one.fixes[0].summary for one in fixed if one.fixes[0].harmful] == []


def test_an_idle_holder_is_named_and_ended_first():
    snapshot = slurm.collect(slurm.frames("cpus-full")[0])
    idle = replace(snapshot.applications["45583"], use=Use(idle_since=snapshot.at - timedelta(hours=3)))
    snapshot = replace(snapshot, applications=snapshot.applications | {idle.id: idle})
    verdict = explain(slurm.SLURM.wait_model(snapshot), slurm.CATALOGUE)["45584"]
    assert verdict.summary.endswith("fit (bob) holds some of that, and has been idle for 3 h.")
    assert (verdict.fixes[0].summary, verdict.fixes[0].command) == ("End fit (bob), which is idle.", "scancel 45583")
    assert [holder.id for holder in verdict.holders if holder.idle_since] == [idle.id]


def test_cpu_time_that_stands_still_is_idleness_and_time_that_creeps_is_not():
    app = next(app for app in cells.collect(cells.frames("busy-day")[-1]).applications.values() if app.use)

    def after(minutes, per_minute):
        use = None
        for minute in range(minutes):
            use = use_of(app, 100 + minute * per_minute, 1, use, app.started + timedelta(minutes=minute))
        return use.idle_since

    assert [after(10, 0), after(20, 0), after(20, 1)] == [None, app.started, None]


def test_one_fix_for_all_counts_what_it_starts():
    snapshot = slurm.collect(slurm.frames("account-cpus")[0])
    first = snapshot.applications["31228"]
    apps = [first, *(replace(first, id=str(40000 + n)) for n in range(7))]
    snapshot = replace(snapshot, applications=snapshot.applications | {app.id: app for app in apps})
    found = fix_for_all(slurm.SLURM.wait_model(snapshot).simulator(), apps)
    # The nodes have room for only five more.
    assert (found.fix.settings, found.starts, found.of) == (["account.physics.GrpTRES.cpu=12"], 5, 8)


def test_a_job_that_cannot_run_as_it_is_is_first_told_how_to_join_the_queue():
    found = {**slurm.verdicts(*slurm.frames("busy-day")), **cells.verdicts(*cells.frames("busy-day"))}
    assert [(found[id_].fixes[0].summary, found[id_].fixes[0].changes) for id_ in ("57463", "57567")] == [
        ("Shorten its time limit from 120 h to 48 h. It then takes its turn.", ()),
        ("Enable long.q@cn04. It then takes its turn.", ()),
    ]
    assert found["57562.3"].fixes[0].summary.startswith("Wait: the limit is doing its job")
