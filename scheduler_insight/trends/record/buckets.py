"""Collects what is to be added to the buckets, and adds it. Writers hold the cluster's lock."""

import math
from collections import defaultdict
from typing import Any

from scheduler_insight.clusters.models import Cluster
from scheduler_insight.domain.causes import State
from scheduler_insight.domain.snapshot import Application
from scheduler_insight.storage import rows
from scheduler_insight.trends import sums
from scheduler_insight.trends.models import Bucket
from scheduler_insight.trends.sums import WHOLE_CLUSTER, Sums, kept_for, subject_of

# A record with a wrong start must not fill decades of buckets.
LONGEST_S = 400 * sums.DAY


def subjects_of(user: str, queue: str) -> tuple[str, ...]:
    return WHOLE_CLUSTER, subject_of("user", user), subject_of("queue", queue)


class Additions:
    def __init__(self, cluster: Cluster, now: float) -> None:
        self._cluster, self._now = cluster, now
        # By length, subject and start.
        self._added: defaultdict[tuple[int, str, int], Sums] = defaultdict(dict)

    def at(self, moment: float, subjects: tuple[str, ...], more: Sums) -> None:
        for length in sums.LENGTHS:
            start = int(moment // length * length)
            for subject in subjects:
                if start > self._now - kept_for(length, subject):
                    sums.add(self._added[length, subject, start], more)

    def during(self, start: float, end: float, subjects: tuple[str, ...], each_second: Sums) -> None:
        for length in sums.LENGTHS:
            for subject in subjects:
                first = max(start, end - LONGEST_S, self._now - kept_for(length, subject))
                for place in range(int(first // length), math.ceil(end / length)) if first < end else ():
                    seconds = min(end, (place + 1) * length) - max(start, place * length)
                    sums.add(self._added[length, subject, place * length], each_second, seconds)

    def started(self, app: Application) -> None:
        if app.started and app.submitted:
            waited = sums.wait_class((app.started - app.submitted).total_seconds())
            self.at(app.started.timestamp(), subjects_of(app.user, app.queue), {sums.WAITS: {waited: 1}})

    def ended(self, app: Application, moment: float, state: str, cause: str) -> None:
        failed: Sums = {sums.FAILED: {str(cause): 1}} if state == State.FAILED else {}
        self.at(moment, subjects_of(app.user, app.queue), {sums.ENDED: {str(state): 1}, **failed})

    def save(self) -> None:
        stored: dict[tuple[int, str, int], tuple[int, bytes]] = {}
        for length in sums.LENGTHS:
            if keys := [key for key in self._added if key[0] == length]:
                starts = [start for _, _, start in keys]
                found = self._cluster.trend_buckets.filter(
                    length_s=length, subject__any_of={key[1] for key in keys}, start__range=(min(starts), max(starts))
                )
                for pk, subject, start, data in found.values_list("pk", "subject", "start", "sums"):
                    stored[length, subject, start] = pk, bytes(data)
        grown: list[dict[str, Any]] = []
        begun = []
        for key, more in self._added.items():
            if key in stored:
                pk, data = stored[key]
                grown.append({"id": pk, "sums": sums.packed(sums.add(sums.unpacked(data), more))})
            else:
                begun.append((self._cluster.pk, *key, sums.packed(more)))
        rows.update(Bucket, grown)
        rows.append(Bucket, ("cluster_id", "length_s", "subject", "start", "sums"), begun)


def drop_replaced(cluster: Cluster, now: float) -> None:
    """The short buckets that longer ones now stand in for."""
    for length in (sums.FIVE_MINUTES, sums.HOUR):
        old = cluster.trend_buckets.filter(length_s=length, start__lt=now - kept_for(length, "any") - length)
        (old if length == sums.FIVE_MINUTES else old.filter(subject__gt=WHOLE_CLUSTER)).delete()
