"""A part that cannot be read costs only that part, and one odd listing ends no job."""

import re
from datetime import timedelta

import pytest
from msgspec.structs import replace

from scheduler_insight.explain.verdicts import explain
from scheduler_insight.schedulers.gridengine import SCHEDULER as GRID_ENGINE
from scheduler_insight.schedulers.gridengine import qconf, settings
from scheduler_insight.sources.base import ErrorKind, Output, SourceError
from scheduler_insight.sources.recording import RecordingSource, ReplaySource
from tests.support.cells import CATALOGUE, DETAILS, LISTING, collect, edited, expected, frames, printing, the_wait

SHOWING = {show for _, show in qconf.OBJECTS.values()}
# As Son of Grid Engine 8.1.9 words it, and whether it then goes on to the next name.
COMPLAINTS = {
    "-se": ('can\'t resolve hostname "{}"', False),
    "-sp": ("{} is not a parallel environment", False),
    "-su": ('denied: access list "{}" does not exist', True),
    "-shgrp": ('Host group "{}" does not exist', True),
    "-sprj": ("{} is not known as a project", True),
}
NO_JOBS = "<job_info><queue_info/><job_info/></job_info>"
TIMED_OUT = "error: failed receiving gdi request response for mid=1 (got syncron message receive timeout error)."


class Cell(ReplaySource):
    """Answers any chain of `qconf` from a frame's replies on single objects. One without a reply fails."""

    def __init__(self, frame):
        super().__init__(frame, GRID_ENGINE.collector.stand_in)
        self.commands, self.calls = frame.commands, []

    def run(self, *command):
        self.calls.append(command)
        if command[1] not in SHOWING or command[0] != "qconf":
            return super().run(*command)
        printed, complaints, (complaint, goes_on) = [], [], COMPLAINTS[command[1]]
        for name in command[2::2]:
            if shown := self.commands.get(f"qconf {command[1]} {name}"):
                printed.append(shown.stdout)
                continue
            complaints.append(complaint.format(name))
            if not goes_on:
                break
        return Output(int(bool(complaints)), "".join(printed), "\n".join(complaints))

    def poll(self, before=None):
        return GRID_ENGINE.collector.collect(self, before, {})

    @property
    def hosts_asked(self):
        return [name for call in self.calls if call[1] == "-se" for name in call[2::2]]


def later(frame, seconds=15):
    return replace(frame, at=frame.at + timedelta(seconds=seconds))


def without(frame, *commands):
    return replace(frame, commands={line: output for line, output in frame.commands.items() if line not in commands})


def failing(frame, command):
    return printing(frame, command, exit=1, stderr=TIMED_OUT)


def verdict_on(snapshot, id_):
    return explain(GRID_ENGINE.wait_model(snapshot), CATALOGUE, with_fixes=False)[id_]


def told(snapshot):
    return "\n".join(snapshot.notices)


def with_hosts(frame, names):
    """Hosts without a queue, listed before the others."""
    shown = frame.commands["qconf -se node01"].stdout
    shown = re.sub(r"(?s)complex_values .*processors", "complex_values NONE\nprocessors", shown)
    more = {f"qconf -se {name}": Output(0, shown.replace("node01", name)) for name in names}
    listed = "\n".join([*names, frame.commands["qconf -sel"].stdout])
    return printing(replace(frame, commands=frame.commands | more), "qconf -sel", listed)


@pytest.mark.parametrize("option", sorted(SHOWING))
def test_an_object_that_is_deleted_between_list_and_read_costs_no_other(option):
    frame = frames("busy-day")[10]
    (listing,) = (f"qconf {lists}" for lists, shows in qconf.OBJECTS.values() if shows == option)
    snapshot = Cell(printing(frame, listing, "gone\n" + frame.commands[listing].stdout)).poll()
    assert {name: value for name, value in snapshot.settings.items() if name != "unread"} == collect(frame).settings
    assert f"qconf {option} did not show gone" in told(snapshot)


@pytest.mark.parametrize("host", ["node01", "node02", "node03"])
def test_a_host_gone_from_dns_keeps_its_settings_or_gets_the_listings(host):
    frame, id_ = the_wait("memory-fragmented-no-info")
    good, broken = Cell(frame).poll(), later(without(frame, f"qconf -se {host}"))
    kept, first = Cell(broken).poll(good), Cell(broken).poll()
    assert kept.settings == good.settings
    assert re.search(rf"the answer of 15 s ago is used: .*{host}.*DNS", told(kept))
    assert first.nodes[host].total == good.nodes[host].total
    assert verdict_on(first, id_).cause == verdict_on(kept, id_).cause == "no-node-fits"
    assert Cell(later(frame, 30)).poll(first).settings == good.settings


@pytest.mark.parametrize("single_calls", [True, False])
def test_a_recording_that_has_only_the_failed_chain_replays(single_calls):
    frame, id_ = the_wait("memory-fragmented-no-info")
    chain, shown = "qconf -se global -se node01 -se node02 -se node03", frame.commands["qconf -se global"].stdout
    frame = printing(frame, chain, shown, 1, 'can\'t resolve hostname "node01"')
    frame = frame if single_calls else without(frame, "qconf -se node02", "qconf -se node03")
    snapshot = collect(frame, later(frame))
    assert ("host.node03.user_lists" in snapshot.settings) == single_calls
    assert verdict_on(snapshot, id_).cause == "no-node-fits"


