"""Reading logs: from where, how much, and who sees them."""

import getpass
import json
import os

import pytest
from django.utils import timezone
from msgspec.structs import replace

from scheduler_insight.accounts.models import Role
from scheduler_insight.accounts.users import map_user
from scheduler_insight.clusters.models import Cluster
from scheduler_insight.domain.causes import State
from scheduler_insight.domain.snapshot import Application, Node, Run, Snapshot
from scheduler_insight.jobs.logs import READING
from scheduler_insight.jobs.models import Excerpt
from scheduler_insight.problems.models import Kind
from scheduler_insight.schedulers import SCHEDULERS
from scheduler_insight.sources.base import Reply, SourceError, job_file
from scheduler_insight.sources.recording import Frame, ReplaySource
from scheduler_insight.worker import logs
from tests.support import cells
from tests.support.jobs import job_of, jobs_of
from tests.support.recordings import CATALOGUE, frames, load, poll_frame
from tests.support.story import at, ended
from tests.web.support import text_of

SPARK = "yarn/3.4.3-frameworks/spark-python-exception"
TRACE = (
    'Traceback (most recent call last):\n  File "/w/load.py", line 7, in <module>\n    connect("password=hunter2")\n'
)
MISSING = f"{TRACE}ModuleNotFoundError: No module named 'pyarrow'\n"


class Nodes:
    """Answers for every container with one stdout."""

    endpoints = ("http://rm:8088",)

    def __init__(self, reply=None):
        self.reply, self.asked = reply, []

    def now(self):
        return at(0)

    def get(self, endpoint, path, accept=""):
        self.asked.append(endpoint + path)
        listing = {"containerLogsInfo": {"containerLogInfo": [{"fileName": "stdout", "fileSize": "9"}]}}
        return (
            Reply(200, body=json.dumps(listing)) if path.endswith("/logs") else self.reply or Reply(200, body=MISSING)
        )


def failing(story, monkeypatch, numbers, seconds=10, user="alice"):
    def with_logs(app):
        run = replace(app.runs[0], logs_url=f"http://n1:8042/container_{app.id[12:]}_01_000001/x")
        return replace(app, runs=(run,), scheduler_state="FAILED")

    node = Node(id="n1:1", host="n1", up=True, url="n1:8042")
    monkeypatch.setattr(logs, "latest_snapshot", lambda cluster: replace(story.snapshot, nodes={node.id: node}))
    story.poll(seconds, *(with_logs(ended(n, seconds - 1, code=1, user=user)) for n in numbers))


def test_the_page_leads_with_the_error_and_only_the_owner_and_operators_see_the_lines(as_role):
    job = job_of(load(SPARK))
    clients = {role: as_role(role) for role in (Role.OPERATOR, Role.VIEWER)}

    def shown(client):
        page = client.get(job.get_absolute_url(), headers={"HX-Trigger": "live"})
        root = client.get(f"/api/v1/clusters/lab/applications/{job.scheduler_id}/").json()["verdict"]["root_cause"]
        assert "KeyError: 'order_date' at orders_daily.py line 10, in both attempts. A retry will not" in text_of(page)
        assert (root["where"], root["source"]) == ("orders_daily.py, line 10", "stdout of attempt 2 on node2.lab")
        return "print(settings" in page.text, "print(settings" in root["excerpt"]

    assert [shown(client) for client in clients.values()] == [(True, True), (False, False)]
    map_user(clients[Role.VIEWER].get("/account/").wsgi_request.user, ["alice"])
    assert shown(clients[Role.VIEWER]) == (True, True)


def test_a_later_poll_keeps_what_was_read(db):
    cluster, last = load(SPARK), frames(SPARK)[-1]
    Cluster.objects.update(latest=None)
    assert poll_frame(Cluster.objects.get(), last).ok
    assert job_of(cluster).verdict.root_cause.text == "KeyError: 'order_date'"


