"""Replays recordings through real PostgreSQL, Redis, beat, two workers and an embedded loop, among seeded faults.

Exits with 1 unless history and the ledger equal those of a clean run over the same successful polls.
"""

import argparse
import os
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path

import django

from tests.support.services import Postgres, Redis

from .plan import KINDS, draw


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.faults", description=__doc__)
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--kind", action="append", choices=KINDS, help="only these")
    asked, began = parser.parse_args(), time.monotonic()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    folder = Path(tempfile.mkdtemp(prefix="scheduler-insight-faults-"))
    print(f"Logs are in {folder}, and stay there if the run fails.", flush=True)
    with Postgres() as postgres, Redis() as redis:
        os.environ.update(
            DJANGO_SETTINGS_MODULE="scheduler_insight.settings",
            SCHEDULER_INSIGHT_HOME=str(folder / "data"),
            DATABASE_URL=postgres.url,
            REDIS_URL=redis.url,
        )
        django.setup()
        from .run import run

        wrong = run(folder, postgres, redis, draw(asked.faults, asked.seed, asked.kind or KINDS), asked.seed)
    if wrong:
        sys.exit("\n".join(wrong))
    shutil.rmtree(folder)
    print(f"Equal to the clean run after {asked.faults} faults, in {time.monotonic() - began:.0f} s.")


main()
