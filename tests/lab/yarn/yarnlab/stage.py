"""Scenarios. Each claim that goes into truth.json is first checked against the frame that it is about."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from . import config, recorder
from .apps import ENDED, App, Tasks, pending, submit
from .cluster import API, Cluster, listed, parse
from .config import Queues, Setup, Value
from .daemons import LabError, until

Script = Callable[["Stage"], None]
STATES = {"SUCCEEDED": "succeeded", "FAILED": "failed", "KILLED": "killed"}


@dataclass(frozen=True)
class Scenario:
    name: str
    about: str
    setup: Setup
    script: Script


SCENARIOS: dict[str, Scenario] = {}


def scenario(queues: Queues, **setup: Any) -> Callable[[Script], Script]:
    """Register a script under its function's name. Its docstring becomes `about`."""

    def register(script: Script) -> Script:
        name = script.__name__.replace("_", "-")
        SCENARIOS[name] = Scenario(name, " ".join((script.__doc__ or "").split()), Setup(queues, **setup), script)
        return script

    return register


class Standing(Exception):
    """The situation is staged, and the script is to go no further."""


def check(holds: object, claim: str) -> None:
    if not holds:
        raise LabError(f"not as planned: {claim}")


@dataclass
class Stage:
    cluster: Cluster
    leave_standing: bool = False
    frames: list[recorder.Frame] = field(default_factory=list)
    expect: list[dict[str, Any]] = field(default_factory=list)
    pasted: list[dict[str, Any]] = field(default_factory=list)

    # Acting

    def submit(self, user: str, queue: str, name: str, *tasks: Tasks, **options: Any) -> App:
        return submit(self.cluster, user, queue, name, *tasks, **options)

    def start(self, user: str, queue: str, name: str, *tasks: Tasks, **options: Any) -> App:
        """Submit, and see it get everything that it asks for."""
        app = self.submit(user, queue, name, *tasks, **options)
        check(not app.refusal, app.refusal)
        app.await_containers(1 + sum(ask.count for ask in tasks))
        return app

    def fill(self, app: App, leave_mb: Mapping[str, int]) -> None:
        """Have a running application take all but so much of each of these nodes."""
        for name, leave in leave_mb.items():
            if (size := self.cluster.node(name)["availMemoryMB"] - leave) > 0:
                count = app.report["runningContainers"]
                app.ask(Tasks(1, size, host=name))
                app.await_containers(count + 1)

    # Looking

    def frame(self, note: str, commands: Mapping[str, Any] | None = None, **options: Any) -> int:
        frame = recorder.capture(self.cluster, note, **options)
        self.frames.append({**frame, "commands": dict(commands)} if commands else frame)
        return len(self.frames) - 1

    def seen(self, app: App) -> Mapping[str, Any]:
        """The application as the latest frame lists it; empty if it does not."""
        apps = listed(parse(self.frames[-1]["replies"][f"{API}/apps"]["body"])["apps"], "app")
        return next((report for report in apps if report["id"] == app.id), {})

    def evidence(self, app: App) -> str:
        """Every reply of the latest frame that is about this application alone."""
        return "\n".join(reply["body"] for path, reply in self.frames[-1]["replies"].items() if app.id in path)

    # Claiming

    def claim(
        self, app: App, state: str, cause: str, *, also: Sequence[str] = (), holders: Sequence[App] = (), **facts: Value
    ) -> dict[str, Any]:
        """Add an expectation about the latest frame."""
        entry = {"frame": len(self.frames) - 1, "id": app.id, "state": state, "cause": cause, "also": list(also)}
        self.expect.append(entry | {"facts": facts, "holders": [holder.id for holder in holders]})
        return self.expect[-1]

    def fine(self, *apps: App) -> None:
        for app in apps:
            check(self.seen(app).get("state") == "RUNNING" and not pending(self.seen(app)), f"{app.id} lacks nothing")
            self.claim(app, "running", "none")

    def is_waiting(self, app: App, cause: str, *, holding: int = 0, says: str = "", **details: Any) -> Wait:
        """Claim a wait in the latest frame. `holding` counts its containers; `says` must occur in its evidence."""
        report = self.seen(app)
        check(
            report.get("state") == ("RUNNING" if holding else "ACCEPTED"),
            f"{app.id} waits, but is {report.get('state')}",
        )
        check(pending(report) or not holding, f"{app.id} asks for more")
        held = max(report["runningContainers"], 0)
        check(held == holding or cause == "launching", f"{app.id} holds {holding} containers, not {held}")
        check(says in self.evidence(app), f"the evidence on {app.id} says {says!r}")
        return Wait(self, app, holding, self.claim(app, "running" if holding else "waiting", cause, **details))

    def waits(self, app: App, cause: str, note: str, *, holding: int = 0, **details: Any) -> Wait:
        """Take the frame in which the application is blocked. `lab.py stage` stops here."""
        check(not app.refusal, app.refusal)
        if holding:
            app.await_containers(holding)
        if cause != "launching":
            until(f"{app.id} to ask for something", lambda: pending(app.report))
        time.sleep(0.5)  # the node view keeps the first cycle after it is armed, which must not precede the request
        self.frame(note)
        wait = self.is_waiting(app, cause, holding=holding, **details)
        self.stand()
        return wait

    def has_ended(self, app: App, state: str, cause: str, *, says: str = "", **details: Any) -> None:
        """Claim an outcome in the latest frame."""
        report = self.seen(app)
        check(
            report.get("state") in ENDED and STATES.get(report["finalStatus"]) == state, f"{app.id} {state}: {report}"
        )
        check(says in report["diagnostics"], f"{report['diagnostics']!r} says {says!r}")
        self.claim(app, state, cause, **details)

    def ends(self, app: App, state: str, cause: str, note: str, **details: Any) -> None:
        """Take the frame that shows how the application ended. `lab.py stage` stops here."""
        app.await_state(*ENDED)
        self.frame(note)
        self.has_ended(app, state, cause, **details)
        self.stand()

    def refused(self, app: App, cause: str, note: str, *, says: str, listed: bool = True, **facts: Value) -> None:
        """A submission that the client was refused. Unless `listed`, the REST API must know nothing of it."""
        self.frame(note, gone=[] if listed else [app.id])
        self.client_saw(f"submit {app.id}", app.refusal, cause, says=says, **facts)
        if listed:
            self.has_ended(app, "failed", cause, says=says, **facts)
        else:
            check(not self.seen(app), f"{app.id} is not listed")
        self.stand()

    def client_saw(self, call: str, error: str, cause: str, *, says: str, **facts: Value) -> None:
        """Keep a client's exception in the latest frame, with what it means to one who is shown only that."""
        check(says in error, f"{error!r} says {says!r}")
        self.frames[-1].setdefault("commands", {})[call] = {"exit": 1, "stdout": "", "stderr": error}
        self.pasted.append({"frame": len(self.frames) - 1, "command": call, "cause": cause, "facts": facts})

    def stand(self) -> None:
        if self.leave_standing:
            raise Standing


