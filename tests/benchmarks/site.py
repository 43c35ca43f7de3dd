"""A throwaway installation, and work that is measured in a process of its own."""

import importlib
import json
import re
import subprocess
import sys
from pathlib import Path

import django
from django.core.management import call_command

from tests.support.processes import Installation
from tests.support.services import new_database


class Site(Installation):
    def __init__(self, home, postgres_url):
        home.mkdir(parents=True, exist_ok=True)
        if postgres_url and not (home / "url").exists():
            (home / "url").write_text(new_database(postgres_url))
        super().__init__(home, **({"DATABASE_URL": (home / "url").read_text()} if postgres_url else {}))

    def call(self, function, *args):
        """What "module.function" of `inside` returns, with its process's peak memory as "peak_mb"."""
        command = [sys.executable, "-m", __name__, function, json.dumps(args, default=str)]
        env = self.env | {"DJANGO_SETTINGS_MODULE": "scheduler_insight.settings"}
        return json.loads(subprocess.run(command, env=env, stdout=subprocess.PIPE, check=True).stdout)


def main(function, args):
    django.setup()
    call_command("migrate", verbosity=0)
    module, _, name = function.partition(".")
    result = getattr(importlib.import_module(f"{__package__}.inside.{module}"), name)(*json.loads(args))
    # getrusage would count the parent's memory at the time of the fork.
    peak_kb = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]
    print(json.dumps(result | {"peak_mb": int(peak_kb) * 1024 / 1e6}))


if __name__ == "__main__":
    main(*sys.argv[1:])
