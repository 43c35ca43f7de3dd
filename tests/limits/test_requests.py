import gzip
import http.client
import json
import socket
import threading
from contextlib import ExitStack, closing
from urllib.parse import urlsplit

import pytest
from django.core.cache import cache
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError
from django.test import Client
from waitress import wasyncore

from scheduler_insight import settings as shipped
from scheduler_insight.accounts.models import Role
from scheduler_insight.accounts.rates import Rate
from scheduler_insight.accounts.tokens import create_token
from scheduler_insight.accounts.users import add_user
from scheduler_insight.cli.server import listen
from scheduler_insight.clusters.models import Cluster
from scheduler_insight.problems.models import Problem
from tests.support.recordings import load

from .capped import capped

pytestmark = pytest.mark.django_db
API, LAB = "/api/v1", "/api/v1/clusters/lab"
JSON, FORM, YAML = "application/json", "application/x-www-form-urlencoded", "application/yaml"
MB = 1 << 20
RULE = {"key": "site.x", "scheduler": "yarn", "family": "exit", "cause": "other", "meaning": "Bad.", "pattern": "x"}
ALIASES = (
    "format: 1\nrules:\n- {key: a, scheduler: yarn, examples: &a [" + "x," * 5000 + "]}\n" + "- {examples: *a}\n" * 900
)


@pytest.fixture
def admin(client):
    client.force_login(user := add_user("ada", Role.ADMIN, None))
    return user


def get(path):
    return lambda client: client.get(path)


def send(path, body, type_=JSON, method="POST", **headers):
    body = json.dumps(body) if isinstance(body, dict) else body
    return lambda client: client.generic(method, path, body() if callable(body) else body, type_, headers=headers)


def what_if(**asked):
    return send(f"{LAB}/what-if/", {"request": {"queue": "adhoc", "memory_mb": 1024, **asked}})


def rules(text):
    return send(f"{API}/rules/import/", text, YAML)


def two_files(client):
    return client.post("/catalogue/import/", {"file": [SimpleUploadedFile(name, b"x") for name in "ab"]})


def thresholds(**changed):
    return send(f"{LAB}/thresholds/", {"wait_s": 1, "alert_lost_s": 1, "alert_failures": 1} | changed, method="PATCH")


def note(client):
    return send(f"{LAB}/problems/{Problem.objects.first().pk}/acknowledgement/", {"note": "x" * 2001})(client)


