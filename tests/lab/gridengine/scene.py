"""Frames and truth: what a collector sees of a cell, and what a scenario claims about it.

Every claim is checked against the frame it names, so a scenario that goes otherwise than planned
raises LabError and leaves no recording.
"""

from __future__ import annotations

import json
import lzma
import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from cell import COLLECTOR, NODES, USERS, Cell, LabError, until
from listing import LISTING, Record, parse_records, parse_tasks, state_of

VERSION = "8.1.9"
POLL = (
    "qstat -xml -f -F -r -ext -urg -pri -explain aAcE -u *",
    "qstat -xml -j *",
    "qhost -xml -F -q",
    "qquota -xml -u *",
)
SETTINGS = ("qconf -sc", "qconf -sconf", "qconf -ssconf", "qconf -srqs", "qconf -sq *@*", "qconf -sstree")
# The option that lists the objects of a kind, and the option that shows one.
OBJECTS = {
    "-sel": "-se",
    "-spl": "-sp",
    "-sul": "-su",
    "-sprjl": "-sprj",
    "-shgrpl": "-shgrp",
    "-scall": "-scal",
    "-suserl": "-suser",
    "-sql": "-sq",
}
EXTRAS = (
    "qstat -xml -f -r -ext -urg -pri -explain aAcE -u *",
    "qstat -xml -r -ext -urg -pri -u *",
    "qstat -xml -u *",
    "qstat -xml -g c",
    "qstat -xml -s z -u *",
    "qstat -xml -s hu -u *",
    "qstat -xml -s ho -u *",
    "qstat -xml -s hs -u *",
    "qrstat -xml -u *",
    "sge_share_mon -c 1 -n",
    "qconf -sq *",
    "qstat -help",
    "qstat -u *",
    "qstat -f -explain aAcE -u *",
    "qstat -j",
    "qhost",
    "qquota -u *",
)
DETAILED_JOBS = 20  # at most this many live jobs, and as many ended ones, get commands of their own in a frame
RUNNING = ("r", "Rr")

Expectation = dict[str, Any]


class Staged(Exception):
    """Ends a scenario just before its first remedy, so that the situation stays."""


@dataclass(frozen=True)
class Scenario:
    name: str
    about: str
    play: Callable[[Scene], None]
    job_info: bool = True
    nodes: Sequence[str] = NODES
    users: Sequence[str] = USERS


@dataclass
class Catalogue:
    scenarios: dict[str, Scenario] = field(default_factory=dict)

    def add(
        self, job_info: Sequence[bool] = (True,), nodes: Sequence[str] = NODES, users: Sequence[str] = USERS
    ) -> Callable[[Callable[[Scene], None]], None]:
        """Register a function under its name, once for each value of schedd_job_info; its docstring says what it sets up."""

        def register(play: Callable[[Scene], None]) -> None:
            about = " ".join((play.__doc__ or "").split())
            for value in job_info:
                name = play.__name__.replace("_", "-") + ("" if value else "-no-info")
                self.scenarios[name] = Scenario(name, about, play, value, nodes, users)

        return register


