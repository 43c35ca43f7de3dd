import re

import pytest
from playwright.sync_api import expect

CLUSTER = "/clusters/yarn-busy-day"
AM_LIMITED = f"{CLUSTER}/applications/application_1798210725217_0125/"


def test_the_overview_leads_to_a_cause_its_fix_and_who_else_it_starts(page, demo):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto(f"{demo}/clusters/")
    page.get_by_role("link", name="yarn-busy-day").click()
    page.get_by_role("link", name="HIVE: month-end pack, group").first.click()
    expect(page.locator(".sentence")).to_contain_text("root.analytics.bi allows 6 GB for application masters")
    page.get_by_role("button", name="Copy", exact=True).click()
    assert page.evaluate("navigator.clipboard.readText()").endswith(
        "root.analytics.bi.maximum-am-resource-percent=0.16"
    )
    page.get_by_role("link", name="Who else would start?").click()
    expect(page.locator("#start")).to_contain_text("HIVE: month-end pack, group")


@pytest.mark.parametrize("path", [AM_LIMITED, f"{CLUSTER}/queues/root.adhoc/", f"{CLUSTER}/nodes/node1.lab/"])
def test_each_detail_page_has_a_timeline_a_chart_and_attempts(page, demo, path):
    page.goto(demo + path)
    for part in (".timeline rect", ".chart canvas", "#attempts tbody tr"):
        expect(page.locator(part).first).to_be_visible()


def test_times_are_in_the_readers_zone(new_context, demo):
    page = new_context(timezone_id="Asia/Kolkata", locale="en-GB").new_page()
    page.goto(f"{demo}{CLUSTER}/")
    expect(page.locator(".age")).to_contain_text("20:34:50")


def test_a_list_is_filtered_and_opened_by_keyboard_and_the_url_keeps_the_filter(page, demo):
    page.goto(f"{demo}{CLUSTER}/applications/?state=waiting")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.keyboard.press("Tab")
    page.keyboard.type("dedupe")
    expect(page.locator("h1")).to_have_text("1 application")
    expect(page).to_have_url(re.compile(r"\?state=waiting&q=dedupe$"))
    for _ in range(30):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.textContent") == "customer-dedupe":
            break
    page.keyboard.press("Enter")
    expect(page.locator(".verdict")).to_contain_text("Never fits")


def test_bad_what_if_input_is_marked_at_its_field_and_kept(page, demo):
    page.goto(f"{demo}{CLUSTER}/what-if/")
    page.get_by_label("Queue").fill("backfill")
    page.get_by_label("Memory").fill("lots")
    page.get_by_role("button", name="Try it").click()
    expect(page.get_by_label("Memory")).to_have_accessible_description(re.compile("Give a size"))
    page.get_by_label("Memory").fill("60 GB")
    page.keyboard.press("Enter")
    expect(page.locator(".verdict")).to_contain_text("waiting will not help")


def test_the_api_documentation_lists_its_routes(page, demo):
    page.goto(f"{demo}/api/v1/docs/")
    expect(page.locator(".opblock-post").filter(has_text="what-if")).to_be_visible(timeout=30_000)
