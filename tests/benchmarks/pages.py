"""Every route, asked in turn of a history and of one a tenth its size."""

import re
import time
from statistics import quantiles

from .bench import Figure, visiting

REQUESTS = 20
# A route that is this slow is not asked again and again.
PATIENCE_S = 10
AIM_MS = 200


def measure(bench, records=None):
    records = records or bench.records
    (small, _), (large, _) = bench.history(records // 10), bench.history(records)
    found = {}
    with visiting(small) as (small_routes, get_small), visiting(large) as (large_routes, get_large):
        for label in filter(re.compile(bench.only).search, large_routes):
            few, many = found[label] = _p95_ms((get_small, small_routes[label]), (get_large, large_routes[label]))
            yield Figure(label, f"p95 {many:.0f} ms, {many / few:.2f} times {few:.0f} ms", holds=many <= 2 * few)
    times = sorted(many for _, many in found.values())
    worst = max(many / few for few, many in found.values())
    slow = sum(ms >= AIM_MS for ms in times)
    summary = f"p95 {times[len(times) // 2]:.0f} ms in the middle and {times[-1]:.0f} ms at worst"
    yield Figure(f"{len(found)} routes", f"{summary}; {slow} over {AIM_MS} ms; at worst {worst:.2f} times a tenth's")


def measure_pictures(bench):
    """With a year of history, and 5,000 Slurm nodes with 100,000 jobs."""
    site = bench.site("pictures")
    site.call("history.load", bench.sacct(bench.records // 5), "slurm")
    paths = site.call("polls.pictures", bench.scale, bench.scratch / "pictured")["paths"]
    with visiting(site) as (_, get):
        for label, path in paths.items():
            yield Figure(label, f"p95 {_p95_ms((get, path))[0]:.0f} ms")


def measure_tenfold(bench):
    """Only on PostgreSQL."""
    yield from measure(bench, 10 * bench.records) if bench.postgres_url else ()


def _p95_ms(*sides):
    """The first request compiles templates, and is left out."""
    taken, deadline = [[] for _ in sides], time.monotonic() + PATIENCE_S
    while len(taken[0]) <= (REQUESTS if time.monotonic() < deadline else 2):
        for times, (get, path) in zip(taken, sides, strict=True):
            began = time.perf_counter()
            get(path)
            times.append(1000 * (time.perf_counter() - began))
    return [quantiles(times[1:], n=20, method="inclusive")[-1] for times in taken]
