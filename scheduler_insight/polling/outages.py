from django.db import Error, InterfaceError, OperationalError

# PostgreSQL's codes: connection lost, session idle for too long, deadlock, disk or memory full, server stopping.
PASSING = ("08", "25P03", "40", "53", "57")


def is_outage(error: BaseException) -> bool:
    """Whether the database is away or busy, so that the same work may succeed later."""
    if not isinstance(error, Error):
        return False
    if code := getattr(error.__cause__, "sqlstate", None):
        return bool(code.startswith(PASSING))
    if name := getattr(error.__cause__, "sqlite_errorname", None):
        return bool(name.startswith(("SQLITE_BUSY", "SQLITE_FULL")))
    return isinstance(error, OperationalError | InterfaceError)
