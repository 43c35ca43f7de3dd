from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from django.db.models import Model

T = TypeVar("T")
M = TypeVar("M", bound=Model)

# Below SQLite's cap on the variables of one statement.
BATCH = 900


def batches(items: Iterable[T]) -> Iterator[list[T]]:
    items = list(items)
    return (items[start : start + BATCH] for start in range(0, len(items), BATCH))


def upsert(model: type[M], rows: Sequence[M], unique: Sequence[str]) -> None:
    """Leaves each row with its primary key."""
    fields = [field.name for field in model._meta.concrete_fields if not field.primary_key and field.name not in unique]
    model._default_manager.bulk_create(rows, BATCH, update_conflicts=True, update_fields=fields, unique_fields=unique)


def differs(row: Model | None, values: Mapping[str, Any]) -> bool:
    return row is None or any(getattr(row, name) != value for name, value in values.items())
