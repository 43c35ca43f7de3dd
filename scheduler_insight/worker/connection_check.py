"""Whether a cluster can be read, for `doctor` and the page that adds one. It stores no poll."""

from collections.abc import Iterator
from contextlib import closing
from enum import StrEnum
from typing import NamedTuple

from django.utils import timezone

from scheduler_insight.clusters.models import Cluster
from scheduler_insight.clusters.snapshots import latest_snapshot
from scheduler_insight.domain.wording import duration
from scheduler_insight.sources.base import ErrorKind, LiveSource, SourceError

from . import clock_steps
from .clock import MAX_SKEW_S


class Grade(StrEnum):
    OK = "ok"
    WARN = "warn"
    FAIL = "FAIL"


class Finding(NamedTuple):
    grade: Grade
    subject: str
    text: str


def check_cluster(found: Cluster) -> Iterator[Finding]:
    """Each manager on its own: a poll stops at the first that answers, and would hide a dead standby."""
    subject, failures, answered = f"cluster {found.name}", [], False
    for urls in [[url] for url in found.urls] or [[]]:
        with closing(found.scheduler.connection.open(urls, found.options)) as source:
            try:
                yield from _manager(subject, found, source)
                answered = True
            except SourceError as error:
                failures.append((source.endpoints[0], error))
    for endpoint, failure in failures:
        if answered and failure.trouble == ErrorKind.STANDBY:
            yield Finding(Grade.OK, subject, f"{endpoint} stands by.")
        else:
            yield Finding(Grade.WARN if answered or found.paused else Grade.FAIL, subject, str(failure))
    if found.pk:
        yield from _stored(subject, found, answered=answered)


def _stored(subject: str, found: Cluster, *, answered: bool) -> Iterator[Finding]:
    for notice in clock_steps.notices(found, timezone.now(), clock_steps.last_polled(found)):
        yield Finding(Grade.WARN, subject, notice)
    if found.options.get("basic_user") and any(url.startswith("http://") for url in found.urls):
        yield Finding(Grade.WARN, subject, "Its password travels unencrypted; give it an https --url if it has one.")
    if found.paused:
        yield Finding(Grade.WARN, subject, f"It is paused; resume it with: cluster edit {found.name} --resume")
    elif answered and found.error:
        advice = "If that lasts, run doctor where the workers run."
        yield Finding(Grade.WARN, subject, f"It answers here, but its last poll failed: {found.error} {advice}")


def _manager(subject: str, found: Cluster, source: LiveSource) -> Iterator[Finding]:
    snapshot = found.scheduler.collector.collect(source, latest_snapshot(found), found.stated)
    reached, *remarks = found.scheduler.collector.probe(source)
    yield Finding(Grade.OK, subject, reached)
    for remark in dict.fromkeys([*snapshot.notices, *remarks]):
        yield Finding(Grade.WARN, subject, remark)
    if (ahead_s := source.clock_ahead_s()) is not None:
        yield clock_finding(subject, source.endpoints[0], ahead_s, Grade.WARN)


def clock_finding(subject: str, whose: str, ahead_s: float, otherwise: Grade) -> Finding:
    if abs(ahead_s) <= MAX_SKEW_S:
        return Finding(Grade.OK, subject, f"{whose} has a clock within {MAX_SKEW_S} s of this host's.")
    off = f"{duration(abs(ahead_s))} {'ahead of' if ahead_s > 0 else 'behind'}"
    return Finding(otherwise, subject, f"{whose} has a clock {off} this host's; set both by NTP.")
