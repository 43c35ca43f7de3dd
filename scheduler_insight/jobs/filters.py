"""Filter sets for jobs and allocation attempts, each shared by its page and its API route."""

from collections.abc import Callable, Iterable
from typing import Any

import django_filters as filters
from django.db.models import Q

from scheduler_insight.clusters.filters import TimeFilter, text
from scheduler_insight.clusters.models import Cluster
from scheduler_insight.domain.causes import LIVE_STATES, Cause, State

from .lists import Selection, named, named_like, of_users
from .masking import Own, sees
from .models import UNSUCCESSFUL, AllocationAttempt, Job
from .summaries import JobSummary

Test = Callable[[JobSummary], bool]
NONE_ENDED = Q(pk__isnull=True)


def within(field: str, path: str, cluster: Cluster) -> Q:
    """A queue and all below it."""
    return Q(**{field: path}) | Q(**{f"{field}__startswith": path + cluster.scheduler.terms.separator})


def in_queue(path: str, cluster: Cluster) -> Test:
    """In it, in one below it, or waiting for any of several queues that include it."""
    below = path + cluster.scheduler.terms.separator
    return lambda job: job.queue == path or job.queue.startswith(below) or path in job.possible_queues


def mentioning(cluster: Cluster, part: str) -> tuple[Test, Q]:
    lower = part.lower()
    return (
        lambda job: lower in job.scheduler_id.lower() or lower in job.name.lower() or lower in job.user.lower(),
        Q(scheduler_id__icontains=part)
        | Q(name__icontains=part)
        | named_like(cluster, "user", Q(text__icontains=part)),
    )


class ApplicationFilter(filters.FilterSet):
    """Gives a selection for `lists`, and no queryset."""

    q = text("Part of the id, name or user")
    state = filters.MultipleChoiceFilter(choices=[(state.value, state.value) for state in State])
    cause = filters.MultipleChoiceFilter(choices=[(cause.value, cause.label) for cause in Cause])
    queue = text("The queue, one above it, or one that could take a job that waits for any")
    user = text()
    name = text("The whole name")
    project = text()
    array = text("The id that the tasks of an array share")
    blocked = filters.BooleanFilter(label="Waits, to start or for more")
    blocker = text("A verdict's blocker")
    submitted_after = TimeFilter()
    submitted_before = TimeFilter()
    ended_before = TimeFilter(label="Ended before this time; the quick way into old history")

    class Meta:
        model = Job
        fields = ()

    def selection(self, cluster: Cluster, own: Own, *, ignoring: Iterable[str] = ()) -> Selection:
        """Call it only when the filters are valid."""
        asked = {name: one for name, one in self.form.cleaned_data.items() if one not in (None, "", [])}
        asked = {name: one for name, one in asked.items() if name not in ignoring}
        both = [_filter(name, one, cluster, own) for name, one in asked.items()]
        tests = [test for test, _ in both]
        condition = Q(of_users(cluster, own), *(condition for _, condition in both))

        def test(job: JobSummary) -> bool:
            return sees(own, job.user) and (not tests or all(passes(job) for passes in tests))

        if asked.get("blocked") or "blocker" in asked or set(asked.get("state", [None])) <= set(LIVE_STATES):
            return Selection(test, condition, None)
        # A job's ending is dated by `since`, and comes after its submission.
        bounds = {"submitted_after": "since__gte", "ended_before": "since__lt"}
        span = Q(**{bound: asked[name].timestamp() for name, bound in bounds.items() if name in asked})
        return Selection(test, condition, _narrowest(asked, cluster, own) & span)


def _filter(name: str, value: Any, cluster: Cluster, own: Own) -> tuple[Test, Q]:
    """For live jobs, which are in memory, and for ended ones."""
    match name:
        case "q":
            return mentioning(cluster, value)
        case "state" | "cause":
            return lambda job: getattr(job, name) in value, Q(**{f"{name}__in": value})
        case "queue":
            return in_queue(value, cluster), named_like(cluster, name, within("text", value, cluster))
        case "user" | "project":
            return lambda job: getattr(job, name) == value, named(cluster, name, value)
        case "blocked":
            return lambda job: job.held_back == value, NONE_ENDED if value else Q()
        case "blocker":
            # A blocker's key may name another user's job, which guessing at it would reveal.
            return lambda job: job.blocker == value if own is None else job.held_back, NONE_ENDED
        case "submitted_after":
            at = value.timestamp()
            return lambda job: job.submitted is not None and job.submitted >= at, Q(submitted__gte=at)
        case "submitted_before":
            at = value.timestamp()
            return lambda job: job.submitted is not None and job.submitted < at, Q(submitted__lt=at)
        case "ended_before":
            at = value.timestamp()
            return lambda job: not job.live and job.since < at, Q(since__lt=at)
    return lambda job: getattr(job, name) == value, Q(**{name: value})


def _narrowest(asked: dict[str, Any], cluster: Cluster, own: Own) -> Q:
    """How far a scan gets must tell nothing of other users' jobs, so a reader's own always come first."""
    if own is not None:
        return of_users(cluster, own)
    if "array" in asked:
        return Q(array=asked["array"]) & ~Q(array="")
    if "name" in asked:
        return Q(name=asked["name"])
    if "user" in asked:
        return named(cluster, "user", asked["user"])
    if "queue" in asked and not cluster.queues.filter(parent=asked["queue"]).exists():
        return named(cluster, "queue", asked["queue"])
    only_others = any(State.SUCCEEDED not in asked.get(name, [State.SUCCEEDED]) for name in ("state", "cause"))
    return UNSUCCESSFUL if only_others else Q()


class AttemptFilter(filters.FilterSet):
    level = filters.CharFilter("reason__level")
    outcome = filters.CharFilter("reason__outcome")

    class Meta:
        model = AllocationAttempt
        fields = ()
