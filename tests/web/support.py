import html
import re

from django.urls import URLResolver, get_resolver
from msgspec.structs import replace

from scheduler_insight.schedulers import SCHEDULERS
from tests.support.clusters import collecting_with

PAGES, API = "/clusters/lab", "/api/v1/clusters/lab"
CELL, MASTER = "gridengine/8.1.9/", "mesos/1.11.0/"


def text_of(response):
    return html.unescape(" ".join(re.sub(r"<[^>]+>", " ", response.text).split()))


def links_of(response):
    return [html.unescape(link) for link in re.findall(r'<a [^>]*?href="([^"]*)"', response.text)]


def every_result(client, url):
    results = []
    while url:
        page = client.get(url).json()
        results, url = results + page["results"], page["next"]
    return results


def all_routes(patterns=None, namespace="", parameters=()):
    """By name: the view, and the names of the parameters in its path."""
    found = {}
    for entry in get_resolver().url_patterns if patterns is None else patterns:
        own = (*parameters, *entry.pattern.regex.groupindex)
        if isinstance(entry, URLResolver):
            found |= all_routes(entry.url_patterns, namespace + (f"{entry.namespace}:" if entry.namespace else ""), own)
        else:
            found[f"{namespace}{entry.name or entry.pattern}"] = entry.callback, own
    return found


def altering_applications(monkeypatch, alter):
    """Every collector's applications pass through `alter`, before they are explained and stored."""
    for kind, scheduler in list(SCHEDULERS.items()):

        def collect(*args, original=scheduler.collector.collect):
            snapshot = original(*args)
            return replace(snapshot, applications={id_: alter(app) for id_, app in snapshot.applications.items()})

        collecting_with(monkeypatch, kind, collect)


def one_line(response):
    """Its HTML, without the line breaks and indents that a browser does not show."""
    return " ".join(response.text.split())
