"""Attempts to place an application's master. Activities leave these out, but its text and its runs show them."""

from collections.abc import Iterator, Mapping

from scheduler_insight.domain import regex
from scheduler_insight.domain.snapshot import Application, Attempt

from .statements import NOT_ACTIVATED

DETAILS = regex.compile(r" +(Details :|Max share of queue:)")


def master_attempts(apps: Mapping[str, Application], before: Mapping[str, Application]) -> Iterator[Attempt]:
    for app in apps.values():
        last = before.get(app.id)
        said = app.statement if app.live and (not last or last.diagnostics != app.diagnostics) else None
        if said and said.at and (reason := said.text.partition(f"{NOT_ACTIVATED}.")[2].strip()):
            text = DETAILS.sub(lambda found: f"\n{found[1]}", reason)
            # The text is dated to the second, which can put it before the submission.
            yield Attempt(
                at=max(said.at, app.submitted or said.at),
                level="application",
                outcome="held back",
                text=text,
                application=app.id,
                queue=app.queue,
            )
        known = {run.number for run in last.runs if run.started} if last else set()
        for run in app.runs:
            if run.started and run.node and run.number not in known:
                yield Attempt(
                    at=run.started,
                    level="node",
                    outcome="allocated",
                    text="The application's master",
                    application=app.id,
                    queue=app.queue,
                    node=run.node,
                )
