"""The output of sacct, as a poll reads it and as people save it: any delimiter or fixed columns, in any order."""

import codecs
import csv
from collections.abc import Callable
from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache
from operator import itemgetter
from typing import NamedTuple

from msgspec.structs import replace

from scheduler_insight.domain.snapshot import AccountingRecord, Fact
from scheduler_insight.schedulers.base import BadFile, BadRecord

from ..commands import DELIMITER
from ..reading.listing import first_task
from ..reading.values import CPUS, given, hosts, moment, number, seconds, tres

SAVE_WITH = (
    "sacct -a -D -P -S 2026-01-01 -o JobID,User,Account,Partition,QOS,State,ExitCode,Submit,Start,End,Elapsed,"
    "Timelimit,AllocTRES,NodeList,MaxRSS,TotalCPU,JobName"
)
# For each of our columns, the names that serve, the best first.
COLUMNS = {
    **{"id": ("JobID", "JobIDRaw"), "raw_id": ("JobIDRaw",), "user": ("User",), "account": ("Account",)},
    **{"partition": ("Partition",), "qos": ("QOS",), "state": ("State",), "exit_code": ("ExitCode",)},
    **{"submitted": ("Submit",), "start": ("Start",), "end": ("End",), "elapsed": ("Elapsed",)},
    **{"elapsed_s": ("ElapsedRaw",), "time_limit": ("TimelimitRaw", "Timelimit"), "requested": ("ReqTRES",)},
    **{"allocated": ("AllocTRES",), "cpus": ("AllocCPUS", "NCPUS"), "nodes": ("NodeList",), "max_rss": ("MaxRSS",)},
    **{"cpu_time": ("TotalCPU",), "folder": ("WorkDir",), "name": ("JobName",)},
}
NEEDED = (("JobID", "JobIDRaw"), ("User",), ("State",), ("Start",), ("End", "Elapsed", "ElapsedRaw"))
NEEDED_SIZE = ("AllocTRES", "AllocCPUS", "NCPUS")
LIVE = ("PENDING", "RUNNING", "SUSPENDED")
CRASHES = ("4", "6", "7", "8", "11")
LONGEST_NAME = 255


class Cells(NamedTuple):
    id: str
    raw_id: str
    user: str
    account: str
    partition: str
    qos: str
    state: str
    exit_code: str
    submitted: str
    start: str
    end: str
    elapsed: str
    elapsed_s: str
    time_limit: str
    requested: str
    allocated: str
    cpus: str
    nodes: str
    max_rss: str
    cpu_time: str
    folder: str
    name: str


