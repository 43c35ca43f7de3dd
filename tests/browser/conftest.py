import os

import pytest
import requests

from tests.support.processes import Installation

# Playwright keeps an event loop running in the thread that also uses the database.
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "1"


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    with Installation(tmp_path_factory.mktemp("demo")).serving("demo") as address:
        # This answer waits until every recording has been played.
        requests.get(f"{address}/api/v1/clusters/", timeout=300).raise_for_status()
        yield address


@pytest.fixture
def page(page):
    """Fails the test on a script error, a breach of the content security policy, or a call to the outside."""
    problems = []
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on("console", lambda line: "Content Security Policy" in line.text and problems.append(line.text))
    page.on(
        "request",
        lambda call: (
            call.url.startswith(("http://127.0.0.1:", "http://localhost:", "data:")) or problems.append(call.url)
        ),
    )
    yield page
    assert problems == []


@pytest.fixture
def sign_in(page, live_server, client):
    def as_user(user):
        client.force_login(user)
        page.context.add_cookies(
            [{"name": "sessionid", "value": client.cookies["sessionid"].value, "url": live_server.url}]
        )

    return as_user
