"""Earlier attempts, each with its own diagnostics. Only an application that was retried costs calls."""

from collections.abc import Mapping

from msgspec.structs import replace

from scheduler_insight.domain.causes import State
from scheduler_insight.domain.snapshot import Application, Run

from .applications import attempt_id
from .manager import API, Manager
from .payload import Payload, items, moment, text, unwrapped, whole
from .statements import of_attempt

# Lists and single attempts, together. An attempt that 3.5.0 can only write as XML takes a second call.
BUDGET = 12
MOST_OWED = 500


class RunReader:
    def __init__(self, manager: Manager) -> None:
        self._manager = manager
        self._left = BUDGET

    def complete(self, apps: Mapping[str, Application], before: Mapping[str, Application]) -> dict[str, Application]:
        """Ended applications whose attempts the budget has not reached stay in the snapshot until it does."""
        owed = [app for app in before.values() if not app.live and not app.runs_complete and app.id not in apps]
        return {app.id: self._with_runs(app, before.get(app.id)) for app in [*owed[:MOST_OWED], *apps.values()]}

    def _with_runs(self, app: Application, before: Application | None) -> Application:
        runs = {run.number: run for run in before.runs} if before else {}
        for latest in app.runs[-1:]:
            known = runs.get(latest.number)
            runs[latest.number] = replace(latest, started=latest.started or (known.started if known else None))
        # Without a latest run, the application is between two attempts, or has had none.
        current = app.runs[-1].number if app.runs else max(runs, default=1 if app.started else 0) + 1
        settled = {run.number for run in runs.values() if run.state != State.RUNNING}
        unread = [n for n in range(max(current - BUDGET, 1), current) if n not in settled]
        untimed = current > 1 and app.runs and not (before and any(run.number == current for run in before.runs))
        complete = app.redacted or not (unread or untimed) or self._read(app, runs, unread)
        if not runs and complete:
            return app
        return replace(app, runs=tuple(run for _, run in sorted(runs.items())), runs_complete=complete)

    def _read(self, app: Application, runs: dict[int, Run], unread: list[int]) -> bool:
        if self._left < 2 or self._manager.gave_up:
            return False
        listing = unwrapped(self._detail(f"{app.id}/appattempts"), "appAttempts")
        reports = {whole(report.get("id")): report for report in items(listing, "appAttempt")}
        for number, run in runs.items():
            runs[number] = replace(run, started=run.started or moment(reports.get(number, {}).get("startTime")))
        for number in unread:
            if self._left < 1:
                return False
            own = unwrapped(self._detail(f"{app.id}/appattempts/{attempt_id(app.id, number)}"), "appAttempt")
            if self._manager.gave_up:
                return False
            known = runs.get(number) or Run(number=number, id=attempt_id(app.id, number))
            runs[number] = _earlier(known, reports.get(number, {}), own)
        return True

    def _detail(self, path: str) -> Payload | None:
        self._left -= 1
        return self._manager.detail(f"{API}/apps/{path}")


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
