from datetime import UTC, datetime

import pytest

from scheduler_insight.web.zones import COOKIE
from tests.support.recordings import load

from .support import API, PAGES, text_of

NOON = "?at=2026-12-25 12:00"


@pytest.mark.parametrize(
    ("site", "browser", "meant", "hour"),
    [
        ("", "America/New_York", "America/New_York", 17),
        ("", "../../etc/passwd", "UTC", 12),
        ("Europe/Berlin", "America/New_York", "Europe/Berlin", 11),
    ],
)
def test_a_page_reads_and_shows_times_in_one_zone(reader, settings, site, browser, meant, hour):
    settings.SITE_TIME_ZONE, settings.TIME_ZONE = site, site or "UTC"
    load("queue-am-limit", 0)
    reader.cookies[COOKIE] = browser
    page = reader.get(f"{PAGES}/queues/{NOON}")
    assert page.context["request"].at == datetime(2026, 12, 25, hour, tzinfo=UTC)
    assert f"Times are in {meant}" in text_of(page)
    assert "the past: 25 Dec 12:00:00" in text_of(page)


def test_the_api_stays_in_utc(reader, settings):
    settings.SITE_TIME_ZONE = settings.TIME_ZONE = "Europe/Berlin"
    load("queue-am-limit", 0)
    assert reader.get(f"{API}/").json()["read_at"].endswith("Z")
    assert reader.get(f"{API}/queues/{NOON}").json()["detail"].startswith("2026-12-25 12:00:00 UTC was not observed")