PAST = [
    ("path and query", get("/search/?q=" + "_" * 17_000), 414, "16 kB"),
    ("a body other than a paste", send(f"{LAB}/what-if/", lambda: b" " * (4 * MB + 1)), 413, "4 MB"),
    ("a sign-in or account form", send("/login/", b"username=" + b"a" * 66_000, FORM), 413, "64 kB"),
    ("fields in a form or query", send("/explain/", lambda: b"a&" * 500_000, FORM), 400, "1,000 fields"),
    ("fields in a form or query", get(f"{LAB}/applications/?" + "a=1&" * 1001), 400, "1,000 fields"),
    ("files in a form", two_files, 400, "one file"),
    ("nesting of JSON", send(f"{API}/explain/", "[" * 17 + "]" * 17), 400, "16 deep"),
    ("nesting of JSON", send(f"{API}/explain/", lambda: b"[" * 15 * MB), 400, "16 deep"),
    ("values in JSON", send(f"{API}/explain/", lambda: b"[" + b"[]," * 5 * MB + b"0]"), 400, "20,000 values"),
    ("values in JSON", send(f"{API}/explain/", lambda: b'""' * 7 * MB), 400, "20,000 values"),
    (
        "a compressed body",
        send(f"{API}/explain/", gzip.compress(bytes(MB)) * 1000, Content_Encoding="gzip"),
        400,
        "JSON",
    ),
    ("pasted text", send(f"{API}/explain/", lambda: b'{"text": "%s"}' % (b"\\n" * 7 * MB)), 413, "5 MB"),
    ("pasted text", lambda client: client.post("/explain/", {"text": "x\n" * 7 * MB}), 400, "5 MB"),
    ("a URL-encoded form", send("/explain/", lambda: b"text=" + b"%41" * 5 * MB, FORM), 413, "1 MB"),
    ("a search or filter value", get(f"{API}/search/?q=" + "x" * 1001), 400, "1000 char"),
    ("a search or filter value", get(f"{LAB}/applications/?user=" + "x" * 1001), 400, "1000 char"),
    ("a search of the catalogue", get(f"{API}/rules/?q=" + "x" * 501), 400, "500 char"),
    ("a typed time", get(f"{LAB}/applications/?at=" + "1s" * 51), 400, "Write it like"),
    ("days of failures", get(f"{LAB}/failures/?days=32"), 400, "to 31"),
    ("days of accounting sums", get(f"{LAB}/usage/?days=36501"), 400, "to 36500"),
    ("what-if containers", what_if(containers=10_001), 400, "to 10000"),
    ("what-if cores or GPUs", what_if(vcores=100_001), 400, "to 100000"),
    ("what-if cores or GPUs", what_if(gpus=100_001), 400, "to 100000"),
    ("what-if memory", what_if(memory_mb=2**30 + 1), 400, "memory_mb"),
    (
        "what-if settings",
        send(f"{LAB}/what-if/", {"settings": {f"a{n}": "1" for n in range(101)}}),
        400,
        "100 settings",
    ),
    ("what-if nodes to drain", send(f"{LAB}/what-if/", {"drain": ["a"] * 5001}), 400, "5000"),
    ("what-if submit options", what_if(options="x" * 2001), 400, "2000 char"),
    ("what-if names and values", what_if(user="x" * 201), 400, "200 char"),
    ("what-if names and values", what_if(partition="x" * 256), 400, "255 char"),
    ("what-if names and values", send(f"{LAB}/what-if/", {"drain": ["x" * 301]}), 400, "300 char"),
    ("what-if names and values", what_if(queue="x" * 1001), 400, "1000 char"),
    ("a catalogue file", rules(lambda: "#" * (MB + 1)), 400, "1 MB"),
    ("rules in a catalogue file", rules("format: 1\nrules:\n" + "- {}\n" * 1001), 400, "1,000 rules"),
    ("nesting of YAML", rules(lambda: "[" * MB), 400, "nested too deeply"),
    ("a rule's text", send(f"{API}/rules/", RULE | {"meaning": "x" * 4001}), 400, "4,000 char"),
    ("items in a rule's list", send(f"{API}/rules/", RULE | {"examples": ["x"] * 51}), 400, "at most 50"),
    ("items in a rule's list", rules(ALIASES), 400, "Line 3"),
    ("a rule's pattern", send(f"{API}/rules/", RULE | {"pattern": r"\pL{1000}" * 400}), 400, "too large"),
    ("an acknowledgement's note", note, 400, "2000 char"),
    ("thresholds", thresholds(wait_s=30 * 86400 + 1), 400, "to 2592000"),
    ("thresholds", thresholds(alert_lost_s=365 * 86400 + 1), 400, "to 31536000"),
    ("thresholds", thresholds(alert_failures=1_000_001), 400, "to 1000000"),
    ("a destination", send(f"{API}/alerts/destinations/", {"name": "x" * 65, "url": "x"}), 400, "64 char"),
    ("a destination", send(f"{API}/alerts/destinations/", {"name": "x", "url": "x" * 2001}), 400, "2000 char"),
    ("a silence", send(f"{API}/alerts/silences/", {"until": "91d"}), 400, "90 days"),
    ("a silence", send(f"{API}/alerts/silences/", {"until": "1d", "match": "x" * 201}), 400, "200 char"),
    ("a silence", send(f"{API}/alerts/silences/", {"until": "1d", "reason": "x" * 501}), 400, "500 char"),
    ("an account's overrides", send("/accounts/new/", "overrides=" + "x" * 4001, FORM), 400, "4000 char"),
    ("tokens", send("/account/", "action=token&days=7&name=" + "x" * 101, FORM), 400, "100 char"),
]


@pytest.mark.parametrize(("limit", "call", "status", "says"), PAST, ids=[case[0] for case in PAST])
def test_a_request_past_a_limit_is_refused(client, admin, limit, call, status, says):
    if call is note:
        load("am-exit-code")
    elif limit == "what-if settings":
        load("user-limit-factor", last_frame=0)
    else:
        Cluster.objects.create(name="lab", kind="gridengine")
    client.get("/account/")
    with capped(limit):
        response = call(client)
    assert response.status_code == status, response.text[:500]
    assert says in response.text


