"""The read-only commands of one poll. Only the listing is a must; whatever else fails leaves a notice."""

import re
from collections.abc import Callable
from typing import TypeVar

from scheduler_insight.sources.base import Output, Source, SourceError, Trouble

from .reading import configuration, reports
from .reading.details import Details, read_details
from .reading.listing import Listing, read_listing

T = TypeVar("T")

LISTING = ("qstat", "-xml", "-f", "-F", "-r", "-ext", "-urg", "-pri", "-explain", "aAcE", "-u", "*")
DETAILS = ("qstat", "-xml", "-j", "*")
HOLDS = {"user": "hu", "operator": "ho", "system": "hs"}
CALLS = 7 + len(HOLDS) + configuration.CALLS
DOWN = re.compile(r"commlib error|unable to (?:send message to|contact) qmaster|failed receiving gdi", re.IGNORECASE)
NO_CELL = re.compile(r"SGE_ROOT|SGE_\w+_PORT|cell directory|act_qmaster|bootstrap")
EMPTY = re.compile(r"no .*(?:defined|found|element)", re.IGNORECASE)


class NoAdminHost(Exception):
    pass


class Qmaster:
    def __init__(self, source: Source) -> None:
        self._source = source
        self.notices: list[str] = []

    def listing(self) -> Listing:
        return read_listing(self._output(*LISTING))

    def details(self) -> Details | None:
        return self._optional("start times, -tc, -R and the reasons for errors are", read_details, *DETAILS)

    def hosts(self) -> dict[str, reports.Host]:
        return self._optional("hosts without a queue are", reports.read_hosts, "qhost", "-xml", "-F", "-q") or {}

    def quota_use(self) -> list[reports.QuotaUse]:
        return self._optional("quota rules are", reports.read_quota_use, "qquota", "-xml", "-u", "*") or []

    def reservations(self) -> list[reports.Reservation]:
        read, missing = reports.read_reservations, "advance reservations are"
        listed = self._optional(missing, read, "qrstat", "-xml", "-u", "*")
        ids = ",".join(str(reservation.id) for reservation in listed or ())
        return (self._optional(missing, read, "qrstat", "-xml", "-ar", ids) if ids else None) or listed or []

    def holds(self) -> dict[str, dict[str, list[str]]]:
        holds: dict[str, dict[str, list[str]]] = {kind: {} for kind in HOLDS}
        for kind, letters in HOLDS.items():
            listing = self._optional(f"{kind} holds are", read_listing, "qstat", "-xml", "-s", letters, "-u", "*")
            for job in listing.jobs if listing else ():
                holds[kind].setdefault(job.number, []).append(job.tasks)
        return holds

    def version(self) -> str:
        return self._optional("the version is", lambda text: text.partition("\n")[0].strip(), "qstat", "-help") or ""

    def settings(self) -> dict[str, str] | None:
        """None where `qconf` is refused. Half of them would give wrong verdicts, so any other failure is the poll's."""
        try:
            return configuration.read_settings(self._qconf)
        except NoAdminHost as refusal:
            self.notices.append(
                f"qconf cannot be used ({refusal}), so access lists, parallel environments, maxujobs and unused quota "
                "rules are not known, and no setting is offered as a fix. "
                "Make this host an admin host with: qconf -ah HOST"
            )
            return None

    def _qconf(self, *options: str) -> str:
        try:
            output = self._run("qconf", *options)
        except SourceError as error:
            if error.trouble in (Trouble.NOT_FOUND, Trouble.NOT_OBSERVED):
                raise NoAdminHost("it is missing") from error
            raise
        said = " ".join((output.stderr or output.stdout).split())[:300] if output.exit else ""
        if "denied" in said:
            raise NoAdminHost(said)
        if output.exit and (DOWN.search(said) or not EMPTY.search(said)):
            raise _failure("qconf", said)
        return "" if output.exit else output.stdout

    def _output(self, *command: str) -> str:
        output = self._run(*command)
        if output.exit:
            raise _failure(command[0], " ".join((output.stderr or f"exit status {output.exit}").split())[:300])
        return output.stdout

    def _run(self, *command: str) -> Output:
        """Without NUL, which PostgreSQL refuses."""
        output = self._source.run(*command)
        return Output(output.exit, output.stdout.replace("\0", "\ufffd"), output.stderr.replace("\0", "\ufffd"))

    def _optional(self, missing: str, read: Callable[[str], T], *command: str) -> T | None:
        try:
            return read(self._output(*command))
        except SourceError as error:
            if error.trouble == Trouble.UNREACHABLE:
                raise
            if error.trouble != Trouble.NOT_OBSERVED:
                self.notices.append(f"{error} Until then, {missing} not known.")
            return None


def _failure(program: str, said: str) -> SourceError:
    if DOWN.search(said) and "access denied" not in said:
        return SourceError(Trouble.UNREACHABLE, f"The qmaster does not answer ({said}); check that it is up.")
    if "denied" in said:
        return SourceError(Trouble.NOT_AUTHORISED, f"{program} was refused ({said}); poll from a submit or admin host.")
    if NO_CELL.search(said):
        message = f"{program} cannot find the cell ({said}); check --root, --cell and --qmaster-port."
        return SourceError(Trouble.NOT_FOUND, message)
    return SourceError(Trouble.UNREADABLE, f"{program} failed ({said}); run it by hand as the account that polls.")
