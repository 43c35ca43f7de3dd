import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent.parent


@pytest.fixture
def settings_with(monkeypatch):
    def load(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name if name.endswith("_URL") else f"SCHEDULER_INSIGHT_{name}", value)
        return runpy.run_path(str(ROOT / "scheduler_insight/settings.py"), run_name="scheduler_insight.trial")

    return load


def test_no_claim_is_trusted_as_a_name_by_default(settings_with):
    found = settings_with(OIDC_ISSUER="https://id.example.com", OIDC_CLIENT_ID="a", OIDC_CLIENT_SECRET="b")
    assert found["OIDC_NAME_CLAIM"] == ""


@pytest.mark.parametrize("typed", ["https://ops.example.com/insight", " HTTPS://Ops.Example.com:443/insight/\r"])
def test_one_address_sets_host_prefix_and_tls(settings_with, typed):
    found = settings_with(URL=typed)
    assert found["CSRF_TRUSTED_ORIGINS"] == ["https://ops.example.com"]
    assert (found["FORCE_SCRIPT_NAME"], found["STATIC_URL"]) == ("/insight", "/insight/static/")
    assert found["SESSION_COOKIE_SECURE"]
    assert "ops.example.com" in found["ALLOWED_HOSTS"]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("URL", "ops.example.com"),
        ("URL", "https://ops.example.com:port"),
        ("URL", "https://ops.example.com/a%20b"),
        ("HOSTS", "https://ops.example.com"),
        ("PROXIES", "proxy.example.com"),
        ("PROXIES", "0.0.0.0/0"),
        ("PROXY_USER_HEADER", "X-Remote-User"),
        ("PROXY_GROUPS_HEADER", "HTTP_X_GROUPS"),
        ("DEFAULT_ROLE", "admin"),
        ("ADMIN_GROUPS", "cn=hpc,ou=groups"),
        ("OIDC_ISSUER", "http://id.example.com"),
        ("OIDC_ISSUER", "https://id.example.com"),
        ("SECRET_KEY_FILE", "/nowhere"),
        ("SECRET_KEY_FILE", "/dev/null"),
        ("OIDC_CA_FILE", "/nowhere"),
        ("KEEP_DAYS", "-1"),
        ("LEASE_S", "1"),
        ("TIME_ZONE", "Berlin"),
    ],
)
def test_a_bad_value_stops_it_and_is_named(settings_with, name, value):
    with pytest.raises(SystemExit, match=f"^SCHEDULER_INSIGHT_{name} "):
        settings_with(**{name: value})


@pytest.mark.parametrize(
    "url", ["postgres://u:sec/ret@db/x", "postgres://u:1#sec@db/x", "u:sec@db/x", "mysql://u:sec@db/x"]
)
def test_a_bad_database_address_is_not_repeated(settings_with, url):
    with pytest.raises(SystemExit, match=r"^DATABASE_URL must") as stopped:
        settings_with(DATABASE_URL=url)
    assert "sec" not in str(stopped.value)


@pytest.mark.parametrize("url", ["redis://:sec/ret@db/0", "redis://:1#sec@db/0", "amqp://u:sec@db", "redis://db:sec"])
def test_a_bad_broker_address_is_not_repeated(settings_with, url):
    with pytest.raises(SystemExit, match=r"^REDIS_URL must") as stopped:
        settings_with(REDIS_URL=url)
    assert "sec" not in str(stopped.value)


@pytest.mark.parametrize("name", ["secret-key", "migrate.lock"])
def test_a_data_file_that_cannot_be_opened_is_named(installation, name):
    installation.env.pop("DATABASE_URL", None)
    (installation.home / "data" / name).mkdir(parents=True)
    said = installation.run("user", "list", check=False).stderr
    assert re.fullmatch(rf"Cannot use \S+/{name} .* the account that owns the data folder .*\n", said)


def test_the_docs_list_every_variable():
    source = "".join(file.read_text() for file in (ROOT / "scheduler_insight").rglob("*.py"))
    names = set(re.findall(r'\benvironment\.\w+\(\s*"([A-Z_]+)"', source))
    names |= set(re.findall(r"\bSCHEDULER_INSIGHT_([A-Z_]+)", source))
    listed = set(re.findall(r"`([A-Z_]+)`", (ROOT / "docs/reference.md").read_text()))
    assert len(names) > 20
    assert names <= listed


def test_django_finds_nothing_wrong_with_a_deployment(installation):
    installation.env["SCHEDULER_INSIGHT_URL"] = "https://ops.example.com/insight"
    assert "no issues" in installation.run("check", "--deploy", "--fail-level", "DEBUG").stdout
