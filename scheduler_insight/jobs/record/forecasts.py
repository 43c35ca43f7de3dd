"""Tells the forecaster what has happened since the poll before, and takes a first forecast for each new wait."""

import uuid
from collections.abc import Iterator, Mapping
from datetime import datetime
from operator import itemgetter

from django.db import transaction

from scheduler_insight.clusters.models import Cluster
from scheduler_insight.domain import resources
from scheduler_insight.domain.causes import State
from scheduler_insight.domain.snapshot import Application, Snapshot
from scheduler_insight.domain.verdict import Verdict
from scheduler_insight.forecast import WaitForecaster
from scheduler_insight.jobs import store
from scheduler_insight.jobs.forecasts import NONE_BECAUSE, Sized, resumed, sized
from scheduler_insight.jobs.live import stored_listing
from scheduler_insight.jobs.models import ENDED, Forecaster
from scheduler_insight.jobs.summaries import Outlook

# For one poll. The rest of a flood gets its forecasts in the polls that follow, and is not learned from.
MAX_NEW = 1000
FROM_HISTORY = 8000
# In this order where they fall into one second.
SUBMISSION, START, END = range(3)
Known = dict[str, tuple[Sized, float | None]]
# By cluster: the token under which it was stored, so that a process that polled last need not rebuild it.
_kept: dict[int, tuple[str, WaitForecaster, Known, dict[str, Outlook]]] = {}


class Forecasting:
    """One for each poll. It writes nothing until `save`."""

    def __init__(
        self, cluster: Cluster, before: Snapshot | None, snapshot: Snapshot, verdicts: Mapping[str, Verdict]
    ) -> None:
        self._cluster, self._leading, self._now = (
            cluster,
            cluster.scheduler.terms.leading_resource,
            snapshot.at.timestamp(),
        )
        self._token = Forecaster.objects.filter(cluster=cluster).values_list("token", flat=True).first()
        kept = _kept.pop(cluster.pk, None)
        if kept and kept[0] == f"{self._token} {cluster.latest_id}":
            _, self._forecaster, self._known, old = kept
        else:
            old = {job.scheduler_id: job.outlook for job in stored_listing(cluster.pk).jobs if job.outlook}
            saved = Forecaster.objects.filter(cluster=cluster).values_list("learned", flat=True).first()
            apps = before.applications.values() if before else ()
            self._forecaster, self._known = resumed(bytes(saved or b""), apps, old, self._leading)
        self._changed = False
        new = self._play(sorted(self._events(before, snapshot, verdicts), key=itemgetter(0, 1)), learns=bool(before))
        self.outlooks = self._outlooks(old, new, snapshot, verdicts)
        self.score = self._forecaster.score

    def _events(
        self, before: Snapshot | None, snapshot: Snapshot, verdicts: Mapping[str, Verdict]
    ) -> Iterator[tuple[float, int, Sized]]:
        """A wait counts from when the job could first start: after its hold, or after the task before it."""
        last, known, earlier = (
            before.at.timestamp() if before else 0,
            self._known,
            before.applications if before else {},
        )
        for id_ in known.keys() - snapshot.applications.keys():
            yield self._now, END, known.pop(id_)[0]
        for app in snapshot.applications.values():
            (job, began), waits = known.get(app.id, (None, None)), app.state == State.WAITING and not app.held
            waits = waits and verdicts[app.id].cause not in NONE_BECAUSE
            if job and (
                waits
                if began is None
                else app.held and app.held == earlier[app.id].held
                if app.id in earlier
                else False
            ):
                continue
            started = min(app.started.timestamp(), self._now) if app.started and app.state != State.WAITING else None
            if job and began is not None and app.held:
                # It has grown or shrunk.
                self._forecaster.queue.ended(job)
                known[app.id] = (job := sized(app, self._leading, began)), began
                self._forecaster.queue.runs(job, began)
                continue
            is_news = app.id not in earlier or earlier[app.id].live
            if (
                not job
                and is_news
                and app.submitted
                and (waits or (started and (app.held or (before and started >= last))))
            ):
                since = min(max(app.submitted.timestamp(), last), started or self._now)
                yield since, SUBMISSION, (job := sized(app, self._leading, since, _average_size(app)))
            if job and began is None and started:
                yield started, START, job
            if job and (waits if began is None and not started else app.held):
                known[app.id] = job, started
            elif job:
                known.pop(app.id, None)
                yield max(min(_seconds(app.ended) or self._now, self._now), started or 0), END, job

    def _play(self, events: list[tuple[float, int, Sized]], *, learns: bool) -> dict[str, list[float] | None]:
        forecaster, new = self._forecaster, dict[str, list[float] | None]()
        for at, event, job in events:
            self._changed = True
            if event == START:
                forecaster.started(job, at)
            elif event == END:
                forecaster.ended(job, at)
            elif learns and len(new) < MAX_NEW:
                forecaster.submitted(job)
                new[job.id] = forecaster.quantiles(job)
            else:
                forecaster.queue.submitted(job)
        return new

    def _outlooks(
        self,
        old: Mapping[str, Outlook],
        new: Mapping[str, list[float] | None],
        snapshot: Snapshot,
        verdicts: Mapping[str, Verdict],
    ) -> dict[str, Outlook]:
        planned = {one.application: one.starts.timestamp() for one in snapshot.bookings if one.starts}
        found, alike = {}, dict[tuple[object, ...], list[float] | None]()
        for id_, (job, began) in self._known.items():
            if began is not None:
                continue
            since, quantiles = (old[id_].since, old[id_].quantiles) if id_ in old else (job.submitted_at, ())
            if not quantiles and self._forecaster.is_ready:
                if job.id not in new and job[1:5] not in alike and len(alike) < MAX_NEW:
                    alike[job[1:5]] = self._forecaster.quantiles(job._replace(id="", submitted_at=self._now))
                quantiles = tuple(map(round, new.get(job.id) or alike.get(job[1:5]) or ()))
            verdict = verdicts[id_]
            latest = planned.get(id_) or (verdict.fixes and _holders_end(snapshot, verdict)) or 0
            found[id_] = Outlook(since, quantiles, _seconds(verdict.not_before), latest)
        return found

    def save(self, poll_key: int) -> None:
        """In the poll's transaction. What was learned from history meanwhile is not overwritten."""
        token = self._token
        if self._changed or not token:
            values = {"token": (token := uuid.uuid4().hex), "learned": self._forecaster.saved()}
            if not self._token:
                Forecaster.objects.get_or_create(cluster=self._cluster, defaults=values)
            else:
                Forecaster.objects.filter(cluster=self._cluster, token=self._token).update(**values)
        _kept[self._cluster.pk] = f"{token} {poll_key}", self._forecaster, self._known, self.outlooks