@dataclass
class Wait:
    """A wait that was seen, and what is then tried against it: queue settings, or something done and put in words."""

    stage: Stage
    app: App
    holding: int
    entry: dict[str, Any]

    def no_help(self, change: Queues | str, *settings: str, cause: str = "") -> None:
        """`cause` is what holds the application afterwards, if that is no longer the same."""
        tried = self._apply(change, settings)
        frame = self.stage.frame(tried["did"])
        also = [] if cause else self.entry["also"]
        self.stage.is_waiting(self.app, cause or self.entry["cause"], holding=self.holding, also=also)
        self.entry.setdefault("no_help", []).append({**tried, "frame": frame})

    def fix(self, change: Queues | str, *settings: str) -> None:
        tried = self._apply(change, settings)
        until(f"{self.app.id} to get all it asks for", self.served)
        self.entry["fix"] = {**tried, "started_in_frame": self.stage.frame(tried["did"])}
        self.stage.fine(self.app)

    def served(self) -> bool:
        return self.app.served() and self.app.report["runningContainers"] > self.holding

    def _apply(self, change: Queues | str, settings: Sequence[str]) -> dict[str, Any]:
        if isinstance(change, str):
            return {"settings": list(settings), "did": change}
        before = config.flat(self.stage.cluster.setup.queues)
        self.stage.cluster.change(change)
        steps = [
            f"{key} from {before.get(key, 'its default')} to {value}" for key, value in config.flat(change).items()
        ]
        names = dict.fromkeys(key for values in change.values() for key in values)
        return {"settings": list(names), "did": "changed " + ", ".join(steps)}


def play(cluster: Cluster, chosen: Scenario, version: str | None, out: Path | None) -> Stage:
    """Run a scenario on an empty cluster and record it under `out`; without `out`, leave its situation standing."""
    cluster.up(chosen.setup, version)
    stage = Stage(cluster, leave_standing=out is None)
    try:
        chosen.script(stage)
    except Standing:
        return stage
    if out:
        setup = chosen.setup
        prefix = config.CAPACITY if setup.scheduler == "capacity" else ""
        settings = {"scheduler": setup.scheduler, **config.flat(setup.queues, prefix), **setup.site}
        settings |= {node.name: f"{node.mb} MB, {node.vcores} vcores, partition '{node.label}'" for node in setup.nodes}
        truth: dict[str, Any] = {
            "scheduler": "yarn",
            "version": cluster.version,
            "about": chosen.about,
            "config": settings,
        }
        truth |= {"expect": stage.expect, **({"pasted": stage.pasted} if stage.pasted else {})}
        recorder.write(out / chosen.name, stage.frames, truth, cluster.home)
    return stage
