"""Calls to one ResourceManager, and what each kind of bad answer means."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit
from xml.etree.ElementTree import ParseError

from defusedxml import ElementTree

from scheduler_insight.schedulers.lastgood import CLOSED
from scheduler_insight.sources.base import ErrorKind, Reply, Source, SourceError
from scheduler_insight.sources.metered import IDENTIFIER
from scheduler_insight.sources.nesting import check_xml

from .payload import Payload, decode, mapping, text

API = "/ws/v1/cluster"
XML = "application/xml"
STANDBY_TEXTS = ("This is standby RM", "Can not find any active RM", "There is no active RM")
NO_JSON_WRITER = "MessageBodyWriter not found"
# A poll that has run this long makes do without further details.
DETAIL_DEADLINE_S = 60


class Manager:
    def __init__(self, source: Source, endpoint: str) -> None:
        self.source = source
        self.endpoint = endpoint
        self.began = source.now()
        # By the part that `detail` was asked for: the latest failure, or None if all its calls were answered.
        self.outcomes: dict[str, SourceError | None] = {}
        self._given_up: set[str] = set()

    def require(self, path: str, root: str, *, keep_repeats: bool = False) -> Payload:
        """What a poll cannot do without. An empty list is `{root: null}`, so a missing root is never taken for one."""
        reply = self.source.get(self.endpoint, API + path)
        where = self._where(API + path)
        self._check_status(reply, where)
        try:
            payload = decode(reply.body, keep_repeats=keep_repeats)
        except (ValueError, RecursionError) as error:
            raise SourceError(ErrorKind.UNREADABLE, f"{where} {_not_json(reply.body)}.") from error
        if root not in mapping(payload) or (payload[root] and not isinstance(payload[root], dict)):
            message = f"{where} with JSON that is not a ResourceManager's; check that the URL is its web address."
            raise SourceError(ErrorKind.UNREADABLE, message)
        return mapping(payload[root])

    def optional(self, path: str) -> Payload:
        """What a poll can do without. Raises `SourceError`, also once the poll has run too long to ask."""
        if (self.source.now() - self.began).total_seconds() > DETAIL_DEADLINE_S:
            message = f"The poll took more than {DETAIL_DEADLINE_S} s; check the ResourceManager's load."
            raise SourceError(ErrorKind.TOO_SLOW, message)
        reply, where = self.source.get(self.endpoint, path), self._where(path)
        if reply.status >= 500 and NO_JSON_WRITER in reply.body:
            # 3.5.0 cannot write a single attempt as JSON.
            reply = self.source.get(self.endpoint, path, XML)
        if reply.status in (400, 404) or (reply.status >= 500 and NO_JSON_WRITER in reply.body):
            raise SourceError(ErrorKind.NOT_FOUND, f"{where} with {reply.status}; check the ResourceManager's log.")
        if reply.body.startswith(STANDBY_TEXTS):
            raise SourceError(ErrorKind.UNREADABLE, f"{where} as a standby; the next poll finds the active one.")
        self._check_status(reply, where)
        if (payload := parsed(reply)) is None:
            raise SourceError(ErrorKind.UNREADABLE, f"{where} {_not_json(reply.body)}.")
        return payload

    def detail(self, part: str, path: str) -> Payload | ErrorKind:
        """One of many calls for a part. A part whose call got no reply is not asked for again in this poll."""
        if part in self._given_up:
            return ErrorKind.TOO_SLOW
        try:
            payload = self.optional(path)
        except SourceError as error:
            if error.trouble not in CLOSED:
                self.outcomes[part] = error
            if error.trouble in (ErrorKind.TOO_SLOW, ErrorKind.UNREACHABLE):
                self._given_up.add(part)
            return error.trouble
        self.outcomes.setdefault(part, None)
        return payload

    def _where(self, path: str) -> str:
        # An id would tell every reader of the notice about somebody's application.
        return f"{self.endpoint} answered {IDENTIFIER.sub('{id}', path.partition('?')[0])}"

    def standby(self) -> SourceError:
        return SourceError(
            ErrorKind.STANDBY,
            f"{self.endpoint} is a standby ResourceManager; give every ResourceManager with --url, "
            "or wait for one to become active.",
        )

    def _check_status(self, reply: Reply, where: str) -> None:
        if reply.body.startswith(STANDBY_TEXTS):
            raise self.standby()
        if reply.status in (401, 403):
            raise SourceError(
                ErrorKind.NOT_AUTHORISED, f"{where} with {reply.status}; {_sign_in_advice(reply.headers)}."
            )
        if 300 <= reply.status < 400:
            target = _origin(reply.headers.get("Location", ""))
            message = f"{where} with a redirect to {target}; give the ResourceManager's own address with --url."
            raise SourceError(ErrorKind.NOT_FOUND, message)
        if reply.status == 404:
            message = f"{where} with 404; the URL should be a ResourceManager's web address, such as http://rm:8088."
            raise SourceError(ErrorKind.NOT_FOUND, message)
        if reply.status != 200:
            message = f"{where} with error {reply.status}; check the ResourceManager's log and any proxy before it."
            raise SourceError(ErrorKind.UNREADABLE, message)


def parsed(reply: Reply | None) -> Payload | None:
    if reply is None or reply.status != 200:
        return None
    try:
        if reply.type.startswith(XML):
            return _xml_fields(reply.body)
        return mapping(decode(reply.body))
    except (ValueError, RecursionError, ParseError):
        return None


def _xml_fields(body: str) -> dict[str, Any]:
    check_xml(body)
    root = ElementTree.fromstring(body)
    fields: dict[str, Any] = {child.tag: child.text or "" for child in root}
    return fields


def _not_json(body: str) -> str:
    if body.lstrip().startswith(("{", "[")):
        return "with JSON that is cut short or malformed; if that persists, check any proxy before it"
    what = "an HTML page" if body.lstrip().startswith("<") else "plain text" if body else "nothing"
    return f"with {what} instead of JSON; check that the URL is the ResourceManager and not a login page or proxy"


def _sign_in_advice(headers: Mapping[str, str]) -> str:
    if headers.get("WWW-Authenticate", "").startswith("Negotiate"):
        return "it wants Kerberos, so give a keytab with --keytab, of a principal that it accepts"
    return "name an allowed user with --user-name, or check --basic-user and its password, or --keytab"


def _origin(location: str) -> str:
    """Without path and query, which may carry a ticket."""
    try:
        parts = urlsplit(location)
    except ValueError:
        return "another address"
    return text(f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}") if parts.netloc else "another page"