def test_of_a_storm_a_few_are_read_and_all_are_grouped_by_their_error(story, monkeypatch):
    source = Nodes()
    for seconds, numbers, user in ((10, range(40), "alice"), (20, range(40, 44), "bob")):
        failing(story, monkeypatch, numbers, seconds, user)
        logs.take_turn(story.cluster, source)
    assert len(source.asked) == 2 * 2 * logs.SAMPLE
    (storm,) = story.problems(kind=Kind.FAILURE)
    assert (storm.reading.count, storm.description.users) == (44, {"alice": 40, "bob": 4})
    assert storm.description.title.startswith("ModuleNotFoundError: No module named 'pyarrow'")
    assert sum(job.verdict.summary.startswith("Probably, as in 3 like runs") for job in jobs_of(story.cluster)) == 38
    assert "hunter2" not in Excerpt.objects.get().text


def test_an_alert_waits_for_the_root_cause(story, monkeypatch, hook, tick):
    failing(story, monkeypatch, range(6))
    tick(12)
    logs.take_turn(story.cluster, Nodes())
    tick(17)
    assert [title.partition(" on ")[0] for title in hook.titles] == [
        "lab: ModuleNotFoundError: No module named 'pyarrow'"
    ]


def test_a_job_that_nobody_has_read_is_read_when_its_page_is_opened(story, monkeypatch, reader):
    failing(story, monkeypatch, range(5))
    logs.take_turn(story.cluster, Nodes())
    unread = next(job for job in jobs_of(story.cluster) if job.verdict.summary.startswith("Probably"))
    Cluster.objects.update(recording=False)
    assert READING in text_of(reader.get(unread.get_absolute_url()))
    logs.take_turn(Cluster.objects.get(), Nodes(Reply(200, body=f"{TRACE}KeyError: 'own'")))
    assert job_of(story.cluster, key=unread.key).verdict.summary.startswith("KeyError: 'own'")


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (Reply(404), "does not have them"),
        (Reply(403), "does not let the collector's account read them"),
        (Reply(200, body="\0\ufffd" * 50), "is not text"),
        (Reply(200, body="all is well"), "shows no error"),
        (Reply(307, headers={"Location": "http://n1:9999/x"}), "neither a node nor a log server"),
        (Reply(307, headers={"Location": "/again"}), "more calls or time"),
    ],
)
def test_logs_that_cannot_be_read_give_a_reason_and_the_verdict_stands(story, monkeypatch, reader, reply, reason):
    failing(story, monkeypatch, [1])
    logs.take_turn(story.cluster, source := Nodes(reply))
    text = text_of(reader.get(job_of(story.cluster).get_absolute_url()))
    assert reason in text and "Its program exited with 1" in text
    assert len(source.asked) <= 16 and all(url.startswith("http://n1:8042/") for url in source.asked)


def test_a_recurring_job_says_when_it_last_succeeded(story, reader):
    story.poll(100, ended(1, 90, name="load-0301", ran=60))
    story.poll(200, ended(2, 190, node=2, code=1, name="load-0302"))
    text = text_of(reader.get(job_of(story.cluster, state="failed").get_absolute_url()))
    assert "It last succeeded as application_1_0001" in text and "Node: n1 then, n2 now" in text


def test_a_password_goes_only_to_a_manager(scheduler, monkeypatch):
    monkeypatch.setenv("RM_PASSWORD", "hunter2")
    manager, node = (scheduler(frames("healthy")[0]) for _ in range(2))
    source = SCHEDULERS["yarn"].connection.open([manager.url], {"basic_user": "u", "password_env": "RM_PASSWORD"})
    sent, request = [], source._session.request
    monkeypatch.setattr(source._session, "request", lambda *a, **k: sent.append(k["headers"]) or request(*a, **k))
    for server in (manager, node):
        source.get(server.url, "/ws/v1/cluster/info")
    assert [bool(headers["Authorization"]) for headers in sent] == [True, False]


