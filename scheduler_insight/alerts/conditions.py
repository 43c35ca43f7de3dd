"""What is wrong with a cluster now, as alerts see it."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import Count, Sum
from django.urls import get_script_prefix, reverse

from scheduler_insight.clusters.models import Cluster
from scheduler_insight.clusters.state import state_at
from scheduler_insight.clusters.times import spoken
from scheduler_insight.domain import wording
from scheduler_insight.problems.console import ProblemView, sightings, with_pictures
from scheduler_insight.problems.description import ranked
from scheduler_insight.problems.models import Failure, Kind, Thresholds
from scheduler_insight.problems.record.disk import MAKE_ROOM
from scheduler_insight.storage.rows import batches

from .models import Topic

# One failed poll, or a short restart of the scheduler, wakes nobody.
STALE_AFTER = timedelta(minutes=2)
STALE_INTERVALS = 3
# On a busy cluster some failures never stop. Counted from their start, they would hold one alert open for ever.
FAILURES_WITHIN = timedelta(hours=1)
LOGS_AWAITED = timedelta(minutes=1)
EASED_BELOW = 0.5


class AlertText(NamedTuple):
    title: str
    text: str
    path: str


class Condition(NamedTuple):
    topic: Topic
    key: str
    # A condition that is not grave opens no alert, but keeps one open.
    grave: bool
    about: ProblemView | AlertText

    @property
    def words(self) -> AlertText:
        return self.about if isinstance(self.about, AlertText) else _of_problem(self.about)

    @property
    def path(self) -> str:
        return self.about.path if isinstance(self.about, AlertText) else _path_of_problem(self.about)


def conditions(cluster: Cluster, now: datetime) -> Iterator[Condition]:
    thresholds = Thresholds.of(cluster)
    standing = sightings(state_at(cluster))
    storms = _failures_lately(cluster, [found.problem.pk for found in standing if found.problem.kind == Kind.FAILURE])
    for found in standing:
        kind, key, unheeded = found.problem.kind, found.problem.key, not found.acknowledgement
        if kind == Kind.NODE:
            yield Condition(Topic.SUSPECT_NODE, key, unheeded, found)
        elif kind == Kind.DISK:
            said = AlertText(
                found.description.title, f"{found.description.summary}\nNext: {MAKE_ROOM}", _path_of_problem(found)
            )
            yield Condition(Topic.PROBLEM, key, unheeded, said)
        elif kind == Kind.WAIT:
            yield Condition(Topic.PROBLEM, key, unheeded and found.lost_s >= thresholds.alert_lost_s, found)
        elif found.problem.pk in storms:
            count, lost_s = storms[found.problem.pk]
            costly = lost_s / max(thresholds.alert_lost_s, 1) if found.matters else 0
            if (gravity := max(count / thresholds.alert_failures, costly)) >= EASED_BELOW:
                grave = unheeded and gravity >= 1 and not _awaits_logs(found, now)
                yield Condition(Topic.PROBLEM, key, grave, found)
    for row in cluster.discrepancies.filter(ended_at=None):
        text = f"{_one_line(row.summary)}\nSince {spoken(row.started_at)}."
        yield Condition(
            Topic.DISCREPANCY, row.key, True, AlertText(row.title, text, path_of("discrepancies", cluster.name))
        )
    if words := _staleness(cluster, now):
        yield Condition(Topic.STALE, "", True, words)


def _awaits_logs(found: ProblemView, now: datetime) -> bool:
    """A new storm's alert waits a little, so that it can lead with the root cause."""
    unread = found.cluster.log_requests.filter(read=None, asked__gt=(now - LOGS_AWAITED).timestamp())
    oldest = found.problem.failures.filter(replaced_at=None).order_by("at").values_list("application")[:1]
    return unread.filter(scheduler_id__in=oldest).exists()


def _failures_lately(cluster: Cluster, problems: list[int]) -> dict[int, tuple[int, float]]:
    """By problem: how many runs failed, and how much time they lost."""
    since = (cluster.read_at or cluster.now) - FAILURES_WITHIN
    return {
        problem: (count, lost_s)
        for batch in batches(problems)
        for problem, count, lost_s in Failure.objects.filter(problem__in=batch, at__gt=since, replaced_at=None)
        .values_list("problem")
        .annotate(Count("pk"), Sum("lost_s"))
    }


def path_of(page: str, *args: object) -> str:
    """The path prefix is known only in some threads."""
    return reverse(page, args=args).removeprefix(get_script_prefix())


def _staleness(cluster: Cluster, now: datetime) -> AlertText | None:
    if cluster.recording or cluster.paused:
        return None
    since = cluster.read_at or cluster.polls.order_by("at").values_list("at", flat=True).first() or cluster.next_poll_at
    # After the clock was set back, the last poll lies ahead, and only its error shows that the cluster is not read.
    ahead_and_failing = since > now + STALE_AFTER and cluster.error
    if not ahead_and_failing and now - since <= max(
        STALE_AFTER, timedelta(seconds=STALE_INTERVALS * cluster.interval_s)
    ):
        return None
    last = f"It was last read at {spoken(cluster.read_at)}." if cluster.read_at else "It has never been read."
    why = cluster.error or "Nothing polls it: check that serve, or the worker and beat, are running."
    return AlertText("The collector is stale", f"{last}\n{why}", path_of("health", cluster.name))


def _of_problem(found: ProblemView) -> AlertText:
    with_pictures([found])
    description, count = found.description, found.reading.count
    noun, state = ("run", "failed") if found.counts_failures else ("application", "waiting")
    start = f"{'before ' * found.problem.start_unseen}{spoken(found.started_at)}"
    since = f", back since {spoken(found.back_since)} (first seen {start})" if found.back_since else f" since {start}"
    lines = [
        f"{description.example.name or description.example.id}: {description.summary}"
        if description.example
        else description.summary,
        f"{wording.counted(count, noun)} {state}{since}; {wording.duration(found.lost_s)} lost.",
    ]
    if compared := description.comparison:
        lines.append(f"Other nodes failed {compared.peers_failed:,} of their latest {compared.peers_runs:,}.")
    if description.users:
        lines.append(f"Affects {wording.listing(list(ranked(description.users)))}.")
    if description.held_by:
        lines.append(f"Held by {wording.listing(description.held_by)}.")
    if description.fix:
        # A message is reworded for its service, so the command is left to the page.
        lines.append(f"Next: {description.fix.summary}")
    if found.advice:
        lines.append(f"At this site: {found.advice}")
    if found.runbook:
        lines.append(f"Runbook: {found.runbook}")
    return AlertText(description.title, "\n".join(map(_one_line, lines)), _path_of_problem(found))


def _path_of_problem(found: ProblemView) -> str:
    return path_of("problem", found.cluster.name, found.problem.pk)


def _one_line(text: str) -> str:
    """A name with a line break must not pass for a line of ours."""
    return " ".join(text.split())