class Reader:
    """A job's steps follow its row, so its record is given with the next job's line, or with the empty last one."""

    def __init__(self, zone: tzinfo = UTC) -> None:
        self._zone, self._header, self._delimiter = zone, "", ""
        self._names: list[str] = []
        self._columns: list[slice] = []
        self._pick: Callable[[list[str]], tuple[str, ...]] = tuple
        self._record: AccountingRecord | None = None
        self._job, self._peak_mb, self._facts = "", 0.0, dict[str, Fact]()
        self._name_may_go_on = self._resaved = False
        # By id: the working folder of each job that failed. Its output is there, unless it chose another place.
        self.folders: dict[str, str] | None = None

    def read(self, line: bytes) -> AccountingRecord | None:
        """Raises `BadRecord`."""
        text = line.removeprefix(codecs.BOM_UTF8).decode(errors="replace").replace("\0", "")
        return self.read_text(text) if line else self.finish()

    def read_text(self, text: str) -> AccountingRecord | None:
        if not (text := text.rstrip("\r\n")).strip() or text == self._header:
            return None
        if not self._header:
            self._take_header(text)
            return None
        if not self._delimiter and not text.strip("- "):
            starts = [at for at, mark in enumerate(text) if mark == "-" and text[at - 1 : at] != "-"]
            self._columns = list(map(slice, starts, [*starts[1:], None]))
            self._take_names([self._header[column].strip() for column in self._columns])
            return None
        if not (cells := self._cells(text)):
            return None
        job, is_step, step = cells.id.partition(".")
        try:
            if is_step:
                self._add_step(job, step, cells)
                return None
            record = None if cells.state in LIVE else self._record_of(cells)
        except (ValueError, OverflowError, IndexError) as error:
            raise BadRecord(f"a time or a number in it cannot be read ({error})") from error
        if record and self.folders is not None and cells.state == "FAILED":
            self.folders[record.application] = cells.folder
        done = self.finish()
        self._record, self._job = record, job
        return done

    def finish(self) -> AccountingRecord | None:
        record, self._record = self._record, None
        if record and (self._peak_mb or self._facts):
            peak_mb = max(self._peak_mb, record.peak_memory_mb)
            record = replace(record, peak_memory_mb=peak_mb, facts={**record.facts, **self._facts})
        self._peak_mb, self._facts = 0.0, {}
        return record

    def _take_header(self, text: str) -> None:
        if "jobid" not in text.lower():
            raise BadFile("it does not name the columns, of which JobID must be one")
        self._header, self._delimiter = text, next((mark for mark in (DELIMITER, *"|;,\t") if mark in text), "")
        if self._delimiter:
            # sacct itself quotes and pads nothing, but a spreadsheet does.
            self._resaved = len(self._delimiter) == 1 and (self._delimiter in ",;\t" or '"' in text or " " in text)
            self._take_names(text.split(self._delimiter))

    def _take_names(self, names: list[str]) -> None:
        self._names = [name.strip('" ').lower() for name in names]
        for choices in (*NEEDED, NEEDED_SIZE):
            if not any(name.lower() in self._names for name in choices):
                self._names = []
                raise BadFile(f"the column {choices[0]} is missing")
        places = [[self._names.index(n.lower()) for n in own if n.lower() in self._names] for own in COLUMNS.values()]
        # One more cell, an empty one, stands for every column that is missing.
        self._pick = itemgetter(*(found[0] if found else -1 for found in places))

    def _cells(self, text: str) -> Cells | None:
        """None for the rest of a name that has a line break."""
        if not self._names:
            raise BadFile("no line before it names the columns")
        values = self._split(text)
        if (extra := len(values) - len(self._names)) > 0 and "jobname" in self._names:
            at = self._names.index("jobname")
            values[at : at + extra + 1] = [self._delimiter.join(values[at : at + extra + 1])]
        if len(values) != len(self._names) or not (cells := Cells(*self._pick([*values, ""]))).id[:1].isdecimal():
            if self._name_may_go_on and len(values) < 3:
                return None
            raise BadRecord(f"it has {len(values)} of the {len(self._names)} columns, or no job id")
        if not self._delimiter and (
            cut := [name for name, cell in zip(COLUMNS, cells, strict=True) if cell[-1:] == "+"]
        ):
            raise BadFile(f"its {COLUMNS[cut[0]][0]} is cut short with +")
        self._name_may_go_on = "jobname" in self._names[-2:]
        return cells

    def _split(self, text: str) -> list[str]:
        if not self._delimiter:
            return [text[one].strip() for one in self._columns]
        if not self._resaved:
            return text.split(self._delimiter)
        try:
            return [value.strip() for value in next(csv.reader([text], delimiter=self._delimiter))]
        except csv.Error as error:
            raise BadRecord(str(error)) from error

    def _add_step(self, job: str, step: str, cells: Cells) -> None:
        if not self._record or job != self._job:
            return
        self._peak_mb = max(self._peak_mb, number(cells.max_rss or "0") / 2**20)
        # MaxRSS is that of a step's largest task, and how many ran beside it is not in the record.
        if (step[:1].isdecimal() and self._record.slots > 1) or "node_list" in self._record.facts:
            self._facts["peak_of_one_task"] = 1
        status, _, signal = cells.exit_code.partition(":")
        if cells.state == "OUT_OF_MEMORY":
            self._facts["step_out_of_memory"] = 1
        if step[:1].isdecimal() and (cells.state in ("FAILED", "OUT_OF_MEMORY", "TIMEOUT") or signal in CRASHES):
            failed: dict[str, Fact] = {"failed_step": cells.id, "step_ending": f"{cells.state} {status}:{signal}"}
            self._facts = failed | self._facts

    def _record_of(self, cells: Cells) -> AccountingRecord:
        submitted, started, ended = self._moment(cells.submitted), self._moment(cells.start), self._moment(cells.end)
        elapsed = float(cells.elapsed_s) if cells.elapsed_s else seconds(cells.elapsed)
        if not ended and started and elapsed is not None:
            ended = started + timedelta(seconds=elapsed)
        if not ended:
            raise ValueError("it has ended, and has no End")
        if cells.nodes == "None assigned":
            started = None
        size = cells.allocated or cells.requested or f"cpu={cells.cpus or 0}"
        state, _, by = cells.state.partition(" by ")
        status, _, signal = cells.exit_code.partition(":")
        return AccountingRecord(
            key=run_key(started, ended),
            application=job_id(cells.id, cells.raw_id),
            at=ended,
            name=cells.name,
            user=cells.user[:LONGEST_NAME],
            project=cells.account[:LONGEST_NAME],
            queue=cells.partition[:LONGEST_NAME],
            node=next(iter(hosts(cells.nodes)), "")[:LONGEST_NAME],
            submitted=submitted,
            started=started,
            ended=ended,
            exit_code=int(status or -1),
            slots=int(tres(size).get(CPUS, 0)),
            wallclock_s=max((ended - (started or ended)).total_seconds() if elapsed is None else elapsed, 0),
            cpu_s=seconds(cells.cpu_time) or 0,
            peak_memory_mb=number(cells.max_rss or "0") / 2**20,
            request=size,
            deleted_by=by,
            facts=ending_facts(
                state,
                signal,
                cells.time_limit,
                cells.qos,
                cells.nodes if "[" in cells.nodes or "," in cells.nodes else "",
            ),
        )

    def _moment(self, text: str) -> datetime | None:
        if text.isdecimal() or not given(text):
            return moment(text)
        found = datetime.fromisoformat(text)
        return (found if found.tzinfo else found.replace(tzinfo=self._zone)).astimezone(UTC)


def run_key(started: datetime | None, ended: datetime) -> str:
    return f"{int(started.timestamp()) if started else 0:x}{int(ended.timestamp()):x}"


def job_id(shown: str, raw: str = "") -> str:
    """Tasks that ended together while they waited, as in `7_[3-6%2]`, go by the first. So squeue has them."""
    array, _, tasks = shown.partition("_[")
    return f"{array}_{first_task(tasks.removesuffix(']'))}" if tasks else (raw if "+" in shown else "") or shown[:64]


@lru_cache(maxsize=4096)
def ending_facts(state: str, signal: str, time_limit: str, qos: str, node_list: str) -> dict[str, Fact]:
    limit = seconds(time_limit) or 0
    facts: dict[str, Fact] = {"state": state, "signal": int(signal or 0), "qos": qos, "node_list": node_list}
    facts["requested_runtime_s"] = limit if limit < 2**31 else 0
    return {name: value for name, value in facts.items() if value}
