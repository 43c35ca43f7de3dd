"""Measures polls, imports, look-ups, pages and a crowd of browsers. docs/measurements.md gives the method."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from . import crowd, imports, pages, polls, questions
from .bench import Bench, DurablePostgres

ROWS = {
    "poll": polls.measure,
    "disk": polls.measure_disk,
    "import": imports.measure,
    "sacct": imports.measure_slurm,
    "qacct": questions.measure,
    "pages": pages.measure,
    "pictures": pages.measure_pictures,
    "browsers": crowd.measure,
    "tenfold": pages.measure_tenfold,
}
USUAL_ROWS = [row for row in ROWS if row != "tenfold"]
DATABASES = ("sqlite", "postgresql")


def options():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks", description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=USUAL_ROWS, help="default: all but tenfold")
    parser.add_argument("--database", nargs="+", choices=DATABASES, default=DATABASES, help="default: both")
    parser.add_argument("--scale", type=float, default=1, help="of 2,000 nodes and 1,000,000 records; at least 0.1")
    parser.add_argument("--only", default="", metavar="PATTERN", help="only the schedulers or routes that match")
    parser.add_argument("--folder", type=Path, help="keeps the imported histories here, and uses them again")
    parser.add_argument("--postgres", metavar="URL", help="a server to make databases on, and not a throwaway one")
    parser.add_argument("--beside", metavar="COMMIT", help="first runs the same rows of that commit's own benchmark")
    chosen = parser.parse_args()
    if chosen.scale < 0.1:
        parser.error("--scale must be at least 0.1, as a tenth of it is measured too")
    return chosen


def run_at_commit(chosen, database, folder):
    folder.mkdir(exist_ok=True)
    subprocess.run(["tar", "-xC", folder], input=subprocess.check_output(["git", "archive", chosen.beside]), check=True)
    listed = subprocess.check_output([sys.executable, "-m", __package__, "--help"], cwd=folder, text=True)
    known = re.search(r"--rows \{([^}]*)", listed)[1].split(",")
    options = ["--database", database, "--scale", str(chosen.scale), "--only", chosen.only]
    command = [sys.executable, "-m", __package__, *options, "--rows", *(row for row in chosen.rows if row in known)]
    env = os.environ | {"PYTHONPATH": str(folder)}
    with subprocess.Popen(command, cwd=folder, env=env, stdout=subprocess.PIPE, text=True) as running:
        for line in running.stdout:
            print(f"{chosen.beside} {line}", end="", flush=True)


def main():
    chosen, missed = options(), 0
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="scheduler-insight-benchmark-")))
        for database in chosen.database:
            if chosen.beside:
                run_at_commit(chosen, database, scratch / "beside")
            url = None
            if database == "postgresql":
                url = chosen.postgres or stack.enter_context(DurablePostgres()).url
            bench = Bench(url, chosen.scale, chosen.only, scratch / database, chosen.folder or scratch)
            for row in chosen.rows:
                for figure in ROWS[row](bench):
                    print(f"{database:<10} {figure}", flush=True)
                    missed += figure.holds is False
    print(f"Targets missed: {missed}")
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())
