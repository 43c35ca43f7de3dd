"""Each refusal here is one that qsub or qconf of Son of Grid Engine 8.1.9 makes, unless the setting has no effect."""

import pytest
from msgspec.structs import replace

from scheduler_insight.domain.cluster import Changes
from scheduler_insight.explain.model import BadRequest, NewRequest
from scheduler_insight.explain.whatif import what_if
from scheduler_insight.schedulers.gridengine import SCHEDULER as GRID_ENGINE
from tests.support.cells import CATALOGUE, collect, the_wait, verdicts


def loaded(scenario, **settings):
    frame, id_ = the_wait(scenario)
    snapshot = collect(frame)
    return replace(snapshot, settings={**snapshot.settings, **settings}), id_


def ask(snapshot, options=None, settings=None, user="bob"):
    simulator = GRID_ENGINE.wait_model(snapshot).simulator()
    assert simulator.refusals(settings or {}) == []
    new = None if options is None else simulator.application_from(NewRequest(user=user, options=options))
    return what_if(simulator, CATALOGUE, Changes(settings=settings or {}), new)


@pytest.fixture(scope="module")
def cell():
    """short.q on node01, long.q on node02 and staff.q on node03, with dave on the access list staff."""
    more = {"complex.matlab": "ml INT <= YES YES 0 0", "pe.smp.allocation_rule": "$pe_slots", "pe.smp.slots": "9"}
    return loaded("no-queue-named", **more, **{"project.open.acl": "NONE", "project.shut.acl": "staff"})[0]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("-P nosuch", "no project called nosuch; this cell has open and shut"),
        ("-P 'o*'", "no project called"),
        ("-pe 'no*' 2", "no parallel environment called"),
        ("-pe smp 0", "not a count of slots"),
        ("-q nosuch", "no queue called nosuch"),
        ("-q long.q,nosuch", "no queue called nosuch"),
        ("-q @node01", "no queue called @node01"),
        ("-q long.q@node01", "no queue instance called"),
        ("-q '*@nosuch'", "no queue instance called"),
        ("-q long.q@@nosuch", "no queue instance called"),
        ("-l h=nosuch", "no execution host called"),
        ("-l h=@allhosts", "no execution host called"),
        ("-l MATLAB=1", "no resource called"),
        ("-l slots=2", "no resource called"),
        ("-l load_avg=1", "no resource called"),
        ("-l matlab=", "Give a value"),
        ("-l matlab=-1", "not an amount"),
        ("-l matlab=infinity", "not an amount"),
        ("-l h_rt=1:30", "not an amount"),
        ("-l arch='(a'", "brackets"),
    ],
)
def test_a_request_that_qsub_refuses_is_refused(cell, options, words):
    with pytest.raises(BadRequest, match=words):
        ask(cell, options)


@pytest.mark.parametrize(
    ("options", "starts"),
    [
        *((options, "later") for options in ("-P open", "-q long.q@@allhosts", "-q '*@NODE01'", "-l h_rt=infinity")),
        ("-q long.q -q staff.q", "later"),
        *((options, "never") for options in ("-l h='no*x'", "-l q=nosuch", "-l ml", "-pe smp 5000")),
    ],
)
def test_a_request_that_qsub_takes_is_answered(cell, options, starts):
    answer = ask(cell, options).request
    assert (answer.starts, "refused" in answer.verdict.summary) == (starts, False)


@pytest.mark.parametrize(
    ("options", "settings", "words"),
    [
        ("-P shut", {}, "bob has no access to the project shut"),
        ("", {"cluster.enforce_project": "true"}, "no job without a project"),
        ("-P open", {"cluster.xprojects": "open"}, "project open may not submit"),
        ("-P open", {"cluster.projects": "shut"}, "project open may not submit"),
        ("", {"cluster.user_lists": "staff"}, "bob may not submit"),
        ("", {"cluster.max_u_jobs": "4"}, "max_u_jobs allows 4 jobs"),
        ("", {"cluster.max_jobs": "7"}, "max_jobs allows 7 jobs"),
    ],
)
def test_a_submission_that_the_qmaster_turns_away_never_starts(cell, options, settings, words):
    answer = ask(replace(cell, settings={**cell.settings, **settings}), options).request
    assert answer.starts == "never"
    assert words in answer.verdict.summary


