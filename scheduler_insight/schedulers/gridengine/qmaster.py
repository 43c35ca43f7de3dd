"""The read-only commands of one poll. Only the listing is a must; whatever else fails keeps its last good answer."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import timedelta
from typing import TypeVar

from scheduler_insight.domain import regex
from scheduler_insight.domain.snapshot import Node
from scheduler_insight.schedulers.lastgood import LastGood
from scheduler_insight.sources.base import ErrorKind, Output, Source, SourceError

from .reading import reports
from .reading.details import Details, KeptDetails, read_details
from .reading.listing import Listing, read_listing
from .unread import JOB_DETAILS

T = TypeVar("T")

LISTING = ("qstat", "-xml", "-f", "-F", "-r", "-ext", "-urg", "-pri", "-explain", "aAcE", "-u", "*")
DETAILS = ("qstat", "-xml", "-j", "*")
# From 9.2 on, `qstat -j` of Open Cluster Scheduler and its commercial edition shows only the caller's jobs without -u.
NEEDS_USERS = ("OCS", "GCS")
HOLDS = {"user": "hu", "operator": "ho", "system": "hs"}
CALLS = 7 + len(HOLDS)
VERSION_EVERY = timedelta(hours=1)
# Each call that gets no answer can take the whole timeout, so a poll stops asking after this many in a row.
MAX_UNANSWERED = 3
DOWN = regex.compile(r"(?i)commlib error|unable to (?:send message to|contact) qmaster|failed receiving gdi")
NO_CELL = regex.compile(r"SGE_ROOT|SGE_\w+_PORT|cell directory|act_qmaster|bootstrap")


class Qmaster:
    def __init__(self, source: Source, last_good: LastGood) -> None:
        self._source = source
        self._last_good = last_good
        self._unanswered: list[SourceError] = []

    @property
    def silence(self) -> SourceError | None:
        """Why it is no longer asked in this poll, if it is not."""
        return self._unanswered[-1] if len(self._unanswered) >= MAX_UNANSWERED else None

    def listing(self) -> Listing:
        return read_listing(self._output(*LISTING))

    def version(self, earlier: str) -> str:
        def read() -> str:
            return (self._recorded("qstat", "-help") or "").partition("\n")[0].strip() or earlier

        return self._last_good.read("the version", str, read, every=VERSION_EVERY) or earlier

    def details(self, listing: Listing, version: str) -> Details:
        owners, fresh = {job.number: job.user for job in listing.jobs}, list[Details]()

        def read() -> KeptDetails:
            fresh.append(self._details(version))
            return KeptDetails.of(fresh[0], owners)

        if not owners:
            # They can only contradict the listing, so nothing is lost without them.
            with suppress(SourceError):
                return self._details(version)
            return Details()
        kept = self._last_good.read(JOB_DETAILS, KeptDetails, read)
        return fresh[0] if fresh else (kept or KeptDetails()).details(owners)

    def hosts(self, earlier: Mapping[str, Node]) -> dict[str, reports.Host]:
        """Failing that, what the listing cannot tell: hosts without a queue, and the hardware of silent ones."""
        found = self._last_good.attempt("the hosts", self._reader(reports.read_hosts, "qhost", "-xml", "-F", "-q"))
        return {name: reports.host_as_seen(node) for name, node in earlier.items()} if found is None else found

    def quota_use(self) -> list[reports.QuotaUse]:
        read = self._reader(reports.read_quota_use, "qquota", "-xml", "-u", "*")
        return self._last_good.read("the quota rules in use", list[reports.QuotaUse], read) or []

    def reservations(self) -> dict[int, reports.Reservation]:
        def report(part: str, *options: str) -> dict[int, reports.Reservation]:
            read = self._reader(reports.read_reservations, "qrstat", "-xml", *options)
            return {one.id: one for one in self._last_good.read(part, list[reports.Reservation], read) or ()}

        listed = report("the advance reservations", "-u", "*")
        whole = report("the slots of advance reservations", "-ar", ",".join(map(str, listed))) if listed else {}
        return {id_: whole.get(id_, reservation) for id_, reservation in listed.items()}

    def holds(self) -> dict[str, dict[str, list[str]]]:
        return {
            kind: self._last_good.read(
                f"the {kind} holds",
                dict[str, list[str]],
                self._reader(_held, "qstat", "-xml", "-s", letters, "-u", "*"),
            )
            or {}
            for kind, letters in HOLDS.items()
        }

    def run(self, *command: str) -> Output:
        """Without NUL, which PostgreSQL refuses."""
        if self.silence:
            raise self.silence
        try:
            output = self._source.run(*command)
        except SourceError as error:
            self._note(error)
            raise
        self._note(failure(command[0], output) if output.exit else None)
        return Output(output.exit, output.stdout.replace("\0", "\ufffd"), output.stderr.replace("\0", "\ufffd"))

    def _note(self, error: SourceError | None) -> None:
        if error and error.trouble in (ErrorKind.UNREACHABLE, ErrorKind.TOO_SLOW):
            self._unanswered.append(error)
        else:
            self._unanswered.clear()

    def _details(self, version: str) -> Details:
        of_all = self._recorded(*DETAILS, "-u", "*") if version.startswith(NEEDS_USERS) else None
        return read_details(self._output(*DETAILS) if of_all is None else of_all)

    def _reader(self, read: Callable[[str], T], *command: str) -> Callable[[], T]:
        return lambda: read(self._output(*command))

    def _recorded(self, *command: str) -> str | None:
        """None in a recording that was made without this call."""
        try:
            return self._output(*command)
        except SourceError as error:
            if error.trouble != ErrorKind.NOT_OBSERVED:
                raise
            return None

    def _output(self, *command: str) -> str:
        output = self.run(*command)
        if output.exit:
            raise failure(command[0], output)
        return output.stdout


def _held(text: str) -> dict[str, list[str]]:
    tasks: dict[str, list[str]] = {}
    for job in read_listing(text).jobs:
        tasks.setdefault(job.number, []).append(job.tasks)
    return tasks


def complaint(output: Output) -> str:
    return " ".join(output.stderr.replace("\0", "\ufffd").split())[:300] or f"exit status {output.exit}"


def failure(program: str, output: Output) -> SourceError:
    said = complaint(output)
    if DOWN.search(said) and "access denied" not in said:
        return SourceError(ErrorKind.UNREACHABLE, f"The qmaster does not answer ({said}); check that it is up.")
    if "denied" in said:
        return SourceError(
            ErrorKind.NOT_AUTHORISED, f"{program} was refused ({said}); poll from a submit or admin host."
        )
    if NO_CELL.search(said):
        message = f"{program} cannot find the cell ({said}); check --root, --cell and --qmaster-port."
        return SourceError(ErrorKind.NOT_FOUND, message)
    return SourceError(ErrorKind.UNREADABLE, f"{program} failed ({said}); run it by hand as the account that polls.")
