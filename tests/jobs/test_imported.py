"""A job that is only its accounting record is told exactly as one whose whole detail is stored."""

import re
from datetime import UTC, datetime, timedelta

import pytest
from django.db import transaction
from django.db.models import Q
from django.urls import reverse

from scheduler_insight.catalogue import inbox, proposals, reclassify, store
from scheduler_insight.catalogue.preview import preview
from scheduler_insight.clusters.models import Cluster
from scheduler_insight.clusters.state import state_at
from scheduler_insight.clusters.times import stamp
from scheduler_insight.jobs import lists, summaries
from scheduler_insight.jobs.queries import find_job, latest_runs
from scheduler_insight.jobs.search import search
from scheduler_insight.jobs.usage import usage_by
from scheduler_insight.jobs.view import views_of
from scheduler_insight.worker import imports, retention
from tests.support import catalogue, cells, recordings
from tests.support.cells import record
from tests.support.imported import job_count, just_records, made_up_records, make_whole
from tests.support.jobs import jobs_of, present
from tests.worker.test_retention import figures

ENDINGS = [
    {},
    {"status": 4},
    {"status": 127},
    {"failed": 37, "status": 137, "category": "-l h_rt=60"},
    {"failed": 37, "status": 137, "category": "-l h_vmem=1M", "vmem": 2**21},
    {"failed": 100, "status": 137},
    {"slots": 4},
]
RULE = {
    "key": "site.four",
    "scheduler": "gridengine",
    "family": "exit",
    "cause": "disk-limit",
    "exit_codes": [4],
    "meaning": "Its scratch volume was full.",
    "summary": "The scratch volume was full.",
    "examples": ["exit_status 4"],
}


@pytest.fixture
def load(tmp_path):
    def run(cluster, lines):
        (file := tmp_path / "accounting").write_text("".join(lines))
        return imports.load(cluster, file, cluster.scheduler.accounting, lambda read: None)

    return run


@pytest.fixture
def cell(db, load):
    """Sixty jobs of three users that end by a recording's last poll. Every fourth is a task of one of two arrays."""
    cluster = recordings.load(cells.named("array-mixed"))
    last = int(cluster.read_at.timestamp())
    lines = []
    for n in range(60):
        end, (job, task) = last - 7 * (60 - n), (9000 + n % 8, n) if n % 4 == 1 else (1000 + n, 0)
        times = {"submitted": end - 900, "start": end - 61 - n, "end": end}
        lines.append(record(job, task, f"u{n % 3}", name=f"job{n * 7 % 60:02}", **times, **ENDINGS[n % len(ENDINGS)]))
    load(cluster, lines)
    assert just_records(cluster).count() == 60
    return Cluster.objects.get()


def told_alike(cell, tell, *, some_whole=True):
    """Gives what was told."""
    first = tell()
    for every in (2, 1) if some_whole else (1,):
        with transaction.atomic():
            make_whole(cell, every)
            assert just_records(cell).count() == (30 if every == 2 else 0)
            assert tell() == first
            transaction.set_rollback(True)
    return first


def all_pages(api, name, /, *ids, **query):
    url, found = reverse(f"api:{name}", args=["lab", *ids]), []
    while url:
        reply = api.get(url, query).json()
        url, query = reply["next"], None
        found += reply["results"]
    return found


