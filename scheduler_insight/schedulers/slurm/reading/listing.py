"""The jobs that slurmctld knows. A job's name can hold anything, also text that looks like another row."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from sys import intern
from typing import NamedTuple

from scheduler_insight.domain import ranges
from scheduler_insight.sources.base import ErrorKind, Source, SourceError

from .. import commands
from ..commands import DELIMITER, QUEUE_FIELDS
from .values import fields, given

MAX_ASKED_AGAIN = 5
# After these come the command line, the comment and other text that is never kept.
FREE_TEXT = " Command="


class Row(NamedTuple):
    """The fields of `commands.QUEUE`, as they were printed."""

    number: str
    array: str
    tasks: str
    user: str
    account: str
    partition: str
    qos: str
    state: str
    reason: str
    priority: str
    nice: str
    submitted: str
    eligible: str
    start: str
    end: str
    evaluated: str
    deadline: str
    time_limit: str
    nodes: str
    cpus: str
    task_count: str
    min_cpus: str
    min_memory: str
    tres: str
    per_node: str
    per_job: str
    per_task: str
    memory_per_tres: str
    oversubscribe: str
    features: str
    licences: str
    reservation: str
    dependency: str
    required_nodes: str
    node_list: str
    planned_nodes: str
    restarts: str
    exit_code: str
    name: str

    @property
    def id(self) -> str:
        """A started task gets a number of its own, so tasks go by their array's. Waiting ones go by the first."""
        if self.tasks == "N/A":
            return self.number
        return f"{self.array}_{self.tasks if self.tasks.isdecimal() else first_task(self.tasks)}"


class Listing(NamedTuple):
    rows: list[Row]
    # By job number.
    excluded_nodes: Mapping[str, str]


def first_task(tasks: str) -> int:
    return next(iter(ranges.parse(tasks.partition("%")[0])), range(1)).start


def read_listing(source: Source) -> Listing:
    text, owners, excluded = commands.printed(source, commands.QUEUE), None, {}
    with suppress(SourceError):
        roster = [line.split("|") for line in commands.printed(source, commands.ROSTER).splitlines()] if text else []
        owners = {job[0]: job[1] for job in roster if len(job) == 3}
        excluded = {job[0]: job[2] for job in roster if len(job) == 3 and given(job[2])}
    rows = list(rows_of(text, owners))
    if text.strip() and not rows and not any(rows_of(text)):
        raise SourceError(ErrorKind.UNREADABLE, "squeue printed no row that can be read; report it with a recording.")
    if len({row.number for row in rows}) < len(rows):
        rows = _without_doubles(source, rows)
    return Listing(rows, excluded)


def rows_of(text: str, owners: Mapping[str, str] | None = None) -> Iterator[Row]:
    """A line that is no row, or whose job is not among `owners`, goes on with the name before it."""
    last: list[str] = []
    for line in text.removesuffix("\n").split("\n"):
        values = line.split(DELIMITER, len(QUEUE_FIELDS) - 1)
        whole = len(values) == len(QUEUE_FIELDS) and values[0].isdecimal()
        if whole and (owners is None or owners.get(values[0]) == values[3]):
            yield from _row(last)
            last = values
        elif last and not (whole and last[-1].endswith(DELIMITER)):
            last[-1] += f"\n{line}"
    yield from _row(last)


def _row(values: list[str]) -> Iterator[Row]:
    if values:
        # Most fields repeat from row to row, and would otherwise take 2 kB for each job.
        yield Row._make((*map(intern, values[:-1]), values[-1].removesuffix(DELIMITER)))


def _without_doubles(source: Source, rows: Sequence[Row]) -> list[Row]:
    """Asked for one job, squeue's first row is the real one."""
    real = {row.number: row for row in reversed(rows)}
    for number, count in Counter(row.number for row in rows).most_common(MAX_ASKED_AGAIN):
        with suppress(SourceError, StopIteration):
            if count > 1:
                real[number] = next(rows_of(commands.printed(source, f"{commands.QUEUE} --jobs={number}")))
    return list(reversed(real.values()))


def details_of(text: str, names: Mapping[str, str]) -> dict[str, dict[str, str]]:
    """The fields of `commands.DETAILS`, by job number. Nothing is quoted, so each job's name is stepped over."""
    found: dict[str, list[dict[str, str]]] = {}
    for record in f"\n{text}".split("\nJobId=")[1:]:
        if (number := record.partition(" ")[0]) in names:
            rest = record.partition(f"JobName={names[number]} UserId=")[2]
            found.setdefault(number, []).append(fields(rest.partition(FREE_TEXT)[0]))
    return {number: listed[0] for number, listed in found.items() if len(listed) == 1}


def without_free_text(text: str) -> str:
    """Of `commands.DETAILS`, for a recording. The paths of its output stay."""
    kept = []
    for record in f"\n{text}".split("\nJobId=")[1:]:
        start, cut, rest = record.partition(FREE_TEXT)
        if cut and " JobState=" in start:
            _, found, paths = rest.rpartition(" StdErr=")
            words = f"StdErr={paths}".split(" ") if found else ()
            kept.append(" ".join([f"JobId={start}{cut}", *(word.strip() for word in words if word.startswith("Std"))]))
    return "".join(f"{record}\n" for record in kept)
