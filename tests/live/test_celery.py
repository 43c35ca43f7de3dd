"""Real PostgreSQL, Redis, worker and beat."""

import json
import threading
import time

import psycopg
import pytest
import redis

from scheduler_insight.sources.base import Reply
from scheduler_insight.worker.celery import QUEUE
from scheduler_insight.worker.tasks import BESIDE_POLLS
from tests.support.cells import record
from tests.support.processes import until
from tests.support.recordings import collect, frames, numbered, path_of
from tests.support.services import Redis

FRAME = frames("user-limit-factor")[1]
RULES = "format: 1\nrules:\n- {key: yarn.exit.physical-memory, cause: killed}\n"
# Celery acknowledges a task at the next turn of its loop, and says nothing of it.
ACKNOWLEDGED_WITHIN_S = 2
HEARTBEAT = "SELECT at FROM polling_pulse WHERE role = 'worker'"


@pytest.fixture
def site(installation, postgres_url, redis_url):
    installation.env |= {"DATABASE_URL": postgres_url, "REDIS_URL": redis_url}
    return installation


def value(site, query):
    with psycopg.connect(site.env["DATABASE_URL"]) as database:
        return (database.execute(query).fetchone() or [None])[0]


def test_workers_do_every_task_and_a_slow_cluster_delays_none(site, scheduler, tmp_path):
    quick, slow, answer = scheduler(FRAME), scheduler(FRAME), threading.Event()
    for name, server in (("slow", slow), ("lab", quick)):
        site.run("cluster", "add", name, "--kind", "yarn", "--url", server.url, "--interval", "5", "--timeout", "300")
        server.requests.clear()
    slow.interfere = lambda handler: answer.wait(300) and None
    site.run("replay", path_of("command-line"), "--name", "past")
    (rules := tmp_path / "rules.yaml").write_text(RULES)
    site.run("rules", "import", rules)
    site.run("replay", path_of("gridengine/8.1.9/cpu-limit"), "--name", "hpc")
    (accounting := tmp_path / "accounting").write_text(record(1) + record(2))
    site.run("import-accounting", "hpc", accounting, "--background")

    with site.serving("serve"), site.started("beat") as beat_log:
        first = until(lambda: value(site, "SELECT at FROM polling_pulse"), beat_log)
        until(lambda: value(site, "SELECT at FROM polling_pulse") > first, beat_log)
        with redis.Redis.from_url(site.env["REDIS_URL"]) as broker:
            # Two polls, the import, logs, alerts and upkeep: once each, after many ticks.
            assert broker.llen(QUEUE) == 6
        assert quick.requests == []
        assert "No worker on" in site.run("worker", "--check", check=False).stderr

        with site.started("worker", "--concurrency", "1") as worker_log:
            try:
                until(lambda: value(site, "SELECT 1 FROM polling_import WHERE finished"), worker_log)
                until(lambda: value(site, "SELECT 1 FROM catalogue_reclassification WHERE changed > 0"), worker_log)
                until(lambda: value(site, "SELECT read_at FROM history_cluster WHERE name = 'lab'"), worker_log)
                site.run("worker", "--check")
                site.run("beat", "--check")
                assert len(slow.requests) == 1
            finally:
                answer.set()

    assert "Traceback" not in worker_log() + beat_log()
    assert site.run("why", "lab", numbered(collect(FRAME), 1).id).stdout.startswith("root.adhoc allows alice 6 GB")
    assert "2 new records" in site.run("import-accounting", "hpc", "--status").stdout
    killed = json.loads(site.run("why", "past", numbered(collect(frames("command-line")[0]), 3).id, "--json").stdout)
    assert [reading["cause"] for reading in killed["readings"]] == ["killed"]


def test_a_worker_whose_every_task_ends_while_redis_is_away_takes_new_ones(site, scheduler):
    server, answer, slots = scheduler(FRAME), threading.Event(), 1 + len(BESIDE_POLLS)
    site.run("cluster", "add", "lab", "--kind", "yarn", "--url", server.url, "--interval", "1", "--timeout", "300")
    copy = "json_populate_record(c, json_build_object('id', n, 'name', n))"
    copies = f"SELECT ({copy}).* FROM history_cluster c, generate_series(2, {slots}) n"
    value(site, f"INSERT INTO history_cluster {copies} RETURNING id")
    server.requests.clear()
    server.interfere = lambda handler: answer.wait(300) and Reply(401)

    with Redis() as broker:
        site.env["REDIS_URL"] = broker.url
        with site.started("beat"), site.started("worker", "--concurrency", "1") as log:
            try:
                until(lambda: len(server.requests) == slots, log)
                # The tasks must end before the next heartbeat, which would wait for Redis and hide the fault.
                last = value(site, HEARTBEAT)
                until(lambda: value(site, HEARTBEAT) != last, log)
                broker.stop()
            finally:
                answer.set()
            until(lambda: value(site, "SELECT count(*) FROM history_poll") >= slots, log)
            time.sleep(ACKNOWLEDGED_WITHIN_S)
            broker.start()
            until(lambda: value(site, "SELECT count(*) FROM history_poll") > slots, log, timeout=60)
