"""A browser, through a real nginx with TLS and a path prefix, set up as docs/production.md says."""

import re
import signal
import socket
from contextlib import suppress
from pathlib import Path

import pytest
import requests
import trustme
from playwright.sync_api import expect, sync_playwright

from tests.support.processes import Installation
from tests.support.provider import CLIENT, SECRET, Provider
from tests.support.recordings import path_of
from tests.support.services import Service

DOCUMENTED = re.search(
    r"```nginx\n(.*?)```", (Path(__file__).parents[2] / "docs/production.md").read_text(), re.DOTALL
)[1]
PASSWORD = "a long password"
CONFIGURATION = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {{}}
http {{
    access_log off;
    client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
    server {{
        listen 127.0.0.1:{port} ssl;
        ssl_certificate site.pem; ssl_certificate_key site.pem;
        {location}
        location / {{ return 404; }}
    }}
}}
"""


class Nginx(Service):
    def __init__(self):
        super().__init__()
        authority = trustme.CA()
        authority.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(self.folder / "site.pem")
        authority.cert_pem.write_to_path(self.folder / "ca.pem")
        self.url = f"https://localhost:{self.port}/insight"

    def use(self, location):
        self.stop(signal.SIGTERM)
        location = location.replace("http://127.0.0.1:8000", self.upstream)
        (self.folder / "nginx.conf").write_text(CONFIGURATION.format(port=self.port, location=location))
        self.start()

    def get(self, address, **options):
        address = address if "//" in address else self.url + address
        return requests.get(address, verify=self.folder / "ca.pem", timeout=60, **options)

    def _command(self):
        return ["/usr/sbin/nginx", "-p", self.folder, "-c", "nginx.conf", "-e", "stderr"]

    def _answers(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port), 1):
            return True


@pytest.fixture(scope="module")
def nginx(tmp_path_factory):
    nginx, provider = Nginx(), Provider()
    variables = {
        "URL": nginx.url,
        "PROXIES": "127.0.0.1",
        "PROXY_USER_HEADER": "X-Remote-User",
        "OIDC_ISSUER": provider.url,
        "OIDC_CLIENT_ID": CLIENT,
        "OIDC_CLIENT_SECRET": SECRET,
        "OIDC_NAME_CLAIM": "preferred_username",
    }
    site = Installation(tmp_path_factory.mktemp("site"), **{f"SCHEDULER_INSIGHT_{k}": v for k, v in variables.items()})
    try:
        site.run("replay", path_of("user-limit-factor"), "--name", "lab")
        site.run("user", "add", "ada", "--role", "admin", "--password-stdin", stdin=PASSWORD)
        nginx.token = {"Authorization": "Token " + site.run("token", "create", "ada").stdout.strip()}
        with site.serving("serve", "--no-poll") as nginx.upstream:
            yield nginx
    finally:
        nginx.close()
        provider.close()


@pytest.fixture
def tab(nginx, browser_type_launch_args):
    """Fails the test on a script error, a breach of the policy, a failed call, or one that leaves the prefix."""
    nginx.use(DOCUMENTED)
    problems = []
    # Not the plugin's browser: its event loop would stay in this thread, where later tests use the database.
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(**browser_type_launch_args).new_page(ignore_https_errors=True)
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("console", lambda line: line.type == "error" and problems.append(line.text))
        page.on(
            "request", lambda call: re.match(rf"{nginx.url}/|data:|.*/realm/", call.url) or problems.append(call.url)
        )
        page.set_default_timeout(90_000)
        expect.set_options(timeout=30_000)
        yield page
    assert problems == []


def test_pages_htmx_forms_and_swagger_stay_under_the_prefix(nginx, tab):
    wanted = f"{nginx.url}/clusters/lab/applications/"
    tab.goto(wanted)
    tab.get_by_label("Username").fill("ada")
    tab.get_by_label("Password").fill(PASSWORD)
    tab.get_by_role("button", name="Sign in").click()
    expect(tab).to_have_url(wanted)
    assert {(cookie["secure"], cookie["path"]) for cookie in tab.context.cookies()} == {(True, "/insight")}
    assert tab.evaluate("getComputedStyle(document.body).margin") == "0px"

    with tab.expect_response(lambda reply: reply.request.headers.get("hx-request")) as refreshed:
        tab.evaluate("htmx.trigger('#live', 'refresh')")
    assert (refreshed.value.status, refreshed.value.url) == (204, wanted)

    tab.goto(f"{nginx.url}/clusters/lab/queues/root.adhoc/")
    expect(tab.locator(".uplot canvas").first).to_be_visible()

    links = set()
    for address in (wanted, f"{nginx.url}/", f"{nginx.url}/clusters/lab/"):
        tab.goto(address)
        links |= set(tab.locator("a[href^='/']").evaluate_all("all => all.map(a => a.origin + a.pathname)"))
    assert len(links) > 10
    for link in sorted(links - {f"{nginx.url}/api/v1/docs/"}):
        assert (link, tab.goto(link).status) == (link, 200)
        targets = tab.locator("[href], [action], [hx-get], [hx-post]").evaluate_all(
            "all => all.flatMap(e => ['href', 'action', 'hx-get', 'hx-post'].map(name => e.getAttribute(name) ?? ''))"
        )
        assert [target for target in targets if re.match("/(?!insight/|/)", target)] == []

    tab.goto(f"{nginx.url}/api/v1/docs/")
    tab.locator("#operations-me-me_retrieve").click()
    tab.get_by_role("button", name="Try it out").click()
    tab.get_by_role("button", name="Execute").click()
    expect(tab.locator(".live-responses-table")).to_contain_text('"ada"')

    tab.goto(f"{nginx.url}/account/")
    tab.get_by_label("What it is for").fill("cron")
    tab.get_by_role("button", name="Make a token").click()
    expect(tab.get_by_role("button", name="Revoke cron")).to_be_visible()
    tab.locator("summary", has_text="ada").click()
    tab.get_by_role("link", name="All accounts").click()
    tab.get_by_role("link", name="Add an account").click()
    tab.get_by_label("Name", exact=True).fill("carol")
    tab.get_by_role("button", name="Save").click()
    expect(tab.get_by_role("link", name="carol")).to_be_visible()
    tab.locator("summary", has_text="ada").click()
    tab.get_by_role("button", name="Sign out").click()
    expect(tab).to_have_url(f"{nginx.url}/login/")


def test_single_sign_on_comes_back_under_the_prefix_and_an_ended_session_leaves_the_page(nginx, tab):
    tab.goto(f"{nginx.url}/clusters/lab/applications/")
    tab.get_by_role("link", name="single sign-on").click()
    expect(tab).to_have_url(f"{nginx.url}/clusters/lab/applications/")
    tab.wait_for_load_state()
    tab.context.clear_cookies()
    tab.evaluate("htmx.trigger('#live', 'refresh')")
    expect(tab).to_have_url(f"{nginx.url}/login/?next=/insight/clusters/lab/applications/")


@pytest.mark.parametrize(
    "location",
    [DOCUMENTED, "location /insight/ { proxy_pass http://127.0.0.1:8000/; }"],
    ids=["documented", "stripping, with no headers"],
)
def test_the_api_links_and_redirects_to_the_public_address(nginx, location):
    nginx.use(location)
    first = nginx.get("/api/v1/clusters/lab/polls/?limit=1", headers=nginx.token)
    assert first.json()["next"].startswith(f"{nginx.url}/api/v1/clusters/lab/polls/?")
    assert nginx.get(first.json()["next"], headers=nginx.token).json()["results"] != first.json()["results"]
    assert nginx.get("/api/v1/clusters", headers=nginx.token).url == f"{nginx.url}/api/v1/clusters/"
    assert [nginx.get(path).status_code for path in ("/healthz", "/static/insight.css")] == [200, 200]
    assert first.headers["Strict-Transport-Security"] == "max-age=31536000"
    policy = first.headers["Content-Security-Policy"]
    assert "default-src 'self'" in policy and "unsafe" not in policy


def test_nginx_names_the_visitor_and_the_visitor_cannot(nginx):
    (nginx.folder / "people").write_text("bob:{PLAIN}secret\n")
    asks = 'auth_basic "staff"; auth_basic_user_file people; proxy_set_header X-Remote-User $remote_user; }'
    nginx.use(DOCUMENTED.replace("}", asks))
    for claimed in ("X-Remote-User", "X_Remote_User"):
        assert nginx.get("/api/v1/me/", auth=("bob", "secret"), headers={claimed: "eve"}).json()["name"] == "bob"