def test_a_project_opens_to_a_user_who_is_put_on_its_list(cell):
    assert ask(cell, "-P shut", {"acl.staff.entries": "dave,bob"}, user="bob").request.starts == "later"


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("complex.slots", "8", "would change no answer"),
        ("queue.long.q.tmpdir", "/scratch", "would change no answer"),
        ("queue.nosuch.slots", "8", "not a setting"),
        ("queue.long.q@node01.slots", "8", "not a setting"),
        ("host.nosuch.complex_values.slots", "8", "not a setting"),
        *(("queue.long.q.slots", value, "whole number") for value in ("1.5", "4G", "-1", "99999999", "infinity", "")),
        ("pe.smp.slots", "1.5", "whole number"),
        ("queue.long.q.h_rt", "1:30", "takes an amount"),
        ("queue.long.q.pe_list", "smp nosuch", "no parallel environment called nosuch"),
        ("queue.long.q.user_lists", "nosuch", "no access list called nosuch"),
        ("host.node01.xprojects", "nosuch", "no project called nosuch"),
    ],
)
def test_a_setting_that_qconf_refuses_or_that_changes_nothing_is_refused(cell, name, value, words):
    (refusal,) = GRID_ENGINE.wait_model(cell).simulator().refusals({name: value})
    assert words in refusal


def test_the_listed_settings_change_nothing_at_their_present_values(cell):
    listed = {setting.name: setting.value for setting in GRID_ENGINE.wait_model(cell).simulator().settings_to_try()}
    wanted = {"queue.long.q@node02.slots": "1", "host.node02.complex_values.slots": "", "scheduler.maxujobs": "0"}
    assert wanted.items() <= listed.items()
    assert not any(name.startswith("complex.") for name in listed)
    answer = ask(cell, settings=listed)
    assert (answer.start, answer.impossible) == ([], [])


@pytest.mark.parametrize("scenario", ["slots-full", "licence-used-up", "quota-queue", "queue-access", "load-alarm"])
def test_the_settings_of_a_fix_can_be_tried(scenario):
    frame, id_ = the_wait(scenario)
    fix = next(fix for fix in verdicts(frame)[id_].fixes if fix.settings)
    settings = dict(setting.split("=", 1) for setting in fix.settings)
    assert id_ in [app.id for app in ask(collect(frame), settings=settings).start]


def test_the_slots_of_one_host_can_be_tried(cell):
    assert len(ask(cell, settings={"queue.short.q@node01.slots": "4"}).start) == 3
    capped = {"queue.short.q.slots": "4", "host.node01.complex_values.slots": "3"}
    assert len(ask(cell, settings=capped).start) == 2


def test_a_fix_starts_from_the_setting_as_it_is_tried():
    snapshot, _ = loaded("licence-on-disabled-host")
    fixes = ask(snapshot, "-l h_rt=120", {"queue.all.q.h_rt": "0:01:00"}).request.verdict.fixes
    assert "Raise the h_rt of all.q from 0:01:00 to 0:02:00." in [fix.summary for fix in fixes]
    fixes = ask(snapshot, "", {"queue.all.q.slots": "0"}).request.verdict.fixes
    assert fixes[0].summary == "Raise the slots of all.q from 0 to 1."


def test_a_new_job_does_not_take_the_stale_priority_of_one_in_error():
    snapshot, waiter = loaded("priority-stale-in-error")
    answer = ask(snapshot, "-l matlab=1", {"host.global.complex_values.matlab": "2"}, user="alice")
    assert ([app.id for app in answer.start], answer.request.starts) == ([waiter], "later")
