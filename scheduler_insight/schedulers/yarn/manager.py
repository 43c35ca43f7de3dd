"""Calls to one ResourceManager, and what each kind of bad answer means."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit
from xml.etree.ElementTree import ParseError

from defusedxml import ElementTree

from scheduler_insight.sources.base import Reply, Source, SourceError, Trouble
from scheduler_insight.sources.nesting import check_xml

from .payload import Payload, decode, mapping, text

API = "/ws/v1/cluster"
XML = "application/xml"
STANDBY_TEXTS = ("This is standby RM", "Can not find any active RM", "There is no active RM")
# A poll that has run this long makes do without further details.
DETAIL_DEADLINE_S = 60


class Manager:
    def __init__(self, source: Source, endpoint: str) -> None:
        self.source = source
        self.endpoint = endpoint
        self.began = source.now()
        # Why details are no longer asked for in this poll.
        self.gave_up = ""

    def require(self, path: str, root: str, *, keep_repeats: bool = False) -> Payload:
        """What a poll cannot do without. An empty list is `{root: null}`, so a missing root is never taken for one."""
        reply = self.source.get(self.endpoint, API + path)
        where = f"{self.endpoint} answered {API}{path.partition('?')[0]}"
        self._check_status(reply, where)
        try:
            payload = decode(reply.body, keep_repeats=keep_repeats)
        except (ValueError, RecursionError) as error:
            raise SourceError(Trouble.UNREADABLE, f"{where} {_not_json(reply.body)}.") from error
        if root not in mapping(payload) or (payload[root] and not isinstance(payload[root], dict)):
            message = f"{where} with JSON that is not a ResourceManager's; check that the URL is its web address."
            raise SourceError(Trouble.UNREADABLE, message)
        return mapping(payload[root])

    def detail(self, path: str) -> Payload | None:
        """What a poll can do without: None unless it was read."""
        reply = self.reply(path)
        if reply and reply.status >= 500 and "MessageBodyWriter not found" in reply.body:
            # 3.5.0 cannot write a single attempt as JSON.
            reply = self.reply(path, XML)
        return parsed(reply)

    def reply(self, path: str, accept: str = "application/json") -> Reply | None:
        if not self.gave_up and (self.source.now() - self.began).total_seconds() > DETAIL_DEADLINE_S:
            self.gave_up = f"The poll took more than {DETAIL_DEADLINE_S} s; check the ResourceManager's load."
        if self.gave_up:
            return None
        try:
            return self.source.get(self.endpoint, path, accept)
        except SourceError as error:
            if error.trouble not in (Trouble.NOT_OBSERVED, Trouble.TOO_LARGE):
                self.gave_up = str(error)
            return None

    def standby(self) -> SourceError:
        return SourceError(
            Trouble.STANDBY,
            f"{self.endpoint} is a standby ResourceManager; give every ResourceManager with --url, "
            "or wait for one to become active.",
        )

    def _check_status(self, reply: Reply, where: str) -> None:
        if reply.body.startswith(STANDBY_TEXTS):
            raise self.standby()
        if reply.status in (401, 403):
            raise SourceError(Trouble.NOT_AUTHORISED, f"{where} with {reply.status}; {_sign_in_advice(reply.headers)}.")
        if 300 <= reply.status < 400:
            target = _origin(reply.headers.get("Location", ""))
            message = f"{where} with a redirect to {target}; give the ResourceManager's own address with --url."
            raise SourceError(Trouble.NOT_FOUND, message)
        if reply.status == 404:
            message = f"{where} with 404; the URL should be a ResourceManager's web address, such as http://rm:8088."
            raise SourceError(Trouble.NOT_FOUND, message)
        if reply.status != 200:
            message = f"{where} with error {reply.status}; check the ResourceManager's log and any proxy before it."
            raise SourceError(Trouble.UNREADABLE, message)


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
