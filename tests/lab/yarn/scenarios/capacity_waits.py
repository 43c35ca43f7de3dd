"""Waits under the Capacity Scheduler. The default partition has three nodes of 8 GB and 8 vcores."""

from dataclasses import replace

from yarnlab import Tasks, until
from yarnlab.config import DOMINANT, MUTABLE, NODES, on_label, queue, roomy
from yarnlab.stage import Stage, check, scenario

HALVES = {"root.etl": roomy(50), "root.adhoc": roomy(50)}
HIGHMEM = {"root": on_label("highmem", 100), "root.etl": roomy(50) | on_label("highmem", 100), "root.adhoc": roomy(50)}
FEW_CORES = (*(replace(node, vcores=4) for node in NODES[:3]), NODES[3])
WORKERS = [node.name for node in NODES[:3]]


@scenario(HALVES)
def healthy(s: Stage) -> None:
    """Two applications run with all that they ask for."""
    s.frame("an empty cluster")
    first = s.start("alice", "etl", "orders-daily", Tasks(3, 2048))
    second = s.start("bob", "adhoc", "word count", Tasks(2), kind="MAPREDUCE")
    s.frame("both run")
    s.fine(first, second)


@scenario({**HALVES, "root.etl": roomy(50, maximum_capacity=50, maximum_am_resource_percent=0.1)})
def queue_am_limit(s: Stage) -> None:
    """One AM uses up the queue's AM share, so a second user's application is not activated on a nearly idle cluster."""
    first = s.start("alice", "etl", "orders-daily", Tasks(2), am_mb=2048)
    s.frame("one application runs")
    app = s.submit("bob", "etl", "clicks-hourly", am_mb=2048)
    wait = s.waits(
        app,
        "am-limit",
        "second application submitted",
        says="Queue's AM resource limit exceeded",
        holders=[first],
        queue="root.etl",
        am_limit_mb=2048,
        am_used_mb=2048,
        requested_memory_mb=2048,
    )
    s.fine(first)
    wait.no_help({"root.etl": {"maximum-capacity": 100}})
    wait.fix({"root.etl": {"maximum-am-resource-percent": 0.5}})


@scenario({"root.etl": roomy(75), "root.adhoc": queue(25, maximum_am_resource_percent=0.25)}, site=MUTABLE)
def user_am_limit(s: Stage) -> None:
    """A user's AM share is used up while the queue's is not: her second application waits and a colleague's starts."""
    first = s.start("alice", "adhoc", "notebook-1", am_mb=2048)
    s.frame("one application runs")
    app = s.submit("alice", "adhoc", "notebook-2")
    other = s.start("bob", "adhoc", "notebook-3")
    wait = s.waits(
        app,
        "am-limit",
        "both users submitted one more",
        says="User's AM resource limit exceeded",
        holders=[first],
        queue="root.adhoc",
        am_limit_mb=2048,
        am_used_mb=2048,
        requested_memory_mb=1024,
    )
    s.fine(first, other)
    wait.no_help({"root.adhoc": {"maximum-applications": 5000}})
    wait.fix({"root.adhoc": {"user-limit-factor": 3}})


@scenario({"root.etl": roomy(75), "root.adhoc": queue(25, maximum_capacity=80)})
def user_limit_factor(s: Stage) -> None:
    """With the default user-limit-factor of 1, a lone running application stops at its queue's guarantee on an idle cluster."""
    s.frame("an empty cluster")
    app = s.submit("alice", "adhoc", "feature-backfill", Tasks(8, 2048))
    wait = s.waits(
        app,
        "user-limit",
        "it got three of eight executors",
        holding=4,
        says="Queue hits user max-capacity limit",
        holders=[app],
        queue="root.adhoc",
        limit_memory_mb=6144,
        used_memory_mb=7168,
        requested_memory_mb=2048,
    )
    wait.no_help({"root.adhoc": {"maximum-capacity": 100}})
    wait.fix({"root.adhoc": {"user-limit-factor": 4}})


