from pathlib import Path

from playwright.sync_api import expect

CLUSTER = "/clusters/yarn-busy-day"


def test_a_denial_leads_to_the_borrower_and_its_application(page, demo):
    page.goto(f"{demo}{CLUSTER}/")
    page.get_by_role("link", name="Shares", exact=True).click()
    expect(page.locator(".chart canvas")).to_have_count(5)
    page.locator(".chart .u-over").last.hover()
    page.locator(".statement").get_by_role("link", name="root.analytics.science").click()
    page.locator(".verdict").get_by_role("link", name="root.prod.etl").click()
    expect(page.locator("#applications tbody tr").first).to_contain_text("orders-history-reload")


def test_a_reversed_period_is_mended_in_place_and_exported(page, demo):
    page.goto(f"{demo}{CLUSTER}/shares/?by=user")
    page.get_by_label("From").fill("2026-12-25 15:01")
    page.locator("[name=to]").fill("2026-12-25 15:00")
    page.keyboard.press("Enter")
    expect(page.locator(".alert.bad")).to_contain_text("must end after it starts")
    page.locator("[name=to]").fill("2026-12-25 15:02")
    page.keyboard.press("Enter")
    with page.expect_download() as download:
        page.get_by_role("link", name="Export CSV").click()
    first = Path(download.value.path()).read_text().splitlines()[1]
    assert first.startswith('"2026-12-25T15:01:00+00:00","2026-12-25T15:02:00+00:00","","user","svc-airflow"')


def test_the_ledgers_pages_fit_a_phone(page, demo):
    page.set_viewport_size({"width": 375, "height": 700})
    for path in ("shares/", "shares/tenant/?tenant=root.prod", "discrepancies/", "applications/?user=chen"):
        page.goto(f"{demo}{CLUSTER}/{path}")
        assert page.evaluate("document.documentElement.scrollWidth") == 375, path
