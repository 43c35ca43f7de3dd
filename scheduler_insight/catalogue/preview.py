"""Which verdicts a change to the catalogue would change, before it is saved."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import islice

from msgspec import Struct

from scheduler_insight.clusters.models import Cluster
from scheduler_insight.clusters.snapshots import latest_snapshot
from scheduler_insight.clusters.state import state_at
from scheduler_insight.domain import snapshot as seen
from scheduler_insight.domain.causes import Cause
from scheduler_insight.domain.rules import Catalogue
from scheduler_insight.domain.verdict import Verdict
from scheduler_insight.explain.endings import explain_ending
from scheduler_insight.explain.verdicts import explain
from scheduler_insight.jobs.lists import ended_jobs
from scheduler_insight.jobs.store import load
from scheduler_insight.schedulers import SCHEDULERS

from . import layers, store
from .checks import MATCHES_ALL, has_condition, problems
from .layers import Edits
from .store import Difference

MAX_ENDINGS = 5000
MAX_SHOWN = 20


class VerdictBrief(Struct, frozen=True):
    cause: Cause
    rule: str | None
    summary: str

    @classmethod
    def of(cls, verdict: Verdict) -> "VerdictBrief":
        return cls(verdict.cause, verdict.rule, verdict.summary)


class VerdictChange(Struct, frozen=True):
    cluster: str
    id: str
    name: str
    before: VerdictBrief
    after: VerdictBrief


class Preview(Struct, frozen=True):
    rules: list[Difference]
    warnings: list[str]
    examined: int
    changed: int
    # The first few that would change, newest first.
    verdicts: list[VerdictChange]
    # Older endings than those examined exist, and will be read again too.
    partial: bool


class Outcome(Struct, frozen=True):
    # Null after a dry run, or if nothing differed.
    change: int | None
    preview: Preview


def preview(old: Edits, new: Edits, warnings: Iterable[str] = ()) -> Preview:
    examined, partial = 0, False
    shifts: list[VerdictChange] = []
    for cluster in Cluster.objects.all():
        before, after = (layers.catalogue(cluster.kind, edits, cluster.name) for edits in (old, new))
        if before.version == after.version:
            continue
        pairs = list(islice(_endings(cluster, after), MAX_ENDINGS))
        partial |= len(pairs) == MAX_ENDINGS
        pairs += _live(cluster, before, after)
        examined += len(pairs)
        shifts += [pair for pair in pairs if pair.before != pair.after]
    steps = store.steps_between(old, new)
    catalogues = cache(lambda kind, cluster: layers.catalogue(kind, new, cluster))
    warnings = [
        *warnings,
        *(warning for step in steps for warning in _shadowed(step.key, step.cluster, new, catalogues)),
        *_unsuited({step.key for step in steps}, new),
    ]
    return Preview([*map(store.difference, steps)], warnings, examined, len(shifts), shifts[:MAX_SHOWN], partial)


def _endings(cluster: Cluster, catalogue: Catalogue) -> Iterator[VerdictChange]:
    for job in load(cluster, ended_jobs(state_at(cluster)).order_by("-since", "-pk")[:MAX_ENDINGS]):
        app = job.detail.app
        yield VerdictChange(
            cluster.name,
            app.id,
            app.name,
            VerdictBrief.of(job.detail.ending),
            VerdictBrief.of(explain_ending(app, catalogue)),
        )


def _live(cluster: Cluster, before: Catalogue, after: Catalogue) -> Iterator[VerdictChange]:
    """These change at the next poll, which a recording does not have."""
    if cluster.recording or not (snapshot := latest_snapshot(cluster)):
        return
    model = cluster.scheduler.wait_model(snapshot)
    old, new = (explain(model, catalogue, with_fixes=False) for catalogue in (before, after))
    for app in snapshot.applications.values():
        if app.live:
            yield VerdictChange(
                cluster.name, app.id, app.name, VerdictBrief.of(old[app.id]), VerdictBrief.of(new[app.id])
            )


def _unsuited(keys: set[str], edits: Edits) -> Iterator[str]:
    """A cluster's edit was checked against the rule as it was then."""
    for (cluster, key), edit in edits.items():
        if cluster and key in keys and (entry := layers.entry_of(edit.scheduler, key, edits, cluster)):
            found = problems(entry.rule, SCHEDULERS[edit.scheduler])
            below = layers.entry_of(edit.scheduler, key, edits)
            if not has_condition(entry.rule) and below and has_condition(below.rule):
                found["pattern"] = MATCHES_ALL
            yield from (f"{key} for {cluster} needs mending. {name}: {said}" for name, said in found.items())


def _shadowed(key: str, cluster: str, edits: Edits, catalogues: Callable[[str, str], Catalogue]) -> Iterator[str]:
    if not (edit := edits.get((cluster, key))):
        return
    catalogue = catalogues(edit.scheduler, cluster)
    for rule in (rule for rule in catalogue.rules if rule.key == key):
        for example in rule.examples:
            statement = seen.Statement(
                families=(rule.family,), text=example, exit_code=next(iter(rule.exit_codes), None)
            )
            first = catalogue.match(statement)
            if first and catalogue.rules.index(first.rule) < catalogue.rules.index(rule):
                yield f"{first.rule.key} is tried first and takes an example of {key}. Move one of them."
                return
