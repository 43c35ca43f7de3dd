from django.db import connection

SQLITE_BYTES = """
    SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size
"""


def database_bytes(*, packed=False):
    """`packed` leaves out the room of dead rows, which the database will use again."""
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("VACUUM (FULL, ANALYZE)" if packed else "VACUUM ANALYZE")
            cursor.execute("SELECT pg_database_size(current_database())")
        else:
            cursor.execute(SQLITE_BYTES)
        return cursor.fetchone()[0]