class Scene:
    """One run of a scenario on a cell."""

    def __init__(self, cell: Cell, staging: bool = False) -> None:
        self.cell = cell
        self.staging = staging
        self.config: dict[str, object] = {}
        self.frames: list[dict[str, Any]] = []
        self.expect: list[Expectation] = []
        self._attempts: dict[str, dict[str, object]] = {}

    # Frames

    def frame(self, note: str, settle: bool = True) -> None:
        if settle:
            self.cell.settle()
        at = datetime.now(UTC).isoformat(timespec="seconds")
        commands, self._attempts = self._attempts, {}

        def read(command: str, user: str = COLLECTOR) -> str:
            commands[command] = self._run(command.split(), user)
            return str(commands[command]["stdout"]) if commands[command]["exit"] == 0 else ""

        for command in POLL:
            read(command)
        listing = read(LISTING)
        files = self._files()
        for command in (*SETTINGS, *EXTRAS):
            read(command)
        for list_option, show_option in OBJECTS.items():
            names = ["global"] * (show_option == "-se") + read(f"qconf {list_option}").split()
            options = [f"{show_option} {name}" for name in names]
            for option in dict.fromkeys([*options, " ".join(options)] if options else []):
                read(f"qconf {option}")
        tasks = sorted(parse_tasks(listing) if listing else [], key=lambda task: bool(task.queue))
        waiting = {task.job for task in tasks if not task.queue}
        for job in list(dict.fromkeys(task.job for task in tasks))[:DETAILED_JOBS]:
            read(f"qstat -j {job}")
            read(f"qstat -xml -j {job}")
            if job in waiting:
                read(f"qalter -w p {job}", "root")
                read(f"qalter -w v {job}", "root")
        ended = dict.fromkeys(record.job for record in reversed(parse_records(files.get("accounting", ""))))
        for job in list(ended)[:DETAILED_JOBS]:
            read(f"qacct -j {job}")
        self.frames.append({"at": at, "note": note, "commands": commands, "files": files})

    def attempt(self, user: str, command: str, succeeds: bool = False) -> None:
        """Run a command as a user; what it prints goes into the next frame."""
        args = shlex.split(command)
        result = self._attempts[" ".join(args)] = self._run(args, user)
        if (result["exit"] == 0) != succeeds:
            raise LabError(f"{command}: {result}")

    def _run(self, args: Sequence[str], user: str) -> dict[str, object]:
        done = self.cell.run(*args, user=user)
        return {"exit": done.returncode, "stdout": done.stdout, "stderr": done.stderr}

    def _files(self) -> dict[str, str]:
        common, spool = self.cell.accounting.parent, self.cell.root / "default/spool"
        paths = {
            path.name: path for name in ("accounting*", "reporting", "schedule") for path in sorted(common.glob(name))
        }
        paths["messages"] = self.cell.messages
        paths |= {
            f"{path.parent.name}/messages": path
            for path in sorted(spool.glob("*/messages"))
            if path != self.cell.messages
        }
        return {name: path.read_text(errors="surrogateescape") for name, path in paths.items()}

    # Waiting for the cell

    def start(self, user: str, name: str, options: str = "", script: str = "sleep 3600") -> str:
        """Submit a job and wait until it runs."""
        job = self.cell.submit(user, name, options, script)
        self.reach(job, *RUNNING)
        return job

    def reach(self, job: str, *states: str, timeout_s: float = 90) -> None:
        until(lambda: self.cell.state(job) in states, f"job {job} is in one of the states {states}", timeout_s)

    def finish(self, *jobs: str, timeout_s: float = 90) -> None:
        """Wait until the jobs have left the cell and are accounted for."""
        for job in jobs:
            self.reach(job, "", timeout_s=timeout_s)
            self.accounted(job)

    def accounted(self, job: str, count: int = 1, timeout_s: float = 90) -> None:
        until(lambda: len(self.cell.records(job)) >= count, f"job {job} has {count} accounting records", timeout_s)

    def delete(self, *jobs: str) -> None:
        self.cell.admin("qdel", *jobs)
        for job in jobs:
            self.reach(job, "")

    # Claims about the last frame

    def claim(
        self,
        job: str,
        letters: Sequence[str],
        state: str,
        cause: str,
        also: Sequence[str] = (),
        holders: Sequence[str] = (),
        **facts: object,
    ) -> Expectation:
        """Expect a verdict for a job that qstat shows with one of the given states ("" for not at all)."""
        self._check(job, letters)
        if (
            "queue_state" in facts
            and f"<state>{facts['queue_state']}</state>" not in self.frames[-1]["commands"][POLL[0]]["stdout"]
        ):
            raise LabError(f"no queue instance is in state {facts['queue_state']}")
        expectation = {
            "frame": len(self.frames) - 1,
            "id": job,
            "state": state,
            "cause": cause,
            "also": list(also),
            "facts": facts,
        }
        self.expect.append(expectation | ({"holders": list(holders)} if holders else {}))
        return self.expect[-1]

    def healthy(self, job: str) -> None:
        self.claim(job, RUNNING, "running", "none")

    def waits(
        self,
        job: str,
        cause: str,
        letters: str = "qw",
        also: Sequence[str] = (),
        holders: Sequence[str] = (),
        **facts: object,
    ) -> Expectation:
        return self.claim(job, [letters], "waiting", cause, also, holders, **facts)

    def ended(
        self, job: str, state: str, cause: str, codes: tuple[int, int], also: Sequence[str] = (), **facts: object
    ) -> None:
        """Expect a verdict for a job whose last accounting record has these `failed` and `exit_status` codes."""
        record = self.record(job, codes)
        facts = {"failed_code": record.failed, "exit_code": record.exit_status, **facts}
        self.claim(job, [""], state, cause, also, (), **facts)

    def record(self, job: str, codes: tuple[int, int]) -> Record:
        records = [
            r
            for r in parse_records(self.frames[-1]["files"].get("accounting", ""))
            if r.belongs_to(job) and not r.parallel_task
        ]
        if not records or (records[-1].failed, records[-1].exit_status) != codes:
            raise LabError(f"job {job} should have ended with {codes}: {records}")
        return records[-1]

    def _check(self, job: str, letters: Sequence[str]) -> None:
        found = state_of(job, parse_tasks(self.frames[-1]["commands"][LISTING]["stdout"]))
        if found not in letters:
            raise LabError(f"frame {len(self.frames) - 1}: job {job} is in state {found!r}, not in {letters}")

    # Remedies: the body of the `with` block applies the change.

    @contextmanager
    def no_help(self, wait: Expectation, did: str, *settings: str) -> Iterator[None]:
        self._stop_if_staging()
        yield
        self.frame(did)
        self._check(wait["id"], ("qw", "hqw", "Eqw", "Rq"))
        wait.setdefault("no_help", []).append({"settings": list(settings), "did": did, "frame": len(self.frames) - 1})

    @contextmanager
    def remedy(self, wait: Expectation) -> Iterator[None]:
        """Check that the job waits until the change and runs after it, without taking a frame."""
        self._stop_if_staging()
        self.cell.settle()
        if (state := self.cell.state(wait["id"])) in ("", "t", *RUNNING):
            raise LabError(f"job {wait['id']} did not wait for its fix: it is in state {state!r}")
        yield
        self.reach(wait["id"], *RUNNING)

    @contextmanager
    def fix(self, wait: Expectation, did: str, *settings: str) -> Iterator[None]:
        with self.remedy(wait):
            yield
        self.frame(did)
        self._check(wait["id"], RUNNING)
        wait["fix"] = {"settings": list(settings), "did": did, "started_in_frame": len(self.frames) - 1}

    def _stop_if_staging(self) -> None:
        if self.staging:
            raise Staged

    def save(self, folder: Path, about: str) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        lines = "".join(json.dumps(frame) + "\n" for frame in self.frames)
        (folder / "frames.jsonl.xz").write_bytes(lzma.compress(lines.encode()))
        truth = {
            "scheduler": "gridengine",
            "version": VERSION,
            "about": about,
            "config": self.config,
            "expect": self.expect,
        }
        (folder / "truth.json").write_text(json.dumps(truth, indent=1) + "\n")
