"""The data of step charts, which static/charts.js draws."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest

from scheduler_insight.clusters.models import Poll
from scheduler_insight.clusters.usage import Usage
from scheduler_insight.domain import wording
from scheduler_insight.domain.causes import Cause
from scheduler_insight.domain.resources import MEMORY

from .window import Window

Point = tuple[datetime, Mapping[str, float]]
MAX_POINTS = 1500
EVERY_POLL_UP_TO = timedelta(hours=6)
STACK_COLOURS = ("warn", "info", "violet", "teal", "bad")
# Label, colour, and whether it is a line rather than a stacked area.
MEASURES = {
    "used": ("Held", "calm", False),
    "pending": ("Asked for", "warn", False),
    "guaranteed": ("Guaranteed", "info", True),
    "maximum": ("Maximum", "ink", True),
}


def step_chart(
    window: Window, points: Iterable[Point], series: Mapping[str, tuple[str, str, bool]], unit: str = ""
) -> dict[str, Any] | None:
    """Each point holds until the next. Series that are zero throughout are left out, and None stands for no chart.

    A line breaks off where a point does not name it.
    """
    steps = sorted(points, key=lambda point: point[0])
    steps = steps[:: len(steps) // MAX_POINTS + 1] + steps[-1:]
    shown = {key: look for key, look in series.items() if any(values.get(key) for _, values in steps)}
    if not shown or window.end <= window.start:
        return None
    by_time = {min(max(at, window.start), window.end).timestamp(): values for at, values in steps}
    by_time.setdefault(window.end.timestamp(), steps[-1][1])
    return {
        "x": list(by_time),
        "range": [window.start.timestamp(), window.end.timestamp()],
        "gaps": [[start.timestamp(), end.timestamp()] for start, end in window.gaps],
        "unit": unit,
        "series": [
            {
                "label": label,
                "colour": colour,
                "line": "dashed" * line,
                "values": [None if line and key not in v else round(v.get(key, 0), 3) for v in by_time.values()],
            }
            for key, (label, colour, line) in shown.items()
        ],
    }


def usage_chart(request: HttpRequest, window: Window, rows: Sequence[Usage]) -> dict[str, Any]:
    names = sorted(
        {name for row in rows for amounts in row.amounts.values() for name in amounts}, key=lambda n: (n != MEMORY, n)
    )
    resource = (
        chosen
        if (chosen := request.GET.get("resource", "")) in names
        else window.state.cluster.scheduler.terms.leading_resource
    )
    unit, divisor = unit_of(resource)
    points = ((row.at, {key: part.get(resource, 0) / divisor for key, part in row.amounts.items()}) for row in rows)
    return {
        "data": step_chart(window, points, MEASURES, unit),
        "resource": resource,
        "resources": names,
        "window": window,
    }


def unit_of(resource: str) -> tuple[str, int]:
    return ("GB", 1024) if resource.endswith("_mb") else (wording.resource_name(resource), 1)


def good_polls(window: Window) -> QuerySet[Poll]:
    polls = window.state.cluster.polls.filter(ok=True, at__gte=window.start, at__lte=window.end)
    return polls if window.end - window.start <= EVERY_POLL_UP_TO else polls.filter(tier__gt=Poll.Tier.NONE)


def cluster_charts(window: Window) -> tuple[dict[str, Any], dict[str, Any]]:
    """Waiting applications by cause, and the use of the scheduler's leading resource."""
    totals = list(good_polls(window).values_list("at", "totals"))
    weight: dict[str, int] = {}
    for _, total in totals:
        for cause, count in total["waiting"].items():
            weight[cause] = weight.get(cause, 0) + count
    leading = sorted(weight, key=lambda cause: -weight[cause])[: len(STACK_COLOURS)]
    series = {cause: (Cause(cause).label, colour, False) for cause, colour in zip(leading, STACK_COLOURS, strict=False)}
    waiting = (
        (at, {**total["waiting"], "rest": sum(n for cause, n in total["waiting"].items() if cause not in leading)})
        for at, total in totals
    )
    resource = window.state.cluster.scheduler.terms.leading_resource
    unit, divisor = unit_of(resource)
    use = (
        (at, {"used": t["used"].get(resource, 0) / divisor, "maximum": t["total"].get(resource, 0) / divisor})
        for at, t in totals
    )
    return (
        {"data": step_chart(window, waiting, {**series, "rest": ("Other causes", "calm", False)}), "window": window},
        {
            "data": step_chart(
                window, use, {"used": MEASURES["used"], "maximum": ("All nodes that are up", "ink", True)}, unit
            )
        },
    )
