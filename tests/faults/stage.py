"""Plays recordings to the workers, a frame to each poll, and calls on the saboteur at the planned step."""

import json
import random
import shlex
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from scheduler_insight.schedulers import SCHEDULERS
from scheduler_insight.sources.base import Output, Reply, post_key
from scheduler_insight.sources.recording import Frame

from .plan import Fault

STALL_S = 5
POLLS_WITH_A_FAULT = 0.5
STUB = '#!/bin/sh\n. "${0%/*}/answer"\n'


@dataclass
class Take:
    """One try at a poll."""

    number: int
    cluster: str
    frame: Frame
    pid: int
    poller: str
    folder: Path
    fault: Fault | None = None
    began: float = field(default_factory=time.monotonic)
    struck: float | None = None
    ended: bool = False
    # Whether it had been paused, and had not ended, when the next poll of its cluster began.
    overslept: bool = False
    # What happens to the reply of the call under way.
    mishap: str = ""
    # By call: the error or the cut output that the collector got instead of the frame's.
    unanswered: dict = field(default_factory=dict)


class Stage:
    def __init__(self, folder, recordings, faults, seed):
        """A cluster's name starts with its kind, which is the key of its recording."""
        self.takes, self.waiting, self.played_out = [], list(faults), set()
        # Set once the processes are there.
        self.crew = self.saboteur = None
        self._folder, self._recordings, self._rng = folder, recordings, random.Random(seed)
        self._lock = threading.Lock()
        self._stub = folder / "stub"
        self._stub.write_text(STUB)
        self._stub.chmod(0o755)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.stage = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def after(self, take):
        return [other for other in self.takes[take.number + 1 :] if other.cluster == take.cluster]

    def begin(self, cluster, pid):
        poller = self.crew.name_of(pid)
        with self._lock:
            frames, number = self._recordings[kind_of(cluster)], len(self.takes)
            earlier = [take for take in self.takes if take.cluster == cluster]
            if len(earlier) >= len(frames):
                self.played_out.add(cluster)
            # Past its end, a recording answers nothing.
            frame = frames[len(earlier)] if len(earlier) < len(frames) else Frame(frames[-1].at)
            take = Take(number, cluster, frame, pid, poller, self._folder / f"take-{number}")
            # The end of another pause of the same worker may have woken it in time.
            if earlier and earlier[-1].struck and earlier[-1].fault.kind.startswith("pause"):
                earlier[-1].overslept = not earlier[-1].ended
            if earlier and earlier[-1].fault and not earlier[-1].struck:
                self.waiting.insert(0, earlier[-1].fault)
                earlier[-1].fault = None
            suiting = [fault for fault in self.waiting if fault.suits(poller)]
            if suiting and len(earlier) < len(frames) - 1 and self._rng.random() < POLLS_WITH_A_FAULT:
                take.fault = suiting[0]
                self.waiting.remove(take.fault)
            self.takes.append(take)
        statement = take.fault and take.fault.statement
        return {"number": number, "at": frame.at.isoformat(), "folder": str(take.folder), "statement": statement}

    def call(self, take, call, command=None, file=None):
        take.mishap = ""
        due = take.fault and take.fault.call and take.fault.call <= call
        if due and not (file and take.fault.kind.endswith("reply")):
            self.write(take)
        if command:
            self._script(take, command)
        elif isinstance(text := take.frame.files.get(file), str):
            (path := take.folder / "files" / file).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text.encode(errors="surrogateescape"))

    def write(self, take):
        with self._lock:
            if not take.fault or take.struck:
                return
            take.struck = time.monotonic()
        self.saboteur.strike(take)

    def unanswered(self, take, call, outcome):
        take.unanswered[call] = outcome

    def end(self, take):
        take.ended = True

    def _script(self, take, command):
        take.folder.mkdir(exist_ok=True)
        with suppress(FileExistsError):
            (take.folder / command[0]).symlink_to(self._stub)
        line, stand_in = " ".join(command), SCHEDULERS[kind_of(take.cluster)].collector.stand_in
        output = take.frame.commands.get(line) or stand_in(take.frame, line) or Output(199)
        printed, ending = output.stdout.encode(errors="surrogateescape"), f"exit {output.exit}"
        if take.mishap:
            printed, ending = printed[: len(printed) // 2], "kill -9 $$" if take.mishap == "cut" else f"sleep {STALL_S}"
        (stdout := take.folder / "stdout").write_bytes(printed)
        script = f"cat {shlex.quote(str(stdout))}; printf %s {shlex.quote(output.stderr)} >&2; {ending}\n"
        (take.folder / "answer").write_text(script)


def kind_of(cluster):
    return cluster.partition("-")[0]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        stage, (_, event, *rest) = self.server.stage, self.path.split("/", 3)
        asked = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        # The one who asked may have been killed meanwhile.
        with suppress(ConnectionError):
            if event == "scheduler":
                take, path = stage.takes[int(rest[0])], f"/{rest[1]}"
                path = post_key(path, asked) if asked else path
                recorded = take.frame.replies.get(path) or SCHEDULERS[kind_of(take.cluster)].collector.stand_in(
                    take.frame, path
                )
                self._answer(recorded or Reply(599, body="not recorded"), take.mishap)
            else:
                asked |= {"take": stage.takes[asked["take"]]} if "take" in asked else {}
                self._answer(Reply(200, body=json.dumps(getattr(stage, event)(**asked))))

    do_POST = do_GET

    def _answer(self, reply, mishap=""):
        body = reply.body.encode()
        self.send_response(reply.status)
        for name, value in {"Content-Type": reply.type, "Content-Length": len(body), **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if mishap else body)
        if mishap == "stall":
            time.sleep(STALL_S)

    def log_message(self, *args):
        pass
