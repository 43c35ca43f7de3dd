import csv
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from scheduler_insight.accounts.models import Role
from scheduler_insight.accounts.users import add_user
from scheduler_insight.clusters.models import Cluster
from scheduler_insight.clusters.state import state_at
from scheduler_insight.clusters.times import stamp
from scheduler_insight.trends import findings, sums
from scheduler_insight.trends.models import Bucket, UncountedJobs
from scheduler_insight.trends.queries import Question, Step, steps_of, together
from scheduler_insight.trends.record.history import count_some
from tests.support import clusters
from tests.support.recordings import load
from tests.support.slurm import named
from tests.support.story import HOLDER, Story, at, ended, waiter
from tests.web.support import text_of

API, PAGE = "/api/v1/clusters/lab/trends/", "/clusters/lab/trends/"
HOUR = 3600


@pytest.fixture
def story(db, monkeypatch):
    """For two hours alice and bob each have a job that waits. Then the AM share is raised, and they run for two."""
    story, waiters = Story(monkeypatch), (waiter(2), waiter(3, user="bob"))
    for seconds in range(0, 2 * HOUR + 1, 600):
        story.poll(seconds, HOLDER, *waiters, *[ended(9, 600, code=1), ended(10, 600)] * (seconds == 600))
    runs = [
        replace(clusters.running(n, "etl", {1: 1}, user=user), submitted=at(0), started=at(2 * HOUR + 300))
        for n, user in ((2, "alice"), (3, "bob"))
    ]
    for seconds in range(2 * HOUR + 600, 4 * HOUR + 1, 600):
        story.poll(seconds, HOLDER, *runs, share=0.5)
    return story


def whole(cluster, length=HOUR, moment=None, **narrowed):
    state = state_at(Cluster.objects.get(pk=cluster.pk), moment)
    now = state.now.timestamp()
    return together(steps_of(state, Question(now - 400 * sums.DAY, now + 1, **narrowed), length))


@pytest.mark.parametrize("length", sums.LENGTHS)
def test_every_length_of_bucket_has_the_same_sums(story, length):
    found = whole(story.cluster, length)
    assert found.of(sums.LOST) == {"am-limit": 4 * HOUR}
    assert (found.ended, found.failed, found.polled_s) == (2, 1, 4 * HOUR)
    assert found.p90_wait_s == pytest.approx(2 * HOUR + 300, rel=0.05)
    assert (found.used["memory_mb"], found.capacity["memory_mb"]) == (2048, 64 * 1024)


def test_it_narrows_to_a_user_a_queue_and_a_cause(story):
    bob = whole(story.cluster, by="user", name="bob")
    assert (bob.lost_s, bob.ended, bob.used["memory_mb"]) == (2 * HOUR, 0, 512)
    assert whole(story.cluster, by="queue", name="root.etl").lost_s == 4 * HOUR
    assert whole(story.cluster, cause="user-limit").lost_s == 0


def test_a_gap_is_not_counted_as_waiting(story):
    story.poll(5 * HOUR - 3000, HOLDER, waiter(20))
    story.poll(20 * HOUR, HOLDER, waiter(20))
    assert whole(story.cluster).lost_s == 4 * HOUR + 600


def test_the_past_knows_nothing_of_what_came_later(story):
    assert whole(story.cluster, sums.FIVE_MINUTES, at(HOUR)).lost_s == pytest.approx(2 * HOUR, abs=600)
    assert whole(story.cluster, sums.DAY, at(HOUR)).lost_s == 0


def test_short_buckets_go_when_longer_ones_stand_in(story):
    story.poll(20 * sums.DAY, HOLDER)
    kept = set(Bucket.objects.values_list("length_s", "subject"))
    assert (HOUR, "user bob") not in kept
    assert not Bucket.objects.filter(length_s=sums.FIVE_MINUTES, start__lt=at(sums.DAY).timestamp()).exists()
    assert whole(story.cluster, sums.DAY, by="user", name="bob").lost_s == 2 * HOUR
    assert whole(story.cluster).lost_s == 4 * HOUR


def test_the_page_compares_before_and_after_a_change(story, reader):
    response = reader.get(PAGE)
    (change,) = response.context["changed"]
    assert (change.before.lost_s > 3 * HOUR, change.after.lost_s) == (True, 0)
    assert response.context["lost_chart"]["data"]["marks"] == [[at(2 * HOUR + 600).timestamp(), 1]]
    assert "nothing speaks for buying more" in text_of(response)


def test_the_api_and_the_export_agree(story, api, reader):
    results = api.get(API, {"period": "7d"}).json()["results"]
    rows = list(csv.DictReader(reader.get(f"{PAGE}export/?period=7d").text.lstrip("\ufeff").splitlines()))
    assert [float(row["lost_s am-limit"]) for row in rows] == [one["lost_s"].get("am-limit", 0) for one in results]
    assert sum(one["lost_s"].get("am-limit", 0) for one in results) == 4 * HOUR


