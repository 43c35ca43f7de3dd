import json
import shlex
import subprocess

import msgspec
import pytest
from msgspec.structs import replace

from scheduler_insight.clusters.snapshots import latest_snapshot
from scheduler_insight.domain.snapshot import Node, Snapshot
from scheduler_insight.problems.console import sightings
from scheduler_insight.problems.drain import drain
from scheduler_insight.problems.models import Failure, Kind, Problem
from scheduler_insight.problems.suspicion import NodeHistory, Peers, observe
from scheduler_insight.schedulers.yarn.drain import EXCLUDE_PATH
from tests.support import cells
from tests.support.clusters import NOW
from tests.support.jobs import present
from tests.support.recordings import load
from tests.support.story import at, ended

from . import simulation

pytestmark = pytest.mark.django_db
USERS = ("alice", "bob", "carol", "dave")
SOUND = [ended(100 + n, 5, node=2 + n % 3, user=USERS[n % 4]) for n in range(24)]
ON_ONE_NODE = [ended(200 + n, 10 + n, user=user, code=127) for n, user in enumerate(USERS)]


def test_hundreds_of_failures_are_a_few_signatures_with_what_they_share(story):
    memory = [ended(n, 10 + n % 50, node=n % 4 + 1, user="bob", code=-104, name=f"load-{n}") for n in range(200)]
    unknown = [
        ended(300 + n, 30, user=f"u{n}", code=1, text=f"Gremlin {n} ate /data/{n}/x of 'set {n}'", name=chr(97 + n % 9))
        for n in range(100)
    ]
    story.poll(100, *memory, *unknown)
    first, second = story.problems(kind=Kind.FAILURE)
    assert (first.reading.count, first.lost_s, first.problem.started_at) == (200, 2000, at(10))
    assert {s.aspect: s.value for s in first.description.shared} == {
        "user": "bob",
        "queue": "root.etl",
        "name": "load-#",
    }
    assert (second.reading.count, second.description.title) == (100, "Unexplained failure on n1")


def test_a_failure_that_is_reported_again_counts_once_and_a_quiet_storm_closes(story):
    failures = [ended(n, 10, code=1) for n in range(3)]
    for seconds, apps in ((20, failures), (30, ()), (40, failures)):
        story.poll(seconds, *apps)
    assert (story.the_problem().reading.count, story.the_problem().lost_s) == (3, 30)
    story.poll(1700)
    assert story.the_problem().trend == "quiet"
    story.poll(1900)
    assert story.problems() == []
    story.poll(2000, ended(9, 1990, code=1))
    assert (Problem.objects.count(), story.the_problem().reading.count, story.the_problem().matters) == (2, 1, False)


def test_a_rewound_storm_has_only_the_failures_seen_by_then(story):
    story.poll(20, ended(1, 10, code=1))
    story.poll(40, ended(2, 15, code=1))
    assert [row.application for row in story.the_problem(30).failures] == ["application_1_0001"]


@pytest.mark.parametrize(
    ("recording", "failures"), [("unknown-queue", 1), ("bad-node", 6), ("lifetime-exceeded", 1), ("killed-by-user", 0)]
)
def test_refusals_earlier_attempts_and_timeouts_count_and_kills_do_not(recording, failures):
    load(recording)
    assert Failure.objects.filter(replaced_at=None).count() == failures


def test_the_bad_host_of_the_recording_is_caught_with_the_jobs_that_it_took():
    cluster = load(cells.named("bad-host"))
    (found,) = [each for each in sightings(present(cluster)) if each.problem.kind == Kind.NODE]
    assert found.description.title == "node02 failed 8 of its last 8 runs, for 4 users"
    assert found.description.fix.command == "qmod -d '*@node02'"
    truth = {case["id"] for case in cells.expected("bad-host") if case["state"] == "failed"}
    assert {row.application for row in found.failures} == truth
    (storm,) = [each for each in sightings(present(cluster)) if each.problem.kind == Kind.FAILURE]
    assert (storm.description.suspect, storm.description.fix) == (found.problem.pk, found.description.fix)
    assert storm.description.fault == "cluster"


