import re
from datetime import timedelta

import pytest
from msgspec.structs import replace

from tests.support.cells import DETAILS, LISTING, collect, edited, expected, frames, printing, the_wait, verdicts
from tests.support.fixes import first_change

REFUSED = 'denied: host "login1" is not an admin host'


def verdict_on(frame, id_):
    return verdicts(frame)[id_]


def causes(verdict):
    return [verdict.cause, *(further.cause for further in verdict.further)]


def disabled(frame):
    return edited(frame, LISTING, "</arch>", "</arch><state>d</state>")


@pytest.mark.parametrize(
    ("scenario", "command", "change"),
    [
        ("slots-full", "qconf -mattr queue slots 3 all.q", {"setting": "queue.all.q.slots", "value": "3"}),
        ("memory-fragmented", "qalter -l h_vmem=6G {id}", {"request": {"memory_mb": 6144, "h_vmem": "6G"}}),
        ("pe-wider-than-host", "qalter -pe smp 4 {id}", {"request": {"slots": 4}}),
        ("queues-disabled", "qmod -e all.q@node01", {"node": "node01", "action": "enable", "queue": "all.q"}),
        ("user-hold", "qrls -h u {id}", {"request": {"-h": ""}}),
        ("queue-access", "qconf -au carol chemistry", {"setting": "acl.chemistry.entries", "value": "alice,bob,carol"}),
        ("reservation", "qalter -l h_rt=0:53:00 {id}", {"request": {"runtime_s": 3180, "h_rt": "0:53:00"}}),
        (
            "quota-queue",
            "qconf -mattr resource_quota limit slots=3 caps/long_jobs",
            {"setting": "quota.caps/long_jobs.limit.slots", "value": "3"},
        ),
    ],
)
def test_the_first_fix_is_the_least_change_as_a_command(scenario, command, change):
    frame, id_ = the_wait(f"{scenario}-no-info")
    fix = first_change(verdict_on(frame, id_))
    assert (fix.command, fix.changes) == (command.format(id=id_), (change,))


def test_hardware_is_not_conjured_and_licences_come_last():
    assert [fix.command.split()[0] for fix in verdict_on(*the_wait("gpu-used-up")).fixes[1:]] == ["qdel"]
    assert [fix.command.split()[0] for fix in verdict_on(*the_wait("licence-used-up")).fixes[1:]] == ["qdel", "qconf"]


def test_what_waiting_cannot_cure_comes_first_and_the_fix_lifts_every_blocker():
    frame, id_ = the_wait("quota-user-no-info")
    verdict = verdict_on(disabled(frame), id_)
    assert causes(verdict) == ["node-unavailable", "user-limit"]
    assert re.fullmatch(
        r"qconf -mattr resource_quota limit slots=4 per_user/1\nqmod -e \S+", first_change(verdict).command
    )


def test_a_dependency_stands_before_a_cap():
    frame, id_ = the_wait("dependency-no-info")
    capped = edited(frame, "qconf -ssconf", "maxujobs                          0", "maxujobs 1")
    assert causes(verdict_on(capped, id_)) == ["held", "app-count-limit"]


def test_a_fixed_count_for_each_host_needs_enough_hosts():
    frame, id_ = the_wait("pe-wider-than-host-no-info")
    verdict = verdict_on(edited(frame, "qconf -sp smp", "$pe_slots", "1"), id_)
    assert (verdict.cause, verdict.facts["maximum_slots"]) == ("never-fits", 3)
    assert first_change(verdict).command == f"qalter -pe smp 3 {id_}"


def test_nothing_is_reserved_behind_work_without_an_end():
    frame, id_ = the_wait("reservation-no-info")
    endless = edited(edited(frame, "qconf -ssconf", "8:00:00", "INFINITY"), LISTING, ">3600<", ">INFINITY<")
    assert verdict_on(endless, id_).cause == "awaiting-resources"


def test_an_advance_reservation_keeps_its_slots_from_a_job_that_would_run_into_it():
    frame, id_ = the_wait("user-hold-no-info")
    frame = edited(frame, LISTING, "hqw", "qw")
    starts, ends = (f"{frame.at + timedelta(hours=hours):%Y-%m-%dT%H:%M:%S}" for hours in (1, 2))
    slots = "".join(f'<granted_slots queue_instance="all.q@node0{n}" slots="4"/>' for n in (1, 2, 3))
    report = (
        f"<qrstat><ar_summary><id>4</id><name>upgrade</name><owner>root</owner><start_time>{starts}</start_time>"
        f"<end_time>{ends}</end_time>{slots}</ar_summary></qrstat>"
    )
    verdict = verdict_on(printing(printing(frame, "qrstat -xml -u *", report), "qrstat -xml -ar 4", report), id_)
    assert (verdict.cause, first_change(verdict).command) == ("outranked", f"qalter -l h_rt=0:53:00 {id_}")
    assert "advance reservation 4 upgrade (root)" in verdict.summary