@scenario({**HALVES, "root.adhoc": roomy(50, user_limit_factor=1, minimum_user_limit_percent=25)}, site=MUTABLE)
def minimum_user_limit(s: Stage) -> None:
    """A second user counts as active because of a request for a host that does not exist, so minimum-user-limit-percent
    stops the first at a third of the queue's guarantee."""
    other = s.start("bob", "adhoc", "local-scan")
    other.ask(Tasks(1, host="node7.lab"))
    until("the request", lambda: not other.served())
    s.frame("one user has a request that cannot be placed")
    app = s.submit("alice", "adhoc", "feature-backfill", Tasks(8))
    wait = s.waits(
        app,
        "user-limit",
        "the second user got three of eight",
        holding=4,
        says="Queue hits user max-capacity limit",
        holders=[app],
        queue="root.adhoc",
        limit_memory_mb=3072,
        used_memory_mb=4096,
    )
    wait.no_help({"root.adhoc": {"user-limit-factor": 4}})
    wait.fix({"root.adhoc": {"minimum-user-limit-percent": 100}})


@scenario({"root.etl": roomy(80), "root.adhoc": roomy(20, maximum_capacity=25)})
def queue_maximum(s: Stage) -> None:
    """A leaf queue is at its maximum-capacity while three quarters of the cluster are free."""
    first = s.start("alice", "adhoc", "feature-backfill", Tasks(5))
    s.frame("one application fills the queue")
    app = s.submit("bob", "adhoc", "revenue-report")
    wait = s.waits(
        app,
        "queue-limit",
        "second application submitted",
        holders=[first],
        queue="root.adhoc",
        limit_memory_mb=6144,
        used_memory_mb=6144,
    )
    s.fine(first)
    wait.no_help({"root.adhoc": {"maximum-am-resource-percent": 0.9}})
    wait.fix({"root.adhoc": {"maximum-capacity": 60}})


@scenario(
    {
        "root.etl": roomy(75),
        "root.analytics": queue(25, maximum_capacity=25),
        "root.analytics.bi": roomy(50, maximum_capacity=80),
        "root.analytics.science": roomy(50),
    }
)
def parent_maximum(s: Stage) -> None:
    """A sibling has filled the parent to its maximum-capacity, so an application waits in an empty leaf."""
    first = s.start("carol", "science", "churn-model", Tasks(5))
    s.frame("the sibling fills the parent")
    app = s.submit("dave", "bi", "revenue-report")
    wait = s.waits(
        app,
        "queue-limit",
        "submitted to the empty leaf",
        holders=[first],
        queue="root.analytics",
        limit_memory_mb=6144,
        used_memory_mb=6144,
    )
    wait.no_help({"root.analytics.bi": {"maximum-capacity": 100}})
    wait.fix({"root.analytics": {"maximum-capacity": 60}})


@scenario({**HALVES, "root.etl": roomy(50, max_parallel_apps=2)})
def max_parallel_apps(s: Stage) -> None:
    """The queue may run two applications at once; the third waits, and no text anywhere says why."""
    running = [s.start("alice", "etl", "orders-daily"), s.start("bob", "etl", "clicks-hourly")]
    s.frame("two applications run")
    app = s.submit("carol", "etl", "stock-sync")
    wait = s.waits(app, "app-count-limit", "third application submitted", holders=running, queue="root.etl")
    check(not s.seen(app)["diagnostics"], "there is no text")
    wait.no_help({"root.etl": {"maximum-am-resource-percent": 0.9}})
    wait.fix({"root.etl": {"max-parallel-apps": 5}})


@scenario(HALVES)
def cluster_full(s: Stage) -> None:
    """One queue has borrowed the whole default partition and preemption is off, so the other gets nothing of its guarantee."""
    first = s.start("alice", "etl", "history-reload", Tasks(11, 2048), am_mb=2048)
    s.frame("one application holds every node")
    app = s.submit("bob", "adhoc", "revenue-report")
    wait = s.waits(app, "cluster-full", "second application submitted", holders=[first], requested_memory_mb=1024)
    s.fine(first)
    wait.no_help({"root.etl": {"capacity": 20}, "root.adhoc": {"capacity": 80}})
    first.finish()
    wait.fix("the application that held the cluster finished")


