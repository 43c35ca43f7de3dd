import pytest
from msgspec.structs import replace

from scheduler_insight.jobs import lists, store
from tests.support.jobs import job_of, jobs_of
from tests.support.recordings import load, numbered

from .support import API, CELL, MASTER, PAGES, links_of, text_of


def target(reader, text):
    return reader.get("/search/", {"q": text}).get("Location")


def test_any_id_of_a_yarn_application_leads_to_it(reader):
    load(CELL + "healthy", as_name="cell")
    app = numbered(load("command-line"), 2)
    number = app.scheduler_id.removeprefix("application_")
    typed = [
        *(app.scheduler_id, f" '{app.scheduler_id}', ", app.scheduler_id.upper(), f"job_{number}"),
        *(f"appattempt_{number}_000001", f"container_e07_{number}_01_000003", f"attempt_{number}_m_000000_0"),
        f"http://rm.example.com:8088/proxy/{app.scheduler_id}/",
    ]
    assert {text: target(reader, text) for text in typed} == dict.fromkeys(typed, app.get_absolute_url())


def test_a_task_is_found_without_its_framework_and_an_array_by_its_number(reader):
    task = next(job for job in jobs_of(load(MASTER + "healthy")) if job.array)
    assert target(reader, task.scheduler_id.partition("/")[2]) == task.get_absolute_url()
    array = load(CELL + "array-mixed", as_name="cell").jobs.exclude(array="").first().array
    assert target(reader, array).startswith(f"/clusters/cell/applications/{array}.")


def test_a_whole_name_leads_to_its_user_queue_node_or_job(reader):
    cluster = load("command-line")
    assert [target(reader, text) for text in ("alice", "root.etl", "node2.lab", "churn-model")] == [
        f"{PAGES}/users/alice/",
        f"{PAGES}/queues/root.etl/",
        f"{PAGES}/nodes/node2.lab:8041/",
        job_of(cluster, name="churn-model").get_absolute_url(),
    ]


def test_what_several_clusters_have_is_listed_for_each(reader, api):
    for name in ("east", "west"):
        load(CELL + "healthy", as_name=name)
    assert [hits.state.cluster.name for hits in reader.get("/search/", {"q": "ALI"}).context["found"]] == [
        "east",
        "west",
    ]
    results = api.get("/api/v1/search/", {"q": "ALI"}).json()["results"]
    assert [(hits["users"], {app["user"] for app in hits["applications"]}) for hits in results] == [
        (["alice"], {"alice"})
    ] * 2


def test_old_jobs_are_found_by_their_whole_name_and_the_page_says_how_far_it_looked(reader, monkeypatch):
    monkeypatch.setattr(lists, "MAX_EXAMINED", 1)
    oldest = min((job for job in jobs_of(load("command-line")) if not job.live), key=lambda job: job.since)
    assert target(reader, oldest.name) == oldest.get_absolute_url()
    said = text_of(reader.get("/search/", {"q": oldest.name[:-1]}))
    assert ("Nothing matches" in said, "whole id or name only" in said) == (True, True)


@pytest.mark.parametrize(("text", "status"), [("", 200), ("%", 200), ("_", 200), ("x" * 1001, 400)])
def test_odd_searches_are_answered_and_wildcards_are_plain_text(reader, text, status):
    load(CELL + "healthy")
    page = reader.get("/search/", {"q": text})
    assert (page.status_code, page.context.get("found") or []) == (status, [])


@pytest.mark.parametrize(
    ("recording", "title", "cap"), [("user-limit-factor", "Limit for ", 6144), (CELL + "quota-user", "Quota rule ", 3)]
)
def test_a_users_page_shows_their_waits_the_limit_that_is_full_and_their_share(reader, recording, title, cap):
    waiter = jobs_of(load(recording, 1), cause="user-limit")[0]
    page = reader.get(f"{PAGES}/users/{waiter.user}/").context
    full = page["limits"][0]
    assert (full.title.startswith(title), full.blocks, full.cap) == (True, True, cap)
    assert [group["example"].user for group in page["waits"]] == [waiter.user]
    assert [line.tenant for line, _ in page["panel"]["rows"]] == [waiter.user]
    answer = reader.get(f"{API}/users/{waiter.user}/").json()
    assert (answer["limits"][0]["title"], answer["limits"][0]["cap"]) == (full.title, cap)
    assert answer["waiting"] == sum(group["count"] for group in page["waits"])


def test_a_user_whom_no_poll_has_seen_has_no_page(reader):
    load("healthy", 0)
    assert {reader.get(f"{root}/users/nobody/").status_code for root in (PAGES, API)} == {404}


def test_a_place_or_a_job_is_found_as_its_scheduler_writes_it(reader):
    job = jobs_of(load(CELL + "healthy", as_name="cell"), array="")[0]
    load("command-line")
    assert target(reader, f"job {job.scheduler_id}") == job.get_absolute_url()
    for text, queues, nodes in (
        ("all.q@node02", ["all.q"], ["node02"]),
        ("node3.lab:8042", [], ["node3.lab"]),
        ("http://node3.lab:8042/node", [], ["node3.lab"]),
    ):
        [hits] = reader.get("/search/", {"q": text}).context["found"]
        assert ([queue.path for queue in hits.queues], [node.host for node in hits.nodes]) == (queues, nodes)


def test_a_user_is_found_though_others_have_many_newer_jobs(api):
    cluster = load("command-line")
    ended = next(job.stored for job in jobs_of(cluster) if not job.live)
    users = enumerate(["rare-ali", *["common-ali"] * 30])
    store.save(cluster, [(None, replace(ended, app=replace(ended.app, id=f"x{n}", user=user))) for n, user in users])
    assert api.get("/api/v1/search/", {"q": "-ali"}).json()["results"][0]["users"] == ["common-ali", "rare-ali"]


def test_each_job_of_a_reused_number_links_to_its_own_page(reader):
    cluster = load(CELL + "job-number-reused")
    jobs = jobs_of(cluster, scheduler_id=job_of(cluster, user="alice").scheduler_id)
    assert sorted(job.user for job in jobs) == ["alice", "bob"]
    for job in jobs:
        listed = reader.get(f"{PAGES}/applications/", {"user": job.user})
        [link] = [link for link in links_of(listed) if f"/applications/{job.scheduler_id}/" in link]
        assert reader.get(link).context["app"].key == job.key
        assert reader.get(f"/api/v1{link}").json()["user"] == job.user
