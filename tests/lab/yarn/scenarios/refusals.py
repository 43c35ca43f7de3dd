"""Submissions and requests that are refused."""

from typing import Any

from yarnlab import Tasks
from yarnlab.config import queue, roomy
from yarnlab.stage import Stage, check, scenario

TREE = {
    "root.etl": roomy(50),
    "root.analytics": queue(50),
    "root.analytics.bi": roomy(50),
    "root.analytics.science": roomy(50),
}


@scenario(TREE)
def unknown_queue(s: Stage) -> None:
    """The queue's name is misspelt."""
    s.frame("an empty cluster")
    s.refused(s.submit("alice", "elt", "orders-daily"), "rejected", "submitted", says="unknown queue", queue="elt")


@scenario(TREE)
def non_leaf_queue(s: Stage) -> None:
    """The application is submitted to a parent queue."""
    s.frame("an empty cluster")
    s.refused(
        s.submit("dave", "root.analytics", "revenue-report"),
        "rejected",
        "submitted",
        says="non-leaf",
        queue="root.analytics",
    )


@scenario({**TREE, "root.etl": roomy(50, state="STOPPED")})
def stopped_queue(s: Stage) -> None:
    """The queue is stopped."""
    s.frame("an empty cluster")
    s.refused(s.submit("alice", "etl", "orders-daily"), "rejected", "submitted", says="is STOPPED", queue="root.etl")


@scenario({**TREE, "root.etl": roomy(50, maximum_applications=2)})
def max_applications(s: Stage) -> None:
    """The queue already holds its maximum-applications."""
    s.start("alice", "etl", "orders-daily")
    s.start("bob", "etl", "clicks-hourly")
    s.frame("two applications run")
    s.refused(
        s.submit("carol", "etl", "stock-sync"),
        "rejected",
        "third application submitted",
        says="already has 2 applications",
        queue="root.etl",
        application_count=2,
    )


@scenario(
    {
        "root": {"acl_submit_applications": " ", "acl_administer_queue": " "},
        **TREE,
        "root.etl": roomy(50) | {"acl_submit_applications": "alice"},
    },
    site={"yarn.acl.enable": "true"},
)
def acl_denied(s: Stage) -> None:
    """Only alice may submit to the queue. Bob's application is refused and never appears in the REST API."""
    allowed = s.start("alice", "etl", "orders-daily")
    s.frame("the allowed user's application runs")
    s.fine(allowed)
    s.refused(
        s.submit("bob", "etl", "clicks-hourly"),
        "access-denied",
        "another user submitted",
        says="does not have permission",
        listed=False,
    )


@scenario(TREE)
def am_above_maximum(s: Stage) -> None:
    """The AM asks for more than the maximum allocation. The client is refused, and the REST API never lists the application."""
    s.frame("an empty cluster")
    s.refused(
        s.submit("alice", "etl", "wide-join", am_mb=20480),
        "invalid-request",
        "submitted",
        listed=False,
        says="InvalidResourceRequestException",
        requested_memory_mb=20480,
        maximum_memory_mb=16384,
    )


@scenario({**TREE, "root.etl": roomy(50, maximum_allocation_mb=4096)})
def container_above_maximum(s: Stage) -> None:
    """A running AM asks for more than its queue's maximum allocation, though the message blames the nodes. It then exits with 1,
    and the refusal is gone from the application's text."""
    app = s.start("alice", "etl", "wide-join")
    s.frame("the AM runs")
    app.ask(Tasks(2, 6144))
    error = app.await_refusal()
    s.frame("the request was refused")
    facts: dict[str, Any] = {"requested_memory_mb": 6144, "maximum_memory_mb": 4096}
    s.client_saw(f"allocate {app.id}", error, "invalid-request", says="InvalidResourceRequestException", **facts)
    check("greater than maximum" in s.seen(app)["diagnostics"], "the running application shows the refusal")
    s.claim(app, "running", "invalid-request", **facts)
    s.stand()
    app.run("exit 1")
    s.ends(
        app, "failed", "invalid-request", "the AM exited", says="exitCode: 1", also=["application-error"], exit_code=1
    )
    check("greater than maximum" not in s.evidence(app), "only the earlier frame shows the refusal")


@scenario(TREE)
def container_below_zero(s: Stage) -> None:
    """A running AM asks for a negative amount of memory, and then unregisters as failed with the exception as its message."""
    app = s.start("alice", "etl", "wide-join")
    s.frame("the AM runs")
    app.ask(Tasks(1, -1024))
    error = app.await_refusal()
    s.frame("the request was refused")
    s.client_saw(f"allocate {app.id}", error, "invalid-request", says="less than 0", requested_memory_mb=-1024)
    check("less than 0" in s.seen(app)["diagnostics"], "the running application shows the refusal")
    s.claim(app, "running", "invalid-request", requested_memory_mb=-1024)
    s.stand()
    app.finish("FAILED", error)
    s.ends(app, "failed", "invalid-request", "the AM gave up", says="less than 0", requested_memory_mb=-1024)
