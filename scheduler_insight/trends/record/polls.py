"""What a poll adds to the trends."""

from collections import defaultdict
from collections.abc import Mapping

from scheduler_insight.clusters.models import Poll
from scheduler_insight.domain.blockers import NO_ROOM
from scheduler_insight.domain.causes import Cause
from scheduler_insight.domain.snapshot import Snapshot
from scheduler_insight.domain.verdict import Verdict
from scheduler_insight.jobs.record.polls import Recorded
from scheduler_insight.problems.limits import is_chosen
from scheduler_insight.trends import sums
from scheduler_insight.trends.sums import WHOLE_CLUSTER, Sums

from .buckets import Additions, drop_replaced, subjects_of


def record_trends(
    poll: Poll, before: Snapshot | None, snapshot: Snapshot, verdicts: Mapping[str, Verdict], jobs: Recorded
) -> None:
    """What it sees is taken to have held since the poll before, unless there was a gap."""
    now = snapshot.at.timestamp()
    additions = Additions(poll.cluster, now)
    for id_, detail in jobs.after.items():
        old, span = jobs.before[id_].detail.app if id_ in jobs.before else None, detail.spans[-1]
        if not (old and old.started):
            additions.started(detail.app)
        if not detail.app.live and (not old or old.live):
            additions.ended(detail.app, min(span.start, now), span.state, span.cause)
    if before and not poll.gap_since:
        present = _present(snapshot, verdicts)
        whole = {sums.USED: poll.totals["used"], sums.CAPACITY: poll.totals["total"], sums.KNOWN: {sums.POLLED: 1}}
        present[WHOLE_CLUSTER] |= whole
        for subject, each_second in present.items():
            additions.during(before.at.timestamp(), now, (subject,), each_second)
    additions.save()
    if poll.tier == Poll.Tier.HOUR:
        drop_replaced(poll.cluster, now)


def _present(snapshot: Snapshot, verdicts: Mapping[str, Verdict]) -> defaultdict[str, Sums]:
    by_owner: defaultdict[tuple[str, str], Sums] = defaultdict(dict)
    # Jobs with the same request share a verdict.
    waits: dict[int, Sums] = {}
    for app in (app for app in snapshot.applications.values() if app.live):
        if id(verdict := verdicts[app.id]) not in waits:
            waits[id(verdict)] = _wait(verdict)
        if app.held:
            sums.add(by_owner[app.user, app.queue], {sums.USED: dict(app.holding)})
        if wait := waits[id(verdict)]:
            sums.add(by_owner[app.user, app.queue], wait)
    found: defaultdict[str, Sums] = defaultdict(dict)
    for owner, part in by_owner.items():
        for subject in subjects_of(*owner):
            sums.add(found[subject], part)
    return found


def _wait(verdict: Verdict) -> Sums:
    if verdict.cause == Cause.NONE or is_chosen(verdict):
        return {}
    short = dict.fromkeys(verdict.short, 1.0) if verdict.cause in NO_ROOM else {}
    return {sums.LOST: {str(verdict.cause): 1}, **({sums.SHORT: short} if short else {})}
