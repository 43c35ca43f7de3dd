"""The file that a job wrote its errors to."""

from contextlib import suppress

from scheduler_insight.domain import regex
from scheduler_insight.domain.causes import State
from scheduler_insight.domain.snapshot import Application, LoggedError
from scheduler_insight.schedulers.logs import LogReader
from scheduler_insight.sources.base import ErrorKind, SourceError

from . import commands

PATHS = regex.compile(r" StdErr=(.*?) ?StdIn=.* StdOut=(.*?)(?: [A-Z]\w*=.*)? *$")
PLACEHOLDER = regex.compile(r"%(\d?\d?)([%AaJjNux])")


class OutputFileReader(LogReader):
    @staticmethod
    def worth_reading(app: Application) -> bool:
        return app.state == State.FAILED and app.scheduler_state == "FAILED" and bool(app.started)

    def read(self, app: Application) -> LoggedError:
        """slurmctld knows the path for as long as it lists the job. After that, only the usual one can be tried."""
        path = app.error_file
        with suppress(SourceError):
            shown = commands.printed(self.source, f"scontrol --oneliner show job {app.id}").strip()
            if " StdErr=" in shown and (found := PATHS.match(shown[shown.rindex(" StdErr=") :])):
                path = _filled_in(found[1] or found[2], app, shown.partition(" ")[0].removeprefix("JobId="))
        if not path:
            raise SourceError(ErrorKind.NOT_FOUND, "Slurm no longer knows where the job wrote its output.")
        return self.read_file(app, path)


def _filled_in(path: str, app: Application, number: str) -> str:
    array, _, task = app.id.partition("_")
    values = {
        "%": "%",
        "A": array,
        "a": task,
        "J": number,
        "j": number,
        "N": app.runs[-1].node,
        "u": app.user,
        "x": app.name,
    }
    return PLACEHOLDER.sub(lambda found: values[found[2]].zfill(int(found[1] or 0)), path)