def test_json_at_its_limits_is_read(client, admin):
    for body in (
        "[" * 16 + "]" * 16,
        json.dumps({str(n): "" for n in range(20_000)}),
        json.dumps({"text": '[{,"' * 30_000}),
    ):
        assert "The JSON" not in send(f"{API}/explain/", body)(client).text


@pytest.mark.parametrize("limit", ["tokens"])
def test_an_account_has_only_so_many_tokens(limit, command, admin):
    for _ in range(50):
        create_token(admin)
    with capped(limit), pytest.raises(CommandError, match="50 tokens"):
        command("token", "create", "ada")


@pytest.mark.parametrize(
    ("limit", "arguments", "says"),
    [
        ("a login name", ["user", "add", "x" * 151, "--role", "user"], "150 char"),
        ("a cluster's name", ["cluster", "add", "x" * 65, "--kind", "yarn", "--url", "http://127.0.0.1:1"], "64 char"),
    ],
)
def test_a_long_name_is_refused(command, limit, arguments, says):
    with capped(limit), pytest.raises(CommandError, match=says):
        command(*arguments)


class TestRates:
    @pytest.fixture(autouse=True)
    def as_shipped(self, settings, monkeypatch):
        cache.clear()
        settings.RATES_PER_MINUTE = shipped.RATES_PER_MINUTE
        self.now = 0
        monkeypatch.setattr(Rate, "timer", lambda rate: self.now)

    def refused(self, limit, call):
        with capped(limit):
            response = call()
        return response.status_code == 429 and 0 < int(response["Retry-After"]) <= 15 * 60

    @pytest.mark.parametrize("limit", ["sign-ins and account changes"])
    def test_sign_ins_count_by_address(self, client, limit):
        assert {client.get("/oidc/start/").status_code for _ in range(59)} == {404}
        assert client.post("/login/").status_code == 200
        assert self.refused(limit, lambda: client.post("/login/"))
        assert [client.get("/login/").status_code, client.post("/login/", REMOTE_ADDR="192.0.2.1").status_code] == [
            200
        ] * 2

    @pytest.mark.parametrize(
        ("limit", "most", "api", "form"),
        [("pastes", 300, f"{API}/explain/", "/explain/"), ("costly calls", 120, f"{API}/rules/", "/catalogue/new/")],
    )
    def test_a_users_pages_and_tokens_share_one_count(self, client, admin, viewer, limit, most, api, form):
        script, other = (Client(headers={"Authorization": f"Token {create_token(user)}"}) for user in (admin, viewer))
        assert {script.post(api, "[", JSON).status_code for _ in range(most)} == {400}
        assert self.refused(limit, lambda: script.post(api, "[", JSON))
        assert self.refused(limit, lambda: client.post(form))
        assert other.post(api, "[", JSON).status_code != 429
        assert script.get(f"{API}/clusters/").status_code == 200
        self.now += 61
        assert script.post(api, "[", JSON).status_code == 400

    @pytest.mark.parametrize("limit", ["wrong passwords"])
    def test_wrong_passwords(self, client, limit):
        def guess():
            return client.post("/login/", {"username": "ada", "password": "guess"})

        assert [guess().status_code for _ in range(4)] == [200] * 4
        assert self.refused(limit, guess)


@pytest.mark.parametrize("limits", [("request headers", "any body")])
def test_the_server_refuses_large_headers_and_bodies_and_outlasts_idle_browsers(limits, transactional_db):
    server, address = listen("127.0.0.1", 0)
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()

    def status(path="/healthz", **headers):
        with closing(http.client.HTTPConnection(urlsplit(address).netloc, timeout=30)) as connection:
            connection.request("GET", path, headers={name.replace("_", "-"): value for name, value in headers.items()})
            return connection.getresponse().status

    with ExitStack() as stack:
        stack.callback(server.task_dispatcher.shutdown)
        stack.callback(thread.join, 30)
        stack.callback(server.trigger.pull_trigger, lambda: wasyncore.close_all(server._map))
        for _ in range(150):
            stack.enter_context(socket.create_connection(("127.0.0.1", server.effective_port)))
        assert status(Cookie="x" * 60_000) == 200
        with capped(limits[0]):
            assert status(Cookie="x" * 66_000) == 431
        with capped(limits[1]):
            assert status("/explain/", Content_Length=str(16 * MB + 1)) == 413
