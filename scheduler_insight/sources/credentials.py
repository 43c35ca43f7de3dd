"""What a call carries to prove who asks, and keeping that out of what comes back."""

import base64
import html
import json
import os
from http.cookiejar import CookieJar
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, urlsplit

from msgspec import Struct

from . import kerberos
from .base import ErrorKind, Reply, SourceError

HIDDEN = "[hidden]"
SESSION_COOKIES = ("hadoop.auth", "hadoop-jwt", "JSESSIONID", "KNOXSESSIONID")
# In a scheduler's data, a shorter secret could as well be the name of a queue.
UNMISTAKABLE = 12


class Credentials(Struct, frozen=True, omit_defaults=True):
    """A secret is never stored: only where to find it."""

    basic_user: str = ""
    password_file: str = ""
    password_env: str = ""
    keytab: str = ""
    principal: str = ""


class Sent(NamedTuple):
    header: str = ""
    password: str = ""


def authorization(credentials: Credentials, endpoint: str) -> Sent:
    if credentials.keytab:
        return Sent(kerberos.negotiate(credentials.keytab, credentials.principal, urlsplit(endpoint).hostname or ""))
    if not credentials.basic_user:
        return Sent()
    password = _password(credentials.password_file, credentials.password_env)
    pair = f"{credentials.basic_user}:{password}".encode(errors="surrogateescape")
    return Sent(f"Basic {base64.b64encode(pair).decode()}", password)


def scrubbed(reply: Reply, sent: Sent, cookies: CookieJar) -> Reply:
    """An error page may repeat the request, and a reply ends up in pages and recordings."""
    written = (sent.password, html.escape(sent.password), quote(sent.password, safe="", errors="surrogateescape"))
    secrets = {sent.header.partition(" ")[2].rstrip("="), *written, *(json.dumps(text)[1:-1] for text in written)}
    secrets |= {(cookie.value or "").strip('"') for cookie in cookies if cookie.name in SESSION_COOKIES}
    least = UNMISTAKABLE if reply.status == 200 and "html" not in reply.type else 1

    def clean(text: str) -> str:
        for secret in sorted((secret for secret in secrets if len(secret) >= least), key=len, reverse=True):
            text = text.replace(secret, HIDDEN)
        return text

    headers = {name: clean(value) for name, value in reply.headers.items()}
    return Reply(reply.status, clean(reply.type), clean(reply.body), headers)


def _password(file: str, variable: str) -> str:
    try:
        return Path(file).read_text("utf-8-sig").strip("\r\n") if file else os.environ[variable]
    except (OSError, KeyError, UnicodeError):
        place = f"the UTF-8 file {file}" if file else f"the environment variable {variable}"
        message = f"Cannot read the password from {place}; make it available to the process that polls."
        # A decoding error holds the file's bytes.
        raise SourceError(ErrorKind.NOT_AUTHORISED, message) from None
