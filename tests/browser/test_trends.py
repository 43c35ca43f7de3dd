import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from scheduler_insight.accounts.models import Role
from scheduler_insight.accounts.users import add_user
from tests.support.story import HOLDER, Story, ended, waiter


@pytest.fixture
def story(transactional_db, monkeypatch):
    story = Story(monkeypatch)
    for seconds in range(0, 7201, 600):
        story.poll(
            seconds, HOLDER, waiter(2), ended(seconds + 9, seconds, code=1), share=0.01 + (seconds > 3600) / 1000
        )
    return story


def serious(page):
    return [one["id"] for one in Axe().run(page).response["violations"] if one["impact"] in ("serious", "critical")]


def test_dragging_zooms_and_a_click_rewinds(page, live_server, sign_in, viewer, story):
    sign_in(viewer)
    page.goto(f"{live_server.url}/clusters/lab/trends/?period=1h")
    assert serious(page) == []
    chart = page.get_by_label("Chart: Time lost waiting").locator(".u-over")
    box = chart.bounding_box()
    page.mouse.move(box["x"] + box["width"] * 0.3, box["y"] + 40)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 0.7, box["y"] + 40, steps=5)
    page.mouse.up()
    expect(page).to_have_url(re.compile(r"trends/\?from=.*&to="))
    assert 4 <= page.locator("#numbers tbody tr").count() <= 7
    chart.click()
    expect(page).to_have_url(re.compile(r"/clusters/lab/\?at="))
    expect(page.get_by_role("heading", level=1)).to_contain_text("1 application waits")


def test_a_user_on_a_phone_copies_a_verdict(page, live_server, sign_in, story):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.set_viewport_size({"width": 375, "height": 700})
    sign_in(add_user("alice", Role.USER, None))
    page.goto(live_server.url)
    expect(page.get_by_role("heading", level=1)).to_have_text("My jobs")
    assert (serious(page), page.evaluate("document.documentElement.scrollWidth")) == ([], 375)
    page.locator(".job a").first.click()
    page.get_by_role("button", name="Copy as text").click()
    lines = page.evaluate("navigator.clipboard.readText()").splitlines()
    assert lines[0].endswith("(application_1_0002) of alice on lab: waiting")
    assert lines[1].startswith("AM limit: root.etl allows")
    assert lines[-1].endswith(page.url)