@pytest.mark.parametrize(
    "failures",
    [
        pytest.param([ended(200 + n, 10, user="bob", code=127) for n in range(300)], id="one user's array"),
        pytest.param(
            [ended(200 + n, 10, node=n % 4 + 1, user=f"u{n // 4}", code=127) for n in range(80)], id="an outage"
        ),
        pytest.param([ended(200 + n, 10, user=f"u{n}", code=-104) for n in range(20)], id="their own limits"),
    ],
)
def test_a_sound_node_is_not_flagged(story, failures):
    story.poll(60, *SOUND, *failures)
    assert story.problems(kind=Kind.FAILURE)
    assert story.problems(kind=Kind.NODE) == []


def test_without_peers_that_succeed_no_node_is_blamed(story):
    story.poll(60, *ON_ONE_NODE)
    assert story.problems(kind=Kind.NODE) == []


def test_evidence_adds_up_over_polls_and_a_drained_node_is_cleared(story):
    story.poll(6, *SOUND)
    for n, app in enumerate(ON_ONE_NODE):
        story.poll(20 + n, app)
    assert story.problems(21, Kind.NODE) == []
    assert story.the_problem(kind=Kind.NODE).description.comparison.failed == 4
    story.poll(100, down=(1,))
    assert story.the_problem(kind=Kind.NODE).description.fix.command is None
    story.poll(1900, down=(1,))
    story.poll(2000, ended(300, 1990, code=127))
    assert story.problems(kind=Kind.NODE) == []


def test_a_suspect_that_is_up_is_cleared_only_once_it_has_run_something_well(story):
    story.poll(60, *SOUND, *ON_ONE_NODE)
    story.poll(1900)
    assert story.problems(kind=Kind.NODE)
    story.poll(2000, ended(300, 1990))
    assert story.problems(kind=Kind.NODE) == []


def test_2000_sound_nodes_get_at_most_one_flag_in_a_month():
    flags, runs = simulation.false_flags(200_000, seed=1)
    assert runs > 250_000
    assert len(flags) <= 1


def test_a_bad_node_among_2000_is_caught_within_a_few_runs():
    taken = simulation.runs_to_catch(200_000, 1, 1, ("exit 127",), days=2)
    assert len(taken) == 40
    assert sorted(taken)[20] <= 6


def test_what_is_stored_between_polls_loses_nothing():
    unbroken, kept, stored, trails = Peers(NodeHistory()), {}, {}, {}
    for outcomes in simulation.month(2_000_000, 3, minutes=60):
        observe(unbroken, kept, outcomes)
        observe(peers := Peers(msgspec.convert(stored, NodeHistory)), trails, outcomes)
        stored = json.loads(msgspec.json.encode(peers.memory))
    assert kept
    assert trails == kept


def test_the_yarn_drain_command_adds_the_host_to_the_exclude_file(tmp_path):
    file = tmp_path / "it's $(an) exclude file"
    file.write_text("old")
    snapshot = Snapshot(at=NOW, kind="yarn", settings={EXCLUDE_PATH: str(file)})
    command = drain(snapshot, Node(id="n1:8041", host="n1", up=True)).command
    done = subprocess.run(["sh", "-c", f'yarn() {{ echo "$@"; }}; {command}'], capture_output=True, text=True)
    assert (file.read_text().split(), done.stdout) == (["old", "n1"], "rmadmin -refreshNodes -g 3600 -server\n")


def test_the_mesos_drain_command_names_the_agent():
    snapshot = latest_snapshot(load("mesos/1.11.0/healthy"))
    node = next(iter(snapshot.nodes.values()))
    body = json.loads(shlex.split(drain(snapshot, node).command)[-1])
    assert snapshot.cursor["agents"][body["deactivate_agent"]["agent_id"]["value"]]["node"] == node.id
    assert drain(replace(snapshot, version="1.8.1"), node).command is None


@pytest.mark.parametrize("kind", ["yarn", "gridengine"])
@pytest.mark.parametrize("host", ["a; reboot", "$(id)", "*", "a,b", "-f", "a\nb", "a'b"])
def test_an_odd_host_name_gets_no_command(kind, host):
    assert drain(Snapshot(at=NOW, kind=kind), Node(id=host, host=host, up=True)).command is None
