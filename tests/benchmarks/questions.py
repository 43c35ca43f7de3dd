"""The same two questions, put to the running API and to the real `qacct`."""

import os
import socket
import subprocess
import time
from contextlib import contextmanager
from statistics import median

from .bench import CLUSTER, Figure, visiting
from .workload import FEWEST_USERS

ROUNDS, REQUESTS_A_ROUND = 3, 7
BOOTSTRAP = """admin_user none
default_domain none
ignore_fqdn true
spooling_method classic
spooling_lib libspoolc
spooling_params none
binary_path none
qmaster_spool_dir none
security_mode none
"""


def measure(bench):
    (site, _), path = bench.history(bench.records), bench.accounting(bench.records)
    job = _plain_job(path)
    with visiting(site) as (routes, get), _qacct(bench.scratch / "cell", path) as qacct:
        one_job, usage = f"/api/v1/clusters/{CLUSTER}/applications/{job}/", routes["API usage by user"]
        assert f"owner        {get(one_job).json()['user']}" in qacct("-j", job)
        summed = {(row["name"], row["wallclock_s"]) for row in get(usage).json()["results"]}
        printed = {(row[0], int(row[1])) for row in map(str.split, qacct("-o").splitlines()[2:])}
        # The history's polls have added jobs of a few of the users.
        assert len(printed - summed) <= FEWEST_USERS < len(printed)

        for what, route, options, least in (("one job", one_job, ("-j", job), 40), ("usage", usage, ("-o",), 50)):
            ours, theirs = [], []
            for _ in range(ROUNDS):
                theirs.append(_seconds(qacct, *options))
                ours += [_seconds(get, route) for _ in range(REQUESTS_A_ROUND)]
            api, command = median(ours), median(theirs)
            found = f"{command / api:.0f} times faster than qacct {options[0]} ({api * 1000:.1f} ms; {command:.2f} s)"
            yield Figure(what, found, f"at least {least}", command / api >= least)


def _seconds(function, *args):
    began = time.perf_counter()
    function(*args)
    return time.perf_counter() - began


def _plain_job(path):
    """From the middle of the file, and no array."""
    with path.open() as file:
        file.seek(path.stat().st_size // 2)
        file.readline()
        return next(fields[5] for line in file if (fields := line.split(":"))[35] == "0")


@contextmanager
def _qacct(root, accounting):
    """It reads only the file, but wants a cell. This one's qmaster is a port that is held here and never answers."""
    (common := root / "default/common").mkdir(parents=True)
    (common / "bootstrap").write_text(BOOTSTRAP)
    (common / "act_qmaster").write_text("localhost\n")
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        cell = {"SGE_ROOT": str(root), "SGE_CELL": "default", "SGE_QMASTER_PORT": str(held.getsockname()[1])}
        yield lambda *options: subprocess.check_output(
            ["qacct", "-f", accounting, *options], env=os.environ | cell, text=True
        )
