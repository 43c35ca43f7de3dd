"""One filter set for each list, shared by its page and its API route."""

from typing import Any

import django_filters as filters
from django.db.models import Q, QuerySet

from scheduler_insight.domain.causes import LIVE_STATES, Cause, State
from scheduler_insight.schedulers import SCHEDULERS

from .models import AllocationAttempt, Application, Node, Poll, Queue
from .models.places import GONE


def within(field: str, path: str, kind: str) -> Q:
    """A queue and all below it."""
    return Q(**{field: path}) | Q(**{f"{field}__startswith": path + SCHEDULERS[kind].separator})


def held_back(applications: QuerySet[Application]) -> QuerySet[Application]:
    """Those that wait, to start or for more."""
    return applications.filter(state__in=LIVE_STATES).exclude(cause=Cause.NONE)


class ApplicationFilter(filters.FilterSet):
    q = filters.CharFilter(method="search", label="Part of the id, name or user")
    state = filters.MultipleChoiceFilter(choices=[(state.value, state.value) for state in State], distinct=False)
    cause = filters.MultipleChoiceFilter(choices=[(cause.value, cause.label) for cause in Cause], distinct=False)
    queue = filters.CharFilter(method="in_queue", label="The queue, or one above it")
    user = filters.CharFilter()
    project = filters.CharFilter()
    array = filters.CharFilter(label="The id that the tasks of an array share")
    blocked = filters.BooleanFilter(method="is_blocked", label="Waits, to start or for more")
    blocker = filters.CharFilter(field_name="blocker__key", label="A verdict's blocker")
    submitted_after = filters.IsoDateTimeFilter(field_name="submitted_at", lookup_expr="gte")
    submitted_before = filters.IsoDateTimeFilter(field_name="submitted_at", lookup_expr="lt")

    def search(self, rows: QuerySet[Application], name: str, value: str) -> QuerySet[Application]:
        return rows.filter(Q(scheduler_id__icontains=value) | Q(name__icontains=value) | Q(user__icontains=value))

    def in_queue(self, rows: QuerySet[Application], name: str, value: str) -> QuerySet[Application]:
        kinds = self.queryset.order_by().values_list("cluster__kind", flat=True)[:1]
        return rows.filter(*(within("queue", value, kind) for kind in kinds))

    def is_blocked(self, rows: QuerySet[Application], name: str, value: bool) -> QuerySet[Application]:
        return held_back(rows) if value else rows.filter(~Q(state__in=LIVE_STATES) | Q(cause=Cause.NONE))


class PresentFilter(filters.FilterSet):
    """Leaves out what the scheduler no longer lists, unless that state is asked for."""

    state = filters.CharFilter(lookup_expr="iexact", label=f"The scheduler's word, or {GONE}")

    def filter_queryset(self, queryset: QuerySet[Any]) -> QuerySet[Any]:
        rows: QuerySet[Any] = super().filter_queryset(queryset)
        return rows if self.form.cleaned_data.get("state") else rows.exclude(state=GONE)


class QueueFilter(PresentFilter):
    class Meta:
        model = Queue
        fields = ("parent", "leaf")


class NodeFilter(PresentFilter):
    q = filters.CharFilter(field_name="host", lookup_expr="icontains", label="Part of the host name")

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
