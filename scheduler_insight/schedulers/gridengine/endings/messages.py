"""What the daemons' messages files say about jobs that have just ended."""

from collections.abc import Iterable
from contextlib import suppress

from scheduler_insight.domain import ranges, regex
from scheduler_insight.sources.base import Source, SourceError

TAIL_BYTES = 1 << 20
MAX_HOSTS = 4
CALLS = 1 + MAX_HOSTS
JOB = regex.compile(r'\b(?:job|job-array task|of job) "?(\d+)(?:\.(\d+))?\b')
TASKS = regex.compile(r"job-array tasks ([\d,:-]+)")
DELETED = regex.compile(r"^(\S+) (?:has registered .* for deletion|has deleted job|forced the deletion of)")
FAILED = regex.compile(r"failed on host (\S+) .*? because: (.*)")
ENFORCED = regex.compile(r'exceeds job .*limit "(?P<resource>\w+)"|exceeded (?P<kind>hard|soft) wallclock')
SHEPHERD_KILLED = regex.compile(r"shepherd of job \S+ died through signal = (\d+)")


class Messages:
    def __init__(self) -> None:
        # By job number: the tasks that a line is about, the host whose file has it, and its text.
        self._lines: dict[str, list[tuple[str, str, str]]] = {}

    def read(self, source: Source, hosts: Iterable[str]) -> None:
        """The files are often on other machines, and the verdicts stand without them."""
        for host in ("", *list(dict.fromkeys(hosts))[:MAX_HOSTS]):
            with suppress(SourceError):
                piece = source.read(f"{host}/messages" if host else "messages", -TAIL_BYTES, TAIL_BYTES)
                for line in piece.data.decode(errors="replace").replace("\0", "").splitlines():
                    if "job" in line and (job := JOB.search(text := line.split("|", 4)[-1])):
                        tasks = found[1] if "tasks" in text and (found := TASKS.search(text)) else job[2] or ""
                        self._lines.setdefault(job[1], []).append((tasks, host, text))

    def last(self, id_: str, pattern: regex.Pattern, host: str = "") -> regex.Match | None:
        """In the file of one host, or in the qmaster's."""
        return next(iter(self._all(id_, pattern, host)), None)

    def failure(self, id_: str, host: str) -> str:
        return next((found[2] for found in self._all(id_, FAILED, "") if found[1] == host), "")

    def _all(self, id_: str, pattern: regex.Pattern, host: str) -> list[regex.Match]:
        job, _, task = id_.partition(".")
        return [
            found
            for tasks, source, text in reversed(self._lines.get(job, ()))
            if source == host
            and (not (task and tasks) or ranges.holds(tasks, int(task)))
            and (found := pattern.search(text))
        ]


def about_jobs_only(data: bytes) -> bytes:
    """For a recording. Other lines can echo a site's settings and scripts."""
    patterns = (DELETED, FAILED, ENFORCED, SHEPHERD_KILLED)

    def kept(line: bytes) -> bytes:
        text = line.decode(errors="replace").split("|", 4)[-1]
        return line if any(pattern.search(text) for pattern in patterns) else b" " * len(line)

    return b"\n".join(map(kept, data.split(b"\n")))
