import html
import re

import pytest
from django.test import Client

from scheduler_insight.accounts.models import Role
from scheduler_insight.accounts.users import add_user, map_user, set_role
from scheduler_insight.clusters.models import Revision
from tests.support.recordings import frames, load, poll_frame, with_app

LIST = "/clusters/lab/applications/"
LIVE = {"HX-Request": "true", "HX-Trigger": "live"}


@pytest.fixture
def lab(db):
    return load("command-line")


def signed_in(name, role):
    client = Client()
    client.force_login(user := add_user(name, role, None))
    client.user = user
    return client


def version_of(response):
    return html.unescape(re.search(r'data-version="([^"]*)"', response.text)[1])


def refresh(client, shown, path=LIST):
    return client.get(path, headers=LIVE | {"If-None-Match": version_of(shown)})


@pytest.mark.parametrize("page", ["", "applications/", "queues/", "nodes/", "shares/", "problems/"])
def test_a_refresh_is_empty_until_there_is_a_newer_poll(lab, reader, page):
    shown = reader.get(path := f"/clusters/lab/{page}")
    assert refresh(reader, shown, path).status_code == 204
    poll_frame(lab, with_app(frames("command-line")[0], 3, name="zebra"))
    assert refresh(reader, shown, path).status_code == 200


def test_what_an_operator_saves_is_news_and_what_a_viewer_sends_is_not(lab, reader):
    shown = reader.get(LIST)
    reader.post("/explain/", {"text": "exitCode: 137"})
    assert refresh(reader, shown).status_code == 204
    before = Revision.current()
    assert signed_in("olga", Role.OPERATOR).post("/explain/", {"text": "exitCode: 137"}).status_code == 200
    assert (Revision.current(), refresh(reader, shown).status_code) == (before + 1, 200)


def test_readers_with_the_same_rights_share_one_rendering_without_their_names(lab, reader):
    first, second = (one.get(LIST, headers=LIVE) for one in (reader, signed_in("viktor", Role.VIEWER)))
    assert (bool(first.templates), bool(second.templates), first.content) == (True, False, second.content)
    assert "vera" not in second.text and "csrfmiddlewaretoken" not in second.text


def test_no_rendering_reaches_someone_with_fewer_rights(lab, reader):
    assert "notebook-1" in reader.get(LIST, headers=LIVE).text
    bob, stranger = signed_in("b", Role.USER), signed_in("s", Role.USER)
    map_user(bob.user, ["bob"])
    assert "notebook-1" in bob.get(LIST, headers=LIVE).text
    assert "notebook-1" not in stranger.get(LIST, headers=LIVE).text
    assert Client().get(LIST, headers=LIVE).content == b""


def test_an_open_page_loses_what_its_reader_may_no_longer_see(lab, reader, viewer):
    shown = reader.get(LIST)
    set_role(viewer, Role.USER)
    again = refresh(reader, shown)
    assert (again.status_code, "notebook-1" in shown.text, "notebook-1" in again.text) == (200, True, False)