@pytest.mark.parametrize("rewound", [False, True])
@pytest.mark.parametrize("most_examined", [9, 1000])
def test_the_lists_of_the_api(cell, api, monkeypatch, most_examined, rewound):
    monkeypatch.setattr(lists, "MAX_EXAMINED", most_examined)
    at = {"at": stamp(cell.polls.earliest("at").at)} if rewound else {}
    middle = stamp(cell.read_at - timedelta(seconds=200))
    filters = [
        *({}, {"user": "u1"}, {"queue": "all.q"}, {"name": "job14"}, {"array": "9001"}, {"q": "JOB1"}, {"q": "u2"}),
        *({"state": "succeeded"}, {"state": "failed", "user": "u0"}, {"cause": "time-limit"}, {"blocked": "false"}),
        *({"ended_before": middle}, {"submitted_before": middle}),
        {"submitted_after": stamp(cell.read_at - timedelta(seconds=1100))},
    ]
    listed = told_alike(cell, lambda: [all_pages(api, "applications", limit=11, **at, **one) for one in filters])
    assert all(any(app["user"] in ("u0", "u1", "u2") for app in found) for found in listed)
    assert len({app["id"] for app in listed[0]}) == len(listed[0]) >= 58


def test_each_job_by_the_api_and_the_command(cell, api, command):
    def tell():
        ids = ("1000", "9001.1", "1002", "1003", "1004", "9005.5", "1006", "9001")
        return [
            (
                api.get(reverse("api:application", args=["lab", id_])).json(),
                all_pages(api, "application-history", id_),
                command("why", "lab", id_),
            )
            for id_ in ids
        ]

    causes = [app["verdict"]["cause"] for app, _, _ in told_alike(cell, tell, some_whole=False)]
    assert causes[:5] == ["succeeded", "application-error", "application-error", "time-limit", "memory-limit"]


def test_the_pages(cell, reader):
    def main_of(name, *ids, **query):
        text = reader.get(reverse(name, args=["lab", *ids]), query).content.decode()
        return re.sub(r'older=[\d-]+|value="\w{64}"', "", text[text.index("<main") : text.index("</main>")])

    def tell():
        return [
            *(main_of("applications", q="job", sort=sort, page=page) for sort in ("name", "-since") for page in (1, 2)),
            main_of("applications"),
            main_of("applications", state="failed"),
            main_of("application", "1003"),
            main_of("user", "u1"),
            main_of("overview"),
        ]

    assert all("job" in text for text in told_alike(cell, tell, some_whole=False))


@pytest.mark.parametrize("sort", summaries.ORDERS)
def test_both_kinds_are_sorted_and_folded_as_one(cell, sort):
    make_whole(cell, 3)
    jobs = lists.latest_ended(state := present(cell), Q(), Q(), 100).jobs
    values = [getattr(job, summaries.ORDERS[sort]) for job in views_of(state, summaries.sorted_by(jobs, sort))]
    assert (len(values) >= 60, values) == (True, sorted(values))
    shown = [job for job in summaries.one_row_per_array(jobs) if job.array in ("9001", "9005")]
    tasks = {array: sum(count for _, count in states) for array, states in summaries.task_counts(jobs, shown).items()}
    assert (len(shown), tasks) == (2, {"9001": 8, "9005": 7})


def test_search_a_node_and_the_inbox(cell):
    def tell():
        found = (
            search([(present(cell), own)], text)[0]
            for text in ("job1", "1003", "u1")
            for own in (None, frozenset({"u1"}))
        )
        runs = latest_runs(present(cell), "node01", frozenset({"u0", "u2"}), 100)
        return (
            [([app.scheduler_id for app in hits.applications], hits.users) for hits in found],
            [(run.application.scheduler_id, run.exit.summary) for run in runs],
            inbox.inbox({}).coverage,
        )

    hits, runs, _ = told_alike(cell, tell)
    assert (hits[2:4], len(runs)) == ([(["1003"], []), ([], [])], 40)


