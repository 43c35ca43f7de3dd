import pytest

from scheduler_insight.accounts.models import Role
from scheduler_insight.accounts.users import add_user
from tests.support.catalogue import cluster_with_unknown_failures


@pytest.fixture
def lab(db):
    return cluster_with_unknown_failures()


@pytest.fixture
def operator(client, db):
    client.force_login(add_user("olga", Role.OPERATOR, None))
    return client
