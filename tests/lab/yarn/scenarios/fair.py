"""Waits under the Fair Scheduler, which has no activities."""

from typing import Any

from yarnlab import Tasks
from yarnlab.config import NODES, Queues
from yarnlab.stage import Stage, scenario

PLAIN: Queues = {"root.etl": {}, "root.adhoc": {}}
WORKERS = NODES[:3]  # this scheduler ignores labels


@scenario({**PLAIN, "root.etl": {"maxAMShare": 0.1}}, scheduler="fair", nodes=WORKERS)
def fair_am_share(s: Stage) -> None:
    """One AM uses up maxAMShare."""
    first = s.start("alice", "root.etl", "orders-daily", am_mb=2048)
    s.frame("one application runs")
    app = s.submit("bob", "root.etl", "clicks-hourly", am_mb=2048)
    wait = s.waits(
        app,
        "am-limit",
        "second application submitted",
        says="exceeds maximum AM resource allowed",
        holders=[first],
        queue="root.etl",
        am_used_mb=2048,
        requested_memory_mb=2048,
    )
    s.fine(first)
    wait.no_help({"root.etl": {"weight": 4}})
    wait.fix({"root.etl": {"maxAMShare": 0.5}})


@scenario({**PLAIN, "root.etl": {"maxRunningApps": 1}}, scheduler="fair", nodes=WORKERS)
def fair_max_running_apps(s: Stage) -> None:
    """The queue may run one application at a time."""
    first = s.start("alice", "root.etl", "orders-daily")
    s.frame("one application runs")
    app = s.submit("bob", "root.etl", "clicks-hourly")
    wait = s.waits(
        app,
        "app-count-limit",
        "second application submitted",
        says="maximum limit of runnable applications",
        holders=[first],
        queue="root.etl",
    )
    wait.no_help({"root.etl": {"maxAMShare": 0.9}})
    wait.fix({"root.etl": {"maxRunningApps": 3}})


@scenario({**PLAIN, "root.adhoc": {"maxResources": "6144 mb, 8 vcores"}}, scheduler="fair", nodes=WORKERS)
def fair_max_resources(s: Stage) -> None:
    """A running application has filled its queue's maxResources and wants more; a second cannot place its AM."""
    s.frame("an empty cluster")
    first = s.submit("alice", "root.adhoc", "feature-backfill", Tasks(8))
    first.await_containers(6)
    app = s.submit("bob", "root.adhoc", "revenue-report")
    facts: dict[str, Any] = {"queue": "root.adhoc", "limit_memory_mb": 6144, "used_memory_mb": 6144}
    wait = s.waits(app, "queue-limit", "second application submitted", holders=[first], **facts)
    s.is_waiting(first, "queue-limit", holding=6, holders=[first], **facts)
    wait.no_help({"root.adhoc": {"weight": 4}})
    wait.fix({"root.adhoc": {"maxResources": "16384 mb, 16 vcores"}})


@scenario({**PLAIN, "": {"defaultQueueSchedulingPolicy": "drf"}}, scheduler="fair", nodes=WORKERS)
def fair_drf_vcores(s: Stage) -> None:
    """Under the drf policy every vcore is taken while three quarters of the memory are free."""
    first = s.start("alice", "root.etl", "video-transcode", Tasks(5, vcores=4), am_vcores=4)
    s.frame("one application holds all 24 vcores")
    app = s.submit("bob", "root.adhoc", "revenue-report")
    wait = s.waits(
        app, "cluster-full", "second application submitted", holders=[first], resource="vcores", requested_vcores=1
    )
    wait.no_help({"root.adhoc": {"weight": 4}})
    first.finish()
    wait.fix("the application that held the vcores finished")
