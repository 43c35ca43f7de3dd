from datetime import UTC, datetime

import pytest
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from scheduler_insight.clusters.times import UnreadableTime, read_time, spoken, stamp

NOW = datetime(2026, 12, 25, 16, 0, tzinfo=UTC)


@pytest.mark.parametrize(
    "typed",
    [
        *("2026-12-25T14:30:00Z", "2026-12-25 14:30", " 2026-12-25  14:30:00 utc ", "2026-12-25t14:30z"),
        *("2026-12-25T15:30:00+01:00", "2026-12-25T15:30:00 01:00", "2026-12-25 15:30 +0100", "2026-12-25 09:30-05"),
        *("2026-12-25 20:00 UTC+5:30", "2026-12-25 14:30:00,000", "20261225T143000Z", '"2026-12-25 14:30"'),
        *("1798209000", "1798209000000", "2026/12/25 14:30", "2026-12-25 2:30 pm"),
        *("90m ago", "1h 30m ago", "-1h30m", "now-90m", "1.5 hours ago", "90 min"),
        *("14:30", "2:30pm", "today at 14:30", "15:30 +01:00", "25 Dec 14:30:00 UTC", "Dec 25, 2026, 14:30"),
        *("Fri Dec 25 14:30:00 UTC 2026", "Fri, 25 Dec 2026 15:30:00 +0100", "25 December 2026 14:30"),
    ],
)
def test_a_time_is_read_as_people_and_programs_write_it(typed):
    assert read_time(typed, NOW) == datetime(2026, 12, 25, 14, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("23:10", "2026-12-24T23:10:00Z"), ("yesterday 3:10", "2026-12-24T03:10:00Z"), ("31 Dec", "2025-12-31T00:00:00Z")],
)
def test_a_time_without_its_day_or_year_is_the_latest_such(typed, meant):
    assert stamp(read_time(typed, NOW)) == meant


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("01/02/2026 14:30", "day or the month first"),
        ("2026-12-25 14:30 CST", "the zone CST"),
        *((typed, "is not a time") for typed in ("teatime", "3", "25:00", "2026-02-30", "0001-01-01", "9999999w ago")),
    ],
)
def test_an_unreadable_time_is_named_with_the_cause(typed, cause):
    with pytest.raises(UnreadableTime, match=cause) as caught:
        read_time(typed, NOW)
    assert typed in str(caught.value)


@given(st.datetimes(datetime(1970, 1, 1), datetime(9998, 1, 1), timezones=st.just(UTC)))  # noqa: DTZ001
def test_a_link_gives_its_moment_back_exactly(at):
    assert read_time(stamp(at), NOW) == at


@pytest.mark.parametrize(
    "typed",
    ["09:30", "2026-12-25 09:30", "25 Dec 9:30 am", "2026-12-25 09:30:00 EST", "14:30 UTC", "2026-12-25T14:30Z"],
)
def test_a_time_is_in_the_active_zone_unless_it_names_another(typed):
    with timezone.override("America/New_York"):
        assert read_time(typed, NOW) == datetime(2026, 12, 25, 14, 30, tzinfo=UTC)


@pytest.mark.parametrize("zone", ["UTC", "America/New_York", "Asia/Kolkata", "Asia/Kathmandu", "America/Sao_Paulo"])
@pytest.mark.parametrize("month", [7, 12])
def test_a_time_that_a_message_gives_can_be_typed_back(zone, month):
    with timezone.override(zone):
        assert read_time(spoken(at := NOW.replace(month=month)), NOW) == at
