"""Every route with every role."""

import re
from urllib.parse import urlencode, urljoin

import pytest
from django.urls import reverse
from drf_spectacular.generators import SchemaGenerator
from msgspec.structs import replace

from scheduler_insight.accounts.models import Role
from scheduler_insight.accounts.users import add_user, map_user
from scheduler_insight.clusters.times import stamp
from tests.support.jobs import job_of, jobs_of, spans_of
from tests.support.recordings import load

from .support import API, CELL, MASTER, PAGES, all_routes, altering_applications, every_result, links_of, text_of

ANYONE, USER, VIEWER, OPERATOR, ADMIN = range(5)
ROLES = {ANYONE: None, USER: Role.USER, VIEWER: Role.VIEWER, OPERATOR: Role.OPERATOR, ADMIN: Role.ADMIN}
# By the least role that may read a route, and the least that may send to it.
LEAST = {
    (ANYONE, ANYONE): "login logout first-admin oidc-start oidc-callback",
    (USER, USER): """
        console clusters mine search account paste admin/ overview applications application queues queue nodes node user
        catalogue rule what-if shares share shares-export loans-export waste waste-export trends trends-export
        api:me api:schema api:docs api:explain api:search api:clusters api:cluster api:usage api:user
        api:applications api:application api:application-history api:application-attempts api:application-usage
        api:queues api:queue api:queue-history api:queue-attempts api:queue-usage
        api:nodes api:node api:node-history api:node-attempts api:node-usage
        api:shares api:share-applications api:share-denials api:share-history api:preemptions api:waste api:trends
    """,
    (VIEWER, USER): "api:what-if",
    (USER, OPERATOR): "api:rules api:rule",
    (VIEWER, VIEWER): """
        health discrepancies rule-changes reclassification problems problem failures changes alerts
        metrics api:polls api:settings api:discrepancies api:rule-changes
    """,
    (VIEWER, OPERATOR): """
        api:rule-revert api:rule-export api:rule-import api:rule-reclassification
        api:all-problems api:problems api:problem api:problem-failures api:problem-history api:acknowledgement
        api:failures api:changes api:thresholds api:alerts api:deliveries api:retry-delivery api:silences api:silence
    """,
    (OPERATOR, OPERATOR): """
        inbox rule-add rule-edit rule-remove rule-import rule-revert api:rule-inbox
        thresholds acknowledge silence end-silence retry-delivery
    """,
    (ADMIN, ADMIN): """
        add-cluster accounts new-account edit-account new-destination destination test-destination remove-destination
        api:destinations api:destination api:test-destination
    """,
}
KNOWN = {name: least for least, names in LEAST.items() for name in names.split()}
SENT_TO_ONLY = {"logout", "acknowledge", "end-silence", "retry-delivery", "test-destination", "remove-destination"}
NOTHING = 999_999


def address(name, cluster, app):
    """A key in a path names nothing, so that no role can change or send anything."""
    if name == "admin/":
        return "/admin/"
    ids = {
        "application": app.scheduler_id,
        "user": app.user,
        "queue": app.queue or cluster.queues.first().path,
        "node": cluster.nodes.first().scheduler_id,
    }
    id_ = ids.get(name.removeprefix("api:").partition("-")[0])
    values = {"name": cluster.name, "id": id_, "id_": id_, "key": "no.such.rule", "pk": NOTHING}
    return reverse(name, kwargs={parameter: values[parameter] for parameter in all_routes()[name][1]})


def methods_of(name):
    if view := getattr(all_routes()[name][0], "cls", None):
        return [method for method in ("get", "post", "put", "patch", "delete") if hasattr(view, method)]
    return ["post"] if name in SENT_TO_ONLY else ["get", "post"]


@pytest.fixture(autouse=True)
def no_schema(monkeypatch):
    """Making it takes seconds, and it is the same for all."""
    monkeypatch.setattr(SchemaGenerator, "get_schema", lambda *args, **options: {})


def test_every_route_is_known():
    assert sorted(all_routes()) == sorted(KNOWN)


