"""Telling a database that is away or full from a fault of ours, and saying so briefly."""

import logging
import math
import time
from http import HTTPStatus

from django.db import Error, InterfaceError, OperationalError, connection

# PostgreSQL's codes: connection lost, session idle for too long, deadlock, disk or memory full, server stopping.
PASSING = ("08", "25P03", "40", "53", "57", "SQLITE_BUSY")
# Disk full, a failure to write a file, a standby; and SQLite's like. A quota or a size limit gives it an I/O error.
UNWRITABLE = ("53100", "58", "25006", "SQLITE_FULL", "SQLITE_IOERR", "SQLITE_READONLY", "SQLITE_CANTOPEN")
REPEATED_AFTER_S = 60

_logged_at: dict[str, float] = {}


def is_outage(error: BaseException) -> bool:
    """Whether the database is away, busy or full, so that the same work may succeed later."""
    if not isinstance(error, Error):
        return False
    if code := _code(error):
        return code.startswith(PASSING + UNWRITABLE)
    return isinstance(error, OperationalError | InterfaceError)


def is_busy(error: BaseException) -> bool:
    return _code(error).startswith("SQLITE_BUSY")


def is_unwritable(error: BaseException) -> bool:
    return isinstance(error, Error) and _code(error).startswith(UNWRITABLE)


def reason_of(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0]


def describe(error: BaseException) -> str:
    """The cause and the next step, to go into a sentence."""
    if not is_unwritable(error):
        return f"the database is away or busy ({reason_of(error)}); if that lasts, run: scheduler-insight doctor"
    where = f"the disk of {connection.settings_dict['NAME']}" if connection.vendor == "sqlite" else "its server's disk"
    return f"the database cannot store anything ({reason_of(error)}); check that {where} has room and is writable"


def log_outage(log: logging.Logger, what: str, error: BaseException) -> None:
    """One line a minute for each reason, as every poll, task and request meets the same outage."""
    if time.monotonic() - _logged_at.get(reason := reason_of(error), -math.inf) >= REPEATED_AFTER_S:
        _logged_at[reason] = time.monotonic()
        log.warning("%s, as %s", what, describe(error))


def without_outage_tracebacks(record: logging.LogRecord) -> bool:
    """A filter for the logger of requests."""
    if record.exc_info and (error := record.exc_info[1]) and is_outage(error):
        log_outage(logging.getLogger(__name__), "A request failed", error)
        return False
    # What answers 503 has logged its reason.
    return getattr(record, "status_code", None) != HTTPStatus.SERVICE_UNAVAILABLE


def _code(error: BaseException) -> str:
    return getattr(error.__cause__, "sqlstate", None) or getattr(error.__cause__, "sqlite_errorname", None) or ""
