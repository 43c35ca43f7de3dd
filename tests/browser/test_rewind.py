import re

from playwright.sync_api import expect

CLUSTER = "/clusters/yarn-busy-day"


def test_a_click_on_a_chart_goes_to_that_moment_and_the_banner_gives_its_link(page, demo):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto(f"{demo}{CLUSTER}/nodes/node3.lab/")
    expect(page.locator(".title .badge")).to_have_text("Unhealthy")
    # The middle of the chart, which runs from 14:58:51 to 15:04:50.
    page.locator(".u-over").first.click()
    expect(page).to_have_url(re.compile(r"at=2026-12-25T15%3A01%3A5\dZ$"))
    expect(page.locator(".title .badge")).to_have_text("Running")
    page.get_by_role("button", name="Copy a link for the post-mortem").click()
    assert page.evaluate("navigator.clipboard.readText()") == page.url.replace("%3A", ":")
    page.get_by_role("link", name="Back to the end").click()
    expect(page.locator(".title .badge")).to_have_text("Unhealthy")


def test_a_typed_time_is_in_the_readers_zone(new_context, demo):
    page = new_context(timezone_id="Asia/Kolkata", locale="en-GB").new_page()
    page.goto(f"{demo}{CLUSTER}/queues/")
    page.get_by_text("Rewind", exact=True).click()
    page.get_by_label("Show this page as it was at").fill("2026-12-25 20:31")
    page.keyboard.press("Enter")
    expect(page.locator(".past time")).to_have_attribute("datetime", "2026-12-25T15:01:00+00:00")


def test_a_moment_of_another_year_is_shown_with_its_year_and_leads_to_the_first_poll(page, demo):
    page.goto(f"{demo}{CLUSTER}/queues/?at=2020-06-15")
    expect(page.locator(".past time")).to_contain_text("2020")
    page.get_by_role("link", name="The first poll after it").click()
    expect(page.locator("h1")).to_have_text("Queues")


def test_the_search_box_takes_a_container_id_from_the_keyboard(page, demo):
    page.goto(f"{demo}/clusters/mesos-busy-day/")
    page.keyboard.press("/")
    page.keyboard.type("container_1798210725217_0125_01_000001\n")
    expect(page.locator("h1")).to_have_text("HIVE: month-end pack, group")
