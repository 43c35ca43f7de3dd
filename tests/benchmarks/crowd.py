"""Browsers that refresh their pages while other processes poll two clusters and import."""

import html
import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from copy import copy
from itertools import pairwise
from statistics import median, quantiles

import requests

from .bench import Figure, at_most, browser
from .standin import standing_in

BROWSERS, REFRESH_S, SECONDS, STEP_S = 50, 10, 90, 15
PAGES = ("first page", "overview", "problems", "applications", "applications, waiting", "application, live")
PAGES += ("queues", "queue", "nodes", "shares")
# A poll is missed when the next one comes this many intervals after the last.
LATE = 1.5
VERSION = re.compile(r'data-version="([^"]*)"')


def measure(bench):
    site, accounting = bench.site("crowd"), bench.accounting(bench.records)
    with ExitStack() as stack:
        orders, routes = [], []
        for kind, scale in (("yarn", bench.scale), ("gridengine", bench.scale / 10)):
            address, order = stack.enter_context(standing_in(kind, scale, site.home / kind))
            site.call("visits.add_cluster", address)
            for _ in range(2):
                order("step")
                site.run("poll", kind)
            directions = site.call("visits.directions", kind, BROWSERS)
            orders.append(order)
            routes += [directions["routes"][label] for label in PAGES]
        site.call("visits.finish_upkeep")
        began, poller = time.time(), copy(site)
        # Only its log is elsewhere.
        poller.home = site.home / "yarn"
        stack.enter_context(poller.serving("serve"))
        address = stack.enter_context(site.serving("serve", "--no-poll"))
        imported = stack.enter_context(site.started("import-accounting", "gridengine", accounting))
        until = (opened := time.time()) + SECONDS
        with ThreadPoolExecutor(BROWSERS) as pool:
            visits = [
                pool.submit(
                    _refresh, cookies, address + routes[n % len(routes)], opened + n / BROWSERS * REFRESH_S, until
                )
                for n, cookies in enumerate(directions["cookies"])
            ]
            for moment in range(0, SECONDS, STEP_S):
                _sleep_until(opened + moment)
                for order in orders:
                    order("step")
        answers = [answer for visit in visits for answer in visit.result()]
        complaints = [
            line for each in (site, poller) for line in (each.home / "serve.log").read_text().splitlines()[1:]
        ]
        complaints += ["The import failed."] * ("Traceback" in imported() or "Error" in imported())
        progress = site.run("import-accounting", "gridengine", "--status").stdout.rpartition(": ")[2].strip()

    times = [1000 * seconds for seconds, _ in answers]
    waits = f"(of {len(answers)} pages; median {median(times):.0f} ms, p95 {quantiles(times, n=20)[-1]:.0f} ms)"
    yield at_most(f"{BROWSERS} browsers", sum(not ok for _, ok in answers) + len(complaints), 0, "errors", waits)
    yield from (Figure("the log says", line) for line in complaints[:5])
    yield Figure("the import meanwhile", progress)
    for kind in ("yarn", "gridengine"):
        polls = site.call("visits.polls_since", kind, began)
        gaps = [later - earlier for earlier, later in pairwise([opened, *polls["starts"]])]
        # The last poll may still have been under way.
        gaps.append(until - max([opened, *polls["starts"]]) - polls["interval_s"])
        missed = polls["failed"] + sum(gap > LATE * polls["interval_s"] for gap in gaps)
        detail = f"({len(polls['starts'])} made, at most {max(gaps):.1f} s apart)"
        yield at_most(f"{kind} polls meanwhile", missed, 0, "missed", detail)


def _refresh(cookies, url, first, until):
    """How long each answer took, and whether it was good. It asks as `static/insight.js` does."""
    answers, due, headers = [], first, {"HX-Request": "true", "HX-Trigger": "live"}
    with browser(cookies) as session:
        while due < until:
            _sleep_until(due)
            began = time.time()
            try:
                reply = session.get(url, headers=headers, allow_redirects=False, timeout=30)
                ok = reply.status_code in (200, 204)
                if shown := VERSION.search(reply.text):
                    headers["If-None-Match"] = html.unescape(shown[1])
            except requests.RequestException:
                ok = False
            answers.append((time.time() - began, ok))
            due = max(due + REFRESH_S, time.time())
    return answers


def _sleep_until(moment):
    time.sleep(max(moment - time.time(), 0))