def _seconds(moment: datetime | None) -> float:
    return moment.timestamp() if moment else 0


def _average_size(app: Application) -> resources.Resources | None:
    ran_s = (app.ended - app.started).total_seconds() if app.ended and app.started else 0
    return resources.scale(app.resource_seconds, 1 / ran_s) if ran_s > 0 else None


def _holders_end(snapshot: Snapshot, verdict: Verdict) -> float:
    """When time limits will have ended the holders whose ending alone has been shown to start it."""
    ends = (fix.changes[0]["end"] for fix in verdict.fixes if len(fix.changes) == 1 and "end" in fix.changes[0])
    dues = ([_seconds(app.due) if (app := snapshot.applications.get(id_)) else 0 for id_ in ids] for ids in ends)
    return min((max(some) for some in dues if all(some)), default=0)


def learn_from_history(cluster: Cluster) -> None:
    """Starts afresh from the latest ended jobs, imported ones included."""
    latest, leading = (
        cluster.jobs.filter(ENDED).order_by("-since")[:FROM_HISTORY],
        cluster.scheduler.terms.leading_resource,
    )
    events: list[tuple[float, int, Sized]] = []
    for app in (stored.detail.app for stored in store.load(cluster, latest)):
        if (
            app.submitted
            and app.started
            and app.ended
            and app.submitted <= app.started <= app.ended
            and len(app.runs) < 2
        ):
            job = sized(app, leading, app.submitted.timestamp(), _average_size(app))
            events += [
                (job.submitted_at, SUBMISSION, job),
                (app.started.timestamp(), START, job),
                (app.ended.timestamp(), END, job),
            ]
    forecaster = WaitForecaster()
    for at, event, job in sorted(events, key=itemgetter(0, 1)):
        if event == START:
            forecaster.started(job, at)
        elif event == END:
            forecaster.ended(job, at)
        else:
            forecaster.submitted(job)
    learned = {"token": uuid.uuid4().hex, "learned": forecaster.saved()} if forecaster.is_ready else {}
    with transaction.atomic():
        if Cluster.objects.select_for_update().filter(pk=cluster.pk).exists():
            defaults = {"knows_history": True, **learned}
            Forecaster.objects.update_or_create(
                cluster=cluster, defaults=defaults, create_defaults={"token": uuid.uuid4().hex, **defaults}
            )
