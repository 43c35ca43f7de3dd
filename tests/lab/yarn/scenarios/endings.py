"""Ways for an application to end."""

from dataclasses import replace

from yarnlab import Tasks, until
from yarnlab.apps import ENDED, hog
from yarnlab.config import NODES, PREEMPTION, roomy
from yarnlab.stage import Stage, check, scenario

HALVES = {"root.etl": roomy(50), "root.adhoc": roomy(50)}
NO_JAVA = replace(NODES[1], env={"JAVA_HOME": "/usr/java/default"})


@scenario(HALVES)
def success(s: Stage) -> None:
    """An application runs and reports success."""
    app = s.start("alice", "etl", "orders-daily", Tasks(3, 2048))
    s.frame("it runs")
    s.fine(app)
    app.finish()
    s.ends(app, "succeeded", "succeeded", "it finished")


@scenario(HALVES)
def am_exit_code(s: Stage) -> None:
    """The AM writes an error and exits with 13."""
    app = s.start("alice", "etl", "orders-daily")
    s.frame("it runs")
    app.run("echo 'KeyError: order_date' >&2; exit 13")
    s.ends(app, "failed", "application-error", "the AM exited", says="exitCode: 13", exit_code=13, attempts=1)


@scenario(HALVES)
def finished_but_failed(s: Stage) -> None:
    """The AM unregisters in good order and declares its own failure: state FINISHED, final status FAILED."""
    app = s.start("bob", "adhoc", "revenue-report", Tasks(2))
    s.frame("it runs")
    app.finish("FAILED", "table sales.orders_2026 has no column named region")
    s.ends(app, "failed", "application-error", "it finished", says="no column", final_state="FAILED")


@scenario(HALVES)
def two_different_attempts(s: Stage) -> None:
    """The first attempt is killed for memory, and the second exits with 1. The application's text quotes only the second."""
    app = s.start("alice", "etl", "orders-daily", attempts=2)
    s.frame("the first attempt runs")
    app.run(hog(1300))
    until("the second attempt", lambda: len(app.attempts) == 2 and app.served())
    s.frame("the second attempt runs")
    s.fine(app)
    app.run("echo 'output folder already exists' >&2; exit 1")
    s.ends(app, "failed", "application-error", "the second attempt exited", says="exitCode: 1", exit_code=1, attempts=2)
    check(
        "PHYSICAL" in s.evidence(app) and "PHYSICAL" not in s.seen(app)["diagnostics"],
        "only the attempt shows the first death",
    )


@scenario(HALVES)
def physical_memory_kill(s: Stage) -> None:
    """The AM touches 1.3 GB in a container of 1 GB."""
    app = s.start("alice", "etl", "orders-daily")
    s.frame("it runs")
    app.run(hog(1300))
    s.ends(
        app,
        "failed",
        "memory-limit",
        "the NodeManager killed it",
        says="'PHYSICAL' memory limit",
        exit_code=-104,
        memory_kind="physical",
        limit_memory_mb=1024,
    )


@scenario(HALVES)
def virtual_memory_kill(s: Stage) -> None:
    """An idle JVM whose heap fits its 1 GB container reserves more than 2.1 GB of address space."""
    app = s.start("alice", "etl", "orders-daily")
    s.frame("it runs")
    app.run(f"$JAVA_HOME/bin/java -Xmx900m -cp {s.cluster.home}/hadoop/{s.cluster.version}/classes Idle")
    s.ends(
        app,
        "failed",
        "memory-limit",
        "the NodeManager killed it",
        says="'VIRTUAL' memory limit",
        exit_code=-103,
        memory_kind="virtual",
    )


@scenario(HALVES)
def failed_localisation(s: Stage) -> None:
    """The application's jar does not exist."""
    s.frame("an empty cluster")
    app = s.submit("alice", "etl", "orders-daily", attempts=2, file=f"{s.cluster.home}/staging/orders-1.4.jar")
    s.ends(app, "failed", "launch-failure", "both attempts failed", says="does not exist", exit_code=-1000, attempts=2)


@scenario(HALVES)
def killed_by_user(s: Stage) -> None:
    """An operator kills another user's running application."""
    app = s.start("alice", "etl", "orders-daily", Tasks(2))
    s.frame("it runs")
    app.kill("olga")
    s.ends(app, "killed", "killed", "it was killed", says="killed by user olga")


@scenario({**HALVES, "root.adhoc": roomy(50, maximum_application_lifetime=15)})
def lifetime_exceeded(s: Stage) -> None:
    """The queue allows an application 15 seconds."""
    app = s.start("bob", "adhoc", "notebook-1")
    s.frame("it runs")
    s.ends(app, "killed", "time-limit", "its time ran out", says="exceeded the lifetime")


@scenario(HALVES, site={"yarn.am.liveness-monitor.expiry-interval-ms": 12000})
def am_timed_out(s: Stage) -> None:
    """The AM's process runs but never registers, and the ResourceManager gives up on it."""
    app = s.submit("alice", "etl", "orders-daily", silent=True)
    until("the launch", lambda: app.report["launchTime"])
    s.frame("the AM container runs")
    s.is_waiting(app, "launching", says="waiting for AM container to Register")
    s.ends(app, "failed", "other", "the attempt expired", says="timed out", also=["launch-failure"], attempts=1)


