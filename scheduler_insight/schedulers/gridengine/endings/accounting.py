"""Lines of the accounting file, with colons or as JSON."""

import codecs
import hashlib
import json
import math
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from scheduler_insight.domain.snapshot import Receipt
from scheduler_insight.schedulers.base import BadRecord

from ..reading.amounts import MEGABYTE, epoch

LEFT = {
    **{"qname": 0, "hostname": 1, "owner": 3, "job_name": 4, "job_number": 5, "submission_time": 8, "start_time": 9},
    **{"end_time": 10, "failed": 11, "exit_status": 12, "ru_wallclock": 13, "project": 31, "slots": 34},
    **{"task_number": 35, "cpu": 36},
}
CATEGORY, FIELDS = 39, 45
# The category may hold colons and Univa adds fields on the right, so its end is known by the fields that follow it.
AFTER_CATEGORY = re.compile(
    r"(?P<category>.*?):-?\d+\.\d+:(?P<pe_taskid>[^:]*):(?P<maxvmem>[\d.]+):\d+:\d+(?::(?P<more>.*))?"
)
COMMAND_LINE = re.compile(rb'("submit_cmd_line"\s*:\s*")((?:[^"\\]|\\.)*)')
LARGEST = 2**53
MOST_UNDATED = 5000
DAWN = datetime.fromtimestamp(0, UTC)


class Reader:
    """Reads the lines of one file in their order.

    Two runs that never started can leave the very same line, so such lines are told apart by counting them.
    """

    def __init__(self, undated: Mapping[str, int] | None = None, last: datetime | None = None) -> None:
        self.undated = dict(undated or {})
        self.last = last

    def read(self, line: bytes) -> Receipt | None:
        """None for a comment or an empty line. Raises `BadRecord`."""
        text = line.removeprefix(codecs.BOM_UTF8).decode(errors="replace").replace("\0", "").strip()
        if not text or text.startswith("#"):
            return None
        fields = _from_json(text) if text.startswith("{") else _from_colons(text)
        values = _values(fields)
        # Fields that hold no secret, so that a recording gives the same key as the file.
        identity = repr([*values.values(), fields.get("pe_taskid"), fields.get("end_time")])
        key = hashlib.blake2b(identity.encode(errors="replace"), digest_size=12).hexdigest()
        if not values["ended"]:
            self.undated[key] = count = self.undated.pop(key, 0) + 1
            if len(self.undated) > MOST_UNDATED:
                del self.undated[next(iter(self.undated))]
            key = f"{key}-{count}"
        self.last = values["ended"] or self.last
        at = values["ended"] or max(filter(None, [self.last, values["submitted"], DAWN]))
        return Receipt(key=key, at=at, **values)


def without_secrets(data: bytes) -> bytes:
    """Blanks out submit command lines, and a first or last line that is cut and so cannot be understood."""

    def blanked(line: bytes) -> bytes:
        try:
            Reader().read(line)
        except BadRecord:
            return b"x" * len(line)
        if line.startswith(b"{"):
            return COMMAND_LINE.sub(lambda found: found[1] + b"x" * len(found[2]), line)
        *kept, rest = line.split(b":", CATEGORY)
        found = AFTER_CATEGORY.fullmatch(rest.decode("latin-1"))
        if not kept or not found or len(more := (found["more"] or "").split(":", 2)) < 3:
            return line
        return line[: -len(more[2])] + b"x" * len(more[2]) if more[2] else line

    return b"\n".join(map(blanked, data.split(b"\n")))


def _from_colons(text: str) -> dict[str, Any]:
    parts = text.split(":", CATEGORY)
    if len(parts) <= CATEGORY or not (rest := AFTER_CATEGORY.fullmatch(parts[CATEGORY])):
        count = text.count(":") + 1
        raise BadRecord(
            f"it has {count} of the {FIELDS} fields" if count < FIELDS else "its last fields are not numbers"
        )
    more = (rest["more"] or "").split(":", 2)
    return {name: parts[at] for name, at in LEFT.items()} | rest.groupdict() | {"deleted_by": "".join(more[1:2])}


def _from_json(text: str) -> dict[str, Any]:
    try:
        fields: dict[str, Any] = json.loads(text)
        for group in fields.get("usage", {}).values():
            fields |= group
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise BadRecord("it is not a whole record in JSON") from error
    if not fields.keys() >= {"job_number", "owner"}:
        raise BadRecord("it has no job_number and owner")
    return fields


def _values(fields: Mapping[str, Any]) -> dict[str, Any]:
    def amount(name: str) -> float:
        try:
            value = float(fields.get(name, 0))
        except (ValueError, TypeError, OverflowError):
            value = math.nan
        if not abs(value) < LARGEST:
            raise BadRecord(f"its {name} is not a number")
        return value

    def word(name: str) -> str:
        text = str(fields.get(name) or "").replace("\0", "").encode(errors="replace").decode()
        return "" if text in ("NONE", "-") else text

    job, task = int(amount("job_number")), int(amount("task_number"))
    return {
        "application": f"{job}.{task}" if task > 0 else str(job),
        "name": word("job_name"),
        "user": word("owner"),
        "project": word("project"),
        "queue": word("qname"),
        "node": word("hostname"),
        "submitted": epoch(amount("submission_time")),
        "started": epoch(amount("start_time")),
        "ended": epoch(amount("end_time")),
        "failed": int(amount("failed")),
        "exit_code": int(amount("exit_status")),
        "slots": int(amount("slots")),
        "wallclock_s": amount("ru_wallclock"),
        "cpu_s": amount("cpu"),
        "peak_memory_mb": amount("maxvmem") / MEGABYTE,
        "part": bool(word("pe_taskid")),
        "request": word("category"),
        "deleted_by": word("deleted_by").partition("@")[0],
    }
