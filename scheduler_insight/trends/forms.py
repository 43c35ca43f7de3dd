from datetime import timedelta
from typing import Any

from django import forms

from scheduler_insight.clusters.state import ClusterState
from scheduler_insight.domain.causes import Cause
from scheduler_insight.shares.periods import MomentField

from .queries import Question

PERIODS = {"1h": 1 / 24, "24h": 1, "7d": 7, "30d": 30, "1y": 365}
LONGEST = timedelta(days=3 * 366)


class TrendForm(forms.Form):
    """`from` and `to` outrank `period`."""

    period = forms.ChoiceField(choices=zip(PERIODS, PERIODS, strict=True), required=False)
    to = MomentField(closes_day=True)
    queue = forms.CharField(required=False)
    user = forms.CharField(required=False)
    cause = forms.ChoiceField(choices=[(cause.value, cause.label) for cause in Cause], required=False)

    def __init__(self, data: Any, state: ClusterState) -> None:
        super().__init__(data)
        self._state, self.fields["from"] = state, MomentField()

    def clean(self) -> None:
        if self.errors:
            return
        given = self.cleaned_data
        end = min(given["to"] or self._state.now, self._state.now)
        start = given["from"] or end - timedelta(days=PERIODS[given["period"] or "24h"])
        if given["queue"] and given["user"]:
            self.add_error("user", "Choose a queue or a user, not both.")
        elif not timedelta() < end - start <= LONGEST:
            self.add_error("from", "The period must start before it ends, and last at most three years.")
        else:
            by = "queue" if given["queue"] else "user" if given["user"] else ""
            self.question = Question(start.timestamp(), end.timestamp(), by, given.get(by, ""), given["cause"])
