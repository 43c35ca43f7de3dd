"""States and causes, which a job's row holds as small numbers."""

from typing import Any

from django.db import models

# A word's place here is its stored number, so a new one goes last.
WORDS = (
    *("waiting", "running", "succeeded", "failed", "killed", "unknown", "none", "never-fits", "held"),
    *("app-count-limit", "am-limit", "user-limit", "queue-limit", "node-unavailable", "placement", "no-node-fits"),
    *("cluster-full", "outranked", "not-asking", "launching", "awaiting-resources", "invalid-request"),
    *("access-denied", "rejected", "application-error", "memory-limit", "time-limit", "disk-limit", "launch-failure"),
    *("preempted", "node-lost", "vanished", "ledger-violation", "other"),
)
CODES = {word: code for code, word in enumerate(WORDS)}


class CodeField(models.SmallIntegerField[Any, str]):
    """One of `WORDS` in Python, and its number in the database."""

    def from_db_value(self, value: int, expression: Any, connection: Any) -> str:
        return WORDS[value]

    def to_python(self, value: Any) -> Any:
        return value if value in CODES else super().to_python(value)

    def get_prep_value(self, value: Any) -> Any:
        return CODES.get(value, value)