@pytest.mark.parametrize(
    "query", [{"from": "then"}, {"from": stamp(at(HOUR)), "to": stamp(at(0))}, {"user": "a", "queue": "b"}]
)
def test_a_question_that_makes_no_sense_is_refused(story, api, reader, query):
    assert [api.get(API, query).status_code, reader.get(PAGE, query).status_code] == [400, 400]


def test_a_user_sees_the_cluster_and_themselves(story, client):
    client.force_login(add_user("alice", Role.USER, None))
    asked = [(path, user) for path in (PAGE, f"{PAGE}export/", API) for user in ("", "alice", "bob")]
    assert [client.get(path, {"user": user}).status_code for path, user in asked] == [200, 200, 403] * 3
    assert client.get(PAGE).context["changed"] == []


def test_imported_jobs_are_counted_once(db, command, tmp_path):
    cluster = Cluster.objects.create(name="lab", kind="slurm")
    first = int((cluster.now - timedelta(days=100)).timestamp())
    rows = ["JobID|JobName|User|Partition|State|Submit|Start|End|AllocTRES"]
    for n in range(10):
        times = f"{first + n * HOUR}|{first + n * HOUR + 600}|{first + n * HOUR + 2400}"
        rows.append(f"{n + 1}|a|ada|batch|{'TIMEOUT' if n < 2 else 'COMPLETED'}|{times}|cpu=4,mem=1G,node=1")
    (file := tmp_path / "sacct").write_text("\n".join(rows))
    for _ in range(2):
        command("import_accounting", "lab", str(file))
        while count_some():
            pass
    found = whole(cluster, sums.DAY, by="user", name="ada")
    assert (found.started, found.of(sums.FAILED), found.of(sums.USED)["cpus"]) == (10, {"time-limit": 2}, 10 * 4 * 1800)
    assert found.median_wait_s == pytest.approx(600, rel=0.05)
    assert found.capacity == {}


def test_the_jobs_of_an_older_release_are_counted(story):
    story.poll(4 * HOUR + 600, ended(2, 4 * HOUR + 500), ended(3, 4 * HOUR + 500, user="bob"))
    Bucket.objects.all().delete()
    UncountedJobs.objects.create(cluster=story.cluster, after_key=0, last_key=1 << 40, ended_by=at(1e6).timestamp())
    assert (count_some(), count_some()) == (True, False)
    found = whole(story.cluster)
    assert (found.ended, found.failed, found.lost_s) == (5, 1, 2 * (2 * HOUR + 600))


def test_a_real_shortage_is_named(db):
    assert set(whole(load(named("cpus-full")), sums.FIVE_MINUTES).of(sums.SHORT)) == {"cpus"}


@pytest.mark.parametrize(
    ("full", "limited", "used", "said"),
    [
        (90, 10, 950, "90% of the waiting was for room, and most of that for GPUs, with 95% in use on average. More"),
        (90, 10, 200, "With 20% in use on average, look at peaks"),
        (10, 90, 950, "Only 10% of the waiting was for room"),
    ],
)
def test_buying_is_advised_only_where_it_would_help(full, limited, used, said):
    measured = {
        sums.LOST: {"no-node-fits": full, "user-limit": limited},
        sums.SHORT: {"gpus": full, "cpus": 1},
        sums.USED: {"gpus": used},
        sums.CAPACITY: {"gpus": 1000},
    }
    assert said in findings.what_to_buy(Step(0, 100, measured, 100, 100))


@given(st.lists(st.integers(0, 10**7), min_size=1), st.sampled_from([0.5, 0.9]))
def test_a_percentile_is_within_five_percent(waits, part):
    found = sums.wait_within(sums.total({sums.WAITS: {sums.wait_class(wait): 1}} for wait in waits), part)
    exact = next(wait for n, wait in enumerate(sorted(waits), 1) if n >= part * len(waits) - 1e-9)
    assert found == pytest.approx(exact, rel=0.05, abs=1)


def test_the_overview_gives_usual_levels_once_a_day_of_them_is_known(story, reader):
    assert "No usual level yet" in text_of(reader.get("/clusters/lab/"))
    Cluster.objects.update(interval_s=4 * HOUR)
    story.cluster.refresh_from_db()
    for hours in range(8, 60, 4):
        story.poll(hours * HOUR, HOLDER, ended(100 + hours, hours * HOUR, code=int(hours > 40)))
    text = text_of(reader.get("/clusters/lab/"))
    assert "Memory in use 1.6% of 64 GB Usually 1.8%" in text
    assert "Failed in the last day 57% 4 of 7 that ended Usually 10%" in text
