import pytest
from django.core.cache import cache


@pytest.fixture(autouse=True)
def fresh_counts():
    cache.clear()


@pytest.fixture
def me(client):
    """Who the API takes this browser for; None for a visitor."""

    def ask(**request):
        response = client.get("/api/v1/me/", **request)
        return response.json() if response.status_code == 200 else None

    return ask
