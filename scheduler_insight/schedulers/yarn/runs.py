"""Earlier attempts, each with its own diagnostics. Only an application that was retried costs calls."""

from collections.abc import Mapping
from datetime import timedelta

from msgspec.structs import replace

from scheduler_insight.domain.causes import State
from scheduler_insight.domain.snapshot import Application, Run
from scheduler_insight.schedulers.lastgood import CLOSED
from scheduler_insight.sources.base import ErrorKind

from .applications import attempt_id
from .manager import API, Manager
from .payload import Payload, items, moment, text, unwrapped, whole
from .statements import of_attempt

# Lists and single attempts, together. An attempt that 3.5.0 can only write as XML takes a second call.
BUDGET = 12
MAX_OWED = 500
PART = "the earlier attempts of applications"
# An attempt whose call keeps failing must not use up the budget for ever.
RETRIED_FOR = timedelta(hours=1)


class RunReader:
    def __init__(self, manager: Manager) -> None:
        self._manager = manager
        self._left = BUDGET

    def complete(self, apps: Mapping[str, Application], before: Mapping[str, Application]) -> dict[str, Application]:
        """Ended applications whose attempts the budget has not reached stay in the snapshot until it does."""
        owed = [app for app in before.values() if not app.live and not app.runs_complete and app.id not in apps]
        return {app.id: self._with_runs(app, before.get(app.id)) for app in [*owed[:MAX_OWED], *apps.values()]}

    def _with_runs(self, app: Application, before: Application | None) -> Application:
        runs = {run.number: run for run in before.runs} if before else {}
        for latest in app.runs[-1:]:
            known = runs.get(latest.number)
            runs[latest.number] = replace(latest, started=latest.started or (known.started if known else None))
        # Without a latest run, the application is between two attempts, or has had none.
        current = app.runs[-1].number if app.runs else max(runs, default=1 if app.started else 0) + 1
        settled = {run.number for run in runs.values() if run.state != State.RUNNING}
        unread = [n for n in range(max(current - BUDGET, 1), current) if n not in settled]
        timed = before and before.runs_complete and any(run.number == current for run in before.runs)
        untimed = current > 1 and app.runs and not timed
        complete = app.redacted or not (unread or untimed) or self._read(app, runs, unread)
        if not runs and complete:
            return app
        return replace(app, runs=tuple(run for _, run in sorted(runs.items())), runs_complete=complete)

    def _read(self, app: Application, runs: dict[int, Run], unread: list[int]) -> bool:
        if self._left < 2 or (listing := self._detail(app, "appattempts", "appAttempts")) is None:
            return False
        reports = {whole(report.get("id")): report for report in items(listing, "appAttempt")}
        for number, run in runs.items():
            runs[number] = replace(run, started=run.started or moment(reports.get(number, {}).get("startTime")))
        for number in unread:
            path = f"appattempts/{attempt_id(app.id, number)}"
            if self._left < 1 or (own := self._detail(app, path, "appAttempt")) is None:
                return False
            known = runs.get(number) or Run(number=number, id=attempt_id(app.id, number))
            runs[number] = _earlier(known, reports.get(number, {}), own)
        return True

    def _detail(self, app: Application, path: str, root: str) -> Payload | None:
        """None if a later poll should ask again. Empty if YARN does not have it."""
        self._left -= 1
        reply = self._manager.detail(PART, f"{API}/apps/{app.id}/{path}")
        if not isinstance(reply, ErrorKind):
            return unwrapped(reply, root)
        long_ago = app.ended and self._manager.began - app.ended > RETRIED_FOR
        return {} if reply in CLOSED or (long_ago and reply == ErrorKind.UNREADABLE) else None


def _earlier(run: Run, listed: Payload, own: Payload) -> Run:
    diagnostics = text(own.get("diagnosticsInfo"))
    return replace(
        run,
        node=text(listed.get("nodeId")) or run.node,
        state=State.KILLED if own.get("appAttemptState") == "KILLED" else State.FAILED,
        started=run.started or moment(listed.get("startTime")),
        ended=moment(listed.get("finishedTime") or own.get("finishedTime")),
        logs_url=text(listed.get("logsLink")) or run.logs_url,
        diagnostics=diagnostics,
        statement=of_attempt(diagnostics, {}) if diagnostics else None,
    )
