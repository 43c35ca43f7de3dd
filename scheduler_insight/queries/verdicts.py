"""Questions that are answered from a stored snapshot when they are asked, rather than at each poll."""

import math
import threading
from collections.abc import Iterator
from datetime import datetime
from functools import cached_property, lru_cache

from django.db.models import Q
from msgspec.structs import replace

from scheduler_insight.catalogue.queries import catalogue_for
from scheduler_insight.clusters.queries import last_stored, stored_snapshot, unpacked
from scheduler_insight.clusters.state import ClusterState
from scheduler_insight.domain.causes import Cause
from scheduler_insight.domain.rules import Catalogue
from scheduler_insight.domain.verdict import Evidence, Gauge, Verdict
from scheduler_insight.explain.budget import SearchBudget
from scheduler_insight.explain.model import WaitModel
from scheduler_insight.explain.node_fits import NodeFits, under_verdict
from scheduler_insight.explain.verdicts import explain_one
from scheduler_insight.explain.waits import WaitExplainer
from scheduler_insight.explain.whatif import SharedFix, fix_for_all
from scheduler_insight.jobs.live import span_at
from scheduler_insight.jobs.masking import Own, masked
from scheduler_insight.jobs.sizing import peaks_of, with_own_history
from scheduler_insight.jobs.verdicts import DatedVerdict, dated
from scheduler_insight.jobs.view import JobView
from scheduler_insight.schedulers import SCHEDULERS

# The source of the evidence that dates a rewound verdict's holders and limits.
SNAPSHOT = "snapshot"
MAX_GAUGES = 12


class LoadedSnapshot:
    """One snapshot, ready for questions. Its model remembers answers, so one thread asks at a time."""

    def __init__(self, stored: bytes) -> None:
        self.snapshot = unpacked(stored)
        self._wait_model = SCHEDULERS[self.snapshot.kind].wait_model
        self._lock = threading.Lock()
        self._explainers: dict[str, WaitExplainer] = {}
        self._searching = threading.Lock()
        self._with_fixes: dict[tuple[str, str], Verdict] = {}
        self._for_all: dict[tuple[str, ...], SharedFix | None] = {}

    @cached_property
    def _model(self) -> WaitModel:
        return self._wait_model(self.snapshot)

    def verdict(self, row: JobView, catalogue: Catalogue) -> Verdict | None:
        """Without searching for fixes. None if the application was not live in it."""
        app = self.snapshot.applications.get(row.scheduler_id)
        if not app or not app.live or app.incarnation != row.incarnation:
            return None
        with self._lock:
            if catalogue.version not in self._explainers:
                self._explainers = {catalogue.version: WaitExplainer(self._model, catalogue)}
            return self._explainers[catalogue.version].explain(app, SearchBudget(0))

    def node_fits(self, id_: str, cause: Cause) -> NodeFits | None:
        with self._lock:
            found = self._model.node_fits(self.snapshot.applications[id_])
        return under_verdict(found, cause) if found else None

    def with_fixes(self, id_: str, catalogue: Catalogue) -> Verdict:
        """The search can take seconds, so all who look at one application share it."""
        with self._searching:
            if (key := (id_, catalogue.version)) not in self._with_fixes:
                self._with_fixes[key] = explain_one(self._wait_model(self.snapshot), catalogue, id_)
            return self._with_fixes[key]

    def fix_for_all(self, ids: tuple[str, ...]) -> SharedFix | None:
        with self._searching:
            if ids not in self._for_all:
                model = self._wait_model(self.snapshot)
                apps = [
                    app
                    for id_ in ids
                    if (app := self.snapshot.applications.get(id_)) and app.live and model.blockers(app)
                ]
                simulator = model.simulator()
                self._for_all[ids] = fix_for_all(simulator, apps) if simulator and apps and apps[0].requests else None
            return self._for_all[ids]

    def limits(self, user: str) -> list[Gauge]:
        """Those that one more small job of that user would have to pass, the fullest first."""
        with self._lock:
            found = {(g.title, g.queue): g for g in self._model.limits_of(user) if math.isfinite(g.cap)}
        return sorted(found.values(), key=lambda g: (not g.blocks, -g.used / (g.cap or 1)))[:MAX_GAUGES]


