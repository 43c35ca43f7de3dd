"""Importing accounting records, and the room that they take."""

from .bench import Figure, at_most


def measure(bench):
    bare = bench.site("bare").call("history.load_bare", bench.accounting(bench.records))
    _, took = bench.history(bench.records, anew=True)
    against = f"({took['seconds']:.1f} s, of which CPU {took['cpu']:.1f} s; {bare['seconds']:.1f} s)"
    what = f"import of {took['records']:,} records"
    yield at_most(what, took["seconds"] / bare["seconds"], 2, "times the bare insert", against)
    yield Figure("import, trends", f"{took['trends_s']:.0f} s more, in the background")
    yield at_most("import, memory", round(took["peak_mb"]), 300, "MB")
    yield at_most(
        "disk", round(took["bytes"] / took["jobs"]), 439 if bench.postgres_url else 247, "MB per million finished jobs"
    )


def measure_slurm(bench):
    """The same jobs in turn, at a fifth of the size."""
    records = bench.records // 5
    cell = bench.site("cell").call("history.load", bench.accounting(records))
    slurm = bench.site("slurm").call("history.load", bench.sacct(records), "slurm")
    each = [1e6 * took["seconds"] / took["records"] for took in (slurm, cell)]
    against = f"({each[0]:.0f} and {each[1]:.0f} s for a million jobs)"
    yield at_most("import of sacct output", each[0] / each[1], 1, "times Grid Engine's", against)