@pytest.mark.parametrize("rank", ROLES)
def test_every_route_admits_its_roles_and_no_others(client, db, rank):
    cluster = load("queue-am-limit", 1)
    app = job_of(cluster, user="bob")
    account = ROLES[rank] and add_user("bob", ROLES[rank], None)
    wrong = []
    for name in sorted(all_routes(), key=lambda name: name == "logout"):
        for method in methods_of(name):
            if account and "sessionid" not in client.cookies:
                client.force_login(account)
            answer = getattr(client, method)(address(name, cluster, app), content_type="application/json")
            sent_away = answer.status_code in (401, 403) or answer.get("Location", "").startswith("/login/?next=")
            allowed = rank >= KNOWN[name][method != "get"] and not (name == "logout" and not account)
            if sent_away == allowed or answer.status_code >= 500:
                wrong.append((name, method, answer.status_code))
    assert wrong == []


def planted(app):
    said = f"planted-{app.user}-said" if app.diagnostics and not app.live else app.diagnostics
    return replace(app, name=f"planted-{app.user}-job", diagnostics=said)


def loaded(monkeypatch, client, recording, cause):
    """Signs in as the user of a job that has waited on other users' jobs. Gives it, that moment and the secrets."""
    altering_applications(monkeypatch, planted)
    cluster = load(recording)
    span = next(span for app in jobs_of(cluster) for span in spans_of(app) if span.cause == cause)
    cluster = load(recording, cluster.polls.filter(at__lt=span.started_at).count())
    app = next(app for app in jobs_of(cluster) if any(span.cause == cause for span in spans_of(app)))
    account = add_user("reader", Role.USER, None)
    map_user(account, [app.user], "lab")
    client.force_login(account)
    others = cluster.jobs.exclude(user__text=app.user)
    secrets = {*others.values_list("user__text", flat=True), *(id_ for id_ in _ids(others) if len(id_) > 8)}
    assert secrets
    return app, stamp(span.started_at), re.compile("|".join(rf"\b{re.escape(secret)}\b" for secret in secrets))


def _ids(apps):
    return apps.values_list("scheduler_id", flat=True)


SCENES = [
    ("queue-am-limit", "am-limit"),
    ("cluster-full", "cluster-full"),
    (CELL + "reservation", "outranked"),
    (CELL + "slots-full", "cluster-full"),
    (MASTER + "offer-hoarder", "outranked"),
]


def questions(app, at):
    """What a curious user might add to any address."""
    other = next(job for job in jobs_of(app.cluster) if job.user != app.user)
    yield {}
    yield {"at": at, "q": "planted", "by": "user", "tenant": app.user, "drain": app.cluster.nodes.first().host}
    yield {"by": "user", "tenant": other.user, "user": other.user, "q": other.scheduler_id, "queue": other.queue}
    yield {"by": "user", "window": "7d"}
    yield {"tenant": other.queue, "queue": app.queue, "memory_mb": "1g"}


@pytest.mark.parametrize(("recording", "cause"), SCENES)
def test_no_route_shows_a_user_the_names_of_others(monkeypatch, client, viewer, recording, cause):
    app, at, secret = loaded(monkeypatch, client, recording, cause)
    cluster, other = app.cluster, next(job for job in jobs_of(app.cluster) if job.user != app.user)
    # The built-in rules' examples come from the same lab, and so have the same user names.
    shipped = ("api:schema", "api:rules")
    readable = [n for n, (least, _) in KNOWN.items() if least == USER and "get" in methods_of(n) and n not in shipped]
    asked = [(address(name, cluster, app), query) for name in readable for query in questions(app, at)]
    asked += [(address(name, cluster, other), {}) for name in readable]
    asked += [(place.get_absolute_url(), {}) for place in (*cluster.queues.all(), *cluster.nodes.all())]
    shown = set()
    for path, query in dict.fromkeys((path, urlencode(query)) for path, query in asked):
        answer = client.get(f"{path}?{query}", headers={"HX-Request": "true"} if "window" in query else {})
        # A page may repeat what the reader typed.
        leaks = {found for found in secret.findall(answer.text) if found not in f"{path}?{query}"}
        leaks |= set(re.findall(r"planted-\w+-\w+", answer.text)) - {f"planted-{app.user}-{w}" for w in ("job", "said")}
        assert (leaks, answer.status_code < 500) == (set(), True), (path, query)
        if answer.status_code == 200 and not query:
            shown |= {urljoin(path, link).partition("#")[0] for link in links_of(answer) if link.startswith("/")}
    assert [link for link in shown if "?" not in link and client.get(link).status_code >= 400] == []
    assert f"planted-{app.user}-job" in client.get(app.get_absolute_url()).text
    client.force_login(viewer)
    assert secret.search(client.get(app.get_absolute_url(), {"at": at}).text)


