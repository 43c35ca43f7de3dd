"""The charts of the Trends page. They share one time axis, on which changes of settings are marked."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from scheduler_insight.domain.causes import Cause
from scheduler_insight.domain.resources import Resources
from scheduler_insight.trends import sums
from scheduler_insight.trends.findings import Changed
from scheduler_insight.trends.queries import Question, Step, together

from .charts import STACK_COLOURS, unit_of

Chart = dict[str, Any] | None
# Its label, its colour, its style of line or "" for a stacked area, and its value in each step.
Series = tuple[str, str, str, Callable[[Step], float | None]]


@dataclass(frozen=True)
class TrendCharts:
    asked: Question
    steps: Sequence[Step]
    changed: Sequence[Changed]
    # The page that a click opens, at that moment.
    rewinds_to: str

    def waits(self) -> Chart:
        longest = max((step.p90_wait_s or 0 for step in self.steps), default=0)
        unit, size = ("h", 3600) if longest > 7200 else ("min", 60) if longest > 120 else ("s", 1)
        series: list[Series] = [
            ("Median", "link", "solid", lambda step: _divided(step.median_wait_s, size)),
            ("90th percentile", "warn", "dashed", lambda step: _divided(step.p90_wait_s, size)),
        ]
        return self._chart(self.steps, series, unit) if any(step.started for step in self.steps) else None

    def lost(self) -> Chart:
        return self._by_cause(sums.LOST, 3600, "h")

    def failures(self) -> Chart:
        return self._by_cause(sums.FAILED, 1, "")

    def use(self, resource: str) -> Chart:
        unit, size = unit_of(resource)
        series: list[Series] = [("In use", "calm", "", lambda step: step.used.get(resource, 0) / size)]
        if not self.asked.by and any(step.capacity for step in self.steps):
            series.append(("Capacity", "ink", "dashed", lambda step: _divided(step.capacity.get(resource), size)))
        return self._chart(self.steps, series, unit) if any(step.used_over_s for step in self.steps) else None

    def waste(self, unused: Mapping[float, Resources], resource: str) -> Chart:
        unit, size = unit_of(resource)
        days = [Step(start, start + sums.DAY, {}, 0, 0) for start in unused]
        series: list[Series] = [("Unused", "warn", "", lambda day: unused[day.start][resource] / size / 3600)]
        chart = self._chart(days, series, f"{unit.removesuffix('s')}-h")
        return chart | {"gaps": []} if any(amounts[resource] for amounts in unused.values()) else None

    def _by_cause(self, measure: str, size: int, unit: str) -> Chart:
        amounts = together(self.steps).of(measure)
        ranked = sorted(amounts, key=lambda cause: -amounts[cause])
        most = len(STACK_COLOURS)
        parts = [(Cause(cause).label, colour, [cause]) for cause, colour in zip(ranked, STACK_COLOURS, strict=False)]
        parts += [("Other causes", "calm", ranked[most:])] * (len(ranked) > most)

        def summed(causes: list[str]) -> Callable[[Step], float]:
            return lambda step: sum(step.of(measure).get(cause, 0) for cause in causes) / size

        series: list[Series] = [(label, colour, "", summed(causes)) for label, colour, causes in parts]
        return self._chart(self.steps, series, unit) if series else None

    def _chart(self, steps: Sequence[Step], series: Sequence[Series], unit: str) -> dict[str, Any]:
        # A young history fills the chart, however long the period.
        end = self.asked.end
        start = min(max(self.asked.start, self.steps[0].start if self.steps else 0), end)
        points: dict[float, Step | None] = {}
        gaps, known_until = [], start
        for step in steps:
            gaps += [[known_until, step.start]] * (step.start > known_until)
            points[max(step.start, start)], known_until = step, min(step.end, end)
            # The same value again closes the step. The moment after it is empty, unless another step follows.
            points[max(known_until - 0.001, step.start, start)], points[known_until] = step, None
        return {
            "x": list(points),
            "range": [start, end],
            "gaps": gaps + [[known_until, end]] * (end > known_until),
            "unit": unit,
            "marks": [[one.changes[0].at.timestamp(), number] for number, one in enumerate(self.changed, 1)],
            "rewindsTo": self.rewinds_to,
            "series": [
                {"label": label, "colour": colour, "line": line, "values": _values(points, value, line)}
                for label, colour, line, value in series
            ],
        }


def _values(
    points: Mapping[float, Step | None], value: Callable[[Step], float | None], line: str
) -> list[float | None]:
    found = (value(step) if step else None for step in points.values())
    return [(None if line else 0) if one is None else round(one, 3) for one in found]


def _divided(amount: float | None, size: int) -> float | None:
    return None if amount is None else amount / size
