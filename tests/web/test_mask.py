"""Another user's id, name and message are planted in every text of a recording, and a `user` reads every route."""

import html
from urllib.parse import unquote, urljoin

import pytest
from msgspec import Struct
from msgspec.structs import asdict, replace

from scheduler_insight.accounts.models import Role
from scheduler_insight.accounts.users import add_user, map_user
from scheduler_insight.clusters.times import stamp
from scheduler_insight.domain.snapshot import Application, Attempt
from scheduler_insight.jobs.live import store_listing, stored_listing
from scheduler_insight.jobs.mask import Mask
from scheduler_insight.schedulers import SCHEDULERS
from tests.support.clusters import collecting_with
from tests.support.jobs import jobs_of, present
from tests.support.recordings import load

from .support import API, CELL, MASTER, PAGES, links_of, text_of
from .test_roles import KNOWN, USER, address, methods_of

USER_NAME, JOB_NAME, MESSAGE = "mallory", "Payroll: Q4 merger", "said-in-confidence"
# By scheduler: the id of that user's job, and how a text names it.
IDS = {
    "yarn": ("application_1700000000000_0777", "container_e3_1700000000000_0777_01_000002"),
    "gridengine": ("987654", "job 987654"),
    "mesos": ("5eed0000-aaaa-bbbb-cccc-000000000777-0007",) * 2,
}
SECRETS = (USER_NAME, JOB_NAME, MESSAGE, "1700000000000_0777", "987654", "5eed0000")
# Other records refer to these, or the scheduler's policy reads them.
KEYS = {"id", "incarnation", "user", "queue", "path", "parent", "node", "host", "partition", "application", "array"}
KEYS |= {"level", "tasks", "part_of", "project", "key", "origin", "value", "flavour", "state", "request", "kind"}


def planted(record, words, *, is_own=False):
    """Texts of the reader's own jobs are theirs to read, so only the other's id and names go there."""
    if isinstance(record, dict):
        return {key: planted(value, words, is_own=is_own) for key, value in record.items()}
    if isinstance(record, tuple):
        return tuple(planted(value, words, is_own=is_own) for value in record)
    if not isinstance(record, Struct):
        return record
    if isinstance(record, Application | Attempt):
        is_own = is_own or words.is_own(record)
    fields = {}
    for name, value in asdict(record).items():
        if type(value) is str and name not in KEYS:
            quotes = not is_own and name in ("text", "gist", "health", "diagnostics", "output", "name")
            fields[name] = f"{value} {words.names} {MESSAGE * quotes}"
        elif name not in ("cursor", "facts"):
            fields[name] = planted(value, words, is_own=is_own)
    return replace(record, **fields)


class Planter:
    def __init__(self, kind, reader):
        self.reader, (self.id, mention) = reader, IDS[kind]
        self.names = f"{mention} of {USER_NAME} ({JOB_NAME})"
        self.collect, self.clean = SCHEDULERS[kind].collector.collect, None

    def is_own(self, record):
        app = self.clean.applications.get(getattr(record, "application", None) or getattr(record, "id", ""))
        return bool(app and app.user == self.reader)

    def __call__(self, source, before, stated):
        self.clean = self.collect(source, self.clean, stated)
        snapshot = planted(self.clean, self)
        node, queue = next(iter(snapshot.nodes)), next(iter(snapshot.queues))
        text = f"Reserved for {self.names} {MESSAGE}"
        theirs = Application(
            id=self.id, state="killed", user=USER_NAME, name=JOB_NAME, queue=queue, diagnostics=MESSAGE
        )
        return replace(
            snapshot,
            applications={**snapshot.applications, self.id: theirs},
            attempts=(*snapshot.attempts, Attempt(at=snapshot.at, level="node", outcome="x", text=text, node=node)),
            notices=(self.names,),
        )


def signed_in(client, user):
    account = add_user("reader", Role.USER, None)
    map_user(account, [user], "lab")
    client.force_login(account)


