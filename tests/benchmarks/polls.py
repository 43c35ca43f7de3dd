"""A steady poll of each scheduler, at full size and at a tenth."""

import re

from scheduler_insight.schedulers.gridengine import collect as gridengine
from scheduler_insight.schedulers.slurm import collect as slurm
from scheduler_insight.schedulers.yarn import collect as yarn

from .bench import at_most

BUDGETS = {"yarn": yarn.CALL_BUDGET, "gridengine": gridengine.CALL_BUDGET, "slurm": slurm.CALL_BUDGET}
MAX_MB = {"yarn": 443, "gridengine": 879, "slurm": 1000}
# Either has 2,000 live jobs then, of which 20 end at each poll.
GROWN_AT_SCALE = {"yarn": 0.2, "gridengine": 0.04}


def measure(bench):
    for kind in filter(re.compile(bench.only).search, BUDGETS):
        small, large = (_steady(bench, kind, bench.scale / part) for part in (10, 1))
        against = "({seconds:.2f} s, of which CPU {cpu:.2f} s; {bare:.2f} s for {mb:.0f} MB)".format(**large)
        ratio = large["seconds"] / large["bare"]
        if kind == "slurm":
            yield at_most("slurm poll", large["seconds"], 15, "s", f"{ratio:.1f} times the bare split {against}")
        else:
            yield at_most(f"{kind} poll", ratio, 3, "times the bare parse", against)
        yield at_most(f"{kind} poll, memory", round(large["peak_mb"]), MAX_MB[kind], "MB")
        tenth = f"({small['seconds']:.2f} s, {small['peak_mb']:.0f} MB)"
        yield at_most(f"{kind} poll, growth", large["seconds"] / small["seconds"], 12, "times that of a tenth", tenth)
        yield at_most(f"{kind} poll, calls", large["calls"], BUDGETS[kind], "calls")


def measure_disk(bench):
    most = 900 if bench.postgres_url else 600
    for kind in filter(re.compile(bench.only).search, GROWN_AT_SCALE):
        site = bench.site(f"{kind}-disk")
        grown = site.call("polls.growth", kind, GROWN_AT_SCALE[kind], site.home / "scheduler")
        each = {part: grown[part] / grown["jobs"] for part in ("rows", "snapshots", "live")}
        detail = "({snapshots:.0f} of them in snapshots, and {live:.0f} in jobs that are still live)".format(**each)
        yield at_most(f"{kind} disk", round(each["rows"] + each["snapshots"]), most, "B a job", detail)


def _steady(bench, kind, scale):
    site = bench.site(f"{kind}-{scale}")
    return site.call("polls.steady", kind, scale, site.home / "scheduler")
