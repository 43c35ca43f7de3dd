"""What a reader can ask of each list, for its page and its API route alike."""

from collections.abc import Iterable
from datetime import timedelta
from typing import Any

import django_filters as filters
from django import forms
from django.db.models import QuerySet
from django.utils import timezone

from scheduler_insight.domain.causes import Cause
from scheduler_insight.history.models import Cluster
from scheduler_insight.history.times import UnreadableTime, read_time

from .console import Sighting, by_rank, sightings, upto
from .models import Change, Kind

OPEN, CLOSED, ALL = "open", "closed", "all"
MOST_DAYS = 31
UNKNOWN_CHOICE = "“%(value)s” is not one of {}."


def choice(values: Iterable[str]) -> dict[str, Any]:
    values = list(values)
    message = UNKNOWN_CHOICE.format(", ".join(values))
    return {"choices": [(v, v) for v in values], "error_messages": {"invalid_choice": message}, "required": False}


class ProblemQuestion(forms.Form):
    state = forms.ChoiceField(**choice((OPEN, CLOSED, ALL)))
    kind = forms.MultipleChoiceField(**choice(Kind.values))
    cause = forms.MultipleChoiceField(**choice(cause.value for cause in Cause))
    days = forms.IntegerField(min_value=1, max_value=MOST_DAYS, required=False)

    def answer(self, clusters: Iterable[Cluster], state: str = OPEN) -> list[Sighting]:
        asked = self.cleaned_data
        state = asked["state"] or state
        within = None if state == OPEN else timedelta(days=asked["days"] or 1)
        return by_rank(
            found
            for cluster in clusters
            for found in sightings(cluster, closed_within=within)
            if not (state == CLOSED and found.is_open)
            and found.problem.kind in (asked["kind"] or Kind.values)
            and (not asked["cause"] or found.reading.cause in asked["cause"])
        )

    def signatures(self, cluster: Cluster) -> list[Sighting]:
        every = self.answer([cluster], ALL)
        failures = (found for found in every if found.problem.kind == Kind.FAILURE and found.reading.count)
        return sorted(failures, key=lambda found: (not found.is_open, -found.reading.count))


class TimeField(forms.CharField):
    def to_python(self, value: Any) -> Any:
        try:
            return read_time(text, timezone.now()) if (text := super().to_python(value)) else None
        except UnreadableTime as error:
            raise forms.ValidationError(str(error)) from error


class TimeFilter(filters.CharFilter):
    field_class = TimeField


class ChangeFilter(filters.FilterSet):
    kind = filters.ChoiceFilter(**choice(Change.Of.values))
    q = filters.CharFilter(field_name="subject", lookup_expr="icontains", label="Part of the name of what changed")
    since = TimeFilter(field_name="at", lookup_expr="gte", label="Seen at this time or later")


class FailureFilter(filters.FilterSet):
    node = filters.CharFilter()
    user = filters.CharFilter()
    queue = filters.CharFilter()


def changes_of(cluster: Cluster) -> QuerySet[Change]:
    return Change.objects.filter(cluster=cluster, at__lte=upto(cluster))
