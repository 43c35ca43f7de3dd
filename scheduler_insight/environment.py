"""Environment variables as checked values. A bad one stops the program with its name."""

import os
from contextlib import suppress
from difflib import get_close_matches
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from typing import Any, NoReturn
from urllib.parse import SplitResult, urlsplit
from zoneinfo import available_timezones

import environ
from django.core.exceptions import ImproperlyConfigured
from django.http.request import split_domain_port

from .domain import regex

PREFIX = "SCHEDULER_INSIGHT_"
DEFAULT_PORTS = {"http": 80, "https": 443}
ENCODED = "with any / ? # @ or % in the password percent-encoded"
NUMBER = regex.compile("[0-9]{1,9}")
HEADER = regex.compile("[A-Za-z0-9-]*")
BEYOND_A_PLAIN_ADDRESS = regex.compile(r"[@?#\s\pZ]")
PLAIN_PATH = regex.compile(r"(/[\w.~-]+)*")
SAFE_ISSUER = regex.compile(r"https://[\pL\pN_]|http://(localhost|127\.0\.0\.1)(:\d+)?(/|$)")
DATABASES = ("postgres://", "postgresql://", "sqlite://")
# Grows as the settings are read.
known = {"HOME"}


def refuse(name: str, why: str) -> NoReturn:
    raise SystemExit(f"{PREFIX}{name} {why}.")


def text(name: str, default: str = "") -> str:
    known.add(name)
    return os.environ.get(PREFIX + name, "").strip() or default


def misspelt() -> dict[str, str]:
    """Variables that nothing reads, each with the one that it resembles."""
    given = {name.removeprefix(PREFIX) for name in os.environ if name.startswith(PREFIX)}
    meant = {name: get_close_matches(name, known, 1, cutoff=0.75) for name in sorted(given - known)}
    found = {PREFIX + name: PREFIX + close[0] for name, close in meant.items() if close}
    return found | {PREFIX + name: name for name in ("DATABASE_URL", "REDIS_URL") if name in given}


def words(name: str, default: str = "") -> list[str]:
    return [word.strip() for word in text(name, default).split(",") if word.strip()]


def choice(name: str, *options: str) -> str:
    """The first option is the default."""
    given = text(name, options[0]).lower()
    return next((o for o in options if o.lower() == given), "") or refuse(name, f"must be one of {', '.join(options)}")


def count(name: str, default: int, *, least: int = 0, most: int = 10**8) -> int:
    given = text(name, str(default))
    if not NUMBER.fullmatch(given) or not least <= int(given) <= most:
        refuse(name, f"must be a whole number from {least} to {most}, not {given!r}")
    return int(given)


def secret(name: str) -> str:
    """From the variable, or from the file that its twin ending in _FILE names."""
    given, path = text(name), text(f"{name}_FILE")
    if not path:
        return given
    try:
        return Path(path).read_text("utf-8-sig").strip() or refuse(f"{name}_FILE", f"names {path}, which is empty")
    except (OSError, UnicodeError):
        refuse(f"{name}_FILE", f"names {path}, which cannot be read as UTF-8 text")


def file(name: str) -> str:
    if (path := text(name)) and not os.access(path, os.R_OK):
        refuse(name, f"names {path}, which cannot be read")
    return path


def zone(name: str) -> str:
    if (given := text(name)) and given not in available_timezones():
        refuse(name, f"must be a time zone such as Europe/Berlin, not {given!r}")
    return given


def hosts(name: str) -> list[str]:
    found = [split_domain_port(word)[0] or word for word in words(name)]
    return refuse(name, "takes host names, without https://") if any("/" in host for host in found) else found


def database() -> dict[str, Any]:
    """An error never repeats the URL, which may hold a password."""
    if not (url := os.environ.get("DATABASE_URL", "").strip()):
        return {}
    with suppress(ValueError, ImproperlyConfigured):
        found: dict[str, Any] = environ.Env.db_url_config(url) if url.startswith(DATABASES) else {}
        # An unescaped mark in the password moves the rest of it into the host or the name, and so into errors.
        if found and (url.startswith("sqlite") or url.count("@") == urlsplit(url).netloc.count("@")):
            return found
    raise SystemExit(f"DATABASE_URL must look like postgres://USER:PASSWORD@HOST:5432/NAME, {ENCODED}.")


def broker() -> str:
    """As `database`."""
    if not (url := os.environ.get("REDIS_URL", "").strip()):
        return ""
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("redis", "rediss") and url.count("@") == parts.netloc.count("@") and parts.port != 0:
            return url
    raise SystemExit(f"REDIS_URL must look like redis://:PASSWORD@HOST:6379/0, {ENCODED}.")


def networks(name: str, default: str) -> list[IPv4Network | IPv6Network]:
    try:
        found = [ip_network(word, strict=False) for word in words(name, default)]
    except ValueError as error:
        refuse(name, f"takes addresses such as 10.0.0.5 or 10.0.0.0/24, with commas between them: {error}")
    if any(network.prefixlen == 0 for network in found):
        refuse(name, "would trust every caller; name the proxies' own addresses")
    return found


def groups(name: str) -> list[str]:
    # Split at its commas, a directory name would give its role to everybody under the same "ou=".
    return refuse(name, "takes plain group names, not cn=...,ou=...") if "=" in text(name) else words(name)


def header(name: str) -> str:
    if not HEADER.fullmatch(given := text(name)):
        refuse(name, "must be a header's name as it is sent, such as X-Remote-User")
    return given


def address(name: str) -> SplitResult:
    """As a browser would write its origin, and without a last slash. Every part is empty if it is not set."""
    if not (given := text(name)):
        return urlsplit("")
    try:
        parts = urlsplit(given)
        host, port = parts.hostname or "", parts.port
    except ValueError:
        host = ""
    if not host or parts.scheme not in DEFAULT_PORTS or BEYOND_A_PLAIN_ADDRESS.search(given):
        refuse(name, "must be a plain web address, such as https://ops.example.com/insight")
    if not PLAIN_PATH.fullmatch(path := parts.path.rstrip("/")):
        refuse(name, "may have only letters, digits, dots, hyphens and underscores in its path")
    host = f"[{host}]" if ":" in host else host
    return parts._replace(netloc=host if port in (None, DEFAULT_PORTS[parts.scheme]) else f"{host}:{port}", path=path)


def issuer(name: str) -> str:
    given = text(name).removesuffix("/.well-known/openid-configuration")
    if given and not SAFE_ISSUER.match(given):
        refuse(name, "must start with https://")
    return given
