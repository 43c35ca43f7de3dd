"""What an operator must manage on the demo, each within three clicks of the first page."""

import csv
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from scheduler_insight.accounts.users import add_user
from scheduler_insight.alerts.dispatch import dispatch
from tests.support import cells
from tests.support.recordings import load
from tests.support.webhook import Webhook

BAD_HOST_JOBS = {"38511", "38513", "38514", "38515", "38516", "38518", "38520", "38521"}
BAD_NODE = "node02 failed 8 of its last 8 runs, for 4 users"
CELL = "/clusters/gridengine-busy-day"


@pytest.fixture
def first_page(page, demo):
    page.goto(demo)
    return page


def click(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def problems(page, demo):
    return page.request.get(f"{demo}/api/v1/problems/").json()["results"]


def serious_faults(page):
    found = Axe().run(page).response["violations"]
    return [each["id"] for each in found if each["impact"] in ("serious", "critical")]


def test_name_the_worst_problem_and_its_fix(first_page, demo):
    worst = max(problems(first_page, demo), key=lambda problem: problem["lost_s"])
    top = first_page.locator("#problems tbody tr").first
    expect(top).to_contain_text(worst["fix"]["summary"])
    top.get_by_role("link", name="Node lost on node3.lab").click()
    expect(first_page.locator(".verdict .fix")).to_contain_text(worst["fix"]["summary"])
    expect(first_page.locator("#leads .moved").first).to_contain_text("node3.lab went from RUNNING to UNHEALTHY")


def test_find_who_blocks_a_given_job(first_page):
    first_page.get_by_label("Search all clusters").fill("57560")
    first_page.keyboard.press("Enter")
    expect(first_page.locator("h1")).to_contain_text("finetune_seg")
    holders = first_page.locator("#holders")
    expect(holders).to_contain_text("train_vit_a")
    expect(holders).to_contain_text("hiro")


def test_find_the_node_that_went_bad_and_the_jobs_that_it_took(first_page):
    first_page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    click(first_page, BAD_NODE)
    expect(first_page.locator("#runs .id")).to_have_count(len(BAD_HOST_JOBS))
    assert set(first_page.locator("#runs .id").all_inner_texts()) == BAD_HOST_JOBS
    first_page.get_by_role("button", name="Copy", exact=True).click()
    assert first_page.evaluate("navigator.clipboard.readText()") == "qmod -d '*@node02'"


def test_show_the_cluster_as_it_was_before_that(first_page):
    click(first_page, BAD_NODE)
    click(first_page, "The cluster before it began")
    expect(first_page.get_by_text("You are looking at the past")).to_be_visible()
    expect(first_page.locator("main")).not_to_contain_text("exit 127")
    click(first_page, "Problems")
    expect(first_page.locator("h1")).to_have_text("No problems")


def test_export_who_borrowed_from_whom(first_page, demo):
    click(first_page, "Shares of yarn-busy-day")
    with first_page.expect_download() as download:
        click(first_page, "Export who borrowed from whom")
    rows = list(csv.DictReader(Path(download.value.path()).read_text().splitlines()))
    lender = "root.analytics.science"
    lent = {row["borrower"]: float(row["hours"]) for row in rows if row["lender"] == lender}
    assert max(lent, key=lent.get) == "root.prod.etl"
    (line, *_) = first_page.request.get(f"{demo}/api/v1/clusters/yarn-busy-day/shares/?tenant={lender}").json()[
        "results"
    ]
    assert 0 < sum(lent.values()) <= line["denied_hours"]["memory_mb"] + 1e-5


@pytest.mark.parametrize(("width", "scheme"), [(1360, "light"), (375, "dark")])
def test_the_consoles_pages_fit_and_axe_finds_nothing_serious(page, demo, width, scheme):
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(color_scheme=scheme)
    one_of_each = {each["kind"]: f"/clusters/{each['cluster']}/problems/{each['id']}/" for each in problems(page, demo)}
    for path in (
        "/",
        "/alerts/",
        f"{CELL}/failures/",
        f"{CELL}/changes/",
        one_of_each["wait"],
        one_of_each["suspect-node"],
    ):
        assert page.goto(demo + path).ok, path
        assert page.evaluate("document.documentElement.scrollWidth") == width, path
        assert serious_faults(page) == [], path


def test_an_admin_adds_a_destination_and_sees_a_message_fail_and_then_arrive(page, live_server, sign_in):
    load(cells.named("bad-host"))
    sign_in(add_user("ada", "admin", None))
    with Webhook() as webhook:
        page.goto(f"{live_server.url}/alerts/destinations/new/")
        page.get_by_label("Name").fill("pager")
        page.get_by_label("Address").fill(webhook.address)
        page.get_by_label("Cluster:").select_option("lab")
        page.get_by_role("button", name="Save").click()
        page.get_by_role("button", name="Send a test").click()
        expect(page.get_by_text("pager accepted the test")).to_be_visible()
        webhook.status = 503
        dispatch()
        page.reload()
        expect(page.locator("#undelivered")).to_contain_text("It answered HTTP 503")
        assert serious_faults(page) == []
        webhook.status = 200
        page.get_by_role("button", name="Try now").click()
        expect(page.get_by_text("It will be tried again")).to_be_visible()
        dispatch()
    assert webhook.titles == ["Test from Scheduler Insight", f"lab: {BAD_NODE}"]
    assert "Other nodes failed 0 of their latest 4." in webhook.messages[1]["message"]
