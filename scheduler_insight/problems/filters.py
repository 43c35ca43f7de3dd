"""What a reader can ask of each list, for its page and its API route alike."""

from collections.abc import Iterable
from datetime import timedelta
from typing import Any

import django_filters as filters
from django import forms
from django.db.models import QuerySet

from scheduler_insight.clusters.filters import TimeFilter
from scheduler_insight.clusters.state import ClusterState
from scheduler_insight.domain.causes import Cause

from .console import ProblemView, by_rank, sightings
from .models import Change, Kind

OPEN, CLOSED, ALL = "open", "closed", "all"
MAX_DAYS = 31
UNKNOWN_CHOICE = "“%(value)s” is not one of {}."


def choice(values: Iterable[str]) -> dict[str, Any]:
    values = list(values)
    message = UNKNOWN_CHOICE.format(", ".join(values))
    return {"choices": [(v, v) for v in values], "error_messages": {"invalid_choice": message}, "required": False}


class ProblemQuestion(forms.Form):
    state = forms.ChoiceField(**choice((OPEN, CLOSED, ALL)))
    kind = forms.MultipleChoiceField(**choice(Kind.values))
    cause = forms.MultipleChoiceField(**choice(cause.value for cause in Cause))
    days = forms.IntegerField(min_value=1, max_value=MAX_DAYS, required=False)

    def answer(self, states: Iterable[ClusterState], which: str = OPEN) -> list[ProblemView]:
        asked = self.cleaned_data
        which = asked["state"] or which
        within = None if which == OPEN else timedelta(days=asked["days"] or 1)
        return by_rank(
            found
            for state in states
            for found in sightings(state, closed_within=within)
            if not (which == CLOSED and found.is_open)
            and found.problem.kind in (asked["kind"] or Kind.values)
            and (not asked["cause"] or found.reading.cause in asked["cause"])
        )

    def signatures(self, state: ClusterState) -> list[ProblemView]:
        every = self.answer([state], ALL)
        failures = (found for found in every if found.problem.kind == Kind.FAILURE and found.reading.count)
        return sorted(failures, key=lambda found: (not found.is_open, -found.reading.count))


class ChangeFilter(filters.FilterSet):
    kind = filters.ChoiceFilter(**choice(Change.Of.values))
    q = filters.CharFilter(field_name="subject", lookup_expr="icontains", label="Part of the name of what changed")
    since = TimeFilter(field_name="at", lookup_expr="gte", label="Seen at this time or later")


class FailureFilter(filters.FilterSet):
    node = filters.CharFilter()
    user = filters.CharFilter()
    queue = filters.CharFilter()


def changes_of(state: ClusterState) -> QuerySet[Change]:
    return Change.objects.filter(cluster=state.cluster, at__lte=state.upto)
