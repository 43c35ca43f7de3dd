"""Lines of the accounting file, with colons or as JSON."""

import codecs
import hashlib
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from operator import itemgetter
from typing import Any

import msgspec

from scheduler_insight.domain import regex
from scheduler_insight.domain.snapshot import AccountingRecord
from scheduler_insight.schedulers.base import BadRecord

from ..reading.amounts import MEGABYTE, epoch

# By their names in JSON, with their places among the colons. The late ones follow the category.
WORDS = {"job_name": 4, "owner": 3, "project": 31, "qname": 0, "hostname": 1}
LATE_WORDS = ("category", "pe_taskid", "deleted_by")
NUMBERS = {
    **{"job_number": 5, "task_number": 35, "submission_time": 8, "start_time": 9, "end_time": 10, "failed": 11},
    **{"exit_status": 12, "slots": 34, "ru_wallclock": 13, "cpu": 36},
}
LATE_NUMBERS = ("maxvmem",)
NOTHING_SAID = ("NONE", "-")
# PostgreSQL cannot index a much longer user, project, queue or host.
LONGEST_NAME = 255
CATEGORY, FIELDS = 39, 45
COMMAND_LINE = regex.compile(r'("submit_cmd_line"\s*:\s*")((?:[^"\\]|\\.)*)')
LARGEST = 2**53
MAX_UNDATED = 5000
DAWN = datetime.fromtimestamp(0, UTC)
# It tells apart the records of one id.
KEY_LENGTH = 12
_words_of, _numbers_of = itemgetter(*WORDS.values()), itemgetter(*NUMBERS.values())


class Reader:
    """Reads the lines of one file in their order.

    Two runs that never started can leave the very same line, so such lines are told apart by counting them.
    """

    def __init__(self, undated: Mapping[str, int] | None = None, last: datetime | None = None) -> None:
        self.undated = dict(undated or {})
        self.last = last

    def read(self, line: bytes) -> AccountingRecord | None:
        """None for a comment or an empty line. Raises `BadRecord`."""
        text = line.removeprefix(codecs.BOM_UTF8).decode(errors="replace").replace("\0", "").strip()
        if not text or text.startswith("#"):
            return None
        words, numbers = _from_json(text) if text.startswith("{") else _from_colons(text)
        name, user, project, queue, node, request, part, deleted_by = ["" if w in NOTHING_SAID else w for w in words]
        job, task, submitted, started, ended, failed, status, slots, wallclock, cpu, peak = amounts = _amounts(numbers)
        # Fields that hold no secret, so that a recording gives the same key as the file.
        key = hashlib.sha256(msgspec.json.encode((words, amounts))).hexdigest()[:KEY_LENGTH]
        at = ended_at = epoch(ended)
        if not at:
            self.undated[key] = count = self.undated.pop(key, 0) + 1
            if len(self.undated) > MAX_UNDATED:
                del self.undated[next(iter(self.undated))]
            key, at = f"{key}-{count}", max(filter(None, [self.last, epoch(submitted), DAWN]))
        self.last = ended_at or self.last
        return AccountingRecord(
            key=key,
            application=f"{int(job)}.{int(task)}" if task >= 1 else str(int(job)),
            at=at,
            name=name,
            user=user[:LONGEST_NAME],
            project=project[:LONGEST_NAME],
            queue=queue[:LONGEST_NAME],
            node=node[:LONGEST_NAME],
            submitted=epoch(submitted),
            started=epoch(started),
            ended=ended_at,
            failed=int(failed),
            exit_code=int(status),
            slots=int(slots),
            # After a step of the clock it is negative, or has wrapped around.
            wallclock_s=0 if wallclock < 0 or 0 < ended < started else wallclock,
            cpu_s=cpu,
            peak_memory_mb=peak / MEGABYTE,
            part=bool(part),
            request=request,
            deleted_by=deleted_by.partition("@")[0],
        )


def without_secrets(data: bytes) -> bytes:
    """Blanks out submit command lines, and a first or last line that is cut and so cannot be understood."""

    def blanked(line: bytes) -> bytes:
        try:
            Reader().read(line)
        except BadRecord:
            return b"x" * len(line)
        if line.startswith(b"{"):
            text = line.decode("latin-1")
            return COMMAND_LINE.sub(lambda found: found[1] + "x" * len(found[2]), text).encode("latin-1")
        *kept, rest = line.split(b":", CATEGORY)
        found = _last_fields(rest.decode("latin-1")) if kept else None
        hidden = len(":".join(found[3][2:])) if found else 0
        return line[: len(line) - hidden] + b"x" * hidden

    return b"\n".join(map(blanked, data.split(b"\n")))


def _from_colons(text: str) -> tuple[Sequence[str], Sequence[Any]]:
    parts = text.split(":", CATEGORY)
    if len(parts) <= CATEGORY or not (rest := _last_fields(parts[CATEGORY])):
        count = text.count(":") + 1
        raise BadRecord(
            f"it has {count} of the {FIELDS} fields" if count < FIELDS else "its last fields are not numbers"
        )
    category, part, peak, more = rest
    deleted_by = more[1] if len(more) > 1 else ""
    return (*_words_of(parts), category, part, deleted_by), (*_numbers_of(parts), peak)


def _last_fields(text: str) -> tuple[str, str, str, list[str]] | None:
    """The category, pe_taskid, maxvmem and the fields that Univa adds on the right.

    The category may hold colons, so its end is known by the fields that follow it.
    """
    fields = text.split(":")
    for end in range(1, len(fields) - 4):
        iow, part, peak, reservation, reserved_at = fields[end : end + 5]
        if (
            "." in iow
            and iow.removeprefix("-").replace(".", "", 1).isdecimal()
            and peak.replace(".", "").isdecimal()
            and reservation.isdecimal()
            and reserved_at.isdecimal()
        ):
            return ":".join(fields[:end]), part, peak, fields[end + 5 :]
    return None


def _from_json(text: str) -> tuple[Sequence[str], Sequence[Any]]:
    try:
        fields: dict[str, Any] = json.loads(text)
        for group in fields.get("usage", {}).values():
            fields |= group
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise BadRecord("it is not a whole record in JSON") from error
    if not fields.keys() >= {"job_number", "owner"}:
        raise BadRecord("it has no job_number and owner")
    words = (str(fields.get(name) or "") for name in (*WORDS, *LATE_WORDS))
    clean = [word.replace("\0", "").encode(errors="replace").decode() for word in words]
    return clean, [fields.get(name, 0) for name in (*NUMBERS, *LATE_NUMBERS)]


def _amounts(numbers: Sequence[Any]) -> list[float]:
    with suppress(ValueError, TypeError, OverflowError):
        if sum(map(abs, amounts := list(map(float, numbers)))) < LARGEST:
            return amounts
    # One by one, to name the field.
    amounts = []
    with suppress(ValueError, TypeError, OverflowError):
        for number in numbers:
            if not -LARGEST < (amount := float(number)) < LARGEST:
                break
            amounts.append(amount)
    if len(amounts) < len(numbers):
        raise BadRecord(f"its {[*NUMBERS, *LATE_NUMBERS][len(amounts)]} is not a number")
    return amounts
