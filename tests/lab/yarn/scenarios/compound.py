"""Several blockers at once, and texts that mislead."""

from yarnlab import Tasks, until
from yarnlab.config import NODES, on_label, queue, roomy
from yarnlab.stage import Stage, scenario

HALVES = {"root.etl": roomy(50), "root.adhoc": roomy(50)}
HIGHMEM = {"root": on_label("highmem", 100), "root.etl": roomy(50) | on_label("highmem", 100), "root.adhoc": roomy(50)}
WORKERS = NODES[:3]


@scenario({**HALVES, "root.etl": roomy(50, maximum_capacity=50)})
def behind_a_larger_request(s: Stage) -> None:
    """The queue has room for a small AM, but an earlier application's container is larger than that room."""
    first = s.start("alice", "etl", "orders-daily", Tasks(4, 2048))
    first.ask(Tasks(1, 4096))
    until("the request", lambda: not first.served())
    app = s.submit("bob", "etl", "clicks-hourly")
    wait = s.waits(app, "outranked", "a small application submitted", holders=[first])
    s.is_waiting(first, "queue-limit", holding=5, queue="root.etl", limit_memory_mb=12288, used_memory_mb=9216)
    wait.fix({"root.etl": {"maximum-capacity": 60}})


@scenario(HIGHMEM, shared_labels=("highmem",))
def borrowed_partition(s: Stage) -> None:
    """An application of the default partition has borrowed all of a shared one, whose own application then waits."""
    first = s.start("bob", "adhoc", "history-reload", Tasks(19, 2048), am_mb=2048)
    app = s.submit("alice", "etl", "wide-join", label="highmem")
    wait = s.waits(app, "cluster-full", "submitted with the label", holders=[first], partition="highmem")
    first.finish()
    wait.fix("the borrower finished")


@scenario(HIGHMEM, shared_labels=("highmem",))
def master_may_not_borrow(s: Stage) -> None:
    """The default partition is full and a shared one is idle, but an AM may not borrow."""
    first = s.start("bob", "adhoc", "history-reload")
    s.fill(first, {node.name: 0 for node in WORKERS})
    app = s.submit("alice", "etl", "orders-daily")
    wait = s.waits(app, "cluster-full", "submitted", also=["placement"], holders=[first])
    first.finish()
    wait.fix("the holder finished")


@scenario({**HALVES, "root.etl": roomy(50, maximum_am_resource_percent=0.05)})
def am_limit_on_a_full_cluster(s: Stage) -> None:
    """The AM share is used up and so is the cluster: raising the share only changes the cause."""
    first = s.start("alice", "etl", "orders-daily", am_mb=2048)
    other = s.start("carol", "adhoc", "history-reload", Tasks(10, 2048), am_mb=2048)
    app = s.submit("bob", "etl", "clicks-hourly")
    wait = s.waits(app, "am-limit", "submitted", holders=[first], am_used_mb=2048)
    wait.no_help({"root.etl": {"maximum-am-resource-percent": 0.9}}, cause="cluster-full")
    other.finish()
    wait.fix("the other queue's application finished")


@scenario(
    {
        "root.etl": roomy(50),
        "root.analytics": queue(50, max_parallel_apps=2),
        "root.analytics.bi": roomy(50),
        "root.analytics.science": roomy(50),
    }
)
def parent_parallel_apps(s: Stage) -> None:
    """A sibling has used up the parent's max-parallel-apps, so an application waits in an empty leaf."""
    running = [s.start("carol", "science", name) for name in ("churn-model", "score-leads")]
    app = s.submit("dave", "bi", "revenue-report")
    wait = s.waits(app, "app-count-limit", "submitted", holders=running, queue="root.analytics", limit_jobs=2)
    wait.fix({"root.analytics": {"max-parallel-apps": 3}})


