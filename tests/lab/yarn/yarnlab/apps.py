"""Applications on the live cluster."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .cluster import Cluster, Refused, listed
from .daemons import until

ENDED = ("FINISHED", "FAILED", "KILLED")


@dataclass(frozen=True)
class Tasks:
    """Containers that an AM asks for. `host` pins them to one node; `spread` names a tag allowed once on each node."""

    count: int
    mb: int = 1024
    vcores: int = 1
    label: str | None = None
    host: str | None = None
    spread: str | None = None
    command: str = "sleep 86400"


def hog(mb: int) -> str:
    """A command that touches this much memory and keeps it."""
    return f"perl -e '$x .= \"x\" x 2**20 for 1..{mb}; sleep 600'"


def pending(report: Mapping[str, Any]) -> int:
    """How many containers an application has asked for and not got."""
    requests = listed(report, "resourceRequests")
    return sum(request["numContainers"] for request in requests if request.get("resourceName", "*") == "*")


@dataclass
class App:
    cluster: Cluster
    id: str
    refusal: str = ""

    @property
    def report(self) -> Mapping[str, Any]:
        """The ResourceManager's view; empty if it does not know the application."""
        return dict(self.cluster.get(f"/apps/{self.id}").get("app", {}))

    @property
    def attempts(self) -> list[Mapping[str, Any]]:
        found = listed(self.cluster.get(f"/apps/{self.id}/appattempts")["appAttempts"], "appAttempt")
        return sorted(found, key=lambda attempt: attempt["id"])

    @property
    def host(self) -> str:
        return str(self.attempts[-1]["nodeId"]).partition(":")[0]

    def served(self) -> bool:
        """Whether it runs with everything that it asked for."""
        report = self.report
        return report.get("state") == "RUNNING" and not pending(report)

    def await_state(self, *states: str) -> None:
        until(f"{self.id} to be {' or '.join(states)}", lambda: self.report.get("state") in states)

    def await_containers(self, count: int) -> None:
        """The count includes the AM."""
        self.await_state("RUNNING")
        until(f"{self.id} to hold {count} containers", lambda: self.report["runningContainers"] == count)

    def ask(self, tasks: Tasks) -> None:
        rack = next((node.rack for node in self.cluster.setup.nodes if node.name == tasks.host), "/default-rack")
        self.cluster.call("ask", id=self.id, rack=rack, **vars(tasks))

    def ask_instead(self, tasks: Tasks) -> None:
        """Withdraw what is still pending, and ask for this."""
        self.cluster.call("withdraw", id=self.id)
        self.ask(tasks)

    def await_refusal(self) -> str:
        """The exception that the AM got for an invalid request."""
        return until(f"a request of {self.id} to be refused", lambda: self.cluster.call("error", id=self.id))

    def run(self, line: str) -> None:
        """Run one line of bash in the AM's process: `exit 13`, or `register` for a silent one."""
        pipe = self.cluster.spool / self.attempts[-1]["containerId"]
        until(f"the AM of {self.id}", pipe.exists)
        with os.fdopen(os.open(pipe, os.O_RDWR), "w") as orders:
            orders.write(line + "\n")

    def finish(self, status: str = "SUCCEEDED", text: str = "") -> None:
        """Have the AM unregister with this outcome."""
        self.cluster.call("finish", id=self.id, status=status, text=text)

    def kill(self, user: str) -> None:
        self.cluster.yarn("application", "-kill", self.id, user=user)


def submit(
    cluster: Cluster,
    user: str,
    queue: str,
    name: str,
    *tasks: Tasks,
    am_mb: int = 1024,
    am_vcores: int = 1,
    kind: str = "SPARK",
    label: str | None = None,
    attempts: int = 1,
    priority: int = 0,
    lifetime_s: int | None = None,
    tag: str | None = None,
    file: str | None = None,
    silent: bool = False,
    first: str = "",
) -> App:
    """Submit as `user`. `first` is a shell command that the AM runs before it registers; a `silent` AM does not register."""
    app = App(cluster, cluster.call("new", user=user))
    for ask in tasks:
        app.ask(ask)
    logs = "1><LOG_DIR>/stdout 2><LOG_DIR>/stderr"
    master = f"bash {cluster.home}/master.sh{' silent' if silent else ''} {logs}"
    form = {
        "name": name,
        "type": kind,
        "queue": queue,
        "mb": am_mb,
        "vcores": am_vcores,
        "label": label,
        "attempts": attempts,
    }
    form |= {"priority": priority, "lifetime": lifetime_s, "tag": tag, "file": file}
    try:
        cluster.call("submit", id=app.id, user=user, command=f"{first} {logs} && {master}" if first else master, **form)
    except Refused as refusal:
        app.refusal = str(refusal)
    return app
