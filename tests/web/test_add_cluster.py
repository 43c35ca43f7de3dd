"""Adding a cluster in the browser, and what stays with the terminal."""

import shlex

import pytest

from scheduler_insight.accounts.models import Role
from scheduler_insight.accounts.users import add_user
from scheduler_insight.clusters.models import Cluster
from scheduler_insight.schedulers import SCHEDULERS
from scheduler_insight.sources.base import JSON, Reply
from scheduler_insight.web.site import add_cluster
from scheduler_insight.worker.schedule import poll_if_due
from tests.support import masters
from tests.support.edits import covers
from tests.support.recordings import frames

FRAMES = {"yarn": frames("queue-am-limit")[1], "mesos": masters.frames("fragmented")[-1]}
PRIVATE = "what-only-that-server-knows"
URL_OPTIONS = [
    (kind, option) for kind, one in SCHEDULERS.items() if one.connection.takes_urls for option in one.connection.options
]


@pytest.fixture
def send(client, db):
    client.force_login(add_user("ada", Role.ADMIN, None))

    def post(action, kind="yarn", **fields):
        return client.post(f"/add-cluster/?kind={kind}", {"action": action, "name": "lab"} | fields, follow=True)

    return post


@pytest.fixture
def manager(scheduler):
    return scheduler(FRAMES["yarn"])


@pytest.mark.parametrize("kind", FRAMES)
def test_a_test_says_what_the_command_says_and_saves_nothing(send, scheduler, command, kind):
    server = scheduler(FRAMES[kind])
    answer = send("test", kind, urls=server.url)
    assert "The connection works" in answer.text and not Cluster.objects.exists()
    said = command("cluster", "add", "lab", "--kind", kind, "--url", server.url).splitlines()[1]
    assert answer.context["findings"][0].text == said


def test_adding_waits_for_the_first_poll_and_lands_on_a_verdict(send, manager, monkeypatch):
    monkeypatch.setattr(add_cluster, "polling_is_alive", lambda: True)
    monkeypatch.setattr(add_cluster.time, "sleep", lambda _: poll_if_due(Cluster.objects.get().pk))
    answer = send("add", urls=f"{manager.url}/cluster/apps\r\n{manager.url}", user_name="ops", interval=30)
    assert answer.redirect_chain == [("/clusters/lab/", 302)]
    assert "application masters" in answer.text and "cluster edit lab --job-logs on" in answer.text
    cluster = Cluster.objects.get()
    assert (cluster.urls, cluster.interval_s, cluster.log_reader) == ([manager.url], 30, None)
    assert cluster.options == {"user_name": "ops", "job_logs": "off"}


def test_where_nothing_polls_the_overview_says_so(send, manager):
    page = send("add", urls=manager.url).text
    assert "Nothing polls now" in page and "first poll" in page


def test_a_cluster_that_cannot_be_read_is_added_only_on_insisting(send, manager):
    manager.interfere = lambda handler: Reply(401, headers={"WWW-Authenticate": "Negotiate"})
    assert "it wants Kerberos, so give a keytab with --keytab" in send("add", urls=manager.url).text
    assert not Cluster.objects.exists()
    send("add-anyway", urls=manager.url)
    assert Cluster.objects.get().urls == [manager.url]


def test_each_manager_is_tested_and_one_that_answers_is_enough(send, manager, scheduler):
    broken = scheduler(FRAMES["yarn"])
    broken.interfere = lambda handler: Reply(503)
    findings = send("test", urls=f"{broken.url}\n{manager.url}").context["findings"]
    assert [one.grade for one in findings if broken.url in one.text] == ["warn"]


@pytest.mark.parametrize("kind", FRAMES)
@pytest.mark.parametrize(
    "reply",
    [
        *(Reply(status, "text/plain", PRIVATE) for status in (200, 401, 404, 500)),
        Reply(200, "text/html", f"<p>{PRIVATE}</p>"),
        Reply(200, JSON, f'{{"version": "{PRIVATE}", "clusterInfo": {{"hadoopVersion": "{PRIVATE}"}}}}'),
        Reply(200, JSON, f'{{"version": "1", "slaves": "{PRIVATE}", "frameworks": []}}'),
        Reply(302, "text/plain", PRIVATE, {"Location": f"/login?ticket={PRIVATE}"}),
    ],
)
def test_a_test_does_not_repeat_what_something_else_answered(send, manager, kind, reply):
    manager.interfere = lambda handler: reply
    page = send("test", kind, urls=manager.url).text
    assert "could not be read" in page and "itself failed" not in page and PRIVATE not in page