def test_others_appear_as_holders_and_waits_without_names(monkeypatch, client, db):
    app, _, _ = loaded(monkeypatch, client, "queue-am-limit", "am-limit")
    verdict = client.get(f"{API}/applications/{app.scheduler_id}/").json()["verdict"]
    assert [(h["id"], h["user"], h["name"], h["resources"]["memory_mb"]) for h in verdict["holders"]] == [
        ("", "", "", 2048)
    ]
    assert [fix["summary"][:14] for fix in verdict["fixes"]] == ["Raise root.etl", "Wait for 1 job"]
    assert "Another user's job" in text_of(client.get(app.get_absolute_url()))


def test_a_filter_or_search_answers_alike_whether_or_not_anothers_job_matches(monkeypatch, client, db):
    app, _, _ = loaded(monkeypatch, client, CELL + "reservation", "outranked")
    other = next(job for job in jobs_of(app.cluster) if job.user != app.user)
    guesses = [
        *((f"{API}/applications/?{name}=", other.name) for name in ("q", "name")),
        (f"{API}/applications/?user=", other.user),
        (f"{API}/applications/?blocker=", app.verdict.blocker),
        (f"{API}/applications/", f"{other.scheduler_id}/"),
        *(("/api/v1/search/?q=", text) for text in (other.name, other.user)),
        (f"{API}/shares/?by=user&tenant=", other.user),
    ]
    for url, right in guesses:
        answers = [client.get(url + guess) for guess in (right, "nonesuch/")]
        assert len({(answer.status_code, answer.text) for answer in answers}) == 1, url
    assert {client.get(f"{PAGES}/users/{name}/").status_code for name in (other.user, "nonesuch")} == {403}
    assert {row["user"] for row in every_result(client, f"{API}/applications/")} == {app.user}


def test_a_what_if_names_nobody_else_and_cannot_be_asked_in_anothers_name(client, db):
    load("queue-am-limit", 1)
    client.force_login(add_user("carol", Role.USER, None))
    raised = {"settings": {"yarn.scheduler.capacity.root.etl.maximum-am-resource-percent": "0.9"}}
    answer = client.post(f"{API}/what-if/", raised, "application/json").json()
    assert answer["start"] == [{"id": "", "name": "", "user": "", "queue": "root.etl", "summary": ""}]
    as_alice = {"request": {"queue": "etl", "memory_mb": 1024, "user": "alice"}}
    assert list(client.post(f"{API}/what-if/", as_alice, "application/json").json()["request"]) == ["user"]


def test_a_mapping_holds_for_its_cluster_alone(client, db):
    for name in ("lab", "other"):
        load("queue-am-limit", 1, name)
    account = add_user("bob", Role.USER, None)
    map_user(account, ["alice"], "other")
    client.force_login(account)
    seen = [
        [app["user"] for app in every_result(client, f"/api/v1/clusters/{n}/applications/")] for n in ("lab", "other")
    ]
    assert seen == [["bob"], ["alice"]]
    assert [(part["cluster"].name, part["user"]) for part in client.get("/", follow=True).context["parts"]] == [
        ("lab", "bob"),
        ("other", "alice"),
    ]
