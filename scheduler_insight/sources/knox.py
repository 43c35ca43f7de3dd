"""YARN behind Apache Knox. Its YARNUIV2 and YARNUI services keep the paths; RESOURCEMANAGER does not."""

from scheduler_insight.domain import regex

from .base import ErrorKind, Reply, SourceError

# From the start of a path: the gateway, a topology and the service.
SERVICE = regex.compile(r"((?:/[^/]+){2,}?/(?:resourcemanager|yarnuiv2|yarn))(?:/|$)")
WITHOUT_WS = regex.compile(r"https?://[^/]+(?:/[^/]+){2,}/resourcemanager")
HIDDEN_HOST = regex.compile(r'"nodeHostName"\s*:\s*(?:""|null)')


def address(endpoint: str, path: str) -> str:
    if not WITHOUT_WS.fullmatch(endpoint):
        return endpoint + path
    if not path.startswith("/ws/"):
        raise SourceError(ErrorKind.NOT_OBSERVED, f"Knox's RESOURCEMANAGER service does not route {path}.")
    return endpoint + path.removeprefix("/ws")


def check(endpoint: str, path: str, reply: Reply) -> None:
    """Knox salts each id anew, so every poll would see all nodes leave and as many others join."""
    if path.endswith("/nodes") and WITHOUT_WS.fullmatch(endpoint) and HIDDEN_HOST.search(reply.body):
        raise SourceError(
            ErrorKind.UNREADABLE,
            f"Knox scrambles the names of nodes at {endpoint}; use the topology's YARNUIV2 service, with "
            f"--url {endpoint.rpartition('/')[0]}/yarnuiv2, or take the response.body rewrites out of this one.",
        )