def test_a_redirect_is_not_followed(send, manager, scheduler):
    elsewhere = scheduler(FRAMES["yarn"])
    manager.interfere = lambda handler: Reply(307, headers={"Location": elsewhere.url + handler.path})
    assert "with a redirect" in send("test", urls=manager.url).text
    assert elsewhere.requests == []


def test_a_typed_address_gets_none_of_the_servers_credentials(send, manager, scheduler, monkeypatch, tmp_path):
    (netrc := tmp_path / "netrc").write_text("default login ops password sesame")
    proxy = scheduler(FRAMES["yarn"])
    for name, value in {"NETRC": netrc, "http_proxy": proxy.url.replace("//", "//ops:sesame@"), "no_proxy": ""}.items():
        monkeypatch.setenv(name, str(value))
    Cluster.objects.create(name="old", kind="yarn", urls=[manager.url], options={"basic_user": "ops"})
    send("add", urls=manager.url)
    poll_if_due(Cluster.objects.get(name="lab").pk)
    sent = {name.lower() for request in manager.requests for name in request.headers}
    assert sent == {"host", "user-agent", "accept", "accept-encoding", "connection"}
    assert proxy.requests == []


@pytest.mark.parametrize(("kind", "option"), [one for one in URL_OPTIONS if one[1].key != "user_name"], ids=str)
def test_any_other_option_only_goes_into_the_command(send, manager, kind, option):
    value = "5" if option.between else "on"
    for action in ("test", "add", "add-anyway"):
        answer = send(action, kind, urls=manager.url, **{option.key: value})
        assert answer.context["command"].endswith(f"--url {manager.url} {option.flag} {value}")
    assert manager.requests == [] and not Cluster.objects.exists()


@pytest.mark.parametrize("kind", [kind for kind, one in SCHEDULERS.items() if not one.connection.takes_urls])
def test_a_scheduler_that_is_read_by_commands_is_never_added(send, manager, kind):
    answer = send("add-anyway", kind, urls=manager.url)
    assert answer.context["command"] == f"scheduler-insight cluster add lab --kind {kind}"
    assert not Cluster.objects.exists()


def test_the_command_is_quoted_and_does_what_was_typed(send, manager, command, tmp_path):
    (file := tmp_path / "it's $(here); <b>").write_text("sesame")
    answer = send("command", urls=manager.url, basic_user="-ops", password_file=file, interval=60)
    assert "<b>" not in answer.text
    command(*shlex.split(answer.context["command"])[1:])
    cluster = Cluster.objects.get()
    assert (cluster.options, cluster.interval_s) == ({"basic_user": "-ops", "password_file": str(file)}, 60)


@pytest.mark.parametrize(
    ("field", "typed"),
    [
        *(("urls", url) for url in ("", "file:///nothing", "ftp://{}", "{}", "http://a:b@{}", "http://{}/?a=b")),
        ("urls", "http://{}/\x1b[2J"),
        ("urls", "http://{}\n" * 8),
        *(("name", name) for name in ("", "a b", "--kind", "x" * 65)),
        ("keytab", "a\nb"),
        ("interval", "0"),
    ],
)
def test_bad_input_is_marked_at_its_field_and_nothing_is_called(send, manager, field, typed):
    answer = send("add", **{"urls": manager.url, field: typed.replace("{}", manager.url.removeprefix("http://"))})
    assert (answer.status_code, list(answer.context["form"].errors)) == (400, [field])
    assert manager.requests == [] and not Cluster.objects.exists()


@covers("add-cluster")
def test_a_name_that_is_taken_during_the_test_is_not_overwritten(send, manager, monkeypatch):
    def overtaken(cluster):
        Cluster.objects.create(name="lab", kind="mesos")
        return []

    monkeypatch.setattr(add_cluster, "check_cluster", overtaken)
    assert "Somebody has just added a cluster of this name" in send("add", urls=manager.url).text
    assert "There is already a cluster called lab" in send("add", urls=manager.url).text
    assert Cluster.objects.get().kind == "mesos"


@pytest.mark.parametrize("path", ["/", "/clusters/"])
@pytest.mark.parametrize("role", [Role.OPERATOR, Role.ADMIN])
def test_with_no_cluster_only_an_admin_is_led_to_the_page(client, db, role, path):
    client.force_login(add_user("ada", role, None))
    assert ('href="/add-cluster/"' in client.get(path).text) == (role == Role.ADMIN)
