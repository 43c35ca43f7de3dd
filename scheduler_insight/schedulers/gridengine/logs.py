"""The file that a job wrote its errors to, as qsub's -e, -o, -j and -cwd name it."""

import posixpath
from string import Template

from scheduler_insight.domain.snapshot import Application, LoggedError
from scheduler_insight.schedulers.logs import LogReader
from scheduler_insight.sources.base import SourceError


class JobFileReader(LogReader):
    def read(self, app: Application) -> LoggedError:
        job, _, task = app.id.partition(".")
        names = {"JOB_ID": job, "TASK_ID": task or "undefined", "JOB_NAME": app.name, "USER": app.user, "HOME": "~"}
        path = Template(app.error_file).safe_substitute(names, HOSTNAME=app.runs[-1].node)
        path, of_task = posixpath.join("~", path.removeprefix("~/")), f".{task}" if task else ""
        # A folder gets a file of the usual name, and nothing shows whether a path without a last slash is one.
        inside = [posixpath.join(path, f"{app.name}.{stream}{job}{of_task}") for stream in "eo"]
        named = [] if path.endswith("/") else [path + of_task * app.error_file.endswith(".o$JOB_ID")]
        failures = []
        for candidate in (*named, *inside):
            try:
                return self.read_file(app, candidate)
            except SourceError as error:
                failures.append(error)
        raise failures[0]
