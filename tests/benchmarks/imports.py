"""Importing accounting records, and the room that they take."""

from .bench import at_most


def measure(bench):
    bare = bench.site("bare").call("history.load_bare", bench.accounting(bench.records))
    _, took = bench.history(bench.records, anew=True)
    against = f"({took['seconds']:.1f} s, of which CPU {took['cpu']:.1f} s; {bare['seconds']:.1f} s)"
    what = f"import of {took['records']:,} records"
    yield at_most(what, took["seconds"] / bare["seconds"], 2, "times the bare insert", against)
    yield at_most("import, memory", round(took["peak_mb"]), 300, "MB")
    yield at_most(
        "disk", round(took["bytes"] / took["jobs"]), 439 if bench.postgres_url else 247, "MB per million finished jobs"
    )
