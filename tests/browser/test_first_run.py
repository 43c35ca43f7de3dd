"""From an empty database to a first verdict, with the real command."""

import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from scheduler_insight.sources.base import Reply
from tests.support.processes import until
from tests.support.recordings import frames

PASSWORD = "a long password"
SLOW_MS = 30_000


@pytest.fixture
def link(installation):
    with installation.started("serve", "--port", "0") as printed:
        yield until(lambda: re.search(r"http://\S+#\S+(?=\n)", printed()), printed)[0]
    assert "Traceback" not in printed()


def check_looks(page):
    assert page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]
    assert [(one["id"], one["nodes"][0]["html"]) for one in Axe().run(page).response["violations"]] == []


def make_admin(page, link):
    page.goto(link)
    expect(page.get_by_label("Login name")).to_be_focused()
    expect(page.get_by_label("One-time code")).to_be_hidden()
    check_looks(page)
    for text, key in (("ada", "Tab"), (PASSWORD, "Tab"), (PASSWORD, "Enter")):
        page.keyboard.type(text)
        page.keyboard.press(key)
    expect(page.get_by_role("heading", name="Add a cluster")).to_be_visible(timeout=SLOW_MS)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (375, "dark")])
def test_the_printed_link_leads_to_a_first_verdict(page, link, scheduler, width, scheme):
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(color_scheme=scheme)
    sent, code = [], link.partition("#")[2]
    page.on("request", lambda request: sent.extend([request.url, request.headers.get("referer", "")]))
    make_admin(page, link)
    assert code not in "".join([*sent, page.url])
    check_looks(page)

    manager = scheduler(frames("queue-am-limit")[1])
    manager.interfere = lambda handler: Reply(403)
    page.get_by_label("Name", exact=True).fill("prod")
    page.get_by_label("Web address").fill(manager.url)
    press(page, "Test the connection")
    expect(page.get_by_role("region", name="The cluster could not be read")).to_be_focused(timeout=SLOW_MS)
    check_looks(page)

    manager.interfere = lambda handler: None
    press(page, "Test the connection")
    expect(page.get_by_role("region", name="The connection works")).to_contain_text("Hadoop 3.4.3", timeout=SLOW_MS)
    check_looks(page)
    press(page, "Add the cluster")
    expect(page).to_have_url(re.compile("/clusters/prod/$"), timeout=SLOW_MS)
    expect(page.locator("#live")).to_contain_text("for application masters", timeout=SLOW_MS)

    assert page.goto(link).status == 410
    check_looks(page)


def test_slurm_gets_a_command_to_copy(page, link):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    make_admin(page, link)
    page.get_by_role("link", name="Slurm").click()
    page.get_by_label("Name", exact=True).fill("hpc")
    page.get_by_label("--bin").fill("/opt/my slurm/bin")
    press(page, "Show the command")
    press(page, "Copy")
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    copied = page.evaluate("navigator.clipboard.readText()")
    assert copied == "scheduler-insight cluster add hpc --kind slurm --bin '/opt/my slurm/bin'"
    check_looks(page)
