"""How rows are written, compressed and found, on SQLite and on PostgreSQL. It has no tables of its own."""
