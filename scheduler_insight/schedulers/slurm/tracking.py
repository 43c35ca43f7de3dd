"""Carries jobs from one poll to the next, through their requeues and to their endings."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from msgspec.structs import replace

from scheduler_insight.domain.causes import State
from scheduler_insight.domain.snapshot import AccountingRecord, Application, Node, Run

from .endings.records import OVERLAP, Recent, record_of_row, with_node_trouble
from .endings.runs import MAY_RUN_AGAIN, ended_job, goes_on, incarnation, statement_of, with_run
from .jobs import LiveJobs, is_live
from .reading.listing import Row
from .reading.values import moment

LATE = statement_of("RECORD_LATE", None, {})
# A job that left squeue unseen is given up on when sacct has answered for this long without its record.
PATIENCE = timedelta(minutes=15)


@dataclass
class Tracker:
    now: datetime
    before: Mapping[str, Application]
    nodes: Mapping[str, Node]
    settings: Mapping[str, str]
    live: LiveJobs
    # None while slurmdbd does not answer.
    recent: Recent | None
    has_database: bool

    def applications(self, rows: Iterable[Row]) -> tuple[dict[str, Application], dict[str, str]]:
        """With what is wrong with each row that cannot be read."""
        by_id: defaultdict[str, list[AccountingRecord]] = defaultdict(list)
        for record in sorted(self.recent.records if self.recent else (), key=lambda record: record.at):
            by_id[record.application].append(with_node_trouble(record, self.nodes))
        found, unreadable = {}, {}
        for row in rows:
            try:
                found[row.id] = self._listed(row, by_id.pop(row.id, ()))
            except (ValueError, OverflowError) as error:
                unreadable[row.id] = f"a field is no number: {error}"
        found |= {id_: self._recorded(self.before.get(id_), own) for id_, own in by_id.items()}
        gone = (app for id_, app in self.before.items() if id_ not in found and id_ not in unreadable)
        return found | {app.id: kept for app in gone if (kept := self._unlisted(app))}, unreadable

    def _listed(self, row: Row, records: Sequence[AccountingRecord]) -> Application:
        old, submitted, restarts = self.before.get(row.id), moment(row.submitted), int(row.restarts)
        # A requeue resets the submit time, so a new one means a new job only if there was none.
        if old and (old.user != row.user or (not restarts and old.incarnation != incarnation(submitted))):
            old = None
        records = [one for one in records if one.user == row.user and (restarts or one.submitted == submitted)]
        first = records[0].submitted if records else submitted
        old = old or Application(id=row.id, state=State.UNKNOWN, submitted=first, incarnation=incarnation(first))
        if is_live(row):
            runs = self._with_records(
                old.runs, [one for one in records if restarts and one.started != moment(row.start)]
            )
            return self.live.application(row, old, runs)
        own = with_node_trouble(record_of_row(row, self.now), self.nodes)
        if last := next((one for one in records if one.started == own.started), None):
            # sacct of 22.05 drops 128 from an exit status.
            own = replace(last, exit_code=own.exit_code, facts={**own.facts, **last.facts})
        elif not old.live and old.runs and old.runs[-1].started == own.started:
            return old
        runs = with_run(self._with_records(old.runs, [one for one in records if one is not last]), own, self.settings)
        return self._ended(own, runs, replace(old, name=row.name))

    def _recorded(self, old: Application | None, records: Sequence[AccountingRecord]) -> Application:
        last = records[-1]
        if old and not (old.live or old.statement == LATE or goes_on(old, last.user, last.submitted)):
            old = None
        if (
            old
            and old.live
            and last.facts["state"] in MAY_RUN_AGAIN
            and old.runs[-1:]
            and old.runs[-1].started != last.started
        ):
            return self._unlisted(replace(old, runs=self._with_records(old.runs, records))) or old
        first = Application(id="", state=State.UNKNOWN, name=last.name, submitted=records[0].submitted)
        old = old or replace(first, incarnation=incarnation(first.submitted))
        return self._ended(last, with_run(self._with_records(old.runs, records[:-1]), last, self.settings), old)

    def _with_records(self, runs: tuple[Run, ...], records: Sequence[AccountingRecord]) -> tuple[Run, ...]:
        for record in records:
            if all(run.id != record.key for run in runs):
                runs = with_run(runs, record, self.settings)
        return runs

    def _ended(self, record: AccountingRecord, runs: tuple[Run, ...], old: Application) -> Application:
        last = runs[-1]
        seen = next((run for run in old.runs if run.id == last.id and run.statement), None)
        if seen and seen.statement and last.statement:
            # What squeue and the nodes showed then may be gone by now.
            said, node = seen.statement, seen.node
            code = last.statement.exit_code if said.exit_code is None else said.exit_code
            statement = statement_of(last.statement.text, code, {**last.statement.facts, **said.facts})
            runs = (*runs[:-1], replace(last, statement=statement, state=seen.state, node=node))
        folder = self.recent.folders.get(record.application) if self.recent else None
        usual = f"{folder}/slurm-{record.application}.out" if folder else old.error_file
        return replace(ended_job(record, runs, old), scheduler_state=str(record.facts["state"]), error_file=usual)

    def _unlisted(self, app: Application) -> Application | None:
        """One that has ended stays for as long as sacct may bring it up again."""
        if app.live:
            return self._left(app)
        age = self.now - (app.ended or self.now)
        if app.statement != LATE:
            return app if age < 2 * OVERLAP and not app.vanished else None
        given_up = self.recent is not None and age > PATIENCE
        return replace(app, statement=None, vanished=True) if given_up else app

    def _left(self, app: Application) -> Application:
        kept = ("id", "incarnation", "name", "user", "queue", "project", "array", "submitted", "started")
        runs = tuple(replace(run, state=State.UNKNOWN) if run.state == State.RUNNING else run for run in app.runs)
        return Application(
            state=State.UNKNOWN,
            scheduler_state="gone",
            ended=self.now,
            runs=runs,
            statement=LATE if self.has_database else None,
            vanished=not self.has_database,
            **{name: getattr(app, name) for name in kept},
        )
