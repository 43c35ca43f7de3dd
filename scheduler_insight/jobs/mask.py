"""The one place that decides which texts a `user` may read. Every page, API answer and export passes through it.

Queries leave out other users' jobs. This takes their ids and names out of whatever else a scheduler has written.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import is_dataclass
from enum import Enum
from functools import cached_property, lru_cache
from typing import Any, TypeVar

from django.core.paginator import Page
from django.db.models import Model, QuerySet
from django.utils.safestring import SafeData
from msgspec import Struct
from msgspec.structs import asdict, replace

from scheduler_insight.clusters.models import Cluster
from scheduler_insight.clusters.state import ClusterState
from scheduler_insight.domain import regex

from .details import Detail
from .masking import Own
from .others import A_JOB, Others

T = TypeVar("T")

# A single word in these is one of our own, or a name that the queries have let through. All else is masked.
PLAIN_FIELDS = frozenset(
    (
        *("id", "scheduler_id", "incarnation", "array", "user", "host", "node", "cluster", "next"),
        *("state", "cause", "why", "basis", "fault", "rule", "level", "by", "resource", "source", "starts"),
        *("tone", "colour", "unit", "measure", "sort"),
    )
)
# What belongs to no job can quote anybody, in any words. By field: what stands in for it.
WITHHELD_FIELDS = {"health": "", "detail": "", "error": "The last poll failed."}
WITHHELD_OF_AN_ATTEMPT = {"text": "", "reason": ""}
WORD = regex.compile(r"[\pL\pN_]+(?:[.-][\pL\pN_]+)*")


class Mask:
    """For one reader and one answer. It changes nothing for a reader who may see everyone's jobs."""

    def __init__(self, states: Iterable[ClusterState], own: Callable[[str], Own]) -> None:
        self._others = [Others(one, names) for one in states if (names := own(one.cluster.name)) is not None]
        self._seen: dict[int, Model] = {}
        self.text = lru_cache(maxsize=None)(self._text)

    def apply(self, thing: T) -> T:
        """To anything that is about to be shown. A model's row is changed in place, and must not be saved then."""
        return self._value("", thing) if self._others else thing

    def hidden_queue(self, *paths: str | None) -> str | None:
        """The first of these that is another user's personal queue, which must answer as if there were none."""
        return next((path for path in paths if path and self._queue_names(path) != path), None)

    def _value(self, field: str, value: Any) -> Any:
        match value:
            case Enum() | SafeData() | "" | None | int() | float():
                return value
            case str() if field in WITHHELD_FIELDS:
                return WITHHELD_FIELDS[field]
            case str():
                return self._queue_names(value) if field in PLAIN_FIELDS and " " not in value else self.text(value)
            case dict():
                return self._fields(value)
            case tuple() if hasattr(value, "_asdict"):
                return type(value)(**self._fields(value._asdict()))
            case list() | tuple():
                return [self._value(field, item) for item in value]
        return self._object(value)

    def _fields(self, fields: dict[Any, Any]) -> dict[Any, Any]:
        self._note_own(fields)
        if "outcome" in fields and not fields.get("application"):
            fields = fields | WITHHELD_OF_AN_ATTEMPT
        return {
            self._queue_names(key) if isinstance(key, str) else key: self._value(str(key), value)
            for key, value in fields.items()
        }

    def _object(self, thing: Any) -> Any:
        match thing:
            case Detail():
                return None
            case Struct():
                return replace(thing, **self._fields(asdict(thing)))
            case Model() if id(thing) not in self._seen:
                self._seen[id(thing)] = thing
                columns = {name: value for name, value in vars(thing).items() if not name.startswith("_")}
                if isinstance(thing, Cluster):
                    columns = {name: columns[name] for name in ("error", "notices", "version") if name in columns}
                vars(thing).update(self._fields(columns))
                self._fields(thing._state.fields_cache)
            case QuerySet():
                for row in thing:
                    self._object(row)
            case Page():
                thing.object_list = self._value("", list(thing.object_list))
            case _ if is_dataclass(thing) and not isinstance(thing, type):
                shown: Any = copy(thing)
                vars(shown).update(self._fields(vars(thing)))
                return shown
        return thing

    def _note_own(self, fields: dict[Any, Any]) -> None:
        """Spares a query for each row whose texts hold its own id."""
        id_, user = fields.get("scheduler_id") or fields.get("id"), fields.get("user")
        if isinstance(id_, str) and isinstance(user, str):
            for others in self._others:
                if user in others.own:
                    others.note_own(id_)

    def _text(self, text: str) -> str:
        if not self._others:
            return text
        text = self._queue_names(text)
        for pattern in filter(None, {others.cluster.scheduler.texts.job_ids for others in self._others}):
            text = pattern.sub(self._id, text)
        return self._names(text)

    def _id(self, found: regex.Match) -> str:
        return found[0] if any(others.is_own_id(found[0]) for others in self._others) else A_JOB

    def _names(self, text: str) -> str:
        """Replaces whole words, and names of several words, the longest first."""
        stand_ins, lengths = self._dictionary
        words = list(WORD.finditer(text))
        inside_a_word = {at for word in words for at in range(word.start() + 1, word.end())}
        parts, kept_from = [], 0
        for word in words:
            start = word.start()
            for length in lengths.get(word[0], ()) if start >= kept_from else ():
                if (name := text[start : start + length]) in stand_ins and start + length not in inside_a_word:
                    parts += [text[kept_from:start], stand_ins[name]]
                    kept_from = start + len(name)
                    break
        return "".join([*parts, text[kept_from:]])

    @cached_property
    def _dictionary(self) -> tuple[dict[str, str], dict[str, list[int]]]:
        """What stands in for each name, and by their first word, how long the names are."""
        pairs = [pair for others in self._others for pair in others.hidden_names()]
        shown = {name for others in self._others for name in others.shown_names()}
        stand_ins, lengths = {}, defaultdict(set)
        for name, stand_in in (*pairs, *((name, None) for name in shown)):
            if first := WORD.search(name):
                name = name[first.start() :]
                stand_ins[name] = stand_in or name
                lengths[first[0]].add(len(name))
        return stand_ins, {word: sorted(found, reverse=True) for word, found in lengths.items()}

    def _queue_names(self, text: str) -> str:
        for pattern, shown in self._personal_queues:
            text = pattern.sub(lambda found, shown=shown: shown.get(found[0], found[0]), text)  # type: ignore[misc]
        return text

    @cached_property
    def _personal_queues(self) -> list[tuple[regex.Pattern, dict[str, str]]]:
        """For each parent of such queues, a pattern that finds the queues below it, and the paths shown for them."""
        by_parent: defaultdict[str, dict[str, str]] = defaultdict(dict)
        for others in self._others:
            separator = others.cluster.scheduler.terms.separator
            for path, shown in others.personal_queues.items():
                above, _, _ = path.rpartition(separator)
                start = regex.escape(above + separator) if above else r"\b"
                by_parent[rf"{start}[\pL\pN_-]+"][path] = shown
        return [(regex.compile(pattern), shown) for pattern, shown in by_parent.items()]
