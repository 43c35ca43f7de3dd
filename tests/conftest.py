import gc
import io
import os
import shutil

import pytest
from django.core.management import call_command
from django.db.backends.utils import CursorWrapper
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from scheduler_insight.accounts.models import Role
from scheduler_insight.accounts.tokens import create_token
from scheduler_insight.accounts.users import add_user
from scheduler_insight.cli.main import NEW_OBJECTS_A_COLLECTION
from scheduler_insight.sources.http import HttpSource
from scheduler_insight.storage import transactions

from .support.processes import Installation
from .support.server import RecordedServer
from .support.services import Postgres, Redis, new_database

pytest_plugins = ["tests.support.oncall"]

hypothesis_settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
hypothesis_settings.load_profile("seeded")
gc.set_threshold(NEW_OBJECTS_A_COLLECTION)


def pytest_collection_finish():
    """What is loaded by now stays to the end, so the garbage collector need not search it."""
    gc.freeze()


@pytest.fixture(autouse=True)
def no_write_while_reading(monkeypatch):
    """A server's database refuses a write inside `one_moment`. The transaction around a test would hide that."""
    execute = CursorWrapper._execute_with_wrappers

    def checked(self, sql, *args, **options):
        assert transactions._deferred.get() is None or not sql.startswith(("INSERT", "UPDATE", "DELETE")), sql
        return execute(self, sql, *args, **options)

    monkeypatch.setattr(CursorWrapper, "_execute_with_wrappers", checked)


@pytest.fixture
def viewer(db):
    return add_user("vera", Role.VIEWER, "a long password")


@pytest.fixture
def reader(client, viewer):
    """A browser session."""
    client.force_login(viewer)
    return client


@pytest.fixture
def api(client, viewer):
    client.defaults["HTTP_AUTHORIZATION"] = f"Token {create_token(viewer)}"
    return client


@pytest.fixture
def command(db):
    """Runs a command in this process, and gives what it printed."""

    def run(*args):
        printed = io.StringIO()
        call_command(*map(str, args), stdout=printed, stderr=printed)
        return printed.getvalue()

    return run


@pytest.fixture
def scheduler(monkeypatch):
    """Starts loopback servers that answer from a frame."""
    monkeypatch.setattr(HttpSource, "wait", lambda self, seconds: None)
    servers = []

    def start(frame, **options):
        servers.append(RecordedServer(frame, **options))
        return servers[-1]

    yield start
    for server in servers:
        server.close()


@pytest.fixture
def installation(tmp_path):
    """It has a database of its own, of the kind that the tests run on."""
    server = os.environ.get("TEST_POSTGRES_URL")
    return Installation(tmp_path, **({"DATABASE_URL": new_database(server)} if server else {}))


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture
def postgres_url(postgres):
    """An empty database, whichever kind the tests run on."""
    return postgres.new_database()


@pytest.fixture
def redis_url():
    with Redis() as server:
        yield server.url


@pytest.fixture(scope="session")
def browser_type_launch_args(browser_type_launch_args):
    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium")
    return browser_type_launch_args | ({"executable_path": chromium} if chromium else {})
