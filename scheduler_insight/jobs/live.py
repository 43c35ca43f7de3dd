"""The jobs that were live at a moment. A process reads them once for each poll, and its requests share them."""

import threading
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache

import msgspec
from msgspec import Raw, Struct, field
from msgspec.structs import replace

from scheduler_insight.clusters.models import Cluster
from scheduler_insight.clusters.state import ClusterState
from scheduler_insight.domain.causes import State
from scheduler_insight.domain.resources import MEMORY
from scheduler_insight.domain.snapshot import Facts
from scheduler_insight.domain.verdict import Holder, Verdict
from scheduler_insight.storage.compression import compress, decompress, decompress_lines
from scheduler_insight.storage.intervals import reaching

from .details import OLDER_SPANS, OLDER_USAGE, Detail, VerdictSpan
from .models import DetailBlock, LiveList
from .summaries import JobSummary

# Each may hold a large cluster's jobs.
KEPT_IN_MEMORY = 8


class Listing(Struct, frozen=True):
    jobs: Sequence[JobSummary] = ()
    # Each as `verdicts.stored_form`. Jobs with the same request share one.
    verdicts: Sequence[Raw] = ()
    # By blocker: how many hold it, and the largest of them. They are kept once for all that wait on it.
    holders: Mapping[str, tuple[int, Raw]] = field(default_factory=dict)
    # See `WaitForecaster.score`.
    score: tuple[float | None, int] = (None, 0)


class _Brief(Struct, frozen=True, gc=False):
    blocker: str = ""
    facts: Facts = field(default_factory=dict)


class LiveJobs:
    """In the past, `jobs` also has those whose ending was later corrected or taken back, as it was told then."""

    def __init__(self, listing: Listing) -> None:
        self.jobs, self.score, self._listing = listing.jobs, listing.score, listing

    def __iter__(self) -> Iterator[JobSummary]:
        return (job for job in self.jobs if job.live)

    @cached_property
    def by_key(self) -> dict[int, JobSummary]:
        return {job.key: job for job in self.jobs}

    @cached_property
    def held_back(self) -> list[JobSummary]:
        return [job for job in self.jobs if job.held_back]

    def verdict_of(self, job: JobSummary) -> Verdict:
        verdict = msgspec.json.decode(self._listing.verdicts[job.verdict], type=Verdict)
        if not (held := self._listing.holders.get(verdict.blocker)):
            return verdict
        return replace(verdict, holder_count=held[0], holders=msgspec.json.decode(held[1], type=tuple[Holder, ...]))


def stored_listing(cluster_key: int) -> Listing:
    """Its jobs have neither their blockers nor their facts."""
    stored = LiveList.objects.filter(cluster=cluster_key).values_list("listing", flat=True).first()
    return msgspec.json.decode(decompress(stored), type=Listing) if stored else Listing()


def store_listing(cluster: Cluster, listing: Listing) -> None:
    values = {"token": uuid.uuid4().hex, "listing": compress(msgspec.json.encode(listing))}
    if not LiveList.objects.filter(cluster=cluster).update(**values):
        LiveList.objects.create(cluster=cluster, **values)


_reading = threading.Lock()


def live_jobs(state: ClusterState) -> LiveJobs:
    token = LiveList.objects.filter(cluster=state.cluster).values_list("token", flat=True).first()
    if not token:
        return LiveJobs(Listing())
    # Requests that come together after a poll wait for one reading.
    with _reading:
        if not state.at:
            return _present(state.cluster.pk, token)
    # Later polls can still correct when a job ended.
    return _past(state.cluster, token, state.at.timestamp())


@lru_cache(maxsize=KEPT_IN_MEMORY)
def _present(cluster_key: int, token: str) -> LiveJobs:
    listing = stored_listing(cluster_key)
    briefs = list(map(msgspec.json.Decoder(_Brief).decode, listing.verdicts))
    for job in listing.jobs:
        job.blocker, job.facts = briefs[job.verdict].blocker, briefs[job.verdict].facts
    return LiveJobs(listing)


@lru_cache(maxsize=KEPT_IN_MEMORY // 2)
def _past(cluster: Cluster, token: str, at: float) -> LiveJobs:
    jobs = (_summary_at(cluster, detail, at) for detail in _details_watched_at(cluster, at))
    # A job that ends between the two queries is in both.
    return LiveJobs(Listing(list({job.key: job for job in jobs if job}.values())))


def _details_watched_at(cluster: Cluster, at: float) -> Iterable[Detail]:
    decode = msgspec.json.Decoder(Detail).decode
    yield from (decode(decompress(stored)) for stored in cluster.live_jobs.values_list("detail", flat=True))
    blocks = DetailBlock.objects.filter(reaching("last", at, at, cluster=cluster), first__lte=at)
    for stored in blocks.values_list("lines", flat=True).iterator(100):
        # Any other line is empty, or an accounting record.
        yield from (decode(line) for line in decompress_lines(stored) if line.startswith(b"{"))


def _summary_at(cluster: Cluster, detail: Detail, at: float) -> JobSummary | None:
    app, span = detail.app, span_at(cluster, detail, at)
    if not span or (span.end is None and not app.live):
        return None
    running = (run for run in app.runs if run.started and run.started.timestamp() <= at)
    node = next((run.node for run in running if not run.ended or run.ended.timestamp() > at), "")
    return JobSummary(
        *(detail.key, app.id, app.incarnation, app.name, app.user, app.queue, app.project, app.array),
        *(span.state, span.cause, span.start, app.submitted.timestamp() if app.submitted else None),
        tasks=app.tasks,
        task_count=detail.task_count,
        memory_mb=amounts_at(cluster, detail, at).get("used", {}).get(MEMORY, 0),
        node=node if span.state == State.RUNNING else "",
        blocker=span.blocker,
        facts=span.facts,
    )


def span_at(cluster: Cluster, detail: Detail, at: float) -> VerdictSpan | None:
    spans: Iterable[VerdictSpan] = detail.spans
    if detail.spilled_since and detail.spilled_since <= at < detail.spans[0].start:
        spans = (span for _, span in OLDER_SPANS.between(cluster, at, at, [str(detail.key)]))
    return next((span for span in spans if span.covers(at)), None)


def amounts_at(cluster: Cluster, detail: Detail, at: float) -> Mapping[str, Mapping[str, float]]:
    earlier = [usage for usage in detail.usage if usage.start <= at]
    if not earlier and detail.spilled_since:
        earlier = list(OLDER_USAGE.in_force(cluster, at, [str(detail.key)]).values())
    return max(reversed(earlier), key=lambda usage: usage.start).amounts if earlier else {}
