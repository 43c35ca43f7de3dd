"""The one door to apprise. No error from here holds any part of an address but its scheme."""

import re
from typing import Any
from urllib.parse import unquote

TIMEOUT_S = 20
LONGEST_ADDRESS = 2000
SCHEME = re.compile(r"([a-z][a-z0-9]{0,19})://", re.IGNORECASE)
# What is opened on the server cannot be set from the web.
READS_A_FILE = re.compile(r"[?&;]\s*(template|\w*file|pgp(?:key|pub|prv)|attach)\s*=", re.IGNORECASE)
HTTP_STATUS = re.compile(r"error=([1-5]\d\d)\b")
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
    if re.search(r"\s", address):
        raise BadAddress(
            f"The {name}:// address holds a space or a line break. Give one address; write a space as %20."
        )
    if option := READS_A_FILE.search(unquote(address)):
        raise BadAddress(f"The option “{option[1]}” would open a file on the server, and is not allowed.")
    if _service(address) is None:
        if name in HINTS:
            raise BadAddress(f"No service is known by this {name}:// address. Write a plain webhook as {HINTS[name]}.")
        raise BadAddress(f"Apprise knows no service {name}://, or the address lacks a part that it needs.")


def send(address: str, title: str, body: str, tone: str) -> str:
    """Gives why it failed, or nothing."""
    import apprise

    if (service := _service(address)) is None:
        return "Apprise cannot read the address any more. Set it again."
    result = apprise.Apprise(service).notify(
        body, title, notify_type=tone, body_format=apprise.NotifyFormat.TEXT, timeout=TIMEOUT_S
    )
    if result:
        return ""
    said = " ".join(entry.message for entry in result.logs())
    if result.timeout_count:
        return f"It did not answer within {TIMEOUT_S} s."
    if status := HTTP_STATUS.search(said):
        return f"It answered HTTP {status[1]}."
    if "connection error" in said.lower():
        return "It could not be reached, or did not answer in time."
    return "It refused the message. The server's log has apprise's words."
