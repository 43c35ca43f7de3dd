import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from scheduler_insight.clusters.models import Node
from tests.support.recordings import load

YARN, CELL, MESOS, SLURM = (f"/clusters/{kind}-busy-day" for kind in ("yarn", "gridengine", "mesos", "slurm"))
APPLICATION, FRAMEWORK = "application_1798210725217", "ef22edde-69c7-4396-9ee7-2b8e94efd725"
PAGES = [
    *(f"{SLURM}/nodes/{query}" for query in ("", "?job=57460", "?colour=stranded", "gpu01/")),
    *(f"{CELL}/nodes/?job=57561", f"{CELL}/nodes/?colour=failures", f"{MESOS}/nodes/?job={FRAMEWORK}-0006"),
    *(f"{YARN}/nodes/?colour=state&at=1m+ago", f"{YARN}/applications/{APPLICATION}_0038/"),
    *(f"{SLURM}/applications/57460/", f"{CELL}/applications/57465.1/"),
]


def serious(page):
    found = Axe().run(page).response["violations"]
    return [(one["id"], one["nodes"][0]["html"][:150]) for one in found if one["impact"] in ("serious", "critical")]


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (375, "dark")])
def test_maps_and_timelines_fit_and_axe_finds_nothing_serious(page, demo, width, scheme):
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(color_scheme=scheme)
    for path in PAGES:
        assert page.goto(demo + path).ok, path
        assert (page.evaluate("document.documentElement.scrollWidth"), serious(page)) == (width, []), path


def test_a_waiting_job_leads_to_its_reasons_and_a_reason_to_its_nodes(page, demo):
    page.goto(f"{demo}{SLURM}/applications/57459/")
    page.get_by_role("link", name="Which nodes could take it").click()
    expect(page.locator(".legend li")).to_have_text(
        ["2 Not enough free CPUs", "1 Out of service", "1 Not in partition batch"]
    )
    page.get_by_role("link", name="1 Out of service").click()
    expect(page.locator("#list tbody th")).to_have_text(["cn03"])
    page.locator(".node-map").get_by_role("link", name="cn03").click()
    expect(page.locator("h1")).to_have_text("cn03")


def test_the_rows_of_a_timeline_share_one_axis_and_a_click_rewinds(page, demo):
    page.goto(f"{demo}{YARN}/applications/{APPLICATION}_0038/")
    headings = ["Waiting", "Running", "Held up while running", "Allocation attempts", "Ending"]
    expect(page.locator(".job-timeline h3")).to_have_text(headings)
    edges = page.locator(".job-timeline .track").evaluate_all(
        "tracks => tracks.map(one => one.getBoundingClientRect()).map(box => `${box.left} ${box.right}`)"
    )
    assert len(edges) > 5 and len(set(edges)) == 1
    page.locator(".job-timeline .info rect").first.click()
    expect(page).to_have_url(re.compile(r"\?at="))
    expect(page.locator(".job-timeline h3").first).to_have_text("Waiting")
    expect(page.locator(".job-timeline h3", has_text="Ending")).to_have_count(0)


@pytest.fixture
def many_nodes(page, live_server, sign_in, viewer):
    """700 nodes in two partitions, which is enough for the smallest cells."""
    cluster = load("slurm/22.05.8/healthy", 0)
    cluster.nodes.all().delete()
    Node.objects.bulk_create(
        Node(
            **{
                "cluster": cluster,
                "scheduler_id": f"n{n}",
                "host": f"n{n}",
                "queues": ["batch" if n < 500 else "long"],
            },
            **{"up": n != 1, "state": "UP" if n != 1 else "DOWN", "total": {"cpus": 8}, "used": {"cpus": n % 9}},
        )
        for n in range(700)
    )
    sign_in(viewer)
    page.goto(f"{live_server.url}/clusters/lab/nodes/")


def test_the_map_is_one_tab_stop_and_keys_move_within_it(page, many_nodes):
    focused, said = page.locator(".node-map a:focus"), page.locator("#map-node")
    page.locator(".legend a").last.focus()
    page.keyboard.press("Tab")
    expect(said).to_have_text("n0: Idle (0 of 8 CPUs)")
    page.keyboard.press("ArrowRight")
    expect(focused).to_have_accessible_name("n1: Out of service (Down)")
    above = focused.bounding_box()
    page.keyboard.press("ArrowDown")
    below = focused.bounding_box()
    assert (below["x"], 0 < below["y"] - above["y"] < 2 * above["height"]) == (above["x"], True)
    for key, host in (("ArrowUp", "n1"), ("End", "n699"), ("PageUp", "n0"), ("PageDown", "n500")):
        page.keyboard.press(key)
        expect(said).to_contain_text(f"{host}:")
    page.keyboard.press("Tab")
    expect(focused).to_have_count(0)
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("n500")


def test_a_refresh_keeps_the_focus_on_its_node(page, many_nodes):
    page.locator('.node-map a[title^="n42:"]').focus()
    page.evaluate("document.getElementById('live').removeAttribute('data-version')")
    page.evaluate("document.querySelector('.node-map').dataset.old = 1; htmx.trigger('#live', 'refresh')")
    expect(page.locator(".node-map[data-old]")).to_have_count(0)
    expect(page.locator('.node-map [tabindex="0"]')).to_have_accessible_name(re.compile("^n42:"))
    expect(page.locator('.node-map [tabindex="0"]')).to_be_focused()


def test_small_cells_differ_by_more_than_colour_and_pass_axe(page, many_nodes):
    cues = page.locator(".legend .cell").evaluate_all(
        "cells => cells.map(one => getComputedStyle(one, '::after').content"
        " + getComputedStyle(one).getPropertyValue('--height'))"
    )
    assert (len(cues), len(set(cues)), serious(page)) == (6, 6, [])
