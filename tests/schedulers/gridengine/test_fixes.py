"""Fixes under a server JSV and for requests that are only partly checked, and their commands in a real shell."""

import subprocess
from datetime import timedelta

import pytest
from msgspec.structs import replace

from scheduler_insight.domain.snapshot import Booking
from scheduler_insight.explain.verdicts import explain
from scheduler_insight.schedulers.gridengine import SCHEDULER as GRID_ENGINE
from scheduler_insight.schedulers.gridengine.limits.commands import commands as commands_for
from scheduler_insight.schedulers.gridengine.limits.patterns import matches
from tests.support.cells import CATALOGUE, LISTING, collect, edited, frames, the_wait
from tests.support.fixes import first_change

DEFAULT_ALLOWED = "ac,h,i,e,o,j,M,N,p,w"
ODD = "a b;touch x$(touch y)`touch z`'\"*\ntouch w"


def verdict_of(snapshot, id_):
    return explain(GRID_ENGINE.wait_model(snapshot), CATALOGUE)[id_]


def with_jsv(snapshot, allowed):
    jsv = {"cluster.jsv_url": "/opt/jsv.sh", "cluster.jsv_allowed_mod": allowed}
    return replace(snapshot, settings={**snapshot.settings, **jsv})


def with_apps(snapshot, *apps):
    return replace(snapshot, applications={**snapshot.applications, **{app.id: app for app in apps}})


def commands(verdict):
    return "\n".join(fix.command or "" for fix in verdict.fixes)


@pytest.mark.parametrize(
    ("scenario", "command", "enough", "too_little"),
    [
        ("memory-never-fits", "qalter -l", "l_hard", DEFAULT_ALLOWED),
        ("pe-wider-than-host", "qalter -pe", "pe_name,pe_min", "pe_name"),
        ("start-time", "qalter -a", "a", DEFAULT_ALLOWED),
        ("dependency", "qalter -hold_jid", "hold_jid", DEFAULT_ALLOWED),
        ("user-hold", "qrls", DEFAULT_ALLOWED, "l_hard"),
        ("array-concurrency", "qalter -tc", DEFAULT_ALLOWED, "none"),
        ("bad-shell", "qalter -S", "S", DEFAULT_ALLOWED),
    ],
)
def test_a_change_that_the_jsv_bars_is_made_by_submitting_again(scenario, command, enough, too_little):
    frame, id_ = the_wait(scenario)
    snapshot = collect(frame)
    assert command in commands(verdict_of(with_jsv(snapshot, enough), id_))
    barred = verdict_of(with_jsv(snapshot, too_little), id_)
    assert command not in commands(barred) + barred.next_step
    assert any("ubmit it again" in fix.summary and "again with" in fix.command for fix in barred.fixes)


def test_a_job_that_is_submitted_again_goes_to_the_back_of_the_line():
    frame, id_ = the_wait("memory-fragmented")
    snapshot = collect(frame)
    job = snapshot.applications[id_]
    smaller = replace(job.requests[0], terms={**job.requests[0].terms, "-l h_vmem": "6G"}, count=3, independent=True)
    snapshot = with_apps(snapshot, replace(job, id=str(int(id_) + 1), requests=(smaller,)))
    assert first_change(verdict_of(snapshot, id_)).command == f"qalter -l h_vmem=6G {id_}"
    assert "h_vmem=6G" not in commands(verdict_of(with_jsv(snapshot, "ac"), id_))


def test_a_full_master_queue_is_the_cause_and_no_fix_is_promised():
    frame, id_ = the_wait("master-queue-full")
    verdict = verdict_of(collect(frame), id_)
    assert verdict.summary.startswith("Its master task must run in head.q (-masterq). It needs 1 slot, with 0 of 1")
    assert ([holder.name for holder in verdict.holders], verdict.facts["requested_slots"]) == (["first"], 4)
    assert "-masterq head.q" in verdict.assumptions[0]
    assert {(fix.changes, "may not be enough" in fix.summary) for fix in verdict.fixes} == {((), True)}


def test_a_master_queue_adds_to_the_queues_that_are_asked_for():
    frame, id_ = the_wait("master-queue-full")
    nine = edited(frame, LISTING, '<requested_pe name="mpi">4<', '<requested_pe name="mpi">9<')
    assert verdict_of(collect(nine), id_).cause == "cluster-full"