@scenario(HALVES, site=PREEMPTION)
def preempted_tasks(s: Stage) -> None:
    """A borrower loses executors to the queue that it borrowed from, asks for them again, and gets them back later."""
    borrower = s.start("alice", "etl", "history-reload", Tasks(11, 2048), am_mb=2048)
    s.frame("one application holds every node")
    owner = s.start("bob", "adhoc", "revenue-report", Tasks(3, 2048), am_mb=2048)
    wait = s.waits(borrower, "cluster-full", "four containers were preempted", holding=8, also=["preempted"])
    check(s.seen(borrower)["numNonAMContainerPreempted"] == 4, "four containers were preempted")
    s.fine(owner)
    owner.finish()
    wait.fix("the other application finished")
    borrower.finish()
    s.ends(borrower, "succeeded", "succeeded", "it finished in spite of the preemption")


@scenario(
    {"root.etl": roomy(90), "root.adhoc": roomy(10, user_limit_factor=20, maximum_am_resource_percent=1.0)},
    site=PREEMPTION,
)
def preempted_am(s: Stage) -> None:
    """An AM that lives on borrowed capacity is preempted, and its application allows one attempt."""
    app = s.start("bob", "adhoc", "notebook-1", am_mb=6144)
    s.frame("it runs beyond its queue's guarantee")
    s.submit("alice", "etl", "history-reload", Tasks(20))
    s.ends(app, "failed", "preempted", "the AM was preempted", says="exitCode: -102", exit_code=-102)


@scenario(HALVES, site={"yarn.nm.liveness-monitor.expiry-interval-ms": 10000})
def node_lost_under_am(s: Stage) -> None:
    """The AM's node dies. Until the node expires, both it and the application look well."""
    app = s.start("alice", "etl", "orders-daily")
    s.frame("it runs")
    s.cluster.crash_node(app.host)
    s.frame("the node is dead, and the ResourceManager does not know yet")
    s.ends(app, "failed", "node-lost", "the node expired", says="*lost* node", exit_code=-100)


@scenario(HALVES)
def node_unhealthy_under_am(s: Stage) -> None:
    """The AM's node turns unhealthy. The application's text says that the node was lost."""
    app = s.start("alice", "etl", "orders-daily")
    s.frame("it runs")
    s.cluster.set_health(app.host, "ERROR clock is 94 s off")
    s.ends(app, "failed", "node-lost", "the node is unhealthy", says="*lost* node", exit_code=-100)


@scenario(HALVES, nodes=(NODES[0], NO_JAVA, *NODES[2:]))
def bad_node(s: Stage) -> None:
    """JAVA_HOME is wrong on node2, which reports itself healthy. It is the only node with room, so three users' applications
    die on it; one of them succeeds once it is repaired."""
    java = "$JAVA_HOME/bin/java -version"
    first = s.start("alice", "etl", "stream-ingest")
    s.fill(first, {"node1.lab": 0, "node3.lab": 0})
    s.frame("only node2 has room")
    jobs = {"bob": "revenue-report", "carol": "churn-model", "dave": "stock-sync"}
    apps = [s.submit(user, "adhoc", name, attempts=2, first=java) for user, name in jobs.items()]
    for app in apps:
        app.await_state(*ENDED)
        check(all(attempt["nodeId"] == "node2.lab:8041" for attempt in app.attempts), "every attempt was on node2")
    s.frame("three applications failed")
    for app in apps:
        s.has_ended(app, "failed", "launch-failure", says="No such file", exit_code=127, attempts=2, node="node2.lab")
    s.stand()
    first.finish()
    first.await_state(*ENDED)
    s.cluster.start_node(NODES[1])
    again = s.start("bob", "adhoc", "revenue-report", first=java)
    again.finish()
    s.ends(again, "succeeded", "succeeded", "node2 was repaired, and one application submitted again")


@scenario(HALVES, site={"yarn.resourcemanager.max-completed-applications": 2})
def evicted(s: Stage) -> None:
    """The ResourceManager remembers two finished applications. One ends and is forgotten between two frames; another is
    forgotten after its outcome was seen."""
    seen, missed = s.start("alice", "etl", "orders-daily"), s.start("bob", "adhoc", "revenue-report")
    seen.finish()
    seen.await_state(*ENDED)
    s.frame("one has succeeded, one runs")
    s.has_ended(seen, "succeeded", "succeeded")
    missed.run("exit 1")
    missed.await_state(*ENDED)
    for name in ("stock-sync", "clicks-hourly"):
        s.start("carol", "etl", name).finish()
    until("the eviction", lambda: not missed.report)
    s.frame("both are forgotten", gone=[seen.id, missed.id])
    check(not s.seen(seen) and not s.seen(missed), "neither is listed")
    s.claim(missed, "unknown", "vanished")
    s.claim(seen, "succeeded", "succeeded")


@scenario(HALVES)
def restart_without_recovery(s: Stage) -> None:
    """The ResourceManager restarts with recovery off and forgets a running application. Sequence numbers start again."""
    app = s.start("alice", "etl", "orders-daily", Tasks(2))
    s.frame("it runs")
    s.cluster.restart_manager()
    new = s.start("bob", "adhoc", "revenue-report")
    s.frame("the ResourceManager restarted, and another application runs", gone=[app.id])
    check(not s.seen(app), "it is not listed")
    s.claim(app, "unknown", "vanished")
    s.fine(new)
