"""Sends through apprise. No error from here holds any part of an address but its scheme."""

from typing import Any
from urllib.parse import unquote

import requests

from scheduler_insight.domain import regex

from . import incidents
from .messages import Message

TIMEOUT_S = 20
LONGEST_ADDRESS = 2000
SCHEME = regex.compile(r"(?i)([a-z][a-z0-9]{0,19})://")
# What is opened on the server cannot be set from the web.
READS_A_FILE = regex.compile(r"(?i)[?&;][\s\pZ\pC]*(template|\w*file|pgp(?:key|pub|prv)|attach)[\s\pZ\pC]*=")
HTTP_STATUS = regex.compile(r"error=([1-5]\d\d)\b")
UNREACHABLE = "It could not be reached, or did not answer in time."
HINTS = {"http": "json://HOST/PATH", "https": "jsons://HOST/PATH"}


class BadAddress(ValueError):
    pass


def _service(address: str) -> Any:
    # It takes seconds to load, and most processes never need it.
    import apprise

    return apprise.Apprise.instantiate(address, asset=apprise.AppriseAsset(app_id="Scheduler Insight"))


def check(address: str) -> None:
    if not (scheme := SCHEME.match(address)):
        raise BadAddress("The address must start with its service, such as mailto://, slack:// or json://.")
    name = scheme[1].lower()
    if any(sign.isspace() for sign in address):
        raise BadAddress(
            f"The {name}:// address holds a space or a line break. Give one address; write a space as %20."
        )
    if option := READS_A_FILE.search(unquote(address)):
        raise BadAddress(f"The option “{option[1]}” would open a file on the server, and is not allowed.")
    if _service(address) is None:
        if name in HINTS:
            raise BadAddress(f"No service is known by this {name}:// address. Write a plain webhook as {HINTS[name]}.")
        raise BadAddress(f"Apprise knows no service {name}://, or the address lacks a part that it needs.")


def send(address: str, message: Message, ids: incidents.IncidentIds) -> str:
    """Gives why it failed, or nothing. Raises `incidents.CannotClose`."""
    if (service := _service(address)) is None:
        return "Apprise cannot read the address any more. Set it again."
    if message.tone != "info" or not incidents.has_incidents(service):
        return _send(service, message, ids)
    # Some services drop a message that is only for information, so a test opens an incident and closes it.
    opening, closing = (message._replace(tone=tone) for tone in ("warning", "success"))
    return _send(service, opening, ids) or _send(service, closing, ids)


def _send(service: Any, message: Message, ids: incidents.IncidentIds) -> str:
    import apprise

    try:
        if incidents.send_directly(service, message, ids):
            return ""
    except requests.HTTPError as error:
        return f"It answered HTTP {error.response.status_code}."
    except requests.RequestException:
        return UNREACHABLE
    incidents.set_key(service, message)
    # A service without titles gets the title as the first line of the body.
    longest = service.body_maxlen - (0 if service.title_maxlen else len(message.title) + 2)
    body = message.body(longest if incidents.has_incidents(service) else None)
    result = apprise.Apprise(service).notify(
        body, message.title, notify_type=message.tone, body_format=apprise.NotifyFormat.TEXT, timeout=TIMEOUT_S
    )
    if result:
        return ""
    said = " ".join(entry.message for entry in result.logs())
    if result.timeout_count:
        return f"It did not answer within {TIMEOUT_S} s."
    if status := HTTP_STATUS.search(said):
        return f"It answered HTTP {status[1]}."
    if "connection error" in said.lower():
        return UNREACHABLE
    return "It refused the message. The server's log has apprise's words."
