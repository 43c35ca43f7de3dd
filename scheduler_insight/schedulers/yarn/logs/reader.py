"""Finds a YARN application's error: in its master's logs first, and then in those of the containers that failed."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from msgspec.structs import replace

from scheduler_insight.domain import regex, wording
from scheduler_insight.domain.causes import State
from scheduler_insight.domain.snapshot import Application, LoggedError, Run
from scheduler_insight.explain.logs.root_error import RootError, Strength
from scheduler_insight.explain.logs.verdicts import masked_text
from scheduler_insight.schedulers.logs import LogReader
from scheduler_insight.sources.base import SourceError

from ..payload import Payload, items, text
from . import spark
from .containers import HISTORY, Container, ContainerLogs

FILES = ("stdout", "stderr", "syslog", "jobmanager.log", "jobmanager.err", "prelaunch.err")
MAX_CONTAINERS = 3
ASSIGNED = regex.compile(r"\[(attempt_\w+)\] using containerId: \[(container_\w+) on NM: \[([\w.:-]+)\]")
REPORTED = regex.compile(r"Diagnostics report from (attempt_\w+): ")
FAILED_TASK = regex.compile(r"Task failed task_(\d+_\d+)(_[mr]_\d+)")
CLIENT_MODE = (
    "YARN says that it succeeded, but its driver ran on the client: whether that ended well shows only in the "
    "client's own output."
)
NOT_REALLY = "YARN says that it succeeded, since its driver ran on the client."


class YarnLogReader(LogReader):
    @staticmethod
    def worth_reading(app: Application) -> bool:
        if app.state in (State.RUNNING, State.SUCCEEDED):
            return app.kind == spark.KIND and (app.live or app.driver_outside)
        # One that has finished as killed was killed by its own master.
        return app.state == State.FAILED or (app.state == State.KILLED and app.scheduler_state == "FINISHED")

    def read(self, app: Application) -> LoggedError:
        self._logs, self._failure = ContainerLogs(self, app), list[SourceError]()
        if app.live:
            return self._of_running(app)
        master = self._master(app, app.runs[-1]) if app.runs else None
        files = self._tails(master)
        if app.state == State.SUCCEEDED:
            return self._of_client_mode(master, files) if master and files else self._failed_to_read()
        declared = self.root_error(app.diagnostics, "diagnostics", process=self._master_is(app))
        root = _best([*self._roots(master, files), declared])
        if app.state == State.KILLED:
            # Its master says why it killed it, and all else in the logs follows from that.
            return self.chosen(declared)
        if not root or root.strength < Strength.ERROR or root.error.process == "task":
            root = _best([*self._of_failed_containers(app, "\n".join(files.values())), root])
        if not (error := self.chosen(root)).text:
            return error if files else self._failed_to_read()
        return replace(error, attempts=self._attempts_with(error, app))

    def _failed_to_read(self) -> LoggedError:
        if self._failure:
            raise self._failure[0]
        return LoggedError(note="Its master has no log on a node of the cluster.")

    def _master_is(self, app: Application) -> str:
        return "driver" if app.kind == spark.KIND and not app.driver_outside else "master"

    def _master(self, app: Application, run: Run) -> Container | None:
        return self._logs.container(run.logs_url, run.node, f"attempt {run.number}", self._master_is(app))

    def _tails(self, container: Container | None, wanted: tuple[str, ...] = FILES) -> dict[str, str]:
        try:
            return self._logs.tails(container, wanted) if container else {}
        except SourceError as error:
            self._failure.append(error)
            return {}

    def _roots(self, container: Container | None, files: dict[str, str]) -> Iterator[RootError | None]:
        for name, tail in files.items() if container else ():
            assert container
            source = f"{name} of {container.title} on {container.node.host}"
            yield self.root_error(tail, source, self._logs.page_of(container, name), container.process)

    def _attempts_with(self, error: LoggedError, app: Application) -> int:
        """The one before the last is read too, to see whether the error comes back."""
        earlier = self._master(app, app.runs[-2]) if len(app.runs) > 1 else None
        root = _best(list(self._roots(earlier, self._tails(earlier))))
        return 2 if root and masked_text(root.error.text) == masked_text(error.text) else 1

    def _of_failed_containers(self, app: Application, log: str) -> Iterator[RootError | None]:
        if app.kind == spark.KIND:
            failed = [(*one, "executor") for one in spark.executors(log)[: len(spark.FAILED.findall(log))]]
        else:
            failed = [(container, node, "a task", "task") for container, node in self._failed_tasks(app, log)]
        for container in filter(None, (self._logs.container(*one) for one in failed[:MAX_CONTAINERS])):
            # A task's own error is in its stderr, and its syslog only says that it ended.
            root = _best(list(self._roots(container, self._tails(container, ("stderr", "syslog", "stdout")))))
            if root and root.strength >= Strength.ERROR:
                yield root
                return

    def _failed_tasks(self, app: Application, log: str) -> list[tuple[str, str]]:
        """Container and node of the attempts of the task that failed the job, the last first."""
        if not (task := FAILED_TASK.search(app.diagnostics)):
            return []
        placed = {attempt: (container, node) for attempt, container, node in ASSIGNED.findall(log)}
        reported = (one for one in reversed(REPORTED.findall(log)) if one.startswith(f"attempt_{task[1]}{task[2]}"))
        if found := list(dict.fromkeys(placed[attempt] for attempt in reported if attempt in placed)):
            return found
        with suppress(KeyError, SourceError):
            job = f"{self._logs.servers[HISTORY]}/ws/v1/history/mapreduce/jobs/job_{task[1]}"
            listing = self._logs.json(f"{job}/tasks/task_{task[1]}{task[2]}/attempts").get("taskAttempts")
            for one in reversed(items(listing, "taskAttempt")):
                found.append((text(one.get("assignedContainerId")), text(one.get("nodeHttpAddress")).partition(":")[0]))
        return found

    def _of_client_mode(self, master: Container, files: dict[str, str]) -> LoggedError:
        """Its master ends well whatever becomes of the driver, so only its executors can show a failure."""
        if not spark.CLIENT_MODE.search(log := "\n".join(files.values())):
            return LoggedError()
        named = spark.executors(log)
        containers = filter(None, (self._logs.container(*one, "executor") for one in named[:MAX_CONTAINERS]))
        read = [(container, self._tails(container, ("stderr",))) for container in containers]
        tails = [tail for _, found in read for tail in found.values()]
        if spark.gave_up_a_task(tails, all_were_read=len(tails) == len(named)):
            roots = [
                root for pair in (*read, (master._replace(process="executor"), files)) for root in self._roots(*pair)
            ]
            if (error := self.chosen(_best(roots))).text:
                return replace(error, caveat=NOT_REALLY)
        return LoggedError(caveat=CLIENT_MODE)

    def _of_running(self, app: Application) -> LoggedError:
        """Its tracking URL is the job's own choice, so it is reached only through the ResourceManager's proxy."""
        endpoints = self.source.endpoints
        manager = self.snapshot.endpoint if self.snapshot.endpoint in endpoints else endpoints[0]
        api = f"{manager}/proxy/{app.id}/api/v1/applications/{app.id}"
        executors = list(items(self._logs.json(f"{api}/allexecutors"), "list"))
        if (lost := self._lost_executors(executors)).text:
            return lost
        jobs, heap_mb = None, app.use.of_memory_mb if app.use else 0
        with suppress(SourceError):
            heap_mb = heap_mb or spark.heap_mb(self._logs.json(f"{api}/environment"))
        with suppress(SourceError):
            jobs = None if spark.has_tasks(executors) else list(items(self._logs.json(f"{api}/jobs"), "list"))
        return LoggedError(use=spark.use_of(executors, jobs, heap_mb))

    def _lost_executors(self, executors: list[Payload]) -> LoggedError:
        count, reason = spark.recent_losses(executors, self.source.now())
        if not count:
            return LoggedError()
        # In this form it is read as a driver's log would have it.
        root = self.root_error(f"Lost executor 0 on node: {reason}", "list of its executors")
        within = wording.duration(spark.WITHIN.total_seconds())
        caveat = f"It has lost {wording.counted(count, 'executor')} in {within}."
        return replace(root.error, excerpt=root.error.text, caveat=caveat) if root else LoggedError()


def _best(roots: Sequence[RootError | None]) -> RootError | None:
    """The first of the strongest. A traceback outranks what the JVM around it then throws."""
    return max(
        filter(None, roots), key=lambda root: min(root.strength, Strength.ERROR + bool(root.error.where)), default=None
    )