_loaded, _unpacking = lru_cache(maxsize=2)(LoadedSnapshot), threading.Lock()


def load_snapshot(stored: bytes) -> LoadedSnapshot:
    """Requests that come together after a poll get the same one."""
    with _unpacking:
        return _loaded(stored)


def loaded_snapshot(state: ClusterState) -> LoadedSnapshot | None:
    return load_snapshot(stored) if (stored := last_stored(state)) else None


def full_verdict(state: ClusterState, job: JobView) -> DatedVerdict:
    """With its fixes, even where the poll had no effort left for them. At a past moment, with its holders."""
    verdict = job.verdict
    if state.at:
        return _retold(state, job) if job.live else verdict
    loaded = loaded_snapshot(state) if verdict.fixes_deferred else None
    if loaded and (app := loaded.snapshot.applications.get(job.scheduler_id)) and app.live:
        searched = loaded.with_fixes(app.id, catalogue_for(state.cluster))
        verdict = job.with_forecast(dated(searched, verdict.since, verdict.as_of))
    cuts = any(fix.risk == "may-fail" for fix in verdict.fixes)
    return with_own_history(verdict, peaks_of(state, job)) if cuts else verdict


def for_reader(state: ClusterState, jobs: list[JobView], own: Own, *, holders: bool = False) -> list[JobView]:
    """The jobs of a list, each with its verdict as this reader may see it.

    The holders of the past are not stored. If asked for, the last snapshot before the moment adds them.
    """
    if holders and state.at and any(job.verdict.blocker for job in jobs) and (loaded := loaded_snapshot(state)):
        catalogue = catalogue_for(state.cluster)
        for job in jobs:
            job.verdict = _with_numbers(job, job.verdict, loaded, catalogue) or job.verdict
    for job in jobs:
        job.verdict = masked(own, job.verdict)
    return jobs


def node_fits(state: ClusterState, job: JobView) -> tuple[NodeFits | None, datetime | None]:
    """With the time of their poll, which is None if no kept poll shows the wait that its verdict tells of."""
    catalogue = catalogue_for(state.cluster)
    for loaded in _snapshots_around(state, job):
        if _same_wait(job, job.verdict, loaded, catalogue):
            return loaded.node_fits(job.scheduler_id, job.verdict.cause), loaded.snapshot.at
    return None, None


def _retold(state: ClusterState, job: JobView) -> DatedVerdict:
    if (told := job.verdict).cause == Cause.NONE:
        return told
    catalogue = catalogue_for(state.cluster)
    retold = (_with_numbers(job, told, loaded, catalogue) for loaded in _snapshots_around(state, job))
    return next(filter(None, retold), told)


def _snapshots_around(state: ClusterState, job: JobView) -> Iterator[LoadedSnapshot]:
    """A wait that began after the last kept snapshot may have lasted until the next."""
    if loaded := loaded_snapshot(state):
        yield loaded
    if state.at:
        end = span.ended_at if (span := span_at(state.cluster, job.stored, state.now.timestamp())) else None
        later = state.cluster.polls.filter(Q(at__lt=end) if end else Q(), at__gt=state.now).order_by("at", "pk")
        if stored := stored_snapshot(later):
            yield load_snapshot(stored)


def _same_wait(row: JobView, told: Verdict, loaded: LoadedSnapshot, catalogue: Catalogue) -> Verdict | None:
    """The snapshot's verdict, if the same thing was in the way in it."""
    again = loaded.verdict(row, catalogue) if row.live else None
    return again if again and (again.cause, again.blocker) == (told.cause, told.blocker) else None


def _with_numbers(
    row: JobView, told: DatedVerdict, loaded: LoadedSnapshot, catalogue: Catalogue
) -> DatedVerdict | None:
    """The sentence stays as it was told. Only a snapshot in which the same thing was in the way adds to it."""
    if not (again := _same_wait(row, told, loaded, catalogue)):
        return None
    at = loaded.snapshot.at
    said = (replace(item, at=item.at or at) for item in again.evidence if item.source != "numbers")
    kept = ("holders", "holder_count", "limits", "funnel", "further", "assumptions")
    return replace(
        told,
        evidence=(Evidence(SNAPSHOT, "The holders, limits and nodes of a kept poll.", at), *said),
        **{name: getattr(again, name) for name in kept},
    )
