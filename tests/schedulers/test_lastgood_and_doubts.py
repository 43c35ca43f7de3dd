from datetime import UTC, datetime, timedelta

import pytest

from scheduler_insight.clusters.snapshots import pack, unpack
from scheduler_insight.domain.snapshot import Snapshot
from scheduler_insight.schedulers.doubts import ListingCheck
from scheduler_insight.schedulers.lastgood import LastGood
from scheduler_insight.sources.base import ErrorKind, SourceError

NOON = datetime(2026, 1, 1, 12, tzinfo=UTC)


def read(before, minute, answer, **options):
    def call():
        if isinstance(answer, ErrorKind):
            raise SourceError(answer, "It is down.")
        return answer

    last_good = LastGood(before, at := NOON + timedelta(minutes=minute))
    found = last_good.read("the labels", tuple[str, ...], call, **options)
    return found, unpack(pack(last_good.noted_in(Snapshot(at=at, kind="any"))))


def test_an_answer_stands_through_failures_and_its_age_grows():
    _, snapshot = read(None, 0, ("gpu",))
    for minute in (5, 30):
        found, snapshot = read(snapshot, minute, ErrorKind.TOO_SLOW)
        assert found == ("gpu",)
        assert snapshot.notices == (
            f"Could not read the labels, so the answer of {minute} min ago is used: It is down.",
        )
    found, snapshot = read(snapshot, 31, ())
    assert (found, snapshot.notices) == ((), ())
    assert read(snapshot, 32, ErrorKind.TOO_SLOW)[0] == ()


@pytest.mark.parametrize(("trouble", "told"), [(ErrorKind.NOT_AUTHORISED, False), (ErrorKind.TOO_SLOW, True)])
def test_a_part_that_was_never_open_is_no_news_unless_it_broke(trouble, told):
    found, snapshot = read(None, 0, trouble, may_be_closed=True)
    assert (found, bool(snapshot.notices)) == (None, told)


@pytest.mark.parametrize(("minute", "expected"), [(9, "old"), (10, "new"), (-1, "new")])
def test_a_young_answer_spares_the_call(minute, expected):
    _, snapshot = read(None, 0, ("old",))
    assert read(snapshot, minute, ("new",), every=timedelta(minutes=10))[0] == (expected,)


def test_a_manager_that_lost_the_lead_still_ends_the_poll():
    with pytest.raises(SourceError):
        read(None, 0, ErrorKind.STANDBY)


def test_each_missing_entry_is_doubted_once_and_only_if_contradicted():
    snapshot, kept = None, []
    for missing, contradiction in [("a", "it counts 2"), ("ab", "it counts 2"), ("c", "")]:
        doubts = ListingCheck(snapshot)
        kept.append(list(doubts.kept("job", dict.fromkeys(missing), contradiction)))
        snapshot = doubts.noted_in(Snapshot(at=NOON, kind="any"))
        assert bool(snapshot.notices) == bool(kept[-1])
    assert kept == [["a"], ["b"], []]
