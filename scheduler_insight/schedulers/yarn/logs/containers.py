"""A container's logs: on its NodeManager, or on the log server once they are aggregated."""

from contextlib import suppress
from typing import NamedTuple
from urllib.parse import quote, urlsplit

from scheduler_insight.domain import regex
from scheduler_insight.domain.snapshot import Application, Node, Snapshot
from scheduler_insight.schedulers.logs import TAIL_BYTES, LogReader
from scheduler_insight.sources.base import ErrorKind, SourceError

from ..payload import Payload, decode, items, mapping, text, whole

LOG_SERVER, LOG_PAGES = "yarn.log.server.web-service.url", "yarn.log.server.url"
HISTORY, PROXY = "mapreduce.jobhistory.webapp.address", "yarn.web-proxy.address"
CONTAINER = regex.compile(r"container_(?:e\d+_)?(\d+_\d+)_\d+_\d+")
CONTENTS = regex.compile(r"(?s)LogContents:\n(.*?)(?:End of LogType:[^\n]*\s*\**\s*)?\z")
MAX_FILES = 3


class Container(NamedTuple):
    id: str
    node: Node
    # Such as "attempt 2".
    title: str
    process: str


class ContainerLogs:
    def __init__(self, reader: LogReader, app: Application) -> None:
        self._reader, self._app, snapshot = reader, app, reader.snapshot
        self._nodes = {name: node for node in snapshot.nodes.values() for name in (node.host, node.id) if node.url}
        self._scheme = "https" if snapshot.endpoint.startswith("https") else "http"
        self.servers = _servers(snapshot, self._scheme)
        self._origins = {*(f"{self._scheme}://{node.url}" for node in self._nodes.values()), *self.servers.values()}
        self._is_history_server = False
        self._aggregated = snapshot.settings.get(LOG_SERVER, "").rstrip("/")
        if not self._aggregated and LOG_PAGES in self.servers:
            self._aggregated = f"{self.servers[LOG_PAGES]}/ws/v1/history"

    def container(self, id_: str, node: str, title: str, process: str) -> Container | None:
        """A log may name any container and any host. Only the application's own count, on nodes of the cluster."""
        found = CONTAINER.search(id_)
        ours = found and f"application_{found[1]}" == self._app.id
        return (
            Container(found[0], self._nodes[node], title, process) if found and ours and node in self._nodes else None
        )

    def json(self, url: str) -> Payload:
        try:
            found = decode(self._reader.get(url, self._origins))
        except (ValueError, RecursionError) as error:
            raise SourceError(ErrorKind.UNREADABLE, f"{urlsplit(url).netloc} did not answer with JSON.") from error
        return {"list": found} if isinstance(found, list) else mapping(found)

    def tails(self, container: Container, wanted: tuple[str, ...]) -> dict[str, str]:
        """By name, the files that start with one of these names and are not empty, in that order."""
        node, at_server = f"{self._scheme}://{container.node.url}", f"{self._aggregated}/containers/{container.id}/logs"
        folder, extra = f"{node}/ws/v1/node/containers/{container.id}/logs", ""
        try:
            sizes = _sizes(self.json(folder))
        except SourceError:
            if not self._aggregated:
                raise
            sizes = {}
        if not sizes and self._aggregated:
            folder, extra = at_server, f"&nm.id={container.node.id}"
            sizes = _sizes(self.json(f"{folder}?{extra[1:]}"))
        if not sizes:
            raise SourceError(ErrorKind.NOT_FOUND, f"{container.node.host} no longer has them.")
        names = dict.fromkeys(
            name for start in wanted for name in sorted(sizes) if name.startswith(start) and sizes[name]
        )
        bodies = {name: self._tail(container, folder, quote(name, safe=""), extra) for name in list(names)[:MAX_FILES]}
        return {name: found[1] if (found := CONTENTS.search(body)) else body for name, body in bodies.items()}

    def _tail(self, container: Container, folder: str, name: str, extra: str) -> str:
        """The MapReduce history server lacks the path that nodes redirect to, and has its files under another."""
        try:
            if not self._is_history_server:
                return self._reader.get(f"{folder}/{name}?size=-{TAIL_BYTES}{extra}", self._origins)
        except SourceError as error:
            if error.trouble != ErrorKind.NOT_FOUND or not self._aggregated:
                raise
        address = f"{self._aggregated}/containerlogs/{container.id}/{name}?size=-{TAIL_BYTES}&nm.id={container.node.id}"
        body, self._is_history_server = self._reader.get(address, self._origins), True
        return body

    def page_of(self, container: Container, file: str) -> str:
        """For a person. The NodeManager sends them on to the log server."""
        path = "/".join(quote(part, safe="") for part in (container.id, self._app.user, file))
        return f"{self._scheme}://{container.node.url}/node/containerlogs/{path}/?start=0"


def _servers(snapshot: Snapshot, scheme: str) -> dict[str, str]:
    """By setting: the origins that the operator named in the ResourceManager's configuration."""
    found = {}
    for name in (LOG_SERVER, LOG_PAGES, HISTORY, PROXY):
        value = snapshot.settings.get(name, "")
        with suppress(ValueError):
            parts = urlsplit(value if "://" in value else f"{scheme}://{value}")
            if parts.hostname not in (None, "0.0.0.0") and not parts.username:
                found[name] = f"{parts.scheme}://{parts.netloc}"
    return found


def _sizes(listing: Payload) -> dict[str, int]:
    """One file, or one kind of log, comes without a list around it."""
    kinds = items(listing, "containerLogsInfo") or items(listing, "list")
    files = (file for kind in kinds for file in items(kind, "containerLogInfo"))
    return {text(file.get("fileName")): whole(file.get("fileSize")) for file in files}
