import pytest
from django.test import Client
from django.utils import timezone

from scheduler_insight.accounts.tokens import create_token
from scheduler_insight.accounts.users import add_user
from scheduler_insight.alerts.dispatch import dispatch
from scheduler_insight.alerts.models import Destination
from tests.support.story import CROWD, Story, at
from tests.support.webhook import Webhook


@pytest.fixture
def story(db, monkeypatch):
    return Story(monkeypatch)


@pytest.fixture
def webhook():
    with Webhook() as server:
        yield server


@pytest.fixture
def as_role(db):
    """Gives a client with a session and a token."""

    def sign_in(role):
        user = add_user(f"the-{role}", role, "a long password")
        client = Client(headers={"Authorization": f"Token {create_token(user)}"})
        client.force_login(user)
        return client

    return sign_in


@pytest.fixture
def tick(monkeypatch):
    """Sets the clock and dispatches."""

    def dispatch_at(*moments):
        for seconds in moments:
            monkeypatch.setattr(timezone, "now", lambda seconds=seconds: at(seconds))
            dispatch()

    return dispatch_at


@pytest.fixture
def hook(story, webhook):
    Destination.objects.create(name="hook", url=webhook.address, cluster=story.cluster, site="http://ops.test/insight")
    return webhook


@pytest.fixture
def crowded(story):
    story.poll(0, *CROWD)
    story.poll(100, *CROWD)
    return story
