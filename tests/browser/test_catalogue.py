import pytest
from playwright.sync_api import expect

from scheduler_insight.accounts.models import Role
from scheduler_insight.accounts.users import add_user
from scheduler_insight.worker.loop import PollLoop
from tests.explain.paste.reading import text_of
from tests.support.catalogue import cluster_with_unknown_failures
from tests.support.recordings import numbered

PATIENCE_MS = 60_000


@pytest.fixture
def loop(transactional_db):
    running = PollLoop()
    running.start()
    yield
    running.stop()


def test_an_unknown_failure_goes_from_the_inbox_to_a_rule_and_back(page, live_server, sign_in, loop):
    address = live_server.url + numbered(cluster_with_unknown_failures(), 2).get_absolute_url()
    sign_in(add_user("olga", Role.OPERATOR, None))
    verdict, progress = page.get_by_label("Verdict", exact=True), page.locator("#progress")
    page.goto(address)
    expect(verdict).to_contain_text("no reason that the catalogue knows")

    page.get_by_role("link", name="Catalogue").click()
    page.get_by_role("link", name="Inbox").click()
    page.get_by_role("row").filter(has_text="scratch volume").get_by_role("link", name="Draft a rule").click()
    page.get_by_label("Cause").select_option("disk-limit")
    page.get_by_label("Meaning").fill("Its scratch volume was full.")
    page.get_by_label("Summary").fill("{volume} was full.")
    page.get_by_role("button", name="Preview").click()
    expect(page.locator("#id_summary_error")).to_contain_text("{volume} is not a known fact")
    page.get_by_label("Summary").fill("")
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_label("Preview")).to_contain_text("2 of 6 stored verdicts would change")

    page.get_by_role("button", name="Save").click()
    expect(progress).to_contain_text("up to date: 2 verdicts changed", timeout=PATIENCE_MS)
    page.goto(address)
    expect(verdict).to_contain_text("Its scratch volume was full.")

    page.goto(f"{live_server.url}/catalogue/changes/")
    page.get_by_role("link", name="Revert").click()
    page.get_by_role("button", name="Revert").click()
    expect(progress).to_contain_text("up to date: 2 verdicts changed", timeout=PATIENCE_MS)
    page.goto(address)
    expect(verdict).to_contain_text("no reason that the catalogue knows")


def test_a_paste_leads_with_its_root_cause(page, live_server, sign_in, viewer):
    sign_in(viewer)
    page.goto(f"{live_server.url}/explain/")
    page.get_by_role("textbox").fill(text_of("virtual-memory-before-143"))
    page.get_by_role("button", name="Explain").click()
    expect(page.get_by_label("Verdict")).to_contain_text("2.4 GB of virtual memory")
    expect(page.locator("mark").first).to_contain_text("beyond virtual memory limits")
