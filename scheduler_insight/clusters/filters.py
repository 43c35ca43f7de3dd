"""Filter sets for queues, nodes and polls, each shared by its page and its API route."""

from collections.abc import Iterable
from typing import Any, TypeVar

import django_filters as filters
from django import forms
from django.utils import timezone

from .models import Node, Poll, Queue
from .models.places import GONE
from .times import UnreadableTime, read_time

P = TypeVar("P", Queue, Node)
LONGEST_VALUE = 1000


class TimeField(forms.CharField):
    def to_python(self, value: Any) -> Any:
        try:
            return read_time(typed, timezone.now()) if (typed := super().to_python(value)) else None
        except UnreadableTime as error:
            raise forms.ValidationError(str(error)) from error


class TimeFilter(filters.CharFilter):
    field_class = TimeField


def text(label: str | None = None) -> filters.CharFilter:
    return filters.CharFilter(label=label, max_length=LONGEST_VALUE)


class PlaceFilter(filters.FilterSet):
    """Sifts rows in memory, since those of the past are in no table.

    It leaves out what the scheduler no longer lists, unless that state is asked for.
    """

    state = text(f"The scheduler's word, or {GONE}")

    def sift(self, rows: Iterable[P], *, ignoring: str = "") -> list[P]:
        """Call it only when the filters are valid."""
        asked = {k: one for k, one in self.form.cleaned_data.items() if one not in (None, "") and k != ignoring}
        state, part = asked.pop("state", "").casefold(), asked.pop("q", "").casefold()
        return [
            row
            for row in rows
            if (row.state.casefold() == state if state else row.state != GONE)
            and part in getattr(row, "host", "").casefold()
            and all(getattr(row, name) == one for name, one in asked.items())
        ]


class QueueFilter(PlaceFilter):
    class Meta:
        model = Queue
        fields = ("parent", "leaf")


class NodeFilter(PlaceFilter):
    q = text("Part of the host name")

    class Meta:
        model = Node
        fields = ("up", "partition", "rack")


class PollFilter(filters.FilterSet):
    class Meta:
        model = Poll
        fields = ("ok",)
