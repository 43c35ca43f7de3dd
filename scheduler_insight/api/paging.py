import math
from collections.abc import Callable
from typing import Any

from django.utils.dateparse import parse_datetime
from rest_framework.exceptions import NotFound
from rest_framework.pagination import CursorPagination, LimitOffsetPagination
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from scheduler_insight.clusters.series import Position, position_of
from scheduler_insight.domain import regex
from scheduler_insight.jobs.lists import Cursor, latest_ended, read_cursor
from scheduler_insight.jobs.live import live_jobs
from scheduler_insight.jobs.view import NEWEST, views_of

KEY = regex.compile(r"[0-9]{1,18}")
TIME = regex.compile(r"[12][0-9]{3}-[0-9: .+-]{14,27}")
# Gives so many entries below a position, the newest first.
Entries = Callable[[Position, int], list[Any]]


class Paging(CursorPagination):
    """Newest first, by primary key, so that rows which arrive meanwhile are neither skipped nor repeated."""

    ordering = "-pk"
    page_size = 100
    page_size_query_param = "limit"
    max_page_size = 1000

    def decode_cursor(self, request: Any) -> Any:
        cursor = super().decode_cursor(request)
        if cursor and cursor.position and not self.is_position(str(cursor.position)):
            raise NotFound(self.invalid_cursor_message)
        return cursor

    def is_position(self, text: str) -> bool:
        return bool(KEY.fullmatch(text))

    def get_paginated_response(self, data: Any) -> Response:
        return Response({"next": self.get_next_link(), "results": data})

    def get_paginated_response_schema(self, schema: dict[str, Any]) -> dict[str, Any]:
        following = {"type": ["string", "null"], "format": "uri"}
        return {"type": "object", "required": ["next", "results"], "properties": {"next": following, "results": schema}}


class Ranking(LimitOffsetPagination):
    """A ranking moves with each poll, so it has no cursor that would hold."""

    default_limit = Paging.page_size
    max_limit = Paging.max_page_size


class DatedPaging(Paging):
    """For rows that are indexed by their time."""

    ordering = "-at"

    def is_position(self, text: str) -> bool:
        try:
            return bool(TIME.fullmatch(text) and (at := parse_datetime(text)) and at.tzinfo)
        except ValueError:
            return False


class PositionPaging(Paging):
    """For rows that no single queryset holds."""

    following: str | None = None

    def begin(self, request: Any) -> tuple[str, int]:
        """The cursor, and the size of the page."""
        self.base_url = request.build_absolute_uri()
        return request.query_params.get(self.cursor_query_param, ""), self.get_page_size(request) or self.page_size

    def key_from(self, cursor: str) -> int:
        if not KEY.fullmatch(cursor):
            raise NotFound(self.invalid_cursor_message)
        return int(cursor)

    def get_next_link(self) -> str | None:
        return self.following and replace_query_param(self.base_url or "", self.cursor_query_param, self.following)


class PlacePaging(PositionPaging):
    def paginate_queryset(self, queryset: Any, request: Any, view: Any = None) -> list[Any]:
        cursor, size = self.begin(request)
        below = self.key_from(cursor) if cursor else math.inf
        rows = sorted((row for row in queryset if row.pk < below), key=lambda row: -row.pk)
        self.following = str(rows[size - 1].pk) if len(rows) > size else None
        return rows[:size]


class ApplicationPaging(PositionPaging):
    """Live applications, newest first, and then ended ones by their end. A page may be short and still have a next."""

    def paginate_queryset(self, queryset: Any, request: Any, view: Any = None) -> list[Any]:
        state, selection = queryset
        cursor, size = self.begin(request)
        live = []
        if not (after := read_cursor(cursor)):
            below = self.key_from(cursor) if cursor else math.inf
            live = sorted(filter(selection.test, live_jobs(state).jobs), key=lambda job: -job.key)
            live = [job for job in live if job.key < below][: size + 1]
            if len(live) > size or (len(live) == size and selection.indexed is not None):
                self.following = str(live[size - 1].key)
                return views_of(state, live[:size])
        ended, older = latest_ended(state, selection.condition, selection.indexed, size - len(live), after)
        self.following = older and older.token
        return views_of(state, [*live, *ended])


class SeriesPaging(PositionPaging):
    """For `Entries`."""

    def paginate_queryset(self, queryset: Any, request: Any, view: Any = None) -> list[Any]:
        cursor, size = self.begin(request)
        if not (below := read_cursor(cursor) if cursor else NEWEST):
            raise NotFound(self.invalid_cursor_message)
        found: list[Any] = queryset(tuple(below), size + 1)
        self.following = Cursor(*position_of(found[size - 1])).token if len(found) > size else None
        return found[:size]


class SpanPaging(PositionPaging):
    """For a job's spans, several of which can start at one moment. The cursor counts those that came before."""

    def paginate_queryset(self, queryset: Any, request: Any, view: Any = None) -> list[Any]:
        cursor, size = self.begin(request)
        skip = self.key_from(cursor) if cursor else 0
        found: list[Any] = queryset(size + 1, skip)
        self.following = str(skip + size) if len(found) > size else None
        return found[:size]
