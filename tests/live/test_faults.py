"""A few faults of the long run."""

import subprocess
import sys

KINDS = ("kill process", "pause process", "restart Redis", "restart PostgreSQL", "deliver twice", "cut reply")


def test_faults_change_neither_history_nor_the_ledger():
    options = [f"--faults={len(KINDS)}", *(f"--kind={kind}" for kind in KINDS)]
    done = subprocess.run([sys.executable, "-m", "tests.faults", *options], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert all(f"{kind}: 1," in done.stdout for kind in KINDS)