@scenario(HALVES)
def fragmentation(s: Stage) -> None:
    """9 GB are free, 3 GB on each node; a 6 GB container gets a reservation and no more."""
    first = s.start("alice", "etl", "stream-ingest")
    app = s.start("bob", "adhoc", "graph-rank")
    s.fill(first, dict.fromkeys(WORKERS, 3072))
    s.frame("each node has 3 GB free")
    app.ask(Tasks(1, 6144))
    wait = s.waits(
        app,
        "no-node-fits",
        "a 6 GB container asked for",
        holding=1,
        says="RESERVED",
        holders=[first],
        requested_memory_mb=6144,
    )
    wait.no_help({"root.etl": {"capacity": 20}, "root.adhoc": {"capacity": 80}})
    app.ask_instead(Tasks(3, 2048))
    wait.fix("asked for three containers of 2 GB instead")


@scenario(HALVES)
def behind_a_reservation(s: Stage) -> None:
    """A 2 GB AM would fit a node, but the free memory is promised to another application's reservation."""
    first = s.start("alice", "etl", "stream-ingest")
    large = s.start("carol", "etl", "graph-rank")
    s.fill(first, {"node1.lab": 0, "node2.lab": 2048, "node3.lab": 3072})
    large.ask(Tasks(1, 4096))
    until("a reservation", lambda: large.report["reservedMB"])
    s.frame("5 GB are free, and 4 GB reserved")
    app = s.submit("bob", "adhoc", "revenue-report", am_mb=2048)
    wait = s.waits(app, "outranked", "a small application submitted", holders=[large], requested_memory_mb=2048)
    s.is_waiting(large, "no-node-fits", holding=1, requested_memory_mb=4096)
    large.kill("carol")
    wait.fix("killed the application that held the reservation")


@scenario(HALVES)
def fits_no_node(s: Stage) -> None:
    """A 12 GB AM passes validation because a labelled node has 16 GB, but the nodes of its own partition have 8 GB."""
    s.frame("an empty cluster")
    app = s.submit("alice", "etl", "wide-join", am_mb=12288)
    wait = s.waits(
        app,
        "never-fits",
        "submitted",
        says="Node's total resource is insufficient",
        requested_memory_mb=12288,
        maximum_memory_mb=8192,
    )
    wait.no_help({"root.etl": {"maximum-am-resource-percent": 1.0}})
    s.cluster.relabel("node4.lab", "")
    wait.fix("moved the 16 GB node into the default partition")


@scenario({**HALVES, "root.etl": roomy(50, accessible_node_labels="highmem")})
def label_without_capacity(s: Stage) -> None:
    """The queue may use the label and its node is idle, but nobody gave any queue a capacity on it."""
    s.frame("an empty cluster")
    app = s.submit("alice", "etl", "wide-join", label="highmem")
    wait = s.waits(
        app, "never-fits", "submitted with the label", also=["queue-limit"], queue="root.etl", partition="highmem"
    )
    wait.no_help({"root.etl": {"capacity": 80}, "root.adhoc": {"capacity": 20}})
    wait.fix({"root": on_label("highmem", 100), "root.etl": on_label("highmem", 100)})


@scenario(HIGHMEM)
def label_without_nodes(s: Stage) -> None:
    """The label exists and the queue owns all of it, but no node carries it."""
    s.cluster.relabel("node4.lab", "")
    s.frame("the label was taken off its only node")
    app = s.submit("alice", "etl", "wide-join", label="highmem")
    wait = s.waits(app, "node-unavailable", "submitted with the label", also=["never-fits"], partition="highmem")
    wait.no_help({"root.etl": {"maximum-am-resource-percent": 1.0}})
    s.cluster.relabel("node4.lab", "highmem")
    wait.fix("put the label on a node")


@scenario(HALVES)
def strict_locality(s: Stage) -> None:
    """A container is pinned to a full node while the others have room."""
    first = s.start("alice", "etl", "stream-ingest")
    app = s.start("bob", "adhoc", "local-scan")
    s.fill(first, {"node2.lab": 0})
    s.frame("node2 is full")
    app.ask(Tasks(1, 2048, host="node2.lab"))
    wait = s.waits(
        app,
        "placement",
        "a container asked for on node2 only",
        holding=1,
        says="relax locality is not allowed",
        requested_memory_mb=2048,
    )
    wait.no_help({"": {"node-locality-delay": 0}})
    app.ask_instead(Tasks(1, 2048))
    wait.fix("asked for the container on any node instead")


