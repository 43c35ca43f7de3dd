"""After a restart or failover, the ResourceManager has yet to hear from its nodes and from the masters that ran."""

from collections.abc import Mapping
from datetime import timedelta

from msgspec.structs import replace

from scheduler_insight.domain import wording
from scheduler_insight.domain.causes import State
from scheduler_insight.domain.snapshot import Application, Node, Snapshot

from .payload import number

AWAITED = "AWAITED"
DEFAULT_EXPIRY_MS = 600_000


class Recovery:
    """Each wait lasts as long as the ResourceManager itself waits, from the poll that first saw the new process."""

    def __init__(self, before: Snapshot | None, since_restart: timedelta | None, settings: Mapping[str, str]) -> None:
        def awaits(daemon: str) -> bool:
            expiry = number(settings.get(f"yarn.{daemon}.liveness-monitor.expiry-interval-ms"), DEFAULT_EXPIRY_MS)
            return since_restart is not None and 0 <= since_restart.total_seconds() * 1000 < expiry

        self._applications = before.applications if before and awaits("am") else {}
        self._nodes = before.nodes if before and awaits("nm") else {}
        self._awaited = {"node": 0, "application master": 0}

    def awaited_nodes(self, listed: Mapping[str, Node]) -> dict[str, Node]:
        """Left out, they would make the cluster look too small for jobs that it can run."""
        hosts = {node.host for node in listed.values()}
        awaited = {
            id_: replace(node, up=False, scheduler_state=AWAITED, used={}, containers=0)
            for id_, node in self._nodes.items()
            if node.host not in hosts and (node.up or node.scheduler_state == AWAITED)
        }
        self._awaited["node"] = len(awaited)
        return awaited

    def still_running(self, app: Application) -> Application:
        """A recovered application is ACCEPTED until its master registers again, though its containers run on."""
        old = self._applications.get(app.id)
        if not old or (old.state, app.state) != (State.RUNNING, State.WAITING) or _has_a_new_attempt(app, old):
            return app
        self._awaited["application master"] += 1
        return replace(
            app,
            state=State.RUNNING,
            statement=None,
            started=app.started or old.started,
            runs=app.runs or old.runs[-1:],
            # Its containers are reported only as their nodes return.
            held=app.held or old.held,
            master=old.master,
            admitted=True,
            requests=tuple(replace(request, master=False) for request in app.requests),
        )

    def notices(self) -> list[str]:
        if not (awaited := [wording.counted(count, noun) for noun, count in self._awaited.items() if count]):
            return []
        return [
            f"The ResourceManager has restarted or failed over, and awaits {wording.listing(awaited)}; "
            "applications that ran before are shown as running meanwhile."
        ]


def _has_a_new_attempt(app: Application, old: Application) -> bool:
    if app.runs and old.runs:
        return app.runs[-1].number > old.runs[-1].number
    return bool(old.runs and app.requests and not app.held)
