"""What makes a large cell quick to poll changes nothing that is read or told."""

from datetime import UTC, datetime

import pytest

from scheduler_insight.domain.causes import Cause
from scheduler_insight.explain.budget import SearchBudget
from scheduler_insight.explain.verdicts import explain
from scheduler_insight.explain.waits import WaitExplainer
from scheduler_insight.schedulers.gridengine import SCHEDULER as GRID_ENGINE
from scheduler_insight.schedulers.gridengine.reading import documents
from scheduler_insight.schedulers.gridengine.reading.details import read_details
from scheduler_insight.schedulers.gridengine.reading.listing import read_listing
from scheduler_insight.schedulers.gridengine.waits.candidates import Candidates
from scheduler_insight.sources.recording import Frame
from tests.benchmarks.gridengine_cell import Cell
from tests.support import cells

NOW = datetime(2026, 12, 25, tzinfo=UTC)


@pytest.fixture(scope="module")
def frame():
    cell = Cell(0.01, NOW)
    cell.quota = 40
    cell.step(NOW)
    return Frame(NOW, commands=cell.outputs(), files={"accounting": cell.accounting, "messages": ""})


@pytest.mark.parametrize(("command", "read"), [(cells.LISTING, read_listing), (cells.DETAILS, read_details)])
def test_a_reply_reads_the_same_in_pieces_as_whole(frame, monkeypatch, command, read):
    text = frame.commands[command].stdout.replace("<JB_group>", "<JB_group>a & b\x01")
    monkeypatch.setattr(documents, "PIECE", len(text))
    whole = read(text)
    monkeypatch.setattr(documents, "PIECE", 700)
    assert len(list(documents.pieces(text, "qstat", "job_info", "detailed_job_info"))) > 100
    assert read(text) == whole
    assert len(whole.jobs) > 300


def test_a_quota_on_each_host_binds_although_users_share_their_instances(frame):
    per_host = "{\n name per_host\n enabled TRUE\n limit hosts {*} to slots=1\n}\n"
    snapshot = cells.collect(cells.printing(frame, "qconf -srqs", per_host))
    model = GRID_ENGINE.wait_model(snapshot)
    cluster, policy = model.cluster, model.policy
    verdicts = explain(model, cells.CATALOGUE, with_fixes=False)
    waiting = [app for app in cluster.waiters["short.q"] if app.scheduler_state == "qw"]
    assert {verdicts[app.id].facts.get("rule") for app in waiting} == {"per_host/1"}
    instances = {id(policy.requirements(cluster, app, app.requests[0]).common) for app in waiting}
    assert len(instances) < len({(app.user, *app.requests[0].terms.items()) for app in waiting})


def test_a_verdict_that_jobs_share_is_the_one_that_each_gets_alone(frame, monkeypatch):
    snapshot = cells.collect(frame)
    together = explain(GRID_ENGINE.wait_model(snapshot), cells.CATALOGUE, with_fixes=False)
    assert {Cause.USER_LIMIT, Cause.HELD, Cause.NONE} < {verdict.cause for verdict in together.values()}
    monkeypatch.setattr(Candidates, "remembered", lambda candidates, work: work(candidates))
    for app in [app for app in snapshot.applications.values() if app.live][::4]:
        alone = WaitExplainer(GRID_ENGINE.wait_model(snapshot), cells.CATALOGUE)
        assert alone.explain(app, SearchBudget(0)) == together[app.id]
