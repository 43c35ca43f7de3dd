"""One poll of a Mesos cluster."""

from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from itertools import chain

import msgspec
from msgspec.structs import replace

from scheduler_insight.domain import resources, wording
from scheduler_insight.domain.causes import State
from scheduler_insight.domain.snapshot import Application, Sharing, Snapshot
from scheduler_insight.schedulers.doubts import ListingCheck
from scheduler_insight.schedulers.lastgood import LastGood
from scheduler_insight.sources.base import ErrorKind, Source, SourceError

from . import frameworks
from .agents import read_agents
from .holdings import Piece, pieces_of, reservations_of
from .kept import find_kept
from .master import Master, Replies
from .metrics import Figures
from .notes import FrameworkNote, Notes, notes_of
from .offers import history
from .payload import Framework, MasterState, our_name, rounded
from .roles import as_queues, as_settings, read_roles
from .tasks import TaskReader, completed_mark, completed_since

KIND = "mesos"
# An ending is read again for this long, since its reason may come later.
LATELY = timedelta(minutes=15)
# An agent that comes back within this time brings its tasks back under their old numbers.
VANISHED_KEPT = timedelta(days=1)
AGENTS_RETURN_WITHIN = timedelta(minutes=10)
UNLISTED = "UNLISTED"


def collect(source: Source, before: Snapshot | None, stated: Mapping[str, str]) -> Snapshot:
    """From the master that leads, starting with the one that last did."""
    failures = []
    for endpoint in sorted(source.endpoints, key=lambda endpoint: not before or endpoint != before.endpoint):
        at = source.now()
        last_good, doubts = LastGood(before, at), ListingCheck(before)
        try:
            replies = Master(source, endpoint, last_good).read()
        except SourceError as error:
            failures.append(error)
            continue
        snapshot = _snapshot(replies, before or Snapshot(at=at, kind=KIND), at, last_good, doubts)
        return doubts.noted_in(last_good.noted_in(replace(snapshot, endpoint=endpoint)))
    # A master that does not lead is as it should be, so what went wrong with another says more.
    raise next((error for error in failures if error.trouble != ErrorKind.STANDBY), failures[0])


def probe(source: Source) -> list[str]:
    found = []
    for endpoint in source.endpoints:
        last_good = LastGood(None, source.now())
        try:
            state = Master(source, endpoint, last_good).read().state
        except SourceError as error:
            found.append(str(error))
            continue
        sizes = (
            f"{wording.counted(len(state.slaves), 'agent')} and {wording.counted(len(state.frameworks), 'framework')}"
        )
        found += [f"{endpoint} leads: Mesos {state.version}, {sizes}.", *last_good.notices]
    return found


