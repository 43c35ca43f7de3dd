import pytest
from django.contrib.sessions.models import Session
from playwright.sync_api import expect

from tests.support.recordings import frames, load, numbered, poll_frame, with_app


@pytest.fixture(autouse=True)
def signed_in(transactional_db, sign_in, viewer, settings, page):
    settings.REFRESH_S = 1
    page.set_viewport_size({"width": 1200, "height": 320})
    sign_in(viewer)


def test_a_refresh_keeps_filter_sort_scroll_and_focus(page, live_server):
    cluster = load("command-line")
    page.goto(url := f"{live_server.url}/clusters/lab/applications/?user=bob&sort=-name")
    page.get_by_role("link", name="notebook-1").focus()
    page.evaluate("scrollTo(0, 200)")
    poll_frame(cluster, with_app(frames("command-line")[0], 3, name="zebra"))
    expect(page.locator(".name a")).to_have_text(["zebra", "word count", "revenue-report", "notebook-1"])
    assert (page.url, page.evaluate("scrollY")) == (url, 200)
    expect(page.get_by_role("link", name="notebook-1")).to_be_focused()


def test_a_new_verdict_arrives_with_its_chart_and_what_was_opened_stays_open(page, live_server):
    cluster = load("user-limit-factor", 2)
    page.goto(live_server.url + numbered(cluster, 1).get_absolute_url())
    page.get_by_text("The scheduler's own words").click()
    poll_frame(cluster, frames("user-limit-factor")[3])
    expect(page.locator(".sentence")).to_have_text("It runs, and the scheduler shows no waiting request of it.")
    expect(page.locator("#own-words")).to_have_attribute("open", "")
    expect(page.locator(".chart canvas")).to_have_count(1)


def test_a_refresh_that_fails_is_said_and_an_expired_login_leads_to_the_form(page, live_server):
    load("healthy")
    page.goto(f"{live_server.url}/clusters/lab/")
    page.context.set_offline(True)
    expect(page.get_by_role("alert")).to_contain_text("could not refresh")
    page.context.set_offline(False)
    expect(page.locator("#offline")).to_be_hidden()
    Session.objects.all().delete()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
