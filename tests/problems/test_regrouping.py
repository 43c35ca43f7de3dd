"""A saved rule reaches the failures that are stored already."""

import pytest
from msgspec.structs import replace

from scheduler_insight.problems.console import acknowledge, sightings
from scheduler_insight.problems.models import Failure, Kind, ProblemState
from scheduler_insight.problems.reclassify import clusters_to_regroup, regroup_next
from tests.support.catalogue import RULE, UNKNOWN, save
from tests.support.jobs import present
from tests.support.recordings import load
from tests.support.story import at, ended
from tests.web.support import one_line

from .test_failures import SOUND, USERS

pytestmark = pytest.mark.django_db
API = "/api/v1/clusters/lab"
ADVISED = RULE | {
    "next_step": "Free some scratch.",
    "advice": "Ask storage for more.",
    "runbook": "https://wiki.example.com/scratch",
}


def regroup():
    for name in clusters_to_regroup():
        while regroup_next(name):
            pass
    assert clusters_to_regroup() == []


def over_quota(number, seconds=10, lead="", **fields):
    return ended(number, seconds, code=1, text=lead + UNKNOWN.format(number=number), **{"node": number % 4} | fields)


def storms(story, seconds=None):
    return {each.description.title: each.reading.count for each in story.problems(seconds, Kind.FAILURE)}


def test_a_rule_explains_a_storm_with_the_sites_advice_and_leaves_the_past(story, as_role):
    story.poll(20, *map(over_quota, range(3)))
    before, client = story.the_problem().problem, as_role("viewer")
    acknowledge(before, "ada", "looking")
    save(**ADVISED)
    regroup()
    page = before.get_absolute_url()
    for path in ("/", "/clusters/lab/failures/", "/clusters/lab/problems/", page, f"{API}/failures/"):
        now, then = client.get(path).text, client.get(path, {"at": at(20).isoformat()}).text
        for words in ("Disk limit", "was full", *(ADVISED[name] for name in ("next_step", "advice", "runbook"))):
            assert (words in now, words in then) == (True, False), (path, words)
        assert ("Unexplained" in now, "Unexplained" in then) == (False, True), path
    story.poll(30, over_quota(3, 25))
    after = story.the_problem()
    assert (after.problem, after.acknowledgement.note, after.reading.count, after.lost_s) == (before, "looking", 4, 40)
    assert [row.cause for row in after.failures] == ["disk-limit"] * 4
    assert [row.cause for row in story.the_problem(20).failures] == ["other"] * 3


def test_a_rule_for_some_of_a_storms_failures_splits_it(story):
    story.poll(20, *(over_quota(n, n + 1, ran=1) for n in range(7)))
    acknowledge(story.the_problem().problem, "ada", "looking")
    save(**RULE | {"pattern": r"scratch volume (?P<path>/scratch/[0-2]) is"})
    regroup()
    assert storms(story) == {"Unexplained failure": 4, "Disk limit": 3}
    assert [(each.started_at, each.lost_s) for each in story.problems()] == [(at(4), 4), (at(1), 3)]
    assert {each.acknowledgement.note for each in story.problems()} == {"looking"}
    assert (storms(story, 20), story.the_problem(20).started_at) == ({"Unexplained failure": 7}, at(1))


def test_storms_that_one_rule_explains_become_one_and_part_again_without_it(story, reader):
    story.poll(20, *map(over_quota, range(3)), *(over_quota(n, lead="Alas. ") for n in range(3, 7)))
    oldest, other = sorted((each.problem for each in story.problems()), key=lambda problem: problem.pk)
    save(**RULE)
    story.poll(30, over_quota(7, 25))
    regroup()
    assert (storms(story), story.the_problem().problem) == ({"Disk limit": 8}, oldest)
    assert "8 failed runs have 1 signature <" in one_line(reader.get("/clusters/lab/failures/"))
    assert oldest.get_absolute_url() in reader.get(other.get_absolute_url()).text
    save(**RULE, enabled=False)
    regroup()
    assert sorted(each.reading.count for each in story.problems()) == [4, 4]


def test_a_closed_storm_stays_closed_at_its_time(story, api):
    story.poll(20, *map(over_quota, range(3)))
    story.poll(2000)
    story.poll(2500)
    save(**RULE)
    regroup()
    (found,) = api.get(f"{API}/failures/").json()["results"]
    assert (found["title"], found["open"], found["closed_at"]) == ("Disk limit", False, "2026-01-01T00:33:20Z")


def test_a_new_next_step_reaches_a_storm_of_retried_runs(story):
    save(**RULE, next_step="Free some scratch.")
    retried = [replace(app, state=SOUND[0].state, statement=None) for app in map(over_quota, range(3))]
    story.poll(20, *retried)
    assert story.the_problem().description.fix.summary == "Free some scratch."
    save(**RULE, next_step="Use /work.")
    regroup()
    assert story.the_problem().description.fix.summary == "Use /work."


@pytest.mark.parametrize(("cause", "summaries"), [("disk-limit", ["/scratch/203 was full."]), ("memory-limit", [])])
def test_a_suspect_node_is_told_anew_or_cleared_if_the_jobs_were_at_fault(story, cause, summaries):
    story.poll(60, *SOUND, *(over_quota(200 + n, 10 + n, node=1, user=user) for n, user in enumerate(USERS)))
    assert story.problems(kind=Kind.NODE)
    save(**RULE | {"cause": cause})
    regroup()
    story.poll(70)
    assert [each.description.summary for each in story.problems(kind=Kind.NODE)] == summaries
    assert bool(story.the_problem(kind=Kind.FAILURE).description.suspect) == bool(summaries)


@pytest.mark.parametrize("recording", ["bad-node", "unknown-queue", "lifetime-exceeded", "gridengine/8.1.9/bad-host"])
def test_the_same_catalogue_changes_nothing(recording):
    cluster = load(recording)
    before = (
        ProblemState.objects.count(),
        Failure.objects.count(),
        [each.problem.key for each in sightings(present(cluster))],
    )
    regroup()
    assert (
        ProblemState.objects.count(),
        Failure.objects.count(),
        [each.problem.key for each in sightings(present(cluster))],
    ) == before
