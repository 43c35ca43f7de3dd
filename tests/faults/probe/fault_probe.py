"""Runs inside the workers. It gives each poll the clock of its frame, and tells the stage before each step.

Replies still come through the real HTTP and command sources. Nothing else of the product is replaced.
"""

import os
from contextlib import closing, contextmanager
from datetime import datetime

import msgspec
import requests
from django.apps import AppConfig
from django.db import connection

from scheduler_insight.sources.base import JSON, ErrorKind, SourceError
from scheduler_insight.sources.commands import CommandOptions, CommandSource
from scheduler_insight.sources.http import HttpOptions, HttpSource
from scheduler_insight.sources.recording import ReplaySource

STAGE = os.environ["FAULT_STAGE"]
TIMEOUT_S = 3
# The status and the exit code of a call that the frame has no answer to.
NOT_RECORDED = 599, 199


class Probe(AppConfig):
    name = "fault_probe"
    path = os.path.dirname(__file__)  # noqa: PTH120

    def ready(self):
        from scheduler_insight.worker import loop, poll

        poll.source_of = staged_source
        # Otherwise the embedded loop would win nearly every lease.
        loop.TICK_S = 2


def tell(event, **details):
    with requests.Session() as session:
        session.trust_env = False
        reply = session.post(f"{STAGE}/{event}", json=details)
    reply.raise_for_status()
    return reply.json()


@contextmanager
def staged_source(cluster):
    take = tell("begin", cluster=cluster.name, pid=os.getpid())
    writes = 0

    def before_a_statement(execute, *statement):
        nonlocal writes
        writes += connection.in_atomic_block
        if connection.in_atomic_block and writes == take["statement"]:
            tell("write", take=take["number"])
        return execute(*statement)

    with closing(StagedSource(take)) as source, connection.execute_wrapper(before_a_statement):
        yield source
    tell("end", take=take["number"])


class StagedSource:
    endpoints = ReplaySource.endpoints

    def __init__(self, take):
        self._take, self._calls, self._url = take, 0, f"{STAGE}/scheduler/{take['number']}"
        self._http = HttpSource([self._url], HttpOptions(timeout_s=TIMEOUT_S))
        options = CommandOptions(bin=take["folder"], timeout_s=TIMEOUT_S)
        self._commands = CommandSource(options, {}, lambda name: f"{take['folder']}/files/{name}")

    def get(self, endpoint, path, accept=JSON):
        return self._call(lambda: self._http.get(self._url, path, accept))

    def post(self, endpoint, path, call):
        return self._call(lambda: self._http.post(self._url, path, call))

    def run(self, *command):
        return self._call(lambda: self._commands.run(*command), command=command)

    def read(self, name, start, most):
        return self._call(lambda: self._commands.read(name, start, most), file=name)

    def now(self):
        return datetime.fromisoformat(self._take["at"])

    def wait(self, seconds):
        """The recording has waited already."""

    def close(self):
        self._http.close()

    def _call(self, call, **details):
        self._calls += 1
        which = {"take": self._take["number"], "call": self._calls}
        tell("call", **which, **details)
        try:
            answer = call()
        except SourceError as error:
            if error.trouble != ErrorKind.NOT_FOUND:
                tell("unanswered", **which, outcome={"trouble": error.trouble, "message": str(error)})
            raise
        if (getattr(answer, "status", None) or getattr(answer, "exit", None)) in NOT_RECORDED:
            raise SourceError(ErrorKind.NOT_OBSERVED, "This frame holds no such call.")
        if getattr(answer, "exit", 0) < 0:
            tell("unanswered", **which, outcome=msgspec.to_builtins(answer))
        return answer
