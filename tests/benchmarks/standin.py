"""A simulated scheduler in a process of its own: YARN over HTTP, and the others as commands that print files."""

import gc
import hashlib
import json
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from xml.etree import ElementTree

from .gridengine_cell import Cell
from .slurm_site import Site
from .yarn_cluster import Cluster

PRINTER = '#!/bin/sh\nexec cat "${0%/*}/$(printf %s "${0##*/} $*" | sha256sum | cut -c1-16)"\n'
# Any hosts may be asked for, each after a -se.
HOSTS_PRINTER = PRINTER.replace("\n", '\n[ "$1" = -se ] && cd "${0%/*}/hosts" && exec cat -- "$@"\n', 1)


class Manager:
    def __init__(self, scale, folder):
        self._cluster, self._listings, self.served = Cluster(scale, datetime.now(UTC)), {}, []
        manager = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                body = manager.reply(self.path)
                with suppress(OSError):
                    self.send_response(200 if body else 404)
                    self.send_header("Content-Type", "application/json")
                    self.end_headers()
                    self.wfile.write((body or "").encode())

            def log_message(self, *args):
                pass

        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        self.address = {"kind": "yarn", "urls": [f"http://127.0.0.1:{server.server_port}"]}

    def reply(self, path):
        body = self._cluster.detail(path) or self._listings.get(path.partition("?")[0])
        self.served += [body] * bool(body)
        return body

    def step(self, now):
        self._cluster.step(now)
        self._listings, self.served = self._cluster.listings(), []


class Qmaster:
    def __init__(self, scale, folder):
        self._cell, self._folder, self.served = Cell(scale, datetime.now(UTC)), folder, []
        for name in ("qstat", "qhost", "qconf", "qrstat"):
            (folder / name).write_text(HOSTS_PRINTER if name == "qconf" else PRINTER)
            (folder / name).chmod(0o700)
        (folder / "hosts").mkdir()
        for name, text in {"-se": "", **self._cell.host_settings()}.items():
            (folder / "hosts" / name).write_text(text)
        files = {name: str(folder / name) for name in ("accounting", "messages")}
        (folder / "messages").touch()
        options = {"bin": str(folder), "max_reply_mb": 512, **files}
        # At full size, parsing the replies alone takes longer than the usual interval.
        self.address = {"kind": "gridengine", "options": options, "interval_s": max(round(60 * scale), 15)}

    def step(self, now):
        self._cell.step(now)
        outputs = self._cell.outputs()
        for command, output in outputs.items():
            (draft := self._folder / "draft").write_text(output.stdout)
            draft.replace(self._folder / hashlib.sha256(command.encode()).hexdigest()[:16])
        with (self._folder / "accounting").open("a") as file:
            file.write(self._cell.accounting)
        self.served = [self._cell.accounting, *(output.stdout for output in outputs.values())]
        self._cell.accounting = ""


class Controller:
    def __init__(self, scale, folder):
        self._site, self._folder, self.served = Site(scale, datetime.now(UTC)), folder, []
        for name in ("squeue", "scontrol", "sprio", "sshare", "sacctmgr", "sacct"):
            (folder / name).write_text('#!/bin/sh\nexec cat "${0%/*}/records"\n' if name == "sacct" else PRINTER)
            (folder / name).chmod(0o700)
        self.address = {"kind": "slurm", "options": {"bin": str(folder)}, "interval_s": 60}

    def step(self, now):
        outputs = self._site.step(now)
        for command, text in outputs.items():
            name = "records" if command == "sacct" else hashlib.sha256(command.encode()).hexdigest()[:16]
            (self._folder / name).write_text(text)
        self.served = list(outputs.values())


def bare_parse(text):
    if "|~|" in text[:200]:
        return [line.split("|~|") for line in text.splitlines()]
    if text.startswith('{"'):
        return json.loads(text)
    return ElementTree.fromstring(text) if text.startswith("<") else [line.split() for line in text.splitlines()]


def timed_parse(replies):
    """With the cycle collector paused, as a poll has it."""
    gc.disable()
    began = time.process_time()
    for reply in replies:
        bare_parse(reply)
    seconds = time.process_time() - began
    gc.enable()
    return {"bare": seconds, "mb": sum(map(len, replies)) / 1e6}


@contextmanager
def standing_in(kind, scale, folder):
    """Gives the fields of its `Cluster` row, and a function that takes the order "parse", "step" or "step TIME"."""
    folder.mkdir(parents=True)
    command = [sys.executable, "-m", __name__, kind, str(scale), str(folder)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1) as process:

        def order(word):
            print(word, file=process.stdin)
            return json.loads(process.stdout.readline())

        yield order("step"), order


def main(kind, scale, folder):
    scheduler = {"yarn": Manager, "gridengine": Qmaster, "slurm": Controller}[kind](float(scale), Path(folder))
    for order in sys.stdin:
        word, *at = order.split()
        if word == "step":
            scheduler.step(datetime.fromisoformat(at[0]) if at else datetime.now(UTC))
        print(json.dumps(timed_parse(scheduler.served) if word == "parse" else scheduler.address), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
