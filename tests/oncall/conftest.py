import pytest
from django.test import Client

from scheduler_insight.accounts.tokens import create_token
from scheduler_insight.accounts.users import add_user

from .story import Story
from .webhook import Webhook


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
