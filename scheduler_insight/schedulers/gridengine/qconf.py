"""Runs `qconf`. Objects are shown many to a call, and one that fails costs only itself."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import accumulate

from scheduler_insight.domain import regex
from scheduler_insight.sources.base import ErrorKind, Output, SourceError

from .qmaster import Qmaster, complaint, failure
from .reading.configuration import read_objects

# The option that lists the objects of a kind, and the one that shows an object.
OBJECTS = {
    "host": ("-sel", "-se"),
    "pe": ("-spl", "-sp"),
    "acl": ("-sul", "-su"),
    "hostgroup": ("-shgrpl", "-shgrp"),
    "project": ("-sprjl", "-sprj"),
}
GLOBAL = "global"
# Each name is a request to the qmaster within one call's deadline. Over ssh the whole command is one argument, which
# Linux caps at 128 KiB.
BATCH_NAMES, BATCH_BYTES = 1000, 100_000
# An option, spaces and quotes.
BYTES_BESIDE_A_NAME = 10
# For each kind in one poll.
MAX_FAILED_CALLS = 4
# With up to 10,000 hosts.
CALLS = 7 + (1 + MAX_FAILED_CALLS) * len(OBJECTS) + 10
EMPTY = regex.compile(r"(?i)\bno .*(?:defined|found|element|matches the phrase)")


class Unusable(Exception):
    """No call of `qconf` can succeed."""


@dataclass
class Shown:
    # By the object's name.
    settings: dict[str, dict[str, str]] = field(default_factory=dict)
    # Those that were not reached come first, and then those that failed.
    unread: list[str] = field(default_factory=list)
    reason: str = ""


class Qconf:
    def __init__(self, qmaster: Qmaster) -> None:
        self._qmaster = qmaster
        self._has_run = False

    def text(self, *options: str) -> str:
        output = self._run(*options)
        if not output.exit:
            return output.stdout
        error = failure(f"qconf {options[0]}", output)
        if error.trouble != ErrorKind.UNREADABLE or not EMPTY.search(output.stderr or output.stdout):
            raise error
        return ""

    def names(self, kind: str) -> list[str]:
        return [GLOBAL] * (kind == "host") + self.text(OBJECTS[kind][0]).split()

    def show(self, kind: str, wanted: Sequence[str], every: Sequence[str], suspects: Collection[str] = ()) -> Shown:
        """`qconf` stops at some names that fail, so it is asked again for the rest, with the `suspects` last."""
        shown, rest, failed, failed_calls = Shown(), list(wanted), list[str](), 0
        while rest and failed_calls < MAX_FAILED_CALLS:
            try:
                asked, output = self._chain(OBJECTS[kind][1], rest, () if failed_calls else every)
            except SourceError as error:
                shown.reason = shown.reason or str(error).rstrip(".")
                break
            found = read_objects(kind, output.stdout)
            shown.settings |= found
            done = set(asked)
            if len(found) < len(asked) and (missing := [name for name in asked if name not in found]):
                failed_calls += 1
                failed += _culprits(missing, output)
                shown.reason = shown.reason or complaint(output)
                done = {*found, *failed}
            rest = [name for name in rest if name not in done]
            rest.sort(key=lambda name: bool(failed) and name in suspects)
        shown.unread = [*rest, *failed]
        return shown

    def _chain(self, option: str, names: Sequence[str], every: Sequence[str]) -> tuple[Sequence[str], Output]:
        """The first batch. A recording may hold instead one call for `every` object, or one for each."""
        sizes = accumulate(len(name.encode()) + BYTES_BESIDE_A_NAME for name in names[:BATCH_NAMES])
        batch = names[: max(sum(size <= BATCH_BYTES for size in sizes), 1)]
        for asked in filter(None, (batch, every)):
            try:
                return asked, self._run(*(word for name in asked for word in (option, name)))
            except SourceError as error:
                if error.trouble != ErrorKind.NOT_OBSERVED:
                    raise
        return names[:1], self._run(option, names[0])

    def _run(self, *options: str) -> Output:
        first, self._has_run = not self._has_run, True
        try:
            output = self._qmaster.run("qconf", *options)
        except SourceError as error:
            if first and error.trouble in (ErrorKind.NOT_FOUND, ErrorKind.NOT_OBSERVED):
                raise Unusable("it is missing") from error
            if self._qmaster.silence:
                raise Unusable(str(error).rstrip(".")) from error
            raise
        # A later denial is about one part: that is also how qconf says that an access list does not exist.
        if first and output.exit and "denied" in (said := " ".join((output.stderr or output.stdout).split())[:300]):
            raise Unusable(said)
        return output


def _culprits(missing: Sequence[str], output: Output) -> list[str]:
    """Those that `qconf` complains of; if it names none, the first that it did not show."""
    named = set(output.stderr.replace('"', " ").split())
    return [name for name in missing if name in named] or [missing[0]]