def test_load_that_the_scheduler_adds_for_new_jobs_is_an_alarm():
    frame, id_ = the_wait("memory-fragmented-no-info")
    adjusted = edited(
        frame, "qconf -ssconf", "job_load_adjustments              NONE", "job_load_adjustments np_load_avg=8"
    )
    verdict = verdict_on(adjusted, id_)
    assert (verdict.cause, verdict.facts["threshold"]) == ("node-unavailable", 1.75)
    assert "counting jobs just started" in verdict.summary


def test_an_array_of_100000_tasks_is_one_application():
    frame, id_ = the_wait("array-concurrency")
    snapshot = collect(edited(frame, LISTING, "3-6:1", "3-100000:1"))
    assert len(snapshot.applications) == 3
    assert (snapshot.applications[id_].tasks, snapshot.applications[id_].asking) == ("3-100000", {"slots": 99998})


def test_tasks_that_were_listed_apart_do_not_vanish_when_they_are_listed_together():
    frame, id_ = the_wait("array-concurrency")
    later = edited(frame, LISTING, "3-6:1", "5-6:1")
    waiting = {app.tasks for app in collect(later, frame).applications.values() if app.state == "waiting"}
    assert waiting == {"3-4", "5-6"}
    assert collect(frame).applications[id_].tasks == "3-6"


def test_scheduling_messages_become_attempts_folded_by_reason():
    frame, id_ = the_wait("memory-fragmented")
    (attempt,) = collect(frame).applications[id_].heard
    assert attempt.reason == "cannot run at host because it offers only hc:h_vmem="
    assert (verdict_on(frame, id_).basis, verdict_on(*the_wait("memory-fragmented-no-info")).basis) == (
        "reported",
        "inferred",
    )


@pytest.mark.parametrize(
    "scenario",
    [
        *("slots-full-no-info", "memory-fragmented-no-info", "licence-used-up-no-info", "gpu-used-up-no-info"),
        *("runtime-never-fits-no-info", "quota-user-no-info", "quota-project-no-info", "load-alarm-no-info"),
        *("array-concurrency-no-info", "maxujobs", "memory-never-fits-no-info"),
    ],
)
def test_without_qconf_the_listings_still_give_the_cause(scenario):
    frame, id_ = the_wait(scenario)
    refused = printing(frame, "qconf -sc", exit=1, stderr=REFUSED)
    verdict = verdict_on(refused, id_)
    assert verdict.cause == expected(scenario)[-1]["cause"]
    assert not any(fix.settings for fix in verdict.fixes)
    assert REFUSED in collect(refused).notices[0]


@pytest.mark.parametrize("scenario", ["maxujobs", "queue-access", "pe-wider-than-host", "pe-fragmented", "reservation"])
def test_without_qconf_and_messages_a_hidden_cause_is_admitted(scenario):
    frame, id_ = the_wait(f"{scenario}-no-info")
    verdict = verdict_on(printing(frame, "qconf -sc", exit=1, stderr=REFUSED), id_)
    assert (verdict.cause, verdict.basis) == ("awaiting-resources", "unknown")


def test_a_poll_stands_without_the_job_details():
    frame, id_ = the_wait("quota-user")
    cut = printing(frame, DETAILS, frame.commands[DETAILS].stdout[:900])
    assert verdict_on(cut, id_).cause == "user-limit"
    assert "did not print whole XML" in collect(cut).notices[0]


def test_a_job_whose_record_is_late_is_unknown_until_it_is_overdue():
    idle, running, gone, _ = frames("accounting-late")
    (id_,) = collect(running).applications
    assert verdicts(idle, running, gone)[id_].rule == "gridengine.run.record-late"
    later = [replace(gone, at=gone.at + timedelta(seconds=seconds)) for seconds in (100, 200)]
    assert verdicts(running, gone, later[0])[id_].cause == "other"
    assert verdicts(running, gone, *later)[id_].cause == "vanished"


def test_a_message_about_one_queue_does_not_confirm_a_verdict_on_another_resource():
    (case,) = (case for case in expected("busy-day") if case["cause"] == "never-fits")
    verdict = verdict_on(frames("busy-day")[case["frame"]], case["id"])
    assert (verdict.basis, verdict.facts["resource"], verdict.facts.get("queue")) == ("inferred", "h_vmem", None)