def test_the_ledger_before_and_after_pruning(db, load, api, monkeypatch):
    monkeypatch.setattr(retention, "PAUSE_S", 0)
    cell = Cluster.objects.create(name="lab", kind="gridengine")
    load(cell, made_up_records(400))
    jobs = sorted(jobs_of(cell), key=lambda job: job.since)
    cut = jobs[len(jobs) // 2].since.replace(minute=0, second=0) + timedelta(hours=1)
    periods = [(None, None), (None, cut), (cut - timedelta(hours=1), cut + timedelta(hours=1))]
    user = jobs[-1].user

    def tell():
        asked = {"by": "user", "tenant": user, "resource": "slots", "from": "2025-12-31"}
        parts = all_pages(api, "share-applications", **asked)
        return [figures(cell, *period) for period in periods], {part["id"]: part["hours"] for part in parts}

    hours, parts = tell()
    assert sum(parts.values()) == pytest.approx(hours[0]["user", "", user, "used_hours", "slots"])
    with transaction.atomic():
        make_whole(cell)
        assert tell() == ([*map(pytest.approx, hours)], pytest.approx(parts))
        transaction.set_rollback(True)
    before = job_count(cell)
    assert sum(retention.prune(cell, cut)) == before - job_count(cell) >= len(jobs) // 2
    assert tell()[0] == [*map(pytest.approx, hours)]


def test_a_new_rule_reads_it_again_and_its_first_verdict_stays(cell, api, monkeypatch):
    monkeypatch.setattr(reclassify, "BATCH", 2)

    def tell():
        with transaction.atomic():
            edits = store.stored_edits()
            foreseen = preview(edits, proposals.propose_one(RULE, edits)).changed
            catalogue.save(**RULE)
            catalogue.catch_up()
            app = api.get(reverse("api:application", args=["lab", "1008"])).json()
            found = (
                (app["verdict"], app["runs"]),
                [(reading["cause"], reading["summary"]) for reading in app["readings"]],
                [span["cause"] for span in all_pages(api, "application-history", "1008")],
                len(all_pages(api, "applications", cause="disk-limit")),
                [(run.changed, run.done == run.total) for run in reclassify.progress()],
                foreseen,
            )
            transaction.set_rollback(True)
        return found

    assert told_alike(cell, tell)[1:] == ([("disk-limit", RULE["summary"])], ["application-error"], 9, [(9, True)], 9)


def test_a_rule_saved_during_an_import_reaches_all_of_the_file(db, api, tmp_path, monkeypatch):
    monkeypatch.setattr(imports, "BATCH", 2)
    cluster = Cluster.objects.create(name="lab", kind="gridengine")
    (file := tmp_path / "accounting").write_text("".join(record(job, status=4) for job in range(1, 7)))

    def between_batches(read):
        catalogue.save(**RULE)
        catalogue.catch_up()

    imports.load(cluster, file, cluster.scheduler.accounting, between_batches)
    catalogue.catch_up()
    assert len(all_pages(api, "applications", cause="disk-limit")) == 6


@pytest.mark.parametrize("name", ["qdel-logged", "array-mixed", "cpu-limit"])
def test_a_poll_of_what_was_imported_counts_nothing_twice(db, load, name):
    polled = recordings.load(cells.named(name), as_name="polled")
    cell = Cluster.objects.create(name="lab", kind="gridengine", recording=True)
    assert load(cell, cells.frames(name)[-1].files["accounting"]).new == job_count(cell) > 0
    recordings.poll_frame(cell, cells.frames(name)[-1])
    jobs = jobs_of(cell)
    assert len({(app.scheduler_id, app.incarnation) for app in jobs}) == len(jobs)
    assert usage_by(present(cell), "user") == usage_by(present(polled), "user")


def test_the_newest_job_of_a_number_is_meant_whichever_way_it_is_stored(db, load):
    cell = Cluster.objects.create(name="lab", kind="gridengine")
    rerun = [record(1, end=1110, failed=25, status=99), record(1, submitted=1111, start=1112, end=1120)]
    load(cell, [*rerun, record(1, owner="bob", submitted=9000, start=9010, end=9020)])
    assert (just_records(cell).count(), find_job(present(cell), "1").user) == (1, "bob")
    assert find_job(present(cell), "1", frozenset({"alice"})).user == "alice"
    assert find_job(state_at(cell, datetime.fromtimestamp(5000, UTC)), "1").user == "alice"
