"""A steady poll of each scheduler, at full size and at a tenth."""

import re

from scheduler_insight.schedulers.gridengine import collect as gridengine
from scheduler_insight.schedulers.yarn import collect as yarn

from .bench import Figure, at_most

BUDGETS = {"yarn": yarn.CALL_BUDGET, "gridengine": gridengine.CALL_BUDGET}
# One snapshot an hour is kept for good.
HOURS, DAY_S = 24, 86400


def measure(bench):
    for kind in filter(re.compile(bench.only).search, BUDGETS):
        small, large = (_steady(bench, kind, bench.scale / part) for part in (10, 1))
        against = "({seconds:.2f} s, of which CPU {cpu:.2f} s; {bare:.2f} s for {mb:.0f} MB)".format(**large)
        yield at_most(f"{kind} poll", large["seconds"] / large["bare"], 4, "times the bare parse", against)
        paused = f"{large['seconds'] / large['paused']:.2f} times the bare parse ({large['paused']:.2f} s)"
        yield Figure(f"{kind} poll, with the baseline's cycle collector paused", paused)
        yield at_most(f"{kind} poll, memory", round(large["peak_mb"]), 1000, "MB")
        tenth = f"({small['seconds']:.2f} s, {small['peak_mb']:.0f} MB)"
        yield at_most(f"{kind} poll, growth", large["seconds"] / small["seconds"], 12, "times that of a tenth", tenth)
        yield at_most(f"{kind} poll, calls", large["calls"], BUDGETS[kind], "calls")
        daily = large["rows"] * DAY_S / large["interval_s"] + large["snapshot"] * HOURS
        parts = f"{large['rows'] / 1e3:.0f} kB of rows a poll, and snapshots of {large['snapshot'] / 1e3:.0f} kB"
        yield Figure(f"{kind} disk", f"{daily / 1e9:.2f} GB a day ({parts})")


def _steady(bench, kind, scale):
    site = bench.site(f"{kind}-{scale}")
    return site.call("polls.steady", kind, scale, site.home / "scheduler")