def test_many_hosts_gone_from_dns_cost_few_calls_and_do_not_hide_the_rest():
    frame, gone = the_wait("memory-fragmented-no-info")[0], [f"gone{number}" for number in range(10)]
    frame, snapshot = without(with_hosts(frame, gone), *(f"qconf -se {name}" for name in gone)), None
    for _ in range(3):
        snapshot = (cell := Cell(frame := later(frame))).poll(snapshot)
        assert sum(call[1] == "-se" for call in cell.calls) == qconf.MAX_FAILED_CALLS
    assert "host.node03.user_lists" in snapshot.settings


@pytest.mark.parametrize(
    ("scenario", "command"),
    [
        ("memory-fragmented", "qconf -sc"),
        ("memory-fragmented", "qconf -sel"),
        ("maxujobs", "qconf -ssconf"),
        ("array-concurrency", "qconf -sconf"),
        ("queue-access", "qconf -sq *"),
        ("queue-access", "qconf -sq *@*"),
        ("queue-access", "qconf -sul"),
        ("quota-user", "qconf -srqs"),
        ("pe-wider-than-host", "qconf -spl"),
        ("start-time", DETAILS),
        ("array-concurrency", DETAILS),
        ("reservation", DETAILS),
        ("user-hold", "qstat -xml -s hu -u *"),
        ("host-unreachable", "qhost -xml -F -q"),
    ],
)
def test_a_call_that_fails_keeps_its_last_good_answer_and_says_so(scenario, command):
    frame, id_ = the_wait(f"{scenario}-no-info")
    good, broken = collect(frame), later(failing(frame, command), 1)
    snapshot = collect(frame, broken, later(broken, 1))
    verdict, was = verdict_on(snapshot, id_), verdict_on(good, id_)
    assert (snapshot.settings, verdict.cause, verdict.summary) == (good.settings, was.cause, was.summary)
    assert "the answer of 2 s ago is used" in told(snapshot)
    assert "an earlier answer is used" in " ".join(verdict.assumptions)


@pytest.mark.parametrize("scenario", ["slots-full", "memory-fragmented", "licence-used-up", "quota-user", "user-hold"])
def test_whichever_call_fails_in_a_first_poll_the_cause_stands(scenario):
    frame, id_ = the_wait(f"{scenario}-no-info")
    (cell := Cell(frame)).poll()
    causes = {line: verdict_on(collect(failing(frame, line)), id_).cause for line in map(" ".join, cell.calls[1:])}
    assert causes == dict.fromkeys(causes, expected(f"{scenario}-no-info")[-1]["cause"])


@pytest.mark.parametrize(
    ("scenario", "command"),
    [("queue-access", "qconf -su chemistry"), ("pe-wider-than-host", "qconf -sp smp"), ("start-time", DETAILS)],
)
def test_what_was_never_read_is_admitted_and_blames_nothing(scenario, command):
    frame, id_ = the_wait(f"{scenario}-no-info")
    verdict = verdict_on(Cell(without(frame, command)).poll(), id_)
    assert verdict.cause == "awaiting-resources"
    assert re.search("did not show|could not be read", " ".join(verdict.assumptions))


def test_a_host_group_that_was_never_read_may_hold_any_host():
    frame, id_ = the_wait("slots-full-no-info")
    frame = edited(frame, LISTING, "<state>qw</state>", "<state>qw</state><hard_req_queue>*@@allhosts</hard_req_queue>")
    assert verdict_on(Cell(without(frame, "qconf -shgrp @allhosts")).poll(), id_).cause == "cluster-full"


def test_a_refused_qconf_keeps_the_settings_for_some_minutes_only():
    frame, _ = the_wait("maxujobs-no-info")
    refused = printing(frame, "qconf -sc", exit=1, stderr='denied: host "login1" is not an admin host')
    assert collect(frame, later(refused)).settings == collect(frame).settings
    assert "scheduler.maxujobs" not in collect(frame, later(refused), later(refused, 601)).settings


def test_a_qmaster_that_stops_answering_is_not_asked_on():
    class Hanging(Cell):
        def run(self, *command):
            output = super().run(*command)
            if command[0] == "qconf":
                raise SourceError(ErrorKind.TOO_SLOW, "qconf did not finish.")
            return output

    frame, id_ = the_wait("maxujobs-no-info")
    snapshot = (cell := Hanging(later(frame))).poll(collect(frame))
    assert sum(call[0] == "qconf" for call in cell.calls) == 3
    assert verdict_on(snapshot, id_).cause == "app-count-limit"


def test_a_cell_without_a_queue_is_polled():
    frame = printing(frames("success")[0], LISTING, NO_JOBS)
    for phrase in ("*", "*@*"):
        said = f'No cluster queue or queue instance matches the phrase "{phrase}"'
        frame = printing(frame, f"qconf -sq {phrase}", exit=1, stderr=said)
    assert "qconf" not in told(collect(frame))