def failed_job(**fields):
    return Application(state=State.FAILED, user=getpass.getuser(), runs=(Run(number=1, node="a1:5051"),), **fields)


@pytest.mark.parametrize(
    ("error_file", "id_", "written"),
    [
        ("/$JOB_NAME.$JOB_ID.err", "7", "fit.7.err"),
        ("/", "7.2", "fit.e7.2"),
        ("/$JOB_NAME.o$JOB_ID", "7.2", "fit.o7.2"),
    ],
)
def test_grid_engines_error_file_is_found_as_qsub_names_it(tmp_path, error_file, id_, written):
    (tmp_path / written).write_text("x" * 100_000 + f"\n{MISSING}")
    scheduler, app = SCHEDULERS["gridengine"], failed_job(id=id_, name="fit", error_file=f"{tmp_path}{error_file}")
    reader = scheduler.logs(scheduler.connection.open([], {}), Snapshot(at=at(0), kind=""), cells.CATALOGUE)
    assert reader.read(app).text == "ModuleNotFoundError: No module named 'pyarrow'"


@pytest.mark.parametrize("kind", ["link", "pipe", "folder", "another's"])
def test_only_a_plain_file_of_the_owner_is_opened(tmp_path, kind):
    (plain := tmp_path / "plain").write_text("secret")
    path, owner = tmp_path / "chosen", getpass.getuser()
    {"link": lambda: path.symlink_to(plain), "pipe": lambda: os.mkfifo(path), "folder": path.mkdir}.get(
        kind, path.touch
    )()
    with pytest.raises(SourceError, match="is a link, or not a plain file"):
        SCHEDULERS["gridengine"].connection.open([], {}).read(
            job_file("eve" if "'" in kind else owner, str(path)), -9, 9
        )


def test_files_are_read_only_where_the_operator_has_said_so():
    allowed = [Cluster(kind="gridengine", options=options).log_reader for options in ({}, {"job_logs": "on"})]
    assert list(map(bool, allowed)) == [False, True]
    assert not Cluster(kind="yarn", options={"job_logs": "off"}).log_reader


def test_a_mesos_tasks_stderr_is_read_from_its_sandbox():
    read = "http://a1:5051/files/read?path=%2Fframeworks%2Ff%2Fexecutors%2Ft%2Fruns%2Flatest%2Fstderr&offset="
    answers = {"-1": {"data": "", "offset": 70_000}, "4464&length=65536": {"data": MISSING, "offset": 4464}}
    frame = Frame(
        timezone.now(), replies={read + key: Reply(200, body=json.dumps(one)) for key, one in answers.items()}
    )
    snapshot = Snapshot(at=frame.at, kind="mesos", nodes={"a1:5051": Node(id="a1:5051", host="a1", up=True)})
    reader = SCHEDULERS["mesos"].logs(ReplaySource(frame, lambda *_: None), snapshot, CATALOGUE)
    assert reader.read(failed_job(id="f/t")).where == "load.py, line 7"


def test_aggregated_files_are_found_where_the_history_server_has_them():
    class Aggregated(Nodes):
        def get(self, endpoint, path, accept=""):
            if "?size=" in path and "/containerlogs/" not in path:
                return Reply(404)
            return super().get(endpoint, path, accept)

    node = Node(id="n1:1", host="n1", up=True, url="n1:8042")
    settings = {"yarn.log.server.web-service.url": "http://history:19888/ws/v1/history"}
    snapshot = Snapshot(at=at(0), kind="yarn", nodes={node.id: node}, settings=settings)
    run = Run(number=1, node=node.id, logs_url="http://n1:8042/container_1_0001_01_000001/x")
    app = Application(id="application_1_0001", state=State.FAILED, runs=(run,))
    assert "pyarrow" in SCHEDULERS["yarn"].logs(Aggregated(), snapshot, CATALOGUE).read(app).text
