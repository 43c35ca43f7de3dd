"""The installed command against a real ResourceManager, seen through a browser."""

import os
import re
import subprocess
import sys
import tempfile

import pytest
from playwright.sync_api import expect

from .yarn_lab import LAB

POLLS_MS = 60_000


@pytest.fixture
def lab():
    # Apart from a lab that a developer may have running.
    env = {"YARN_LAB_SLOT": "2", "YARN_LAB_HOME": f"{tempfile.gettempdir()}/yarn-lab-tests"} | os.environ

    def run(*args):
        return subprocess.run(
            [sys.executable, LAB / "lab.py", *args], env=env, stdout=subprocess.PIPE, text=True, check=True
        ).stdout

    yield run
    run("down")


def test_a_wait_and_a_death_go_from_poll_to_page(lab, installation, page):
    url = re.search(r"http:\S+", lab("stage", "queue-am-limit"))[0]
    assert (
        "is active: Hadoop"
        in installation.run("cluster", "add", "lab", "--kind", "yarn", "--url", url, "--interval", "2").stdout
    )
    installation.run("user", "add", "ada", "--role", "admin", "--password-stdin", stdin="a long password\n")

    with installation.serving("serve") as address:
        page.goto(f"{address}/clusters/lab/")
        page.get_by_label("Username").fill("ada")
        page.get_by_label("Password").fill("a long password")
        page.get_by_role("button", name="Sign in").click()
        page.get_by_role("link", name="clicks-hourly").click(timeout=POLLS_MS)
        expect(page.locator(".sentence")).to_have_text(
            "root.etl allows 2 GB for application masters; 2 GB is in use and this one needs 2 GB."
        )
        expect(page.locator("#holders")).to_contain_text("orders-daily")
        expect(page.locator("#attempts")).to_contain_text("Queue's AM resource limit exceeded")

        # Staging restarts the ResourceManager, which forgets the application that was waiting.
        lab("stage", "physical-memory-kill")
        expect(page.locator(".verdict")).to_contain_text("Vanished", timeout=POLLS_MS)
        page.goto(f"{address}/clusters/lab/applications/?cause=memory-limit")
        page.locator(".name a").click(timeout=POLLS_MS)
        expect(page.locator(".sentence")).to_contain_text("of memory, with a limit of 1 GB")
        expect(page.locator("#history")).to_contain_text("Exit -104")
        expect(page.locator("#attempts")).to_contain_text("Allocated")
