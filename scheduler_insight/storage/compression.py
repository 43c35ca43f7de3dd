"""Zstandard, for everything that is stored compressed."""

import base64
from collections.abc import Iterable
from typing import Any

import msgspec
import zstandard
from django.db import models

# For what the next poll writes again, and for what is written once and kept.
QUICK, SMALL = 1, 9


def compress(data: bytes, level: int = QUICK) -> bytes:
    return zstandard.compress(data, level)


def decompress(stored: bytes | memoryview) -> bytes:
    return zstandard.decompress(stored)


def compress_lines(lines: Iterable[bytes], level: int = QUICK) -> bytes:
    """Each is one JSON value, which never holds a line break."""
    return compress(b"\n".join(lines), level)


def decompress_lines(stored: bytes | memoryview) -> list[bytes]:
    return decompress(stored).split(b"\n")


class CompressedJSONField(models.BinaryField[Any, Any]):
    """A mapping in Python, and compressed JSON in the database."""

    def from_db_value(self, value: Any, expression: Any, connection: Any) -> Any:
        return None if value is None else msgspec.json.decode(decompress(value))

    def get_prep_value(self, value: Any) -> Any:
        return None if value is None else compress(msgspec.json.encode(value), SMALL)

    def value_to_string(self, obj: models.Model) -> Any:
        return base64.b64encode(self.get_prep_value(self.value_from_object(obj))).decode()

    def to_python(self, value: Any) -> Any:
        return self.from_db_value(base64.b64decode(value), None, None) if isinstance(value, str) else value