@pytest.mark.parametrize("length", [29, 250])
def test_no_command_is_too_long_for_ssh(length):
    names = [str(number).rjust(length, "n") for number in range(130_000 // length)]
    snapshot = (cell := Cell(with_hosts(the_wait("slots-full")[0], names))).poll()
    assert max(len(" ".join(call)) for call in cell.calls) < 120 * 1024
    assert all(f"host.{name}.user_lists" in snapshot.settings for name in names)
    assert len(cell.calls) <= GRID_ENGINE.collector.call_budget


class TestALargeCell:
    @pytest.fixture
    def frame(self):
        return with_hosts(the_wait("memory-fragmented-no-info")[0], [f"idle{n}" for n in range(settings.FEW_HOSTS)])

    @pytest.mark.parametrize(("seconds", "asked"), [(299, 1), (300, 104), (-60, 104)])
    def test_reads_its_hosts_every_five_minutes(self, frame, seconds, asked):
        before = Cell(frame).poll()
        snapshot = (cell := Cell(later(frame, seconds))).poll(before)
        assert (len(cell.hosts_asked), snapshot.settings) == (asked, before.settings)
        id_ = the_wait("memory-fragmented-no-info")[1]
        assert "up to 5 minutes old" in " ".join(verdict_on(snapshot, id_).assumptions)

    @pytest.mark.parametrize("was", ["h_vmem=64G", "NONE", "h_vmem={},gpu=2", "h_vmem={}\nuser_lists staff\nother"])
    def test_reads_a_host_at_once_that_may_have_changed(self, frame, was):
        line = re.search(r"h_vmem=(\S+)(?s:.*?)\nload_values", shown := frame.commands["qconf -se node02"].stdout)
        old = shown.replace("user_lists", "x_lists").replace(line[0], f"{was.format(line[1])}\nload_values")
        before = Cell(printing(frame, "qconf -se node02", old)).poll()
        snapshot = (cell := Cell(later(frame))).poll(before)
        assert (cell.hosts_asked, snapshot.settings) == (["global", "node02"], Cell(frame).poll().settings)

    def test_reads_a_new_host_at_once_and_drops_a_removed_one(self, frame):
        changed = edited(with_hosts(frame, ["new"]), "qconf -sel", "idle7\n", "")
        snapshot = (cell := Cell(later(changed))).poll(Cell(frame).poll())
        assert (cell.hosts_asked, snapshot.settings) == (["global", "new"], Cell(changed).poll().settings)


ODD_LISTINGS = {
    "empty": lambda text: NO_JOBS,
    "no jobs": lambda text: re.sub(r"(?s)<job_list.*?</job_list>", "", text),
    "no waiting jobs": lambda text: re.sub(r'(?s)<job_list state="pending".*?</job_list>', "", text),
    "one instance less": lambda text: re.sub(r"(?s)<Queue-List>.*?</Queue-List>", "", text, count=1),
}


@pytest.mark.parametrize("odd", ODD_LISTINGS)
def test_a_contradicted_listing_is_doubted_until_a_second_poll_confirms_it(odd):
    frame, id_ = the_wait("slots-full-no-info")
    good, lossy = collect(frame), later(printing(frame, LISTING, ODD_LISTINGS[odd](frame.commands[LISTING].stdout)))
    doubted = collect(frame, lossy)
    assert (doubted.applications, doubted.nodes, doubted.at) == (good.applications, good.nodes, lossy.at)
    assert verdict_on(doubted, id_).cause == "cluster-full"
    assert "until the next poll confirms" in told(doubted)
    assert collect(frame, lossy, later(frame, 30)).notices == good.notices
    assert not all(app.live for app in collect(frame, lossy, later(lossy)).applications.values())


def test_used_slots_contradict_an_empty_listing_where_the_details_cannot():
    frame, _ = the_wait("slots-full-no-info")
    snapshot = collect(frame, later(failing(printing(frame, LISTING, NO_JOBS), DETAILS)))
    assert snapshot.applications == collect(frame).applications


def test_an_idle_instance_that_qhost_still_shows_is_not_lost():
    frame = frames("success")[0]
    assert collect(frame, later(printing(frame, LISTING, NO_JOBS))).nodes == collect(frame).nodes


def test_open_cluster_scheduler_is_asked_for_everyones_details():
    frame, id_ = the_wait("start-time-no-info")
    ocs = printing(frame, "qstat -help", "OCS 9.2.0\nusage: qstat")
    hiding = printing(printing(ocs, f"{DETAILS} -u *", frame.commands[DETAILS].stdout), DETAILS, "<unknown_jobs/>")
    recorder = RecordingSource(Cell(hiding), GRID_ENGINE.collector.redact)
    assert verdict_on(GRID_ENGINE.collector.collect(recorder, None, {}), id_).cause == "held"
    assert "JB_env_list" not in recorder.frame.commands[f"{DETAILS} -u *"].stdout
    # A recording made without -u.
    assert verdict_on(collect(ocs), id_).cause == "held"