def _snapshot(replies: Replies, before: Snapshot, at: datetime, last_good: LastGood, doubts: ListingCheck) -> Snapshot:
    state, figures, old = replies.state, Figures(replies.metrics), notes_of(before)
    reservations = reservations_of(state, replies.tasks) if replies.tasks else old.reservations
    pieces = pieces_of(state, reservations)
    kept = find_kept(replies, chain(*pieces.values()), before, old, last_good, doubts)
    kept_notes = {id_: old.frameworks[id_] for id_ in kept.frameworks}
    agent_of = {note.node: id_ for id_, note in old.agents.items()}
    for task in kept.tasks.values():
        piece = Piece(agent_of.get(task.runs[-1].node, ""), task.queue, task.holding, task.holding, True, None)
        pieces.setdefault(task.part_of, []).append(piece)
    same_master = old.master == state.id
    if old.master and not same_master:
        # Counters start again, and offer ids mean nothing.
        old = replace(old, frameworks={}, refused={}, completed=None)
    nodes, agents = read_agents(replies, chain(*pieces.values()), before.nodes, kept.agents)
    named = {task.slave_id for f in _all(state) for task in (*f.tasks, *f.unreachable_tasks, *f.completed_tasks)}
    named |= {agent.id for agent in state.recovered_slaves or ()}
    framework_notes = kept_notes | {
        f.id: history.note_framework(f, pieces[f.id], figures, old.frameworks.get(f.id, FrameworkNote()), at)
        for f in state.frameworks
    }
    subscribed = (role for note in framework_notes.values() for role in note.roles)
    notes = Notes(
        master=state.id,
        agents=agents,
        frameworks=framework_notes,
        roles=read_roles(replies, figures, chain(*pieces.values()), subscribed, old.roles, kept.roles),
        quota_known=replies.roles is not None or old.quota_known,
        recovering=_recovering(state, at),
        nodes={id_: node for id_, node in old.nodes.items() if id_ in named} | {i: a.node for i, a in agents.items()},
        refused=dict(figures.refused) if figures.read else None,
        reservations=reservations,
        completed={id_: mark for id_, mark in (old.completed or {}).items() if id_ in kept.frameworks}
        | {f.id: completed_mark(f) for f in _all(state)},
    )

    known = before.applications
    live = [
        *(frameworks.subscribed(f, pieces[f.id], known.get(f.id)) for f in state.frameworks),
        *kept.frameworks.values(),
    ]
    ended = [frameworks.completed(f, known.get(f.id)) for f in state.completed_frameworks]
    reader = TaskReader(replies.tasks, state.slaves, notes.nodes, known, at)
    tasks: list[Application] = []
    for framework in _all(state):
        news = () if old.completed is None else completed_since(framework, old.completed.get(framework.id))
        tasks += reader.read(framework, since=before.at - LATELY if same_master else None, newly_completed=news)
    apps = {app.id: app for app in (*ended, *live, *tasks, *kept.tasks.values())}
    apps |= {app.id: app for app in _unlisted(known, apps, notes.recovering, at)}
    launched = {task.part_of for task in tasks if _last_run(task) != _last_run(known.get(task.id))}
    notes = history.with_refusals(notes, old, launched, at)

    total = rounded(resources.total(nodes[agent.node].total for agent in agents.values()))
    excluded = state.flags.get("fair_sharing_excluded_resource_names", "").strip("{ }").split(",")
    return Snapshot(
        at=at,
        kind=KIND,
        version=state.version,
        queues=as_queues(notes.roles, live, total),
        nodes=nodes,
        applications=apps,
        attempts=tuple(history.attempts(notes, old, at)),
        settings={f"--{name}": value for name, value in state.flags.items()} | as_settings(notes.roles),
        metrics=figures.cluster if figures.read else before.metrics,
        notices=tuple(_notices(state, figures, notes)),
        sharing=Sharing(
            total=total,
            weights={name: role.weight for name, role in notes.roles.items()},
            excluded=tuple(our_name(name.strip()) for name in excluded if name.strip()),
            # They are compared with ours, which takes figures of one moment.
            published={} if state.unreadable else figures.shares,
        ),
        cursor=msgspec.to_builtins(notes),
    )


def _all(state: MasterState) -> list[Framework]:
    return [*state.completed_frameworks, *state.frameworks]


def _last_run(task: Application | None) -> int:
    return task.runs[-1].number if task and task.runs else 0


def _recovering(state: MasterState, at: datetime) -> bool:
    if state.recovered_slaves is not None and state.flags.get("registry") != "in_memory":
        return bool(state.recovered_slaves)
    # Such a master cannot say which agents it awaits.
    return not state.slaves and at.timestamp() - state.elected_time < AGENTS_RETURN_WITHIN.total_seconds()


def _unlisted(
    known: Mapping[str, Application], listed: Mapping[str, Application], recovering: bool, at: datetime
) -> Iterator[Application]:
    """A master that has forgotten something has not seen it end."""
    for app in (app for app in known.values() if app.id not in listed):
        if app.live and recovering:
            yield replace(app, held={}, held_in={}, scheduler_state=UNLISTED)
        elif app.live:
            runs = tuple(
                replace(run, state=State.UNKNOWN, statement=None) if run.state == State.RUNNING else run
                for run in app.runs
            )
            yield replace(
                app, state=State.UNKNOWN, vanished=True, ended=at, held={}, held_in={}, runs=runs, statement=None
            )
        elif app.state == State.UNKNOWN and app.ended and at - app.ended < VANISHED_KEPT:
            yield app


def _notices(state: MasterState, figures: Figures, notes: Notes) -> Iterator[str]:
    if notes.recovering:
        yield "The master has just taken over and still awaits agents; what ran on them is shown as it was last seen."
    if figures.cluster.get("master/frameworks_active", 0) and not state.flags:
        yield "The master's ACLs hide its flags, and perhaps frameworks and roles; let the collector view all."
    if "random" in (state.flags.get("role_sorter"), state.flags.get("framework_sorter")):
        yield "The master uses the random sorter, so it does not offer in DRF order."
