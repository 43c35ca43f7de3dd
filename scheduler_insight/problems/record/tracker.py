"""The problems that one poll works on. A reading is written only where it differs from the one before."""

import hashlib
from datetime import datetime, timedelta

import msgspec

from scheduler_insight.clusters.models import Poll
from scheduler_insight.clusters.snapshots import KEPT_FOR
from scheduler_insight.problems.description import ProblemDescription
from scheduler_insight.problems.models import Kind, Problem, ProblemState, Thresholds, TrackerState
from scheduler_insight.problems.queries import open_since, readings_at
from scheduler_insight.storage.rows import BATCH, batches

# A wait that comes back this soon is the same problem, and keeps its acknowledgement.
RETURNS_WITHIN = timedelta(minutes=10)
AMENDED = ("started_at", "closed_at", "last_failure_at")


def digest(*parts: object) -> str:
    return hashlib.blake2b(msgspec.json.encode(parts), digest_size=8).hexdigest()


class ProblemTracker:
    def __init__(self, poll: Poll, watch: TrackerState) -> None:
        self.cluster, self.watch = poll.cluster, watch
        self.thresholds = Thresholds.of(self.cluster)
        # A clock that was set back must not charge the same time again.
        self.last, self.at = watch.at, max(poll.at, watch.at)
        self.after_gap = poll.gap_since is not None and self.at > self.last
        watch.at, watch.unbroken_since = self.at, self.at if self.after_gap else watch.unbroken_since

        self._keeps = poll.tier != Poll.Tier.NONE
        recent = open_since(self.cluster, self.at - RETURNS_WITHIN)
        readings = readings_at(recent, self.at).select_related("problem").defer("details").order_by("problem")
        self._current = {reading.problem_id: reading for reading in readings}
        self._problems = {(r.problem.kind, r.problem.key): r.problem for r in self._current.values()}
        self._written: list[ProblemState] = []
        self._changed: dict[int, Problem] = {}

    def open_problems(self, *kinds: Kind) -> dict[str, Problem]:
        return {key: p for (kind, key), p in self._problems.items() if kind in kinds and not p.closed_at}

    def recent(self, kind: Kind, key: str) -> Problem | None:
        return self._problems.get((kind, key))

    def reading(self, problem: Problem) -> ProblemState | None:
        return self._current.get(problem.pk)

    def new(self, kind: Kind, key: str, started_at: datetime, *, start_unseen: bool = False) -> Problem:
        """Not saved yet."""
        return Problem(
            cluster=self.cluster,
            kind=kind,
            key=key,
            started_at=started_at,
            start_unseen=start_unseen,
            opened_at=self.at,
        )

    def amend(self, problem: Problem, **values: datetime | None) -> None:
        if any(getattr(problem, name) != value for name, value in values.items()):
            for name, value in values.items():
                setattr(problem, name, value)
            self._changed[problem.pk] = problem

    def lost(self, problem: Problem) -> float:
        """What a poll saw holds until the next, unless there was a gap between them."""
        old = self.reading(problem)
        return old.lost_by(self.last if self.after_gap else self.at) if old else 0

    def read(
        self,
        problem: Problem,
        description: ProblemDescription,
        count: int,
        *,
        more_lost_s: float = 0,
        rate: int = 0,
        back_since: datetime | None = None,
    ) -> None:
        self.amend(problem, closed_at=None)
        old, seal = self.reading(problem), digest(description, count)
        if old and old.active and old.digest == seal and not more_lost_s and not (self.after_gap and old.rate):
            return
        details, lost_s = msgspec.to_builtins(description), self.lost(problem) + more_lost_s
        values = {"count": count, "rate": rate, "cause": description.cause.value, "details": details, "digest": seal}
        values["back_since"] = back_since or (old.back_since if old else None)
        expires_at = self.at + KEPT_FOR[Poll.Tier.NONE] if old and old.active else None
        self._write(
            ProblemState(problem=problem, at=self.at, active=True, lost_s=lost_s, expires_at=expires_at, **values)
        )

    def redescribe(self, problem: Problem, description: ProblemDescription) -> None:
        """Another description of the same failures."""
        old = self._current[problem.pk]
        if old.pk is None:
            old.details, old.digest, old.description = (
                msgspec.to_builtins(description),
                digest(description, old.count),
                description,
            )
        else:
            self.read(problem, description, old.count)

    def close(self, problem: Problem) -> None:
        """Its last description stays, so that it can still be read."""
        old = self._current[problem.pk]
        self.amend(problem, closed_at=self.at)
        kept = {name: getattr(old, name) for name in ("count", "cause", "details", "digest", "back_since")}
        self._write(ProblemState(problem=problem, at=self.at, active=False, lost_s=self.lost(problem), rate=0, **kept))

    def save(self) -> None:
        Problem.objects.bulk_create(
            self._changed.values(), BATCH, update_conflicts=True, update_fields=AMENDED, unique_fields=("id",)
        )
        ProblemState.objects.bulk_create(self._written, BATCH)
        if self._keeps:
            # What holds at a poll whose snapshot is kept is kept with it.
            for batch in batches(reading.pk for reading in self._current.values() if reading.expires_at):
                ProblemState.objects.filter(pk__in=batch).update(expires_at=None)
            ProblemState.objects.filter(expires_at__lt=self.at, problem__cluster=self.cluster).delete()

    def _write(self, reading: ProblemState) -> None:
        self._written.append(reading)
        self._current[reading.problem.pk] = reading
