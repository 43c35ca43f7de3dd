"""What the rows of the benchmark share: the database, the large inputs, and how a figure is printed."""

import json
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import requests

from tests.support.services import Postgres

from .site import Site

RECORDS = 1_000_000
MAKE_ACCOUNTING = Path(__file__).parent.parent / "lab/gridengine/make_accounting.py"
CLUSTER = "cell"
YEAR_S = 365 * 86400
SACCT_COLUMNS = "JobID|JobName|User|Account|Partition|State|ExitCode|Submit|Start|End|NodeList|TotalCPU|AllocTRES"
SACCT_COLUMNS += "|Timelimit|MaxRSS"


class Figure(NamedTuple):
    what: str
    found: str
    target: str = ""
    holds: bool | None = None

    def __str__(self):
        verdict = {True: "ok", False: "MISSED", None: ""}[self.holds]
        return f"{verdict:<6} {self.what}: {self.found}" + (f" [{self.target}]" if self.target else "")


def at_most(what, value, most, unit, detail=""):
    return Figure(what, f"{round(value, 2):,g} {unit} {detail}".strip(), f"at most {most:,}", value <= most)


class DurablePostgres(Postgres):
    def _command(self):
        return [*super()._command(), "-c", "fsync=on"]


@dataclass
class Bench:
    postgres_url: str | None
    scale: float
    only: str
    scratch: Path
    kept: Path

    @property
    def records(self):
        return round(RECORDS * self.scale)

    def site(self, name):
        return Site(self.scratch / name, self.postgres_url)

    def accounting(self, records):
        path = self.kept / f"accounting-{records}"
        if not path.exists():
            self.kept.mkdir(parents=True, exist_ok=True)
            with (draft := path.with_suffix(".draft")).open("w") as file:
                subprocess.run([sys.executable, MAKE_ACCOUNTING, str(records)], stdout=file, check=True)
            draft.replace(path)
        return path.absolute()

    def sacct(self, records):
        """The jobs of that accounting file as `sacct -P` prints them, each with a step, spread over the last year."""
        path, now = self.kept / f"sacct-{records}", int(time.time())
        with self.accounting(records).open() as lines, path.open("w") as file:
            print(SACCT_COLUMNS, file=file)
            for number, fields in enumerate((line.split(":") for line in lines if line[0] != "#"), 1):
                queue, node, _, user, name, _, _, _, submitted, started, ended, _, status, _ = fields[:14]
                end = now - YEAR_S + YEAR_S * number // (records + 1)
                ran, waited = (int(ended) - int(started), int(started) - int(submitted)) if int(started) else (0, 0)
                state = "COMPLETED" if status == "0" else "FAILED"
                run = f"{state}|{int(status) % 128}:0|{end - ran - waited}|{end - ran}|{end}|{node}|00:01:00"
                run += f"|cpu={max(int(fields[34]), 1)},mem=4G,node=1"
                print(f"{number}|{name}|{user}|{fields[31]}|{queue}|{run}|12:00:00|", file=file)
                print(f"{number}.batch|batch||{fields[31]}||{run}||{number % 4000}M", file=file)
        return path.absolute()

    def history(self, records, *, anew=False):
        """An installation that has imported so many records, and what that took."""
        home = self.kept.absolute() / f"{'postgresql' if self.postgres_url else 'sqlite'}-{records}"
        note = home / "import.json"
        if anew or not note.exists() or json.loads(note.read_text())["server"] != self.postgres_url:
            shutil.rmtree(home, ignore_errors=True)
            site = Site(home, self.postgres_url)
            took = site.call("history.load", self.accounting(records))
            site.call("history.add_polls")
            note.write_text(json.dumps(took | {"server": self.postgres_url}))
        return Site(home, self.postgres_url), json.loads(note.read_text())


@contextmanager
def visiting(site):
    """Serves a history. Gives its routes by label, and a function that gets one of them."""
    directions = site.call("visits.directions", CLUSTER)
    site.env["SCHEDULER_INSIGHT_COSTLY_RATE"] = "1000000"
    with site.serving("serve", "--no-poll") as address, browser(directions["cookies"][0]) as session:

        def get(path):
            reply = session.get(address + path, allow_redirects=True)
            reply.raise_for_status()
            assert "/login/" not in reply.url
            return reply

        yield directions["routes"], get


def browser(cookies):
    session = requests.Session()
    session.trust_env = False
    session.cookies.update(cookies)
    return session
