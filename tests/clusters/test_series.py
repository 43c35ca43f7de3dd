"""A series answers as a plain list of its entries would, wherever its blocks happen to end."""

import math
from itertools import accumulate

import pytest
from django.db import transaction
from hypothesis import given
from hypothesis import strategies as st
from msgspec import Struct

from scheduler_insight.clusters import series
from scheduler_insight.clusters.models import Cluster, Name
from scheduler_insight.clusters.series import Series
from scheduler_insight.clusters.usage import Usage

DAY = 86400
# One of each scale, and some at their edges.
LENGTHS = st.sampled_from([1, 15, 600, 601, 7200, DAY, 3 * DAY, 20 * DAY])
MOMENTS = st.one_of(st.integers(-10, 10_000), st.integers(0, 100 * DAY))
STEPS = st.lists(st.tuples(st.sampled_from("ab"), LENGTHS, LENGTHS), max_size=20)


class Span(Struct, array_like=True):
    number: int
    start: float
    end: float
    used: dict[str, int]


SPANS, USAGE = Series(Name.Of.CHARGES, Span, ["used"]), Series(Name.Of.NODE_USAGE, Usage)


@pytest.fixture
def cluster(db, monkeypatch):
    monkeypatch.setattr(series, "ENTRIES_IN_A_BLOCK", 3)
    monkeypatch.setattr(series, "BLOCKS_AT_ONCE", 2)
    return Cluster.objects.create(name="lab", kind="yarn")


@given(STEPS, MOMENTS, LENGTHS)
def test_spans_are_listed_summed_and_paged(cluster, steps, start, length):
    ends, end = accumulate(pause for _, pause, _ in steps), start + length
    spans = [
        (subject, Span(number, at - lasted, at, {"vcores": number + 1}))
        for number, ((subject, _, lasted), at) in enumerate(zip(steps, ends, strict=True))
    ]
    touching = [(subject, span) for subject, span in spans if span.start <= end and span.end > start]
    with transaction.atomic():
        for subject, span in spans:
            SPANS.append(cluster, {subject: [span]})
        assert sorted(SPANS.between(cluster, start, end), key=lambda pair: pair[1].number) == touching
        sums = SPANS.sums(cluster, start, end)
        for subject in "ab":
            own = [span for whose, span in touching if whose == subject]
            used = sum(span.used["vcores"] * (min(span.end, end) - max(span.start, start)) for span in own)
            assert sums[subject].get("used", {}).get("vcores", 0) == used
        newest = sorted(touching, key=lambda pair: series.position_of(pair[1]), reverse=True)
        assert SPANS.latest(cluster, start, (end, math.inf), 4) == newest[:4]
        transaction.set_rollback(True)


@given(STEPS, MOMENTS)
def test_an_entry_without_an_end_holds_until_the_next(cluster, steps, at):
    starts = accumulate(pause for _, pause, _ in steps)
    entries = [(subject, Usage(start, {})) for (subject, *_), start in zip(steps, starts, strict=True)]
    with transaction.atomic():
        for subject, entry in entries:
            USAGE.append(cluster, {subject: [entry]})
        assert USAGE.in_force(cluster, at) == {subject: entry for subject, entry in entries if entry.start <= at}
        transaction.set_rollback(True)
