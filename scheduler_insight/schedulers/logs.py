"""What a scheduler needs to read a job's logs: its part of the work, and bounded access to them."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from datetime import timedelta
from urllib.parse import urljoin, urlsplit

from msgspec.structs import replace

from scheduler_insight.domain.causes import State
from scheduler_insight.domain.rules import Catalogue
from scheduler_insight.domain.snapshot import Application, LoggedError, Snapshot
from scheduler_insight.explain.logs.root_error import RootError, Strength, has_a_summary, root_error
from scheduler_insight.explain.tidy import plain_lines
from scheduler_insight.sources.base import ErrorKind, Source, SourceError, job_file
from scheduler_insight.sources.secrets import without_secrets

TAIL_BYTES = 65536
# For one job.
MAX_CALLS, MAX_TIME = 16, timedelta(seconds=20)
REDIRECTS = (301, 302, 303, 307, 308)
REFUSALS = {
    401: (ErrorKind.NOT_AUTHORISED, "does not let the collector's account read them"),
    403: (ErrorKind.NOT_AUTHORISED, "does not let the collector's account read them"),
    404: (ErrorKind.NOT_FOUND, "does not have them: they were never written, or have been deleted or moved"),
}
NO_ERROR = "The end of its logs shows no error."


class LogReader(ABC):
    """Reads one job's logs. It raises `SourceError` with a plain reason if they cannot be read."""

    def __init__(self, source: Source, snapshot: Snapshot, catalogue: Catalogue) -> None:
        self.source, self.snapshot, self.catalogue = source, snapshot, catalogue
        self._calls_left, self._deadline = MAX_CALLS, source.now() + MAX_TIME

    @staticmethod
    def worth_reading(app: Application) -> bool:
        return app.state == State.FAILED and bool(app.runs)

    @abstractmethod
    def read(self, app: Application) -> LoggedError: ...

    def root_error(self, text: str, source: str, url: str = "", process: str = "") -> RootError | None:
        if text.count("\0") + text.count("\ufffd") > len(text) / 10:
            raise SourceError(ErrorKind.UNREADABLE, f"The {source} is not text.")
        root = root_error(plain_lines(without_secrets(text[-2 * TAIL_BYTES :])), self.catalogue, process)
        return root and root._replace(error=replace(root.error, source=source, url=url))

    def chosen(self, root: RootError | None) -> LoggedError:
        """A wrapper counts only if its rule has something to say."""
        if not root or (root.strength == Strength.WRAPPER and not has_a_summary(root.error, self.catalogue)):
            return LoggedError(note=NO_ERROR)
        return root.error

    def get(self, url: str, origins: Collection[str]) -> str:
        """Follows redirects, but only to a manager and to `origins`, each of which is `scheme://host:port`."""
        while True:
            parts, endpoints = urlsplit(url), self.source.endpoints
            manager = next((endpoint for endpoint in endpoints if url.startswith(f"{endpoint}/")), None)
            if not manager and (origin := f"{parts.scheme}://{parts.netloc}") not in origins:
                message = f"They are on {parts.netloc[:100]}, which is neither a node nor a log server of this cluster."
                raise SourceError(ErrorKind.NOT_AUTHORISED, message)
            self._spend()
            reply = self.source.get(host := manager or origin, url.removeprefix(host), "*/*")
            if reply.status == 200:
                return reply.body
            if reply.status not in REDIRECTS or "Location" not in reply.headers:
                kind, why = REFUSALS.get(reply.status, (ErrorKind.UNREADABLE, f"answered with HTTP {reply.status}"))
                raise SourceError(kind, f"{parts.netloc or 'The manager'} {why}.")
            url = urljoin(url, reply.headers["Location"])

    def read_file(self, app: Application, path: str) -> LoggedError:
        """The end of a file that the job chose."""
        self._spend()
        piece = self.source.read(job_file(app.user, path), -TAIL_BYTES, TAIL_BYTES)
        return self.chosen(self.root_error(piece.data.decode(errors="replace"), f"file {path}"))

    def _spend(self) -> None:
        self._calls_left -= 1
        if self._calls_left < 0 or self.source.now() > self._deadline:
            raise SourceError(ErrorKind.TOO_SLOW, "Reading them took more calls or time than one job is allowed.")