@pytest.mark.parametrize(("scenario", "name"), [("runtime-never-fits", "h_rt"), ("memory-never-fits", "h_vmem")])
def test_a_request_of_infinity_never_fits_and_can_be_cut(scenario, name):
    frame, id_ = the_wait(scenario)
    asked = collect(frame).applications[id_].requests[0].terms[f"-l {name}"]
    verdict = verdict_of(collect(edited(frame, LISTING, f">{asked}</hard_request>", ">INFINITY</hard_request>")), id_)
    assert (verdict.cause, f"qalter -l {name}=" in commands(verdict)) == ("never-fits", True)


def test_holders_of_a_licence_are_ranked_by_how_many_they_hold():
    frame, id_ = the_wait("licence-used-up")
    snapshot = collect(frame)
    last = snapshot.applications[verdict_of(snapshot, id_).holders[-1].id]
    larger = replace(last, consumptions={**last.consumptions, "The cluster matlab": {"matlab": 5}})
    assert verdict_of(with_apps(snapshot, larger), id_).holders[0].id == last.id


def test_a_reserving_job_is_booked_before_a_later_booking_that_it_would_also_fit_behind():
    frame, id_ = the_wait("reservation-no-info")
    snapshot = collect(frame)
    assert "qalter -l h_rt=0:53:00" in commands(verdict_of(snapshot, id_))

    def booking(starts, ends, slots):
        consumptions = {f"all.q@{node} slots": {"slots": slots} for node in snapshot.nodes}
        span = [snapshot.at + timedelta(hours=hours) for hours in (starts, ends)]
        return Booking(title="upgrade", starts=span[0], ends=span[1], consumptions=consumptions)

    # Those of no slots only add moments to try, so that the middle one falls into the upgrade.
    later = (booking(100, 200, 4), *(booking(100, hours, 0) for hours in range(101, 108)))
    verdict = verdict_of(replace(snapshot, bookings=later), id_)
    assert (verdict.cause, "qalter -l h_rt=0:53:00" in commands(verdict)) == ("outranked", True)


def test_each_odd_name_reaches_its_command_as_one_word(tmp_path):
    snapshot = collect(frames("healthy")[-1])
    frame, id_ = the_wait("memory-fragmented")
    job = replace(collect(frame).applications[id_], user=ODD)
    settings = {
        f"queue.{ODD}.slots": "2",
        f"queue.{ODD}.pe_list": ODD,
        f"host.{ODD}.complex_values.{ODD}": "2",
        f"quota.{ODD}/1.limit.slots": "2",
        f"acl.{ODD}.entries": "$(touch)",
        f"queue.{ODD}@{ODD}.enable": "true",
        f"host.{ODD}.restore": "true",
    }
    terms = {"-l arch": ODD, "-q": ODD, "-P": ODD}
    lines = [GRID_ENGINE.drain(snapshot, replace(snapshot.nodes["node01"], host=ODD)).command]
    for cell in (snapshot, with_jsv(with_apps(snapshot, job), "none")):
        policy = GRID_ENGINE.wait_model(cell).policy
        lines += commands_for(policy.cell, job, settings, terms, [ODD], anew=policy.needs_new_job(job, terms))
    stubs = [f'{name}() {{ printf "%s\\0" "$@"; }}' for name in ("qconf", "qalter", "qmod", "qdel")]
    done = subprocess.run(["sh", "-ec", "\n".join([*stubs, *lines])], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr, list(tmp_path.iterdir())) == (0, "", [])
    words = done.stdout.split("\0")
    assert {word for word in words if "touch" in word and ODD not in word} == {"$(touch)"}
    assert {ODD, f"*@{ODD}", f"{ODD}=2", f"{ODD}/1", f"{ODD}@{ODD}"} <= set(words)


@pytest.mark.parametrize(
    ("expression", "found"),
    [
        ("node0*&!(node03|node04)", True),
        ("!(node0[12])", False),
        ("! !node01", True),
        ("(x|(node01&n*))", True),
        ("(node01", False),
        pytest.param("(" * 3000 + "!" * 3000 + "node01" + ")" * 3000, True, id="deep"),
    ],
)
def test_wildcard_expressions(expression, found):
    assert matches(expression, "node01") is found