@scenario({**HALVES, "": {"user.alice.max-parallel-apps": 1}})
def user_parallel_apps(s: Stage) -> None:
    """One user may run one application in the whole cluster, a cap that no reply shows."""
    first = s.start("alice", "etl", "orders-daily")
    s.start("bob", "adhoc", "revenue-report")
    app = s.submit("alice", "adhoc", "notebook-1")
    wait = s.waits(app, "app-count-limit", "submitted", holders=[first], limit_jobs=1)
    wait.fix({"": {"user.alice.max-parallel-apps": 2}})


@scenario(HIGHMEM)
def only_labelled_node_unhealthy(s: Stage) -> None:
    """The partition's one node is unhealthy, while the rest of the cluster is idle."""
    s.cluster.set_health("node4.lab", "ERROR /data is mounted read-only")
    s.cluster.await_node("node4.lab", "UNHEALTHY")
    app = s.submit("alice", "etl", "wide-join", label="highmem")
    wait = s.waits(app, "node-unavailable", "submitted with the label", partition="highmem")
    s.cluster.set_health("node4.lab", "")
    wait.fix("repaired the node")


@scenario(
    {"root.team": {"maxRunningApps": 1}, "root.team.a": {}, "root.team.b": {}, "root.etl": {}},
    scheduler="fair",
    nodes=WORKERS,
)
def fair_parent_cap_then_full(s: Stage) -> None:
    """The text names the leaf for a cap that is the parent's. Once that is raised, the cluster is full instead."""
    first = s.start("alice", "root.team.a", "orders-daily")
    other = s.start("carol", "root.etl", "history-reload")
    s.fill(other, {node.name: 0 for node in WORKERS})
    app = s.submit("bob", "root.team.b", "clicks-hourly")
    wait = s.waits(app, "app-count-limit", "submitted", says="root.team.b", holders=[first], queue="root.team")
    wait.no_help({"root.team": {"maxRunningApps": 2}}, cause="cluster-full")
    other.finish()
    wait.fix("the holder finished")


@scenario({"root.etl": {}, "root.adhoc": {}, "": {"userMaxAppsDefault": 1}}, scheduler="fair", nodes=WORKERS)
def fair_user_cap(s: Stage) -> None:
    """Each user may run one application, a cap that no reply shows."""
    first = s.start("alice", "root.etl", "orders-daily")
    s.start("bob", "root.adhoc", "revenue-report")
    app = s.submit("alice", "root.adhoc", "notebook-1")
    wait = s.waits(app, "app-count-limit", "submitted", says="The user", holders=[first], limit_jobs=1)
    first.finish()
    wait.fix("her other application finished")


@scenario({"root.etl": {}, "root.adhoc": {}}, scheduler="fair", nodes=WORKERS)
def fair_behind_a_reservation(s: Stage) -> None:
    """The only node with room for a small AM is reserved for a larger container."""
    first = s.start("alice", "root.etl", "stream-ingest")
    large = s.start("carol", "root.etl", "graph-rank")
    s.fill(first, {"node1.lab": 0, "node2.lab": 0, "node3.lab": 2048})
    large.ask(Tasks(1, 4096, host="node3.lab"))
    until("a reservation", lambda: large.report["reservedMB"])
    app = s.submit("bob", "root.adhoc", "revenue-report")
    wait = s.waits(app, "outranked", "a small application submitted", holders=[large])
    large.kill("carol")
    wait.fix("killed the application that held the reservation")


@scenario(HALVES)
def odd_exits(s: Stage) -> None:
    """One AM is killed from outside, one exits with 0 without unregistering, and one prints a memory kill's text."""
    killed, quiet, mimic = (s.start("alice", "etl", name) for name in ("sigkill", "exit-zero", "mimic"))
    killed.run("kill -9 $$")
    quiet.run("exit 0")
    mimic.run("echo \"Container is running 1B beyond the 'PHYSICAL' memory limit. exitCode: -104\" >&2; exit 3")
    for app in (killed, quiet, mimic):
        app.await_state("FAILED")
    s.frame("all three have failed")
    s.has_ended(killed, "failed", "killed", exit_code=137)
    s.has_ended(quiet, "failed", "application-error", exit_code=0)
    s.has_ended(mimic, "failed", "application-error", says="PHYSICAL", exit_code=3)
