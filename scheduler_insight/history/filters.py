"""One filter set for each list, shared by its page and its API route."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any, TypeVar

import django_filters as filters
from django import forms
from django.db.models import Q
from django.utils import timezone

from scheduler_insight.domain.causes import LIVE_STATES, Cause, State
from scheduler_insight.schedulers import SCHEDULERS

from .masking import Own, owned
from .models import AllocationAttempt, Application, Cluster, Node, Poll, Queue
from .models.places import GONE
from .stretches import Selection
from .times import UnreadableTime, read_time
from .told import HELD_BACK, could_go_to

P = TypeVar("P", Queue, Node)
LONGEST_VALUE = 1000
UNSUCCESSFUL = ~Q(state=State.SUCCEEDED)


def within(field: str, path: str, kind: str) -> Q:
    """A queue and all below it."""
    return Q(**{field: path}) | Q(**{f"{field}__startswith": path + SCHEDULERS[kind].separator})


def mentioning(text: str) -> Q:
    return Q(scheduler_id__icontains=text) | Q(name__icontains=text) | Q(user__icontains=text)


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


class ApplicationFilter(filters.FilterSet):
    """Gives a selection for `stretches`, and no queryset."""

    q = text("Part of the id, name or user")
    state = filters.MultipleChoiceFilter(choices=[(state.value, state.value) for state in State])
    cause = filters.MultipleChoiceFilter(choices=[(cause.value, cause.label) for cause in Cause])
    queue = text("The queue, one above it, or one that could take a job that waits for any")
    user = text()
    name = text("The whole name")
    project = text()
    array = text("The id that the tasks of an array share")
    blocked = filters.BooleanFilter(label="Waits, to start or for more")
    blocker = text("A verdict's blocker")
    submitted_after = TimeFilter()
    submitted_before = TimeFilter()
    ended_before = TimeFilter(label="Ended before this time; the quick way into old history")

    class Meta:
        model = Application
        fields = ()

    def selection(self, cluster: Cluster, own: Own, *, ignoring: Iterable[str] = ()) -> Selection:
        """Call it only when the filters are valid."""
        asked = {name: one for name, one in self.form.cleaned_data.items() if one not in (None, "", [])}
        asked = {name: one for name, one in asked.items() if name not in ignoring}
        condition = Q(owned(own), *(_condition(name, one, cluster, own) for name, one in asked.items()))
        if asked.get("blocked") or "blocker" in asked or set(asked.get("state", [None])) <= set(LIVE_STATES):
            return Selection(condition, None)
        # An application's ending is dated by `since`, and comes after its submission.
        bounds = {"submitted_after": "since__gte", "ended_before": "since__lt"}
        span = Q(**{bound: asked[name] for name, bound in bounds.items() if name in asked})
        return Selection(condition, _narrowest(asked, cluster, own) & span)


def _condition(name: str, value: Any, cluster: Cluster, own: Own) -> Q:
    match name:
        case "q":
            return mentioning(value)
        case "state" | "cause":
            return Q(**{f"told_{name}__in": value})
        case "queue":
            return within("queue", value, cluster.kind) | could_go_to(value)
        case "blocked":
            return HELD_BACK if value else ~HELD_BACK
        case "blocker":
            # A blocker's key may name another user's job, which guessing at it would reveal.
            return Q(told_blocker=value) if own is None else HELD_BACK
        case "submitted_after":
            return Q(submitted_at__gte=value)
        case "submitted_before":
            return Q(submitted_at__lt=value)
        case "ended_before":
            return _ended_before(value)
    return Q(**{name: value})


def _ended_before(moment: datetime) -> Q:
    return Q(told_since__lt=moment) & ~Q(told_state__in=LIVE_STATES)


def _narrowest(asked: dict[str, Any], cluster: Cluster, own: Own) -> Q:
    """How far a scan gets must tell nothing of other users' jobs, so a reader's own always come first."""
    if own is not None:
        return owned(own)
    if "array" in asked:
        return Q(array=asked["array"]) & ~Q(array="")
    for name in ("name", "user"):
        if name in asked:
            return Q(**{name: asked[name]})
    if "queue" in asked and not cluster.queues.filter(parent=asked["queue"]).exists():
        return Q(queue=asked["queue"])
    only_others = any(State.SUCCEEDED not in asked.get(name, [State.SUCCEEDED]) for name in ("state", "cause"))
    return UNSUCCESSFUL if only_others else Q()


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


class AttemptFilter(filters.FilterSet):
    class Meta:
        model = AllocationAttempt
        fields = ("level", "outcome")


class PollFilter(filters.FilterSet):
    class Meta:
        model = Poll
        fields = ("ok",)
