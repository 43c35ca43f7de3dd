"""Against a real ResourceManager: the installed command through a browser, what-if, fixes and draining."""

import os
import re
import subprocess
import sys
import tempfile
from contextlib import closing

import pytest
from playwright.sync_api import expect

from scheduler_insight.domain.cluster import Changes
from scheduler_insight.domain.snapshot import Request
from scheduler_insight.problems.drain import drain
from tests.lab.yarn import yarnlab
from tests.schedulers.yarn.altered import answer, in_full, refusals, settings_of
from tests.support.clusters import gb
from tests.support.fixes import first_change
from tests.support.recordings import YARN, verdicts_of

from .yarn_lab import LAB, config

# pytest runs tests with a browser apart from those without, which would take the lab down between them.
pytestmark = pytest.mark.usefixtures("browser_name")

POLLS_MS = 60_000
# Apart from a lab that a developer may have running.
PLACE = {"YARN_LAB_SLOT": "2", "YARN_LAB_HOME": f"{tempfile.gettempdir()}/yarn-lab-tests"}
ON_HIGHMEM = "accessible-node-labels.highmem.capacity"
QUEUES = {
    "root.etl": config.roomy(40),
    "root.adhoc": config.roomy(20),
    "root.teams": config.queue(10, accessible_node_labels="highmem"),
    "root.teams.red": config.roomy(50),
    "root.teams.blue": config.roomy(50),
    "root.users": {
        "capacity": 20,
        "auto-create-child-queue.enabled": "true",
        "leaf-queue-template.capacity": 25,
        "leaf-queue-template.maximum-capacity": 25,
        "leaf-queue-template.user-limit-factor": 10,
    },
    "root.flex": {
        "capacity": 10,
        "auto-queue-creation-v2.enabled": "true",
        "auto-queue-creation-v2.leaf-template.maximum-am-resource-percent": 0.01,
    },
    "": {"queue-mappings": "u:dora:users.dora"},
}
REFUSED = [
    {"root.etl.capacity": 85},
    {"root.etl.capacity": "2w"},
    {"root.etl.capacity": "[memory=1024,vcores=1]"},
    {"root.etl.maximum-capacity": "2w"},
    {"root.teams.red.capacity": 0, "root.teams.blue.capacity": 0},
    {"root.teams.capacity": 0, "root.etl.capacity": 50},
    {"root.teams.red.capacity": "[memory=1024,vcores=1]", "root.teams.blue.capacity": "[memory=1024,vcores=1]"},
    {"root.teams.red.accessible-node-labels": "*"},
    {f"root.{ON_HIGHMEM}": 100},
    {f"root.{ON_HIGHMEM}": 100, f"root.etl.{ON_HIGHMEM}": 50},
    {"root.etl.user-settings.bob.weight": 2},
    {"root.etl.maximum-allocation-mb": 32768},
    {"root.etl.maximum-allocation-vcores": 2},
]
ACCEPTED = [
    {"root.etl.capacity": 45, "root.adhoc.capacity": 15},
    {"root.teams.red.capacity": "1w", "root.teams.blue.capacity": "3w"},
    {f"root.{ON_HIGHMEM}": 100, f"root.etl.{ON_HIGHMEM}": 100},
    {"root.etl.user-settings.bob.weight": 2, "root.etl.minimum-user-limit-percent": 50},
]


@pytest.fixture(scope="module")
def lab():
    def run(*args):
        return subprocess.run(
            [sys.executable, LAB / "lab.py", *args], stdout=subprocess.PIPE, text=True, check=True
        ).stdout

    with pytest.MonkeyPatch.context() as patch:
        for name in PLACE.keys() - os.environ.keys():
            patch.setenv(name, PLACE[name])
        yield run
        run("down")


@pytest.fixture(scope="module")
def manager(lab):
    """The cluster that an earlier test left standing, or else a new one, with more kinds of queue."""
    try:
        yarnlab.Cluster().get("/info")
    except OSError:
        lab("up")
    standing = yarnlab.Cluster()
    standing.change(QUEUES)
    return standing


def polled(manager):
    with closing(YARN.connection.open([manager.url], {})) as source:
        return YARN.collector.collect(source, None, {})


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


def test_what_if_refuses_the_settings_that_the_manager_refuses(manager):
    def manager_accepts(settings):
        try:
            manager.refresh(settings)
        except yarnlab.Refused:
            return False
        finally:
            manager.refresh({})
        return True

    snapshot = polled(manager)
    for settings in (*REFUSED, *ACCEPTED):
        ours, theirs = not refusals(snapshot, settings), manager_accepts(in_full(snapshot, settings))
        assert ours == theirs == (settings in ACCEPTED), settings


def test_what_if_refuses_the_requests_that_the_manager_refuses(manager):
    manager.change({"root.teams.blue": {"state": "STOPPED"}, "root.adhoc": {"accessible-node-labels": "other"}})
    snapshot = polled(manager)
    for queue, label, says in (("root.teams.blue", "", "STOPPED"), ("root.adhoc", "highmem", "permission to access")):
        prospect = answer(snapshot, Changes(), queue, "bob", Request(size=gb(1), master=True, partition=label)).request
        assert prospect.verdict.summary.startswith("It would be refused")
        app = yarnlab.submit(manager, "bob", queue, "refused", label=label or None)
        assert says in (app.refusal or app.report["diagnostics"])


@pytest.mark.parametrize(
    ("user", "queue", "ahead", "task_mb", "cause"),
    [("dora", "default", 0, 3072, "queue-limit"), ("erin", "root.flex.erin", 1, 1024, "am-limit")],
)
def test_the_fix_for_a_queue_from_a_template_starts_the_application(manager, user, queue, ahead, task_mb, cause):
    def held_back():
        snapshot = polled(manager)
        verdict = verdicts_of(snapshot)[int(app.id.rpartition("_")[2])]
        # A container that is placed during a poll shows in the activities one poll before it does in the numbers.
        return verdict.cause == cause and verdict.limits and (snapshot, verdict)

    for _ in range(ahead):
        yarnlab.submit(manager, user, queue, "ahead")
    app = yarnlab.submit(manager, user, queue, "held back", yarnlab.Tasks(2, mb=task_mb))
    snapshot, verdict = yarnlab.until(cause, held_back, 30)
    settings = in_full(snapshot, settings_of(first_change(verdict)))
    assert ["template" in name for name in settings] == [True]
    assert [started.id for started in answer(snapshot, Changes(settings=settings)).start] == [app.id]
    manager.refresh(settings)
    yarnlab.until("it to be served", app.served, 30)
    manager.refresh({})


def test_the_drain_command_does_what_the_what_if_said(manager):
    def verdict(snapshot, *drained):
        return answer(snapshot, Changes(drain=drained), "root.etl", "bob", Request(size=gb(12))).request.verdict

    before, largest = polled(manager), "node4.lab:8041"
    manager.shell(drain(before, before.nodes[largest]).command)
    manager.await_node("node4.lab", "DECOMMISSIONED")
    after = polled(manager)

    assert [(node.id, node.retired) for node in after.nodes.values() if not node.up] == [(largest, True)]
    assert verdict(after) == verdict(before, largest) != verdict(before)
    assert "allowed allocation=<memory:8192" in yarnlab.submit(manager, "bob", "etl", "large", am_mb=12288).refusal
