import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

YARN, CELL, MESOS, SLURM = (f"/clusters/{kind}-busy-day" for kind in ("yarn", "gridengine", "mesos", "slurm"))
PAGES = [
    *("/clusters/", "/search/?q=etl", "/explain/", "/catalogue/?q=am-limit", "/catalogue/rules/yarn.am-limit.queue/"),
    *("/catalogue/inbox/", f"{MESOS}/", f"{CELL}/applications/?state=waiting&at=1m+ago", f"{CELL}/nodes/"),
    *(f"{CELL}/queues/long.q/", f"{CELL}/users/divya/", f"{YARN}/applications/application_1798210725217_0125/"),
    *(f"{YARN}/{path}" for path in ("queues/", "nodes/node3.lab/", "health/", "what-if/?drain=node1.lab")),
    *(f"{YARN}/{path}" for path in ("shares/", "shares/tenant/?tenant=root.adhoc", "discrepancies/")),
    *(f"{SLURM}/{path}" for path in ("", "waste/", "trends/")),
]
BACKGROUNDS = {"light": "rgb(245, 246, 248)", "dark": "rgb(17, 21, 27)"}


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (375, "dark")])
def test_every_page_fits_and_axe_finds_nothing_serious(page, demo, width, scheme):
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(color_scheme=scheme)
    faults = []
    for path in PAGES:
        assert page.goto(demo + path).ok, path
        expect(page.locator("body")).to_have_css("background-color", BACKGROUNDS[scheme])
        if page.evaluate("document.documentElement.scrollWidth") != width:
            faults.append((path, "too wide"))
        found = (one for one in Axe().run(page).response["violations"] if one["impact"] in ("serious", "critical"))
        faults += [(path, one["id"], one["nodes"][0]["html"][:150]) for one in found]
    assert not faults, "\n".join(map(str, faults))


def test_a_phone_shows_the_tab_that_is_open(page, demo):
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto(f"{demo}{YARN}/shares/")
    expect(page.get_by_role("link", name="Shares", exact=True)).to_be_in_viewport(ratio=0.9)
