"""The end of a task's stderr, from its sandbox on the agent."""

from urllib.parse import urlencode

import msgspec

from scheduler_insight.domain.causes import State
from scheduler_insight.domain.snapshot import Application, LoggedError
from scheduler_insight.schedulers.logs import TAIL_BYTES, LogReader
from scheduler_insight.sources.base import ErrorKind, SourceError

from .tasks import TASK


class FilePart(msgspec.Struct):
    data: str
    # For a part that starts at -1, the size of the file.
    offset: int


class SandboxReader(LogReader):
    @staticmethod
    def worth_reading(app: Application) -> bool:
        return app.kind == TASK and app.state == State.FAILED

    def read(self, app: Application) -> LoggedError:
        """A task that has no executor of its own gives its id to the one that Mesos starts for it."""
        framework, _, task = app.id.partition("/")
        if not (node := self.snapshot.nodes.get(app.runs[-1].node)) or "/" in task or task in (".", ".."):
            return LoggedError(note="Its sandbox is on no agent that the master lists.")
        agent = f"{'https' if self.snapshot.endpoint.startswith('https') else 'http'}://{node.id}"
        path = {"path": f"/frameworks/{framework}/executors/{task}/runs/latest/stderr"}
        start = max(self._part(agent, path | {"offset": "-1"}).offset - TAIL_BYTES, 0)
        tail = self._part(agent, path | {"offset": str(start), "length": str(TAIL_BYTES)}).data
        whole = f"{agent}/files/download?{urlencode(path)}"
        return self.chosen(self.root_error(tail, f"stderr on {node.host}", whole))

    def _part(self, agent: str, query: dict[str, str]) -> FilePart:
        try:
            return msgspec.json.decode(self.get(f"{agent}/files/read?{urlencode(query)}", [agent]), type=FilePart)
        except msgspec.DecodeError as error:
            raise SourceError(ErrorKind.UNREADABLE, f"{agent} did not answer as an agent does.") from error
