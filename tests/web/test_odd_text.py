"""Names and diagnostics that look like markup, formulas or commands, from a scheduler's reply to the reader."""

import csv
import io
import json
import re
from collections import Counter
from html.parser import HTMLParser
from urllib.parse import urljoin, urlsplit
from xml.sax.saxutils import escape

import pytest
from django.urls import resolve
from msgspec.structs import replace
from prometheus_client.parser import text_string_to_metric_families

from scheduler_insight.accounts.models import Role
from scheduler_insight.accounts.users import add_user
from scheduler_insight.alerts import services
from scheduler_insight.alerts.dispatch import dispatch
from scheduler_insight.alerts.models import Destination
from scheduler_insight.clusters.models import Cluster
from scheduler_insight.problems.models import Thresholds
from tests.support.jobs import jobs_of
from tests.support.recordings import frames, poll_frame

from .support import API, CELL, MASTER, PAGES, every_result, links_of

# It has no space, dot, slash, colon or comma, at which the schedulers themselves part names.
ODD = "=1+1<odd>'\"odd=1><odd>$(odd)`odd`;odd|odd&amp;\\{{7*7}}%s#?"
BROKEN = "\0\udcff"
# For each recording: the users, jobs, queues and words of diagnostics that become odd, and what must then show them.
SCENES = {
    "queue-am-limit": ("yarn", "alice bob etl orders-daily clicks-hourly", "CSV metrics alerts"),
    "node-unhealthy-under-am": ("yarn", "alice orders-daily clock", "CSV alerts"),
    CELL + "bad-output-file": ("gridengine", "alice bob align", ""),
    CELL + "queue-access": ("gridengine", "alice carol dock", "commands CSV"),
    MASTER + "quota-limit": ("mesos", "alice bob analytics notebooks query", "commands CSV metrics"),
    MASTER + "task-endings": ("mesos", "alice batch-jobs convert URIs", "CSV alerts"),
}
VISITS_OF_A_ROUTE = 2
LISTS = ("queues", "nodes", "settings", "shares", "problems", "changes")
UNVISITED = re.compile(r"^http|^/(api|catalogue|account|explain|alerts/.)|/export/|[?&]at=")


def made_odd(frame, words):
    found = re.compile(rf"\b(?:{'|'.join(words.split())})\b")

    def odd(text, encode=str):
        return found.sub(lambda word: encode(ODD + BROKEN) + word[0], text)

    def in_json(text):
        return json.dumps(text, ensure_ascii=False)[1:-1]

    return replace(
        frame,
        replies={
            path: replace(reply, body=odd(reply.body, in_json if "json" in reply.type else in_xml))
            for path, reply in frame.replies.items()
        },
        commands={
            line: replace(output, stdout=odd(output.stdout, escape if "-xml" in line else str))
            for line, output in frame.commands.items()
        },
        files={name: odd(text) if isinstance(text, str) else text for name, text in frame.files.items()},
    )


def in_xml(text):
    return escape(text.removesuffix(BROKEN))


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.names, self.to_copy, self.text = set(), [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.names |= {tag, *dict(attributes)}
        self.to_copy += [value for name, value in attributes if name == "data-copy"]

    def handle_data(self, data):
        self.text += data


def crawl(client, *starts):
    """Follows links, to a few pages of each route."""
    pages, visits, due = {}, Counter(), list(starts)
    for url in due:
        route = resolve(urlsplit(url).path).view_name
        if url in pages or visits[route] == VISITS_OF_A_ROUTE:
            continue
        visits[route] += 1
        answer = client.get(url, follow=True)
        assert (answer.status_code < 500, "\0" in answer.text) == (True, False), url
        pages[url] = Page(answer.text)
        due += [urljoin(url, link).partition("#")[0] for link in links_of(answer) if not UNVISITED.search(link)]
    return pages


def unquoted(command):
    """What a shell would read as syntax."""
    return re.sub(r"""'[^']*'|"'\"""", "", command)


@pytest.mark.parametrize("recording", SCENES)
def test_odd_text_stays_text(client, db, monkeypatch, recording):
    (kind, words, reaches), messages = SCENES[recording], []
    monkeypatch.setattr(services, "send", lambda address, sent, ids: messages.append(sent.title + sent.body()) or "")
    client.force_login(add_user("ada", Role.ADMIN, None))
    cluster = Cluster.objects.create(name="lab", kind=kind, recording=True)
    Destination.objects.create(name="hook", url="json://hook.test", cluster=cluster)
    Thresholds.objects.create(cluster=cluster, wait_s=0, alert_lost_s=0, alert_failures=1)
    for frame in frames(recording)[:2]:
        poll = poll_frame(cluster, made_odd(frame, words))
        assert poll.error == ""
        dispatch()

    apps = every_result(client, f"{API}/applications/")
    assert "\\u0000" not in json.dumps([apps, *(every_result(client, f"{API}/{of}/") for of in LISTS)])
    assert any(app["name"].startswith(ODD) and app["user"].startswith(ODD) for app in apps)
    odd = [job for job in jobs_of(cluster)[::-1] if job.name.startswith(ODD)]
    pages = crawl(client, *(app.get_absolute_url() for app in odd), "/", f"{PAGES}/", "/search/?q=odd")
    assert [url for url, page in pages.items() if any("odd" in name for name in page.names)] == []
    assert sum(ODD in page.text for page in pages.values()) > 5

    commands = [fix["command"] for app in apps for fix in app["verdict"]["fixes"] if fix.get("command")]
    assert [command for command in commands if "odd" in unquoted(command)] == []
    assert {text for page in pages.values() for text in page.to_copy} >= set(commands)

    rows = list(csv.reader(io.StringIO(client.get(f"{PAGES}/shares/export/", {"by": "user"}).text)))
    assert {len(row) for row in rows} == {len(rows[0])}
    assert [cell for row in rows for cell in row if cell.startswith("=")] == []

    families = text_string_to_metric_families(client.get("/metrics").text)
    labels = {value for family in families for sample in family.samples for value in sample.labels.values()}
    assert [label for label in labels if "odd" in label and ODD not in label] == []
    assert [message for message in messages if re.search("[<>`\0]", message)] == []
    shown = {"commands": commands, "CSV": rows, "metrics": labels, "alerts": messages}
    assert [place for place in reaches.split() if "odd" not in str(shown[place])] == []
