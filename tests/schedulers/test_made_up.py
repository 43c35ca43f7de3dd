"""A scheduler that lives outside the package needs one registration, and nothing else."""

import json

import pytest

from scheduler_insight.domain.blockers import Blocker, BlockerKey
from scheduler_insight.domain.causes import Cause, Fault, State
from scheduler_insight.domain.cluster import SimulatedCluster
from scheduler_insight.domain.snapshot import Application, Node, Queue, Snapshot, Statement
from scheduler_insight.explain.model import WaitModel
from scheduler_insight.schedulers import SCHEDULERS
from scheduler_insight.schedulers.base import Collector, Scheduler, Terms, Texts
from scheduler_insight.schedulers.connections import CommandConnection, Option
from scheduler_insight.sources.commands import CommandOptions, CommandSource
from tests.web.support import text_of

RULES = "- {key: tiny.crash, family: exit, cause: application-error, exit_codes: [3], meaning: It crashed.}"


class SpoolConnection(CommandConnection):
    options = (*CommandConnection.options, Option("--spool", "FILE", "lists the jobs"))

    def open(self, urls, options):
        return CommandSource(CommandOptions(), {}, lambda name: options["spool"])


def collect(source, before, stated):
    jobs = [
        Application(
            id=id_,
            name=name,
            user="ada",
            queue="main",
            state=State(state),
            held={"": {"slots": 1}} if state == "running" else {},
            statement=Statement(families=("exit",), exit_code=3) if state == "failed" else None,
        )
        for id_, name, state in json.loads(source.read("spool", 0, 10_000).data)
    ]
    return Snapshot(
        at=source.now(),
        kind="tiny",
        queues={"main": Queue(path="main")},
        nodes={"box": Node(id="box", host="box", up=True, total={"slots": 1}, used={"slots": 1})},
        applications={job.id: job for job in jobs},
    )


class OneAtATime(WaitModel):
    def __init__(self, snapshot):
        super().__init__(SimulatedCluster(snapshot))

    def blockers(self, app):
        holders = {job.id: job.holding for job in self.cluster.applications.values() if job.held}
        full = Blocker("Its one slot is taken.", Fault.CONTENTION, BlockerKey(Cause.CLUSTER_FULL), holders=holders)
        return [full] if holders and app.state == State.WAITING else []


@pytest.fixture
def tiny(monkeypatch, tmp_path):
    (tmp_path / "rules.yaml").write_text(RULES)
    scheduler = Scheduler(
        kind="tiny",
        title="Tiny",
        connection=SpoolConnection(),
        collector=Collector(collect=collect, call_budget=1, probe=lambda _: ["Found it."], recognises=lambda _: False),
        wait_model=OneAtATime,
        texts=Texts(folder=tmp_path, families={"exit": "An exit code"}),
        terms=Terms(leading_resource="slots"),
    )
    monkeypatch.setitem(SCHEDULERS, "tiny", scheduler)


def test_it_goes_from_cluster_add_to_its_pages(tiny, command, reader, tmp_path):
    jobs = [["1", "render", "running"], ["2", "encode", "waiting"], ["3", "upload", "failed"]]
    (spool := tmp_path / "spool.json").write_text(json.dumps(jobs))
    assert "Found it." in command("cluster", "add", "shed", "--kind", "tiny", "--spool", spool)
    command("poll", "shed")

    waiting = text_of(reader.get("/clusters/shed/applications/2/"))
    assert "Its one slot is taken." in waiting and "render" in waiting
    assert "It crashed." in text_of(reader.get("/clusters/shed/applications/3/"))
    for page in ("", "applications/", "queues/main/", "nodes/box/", "shares/", "problems/", "health/", "users/ada/"):
        assert reader.get(f"/clusters/shed/{page}").status_code == 200, page
    assert "It crashed." in text_of(reader.get("/catalogue/?scheduler=tiny"))
