from datetime import datetime, timedelta

from django.db import connection
from django.utils import timezone

# Clocks that differ by less count as agreeing.
MAX_SKEW_S = 5
MAX_SKEW = timedelta(seconds=MAX_SKEW_S)


def shared_now() -> datetime:
    """The database's time. Machines whose own clocks differ still agree on it."""
    if connection.vendor == "sqlite":
        return timezone.now()
    with connection.cursor() as cursor:
        cursor.execute("SELECT statement_timestamp()")
        now: datetime = cursor.fetchone()[0]
    return now