def every_address(cluster, user):
    routes = [name for name, (least, _) in KNOWN.items() if least == USER and "get" in methods_of(name)]
    # These are the same for every site.
    routes = [name for name in routes if name not in ("api:schema", "api:docs", "api:rules", "catalogue")]
    apps = jobs_of(cluster, user=user)
    paths = {address(name, cluster, app) for name in routes for app in apps[:2]}
    for kind, ids in (("queues", cluster.queues.values_list("path")), ("nodes", cluster.nodes.values_list("host"))):
        for (id_,) in ids[:2]:
            paths |= {f"{PAGES}/{kind}/{id_}/"}
            paths |= {f"{API}/{kind}/{id_}/{part}" for part in ("", "history/", "allocation-attempts/")}
    polls = cluster.polls.order_by("at")
    past = stamp(polls[polls.count() // 2].at)
    queries = (
        "",
        f"?at={past}&q=o&by=user&tenant={user}",
        f"?tenant={apps[0].queue}&memory_mb=1g&queue={apps[0].queue}",
    )
    return [path + query for path in sorted(paths) for query in queries]


def leaks_in(answer):
    shown = unquote(html.unescape(answer.text))
    return [shown[max(shown.index(secret) - 80, 0) :][:200] for secret in SECRETS if secret in shown]


@pytest.mark.parametrize(
    ("kind", "recording", "last_frame", "reader"),
    [
        ("yarn", "queue-am-limit", 1, "bob"),
        ("yarn", "command-line", None, "alice"),
        ("gridengine", CELL + "slots-full", 1, "bob"),
        ("mesos", MASTER + "task-endings", None, "alice"),
    ],
)
def test_no_route_shows_what_is_planted_in_any_field(monkeypatch, client, viewer, kind, recording, last_frame, reader):
    collecting_with(monkeypatch, kind, Planter(kind, reader))
    cluster = load(recording, last_frame)
    assert not cluster.polls.filter(ok=False).exists()
    signed_in(client, reader)
    answers = {path: client.get(path) for path in every_address(cluster, reader)}
    assert {path: leaks for path, answer in answers.items() if (leaks := leaks_in(answer))} == {}
    assert [path for path, answer in answers.items() if answer.status_code >= 500] == []
    own = jobs_of(cluster, user=reader)[0]
    assert "(another user)" in answers[f"{API}/applications/{own.scheduler_id}/"].text
    client.force_login(viewer)
    assert len(leaks_in(client.get(f"{API}/nodes/"))) == 4


def test_a_user_reads_their_own_ids_and_plain_words_unmasked(db):
    cluster = load("queue-am-limit", 1)
    own, other = (jobs_of(cluster, user=user)[0] for user in ("bob", "alice"))
    listing = stored_listing(cluster.pk)
    next(job for job in listing.jobs if job.key == other.key).name = "memory"
    store_listing(cluster, listing)
    container = own.scheduler_id.replace("application", "container") + "_01_000001"
    text = f"bob's {container} in root.etl lacks memory; see /user/alice/x, malice and {other.scheduler_id}."
    assert Mask([present(cluster)], lambda _: frozenset({"bob"})).text(text) == (
        f"bob's {container} in root.etl lacks memory; see /user/(another user)/x, malice and (another user's job)."
    )


def test_a_queue_that_is_named_after_another_user_keeps_its_load_and_loses_its_name(client, db):
    cluster = load("queue-am-limit", 1)
    queue = cluster.queues.create(path="root.alice", parent="root", leaf=True, state="RUNNING")
    signed_in(client, "bob")
    listed = client.get(f"{PAGES}/queues/")
    assert f"(personal queue {queue.pk})" in text_of(listed)
    for path in (f"{PAGES}/queues/", f"{PAGES}/queues/root/", f"{API}/queues/", "/api/v1/search/?q=root"):
        assert "alice" not in client.get(path).text, path
    assert [link for link in links_of(listed) if client.get(urljoin(PAGES, link)).status_code >= 400] == []
    for place in (PAGES, API):
        real, none = (client.get(f"{place}/queues/root.{name}/") for name in ("alice", "nobody"))
        assert (real.status_code, text_of(real).replace("alice", "nobody")) == (404, text_of(none))
    assert client.get("/api/v1/search/?q=alice").json()["results"][0]["queues"] == []


def test_a_fix_does_not_repeat_an_access_list_to_a_user(client, db):
    cluster = load(CELL + "queue-access", 1)
    app = jobs_of(cluster, cause="access-denied")[0]
    assert any("entries" in str(fix.changes) for fix in app.verdict.fixes)
    signed_in(client, app.user)
    fixes = client.get(f"{API}/applications/{app.scheduler_id}/").json()["verdict"]["fixes"]
    assert fixes
    assert "entries" not in str(fixes)