@scenario(HALVES, site={"yarn.resourcemanager.placement-constraints.handler": "scheduler"})
def anti_affinity(s: Stage) -> None:
    """Four containers must each have a node to themselves, and the partition has three nodes."""
    s.frame("an empty cluster")
    app = s.submit("alice", "etl", "region-servers", Tasks(4, spread="server"), kind="yarn-service")
    wait = s.waits(
        app, "placement", "three are placed", holding=4, says="unsatisfied PC expression", also=["never-fits"]
    )
    s.cluster.relabel("node4.lab", "")
    wait.fix("moved a fourth node into the default partition")


@scenario(HALVES)
def all_nodes_unhealthy(s: Stage) -> None:
    """Every node's health script reports an error."""
    s.frame("an empty cluster")
    for node in NODES:
        s.cluster.set_health(node.name, "ERROR /data is mounted read-only")
    for node in NODES:
        s.cluster.await_node(node.name, "UNHEALTHY")
    app = s.submit("alice", "etl", "orders-daily")
    wait = s.waits(app, "node-unavailable", "submitted with every node unhealthy")
    wait.no_help({"root.etl": {"maximum-am-resource-percent": 1.0}})
    s.cluster.set_health("node1.lab", "")
    wait.fix("repaired one node")


@scenario(HALVES)
def am_not_registering(s: Stage) -> None:
    """The AM's container runs, but the program in it is slow to register."""
    s.frame("an empty cluster")
    app = s.submit("alice", "etl", "orders-daily", silent=True)
    until("the launch", lambda: app.report["launchTime"])
    wait = s.waits(app, "launching", "the AM container runs", says="waiting for AM container to Register")
    wait.no_help({"root.etl": {"maximum-am-resource-percent": 1.0}})
    app.run("register")
    wait.fix("the AM registered")


@scenario(HALVES, offline=tuple(node.name for node in NODES))
def no_nodes_registered(s: Stage) -> None:
    """The ResourceManager is up and no NodeManager has joined it."""
    s.frame("no nodes")
    app = s.submit("alice", "etl", "orders-daily")
    wait = s.waits(app, "node-unavailable", "submitted")
    s.cluster.start_node(NODES[0])
    wait.fix("started a NodeManager")


@scenario({**HALVES, "": DOMINANT}, nodes=FEW_CORES, site=MUTABLE)
def vcores_bind(s: Stage) -> None:
    """Under DominantResourceCalculator, 11 of 12 vcores are taken and 2 more are wanted, while most of the memory is free."""
    s.frame("an empty cluster")
    app = s.submit("alice", "etl", "video-transcode", Tasks(6, vcores=2))
    wait = s.waits(
        app, "cluster-full", "five of six are placed", holding=6, holders=[app], resource="vcores", requested_vcores=2
    )
    wait.no_help({"root.etl": {"capacity": 80}, "root.adhoc": {"capacity": 20}})
    app.ask_instead(Tasks(1))
    wait.fix("asked for the last container with one vcore instead")


@scenario({"root.etl": roomy(75), "root.adhoc": queue(25)}, nodes=FEW_CORES)
def vcores_ignored(s: Stage) -> None:
    """The request of vcores-bind is met in full under the default calculator. Another application then waits on its user
    limit while more vcores are allocated than exist: they are not the cause."""
    first = s.start("alice", "etl", "video-transcode", Tasks(6, vcores=2))
    s.frame("all six are placed")
    s.fine(first)
    app = s.submit("bob", "adhoc", "thumbnail-batch", Tasks(10, vcores=2))
    wait = s.waits(
        app,
        "user-limit",
        "second application got six of ten",
        holding=7,
        says="Queue hits user max-capacity limit",
        holders=[app],
        queue="root.adhoc",
        limit_memory_mb=6144,
        used_memory_mb=7168,
    )
    check(sum(s.cluster.node(name)["availableVirtualCores"] for name in WORKERS) < 0, "vcores are overdrawn")
    wait.fix({"root.adhoc": {"user-limit-factor": 2}})
