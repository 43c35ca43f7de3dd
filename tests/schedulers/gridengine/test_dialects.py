"""Output of other Grid Engines. The public samples belong to other projects, and are read where they are."""

import os
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

import pytest

from scheduler_insight.domain import ranges
from scheduler_insight.explain.endings import explain_ending
from scheduler_insight.schedulers.gridengine.endings.accounting import Reader
from scheduler_insight.schedulers.gridengine.endings.lives import History
from scheduler_insight.schedulers.gridengine.limits.patterns import matches
from scheduler_insight.schedulers.gridengine.reading.amounts import moment, number
from scheduler_insight.schedulers.gridengine.reading.details import read_details, without_secrets
from scheduler_insight.schedulers.gridengine.reading.listing import read_listing
from scheduler_insight.schedulers.gridengine.reading.reports import read_hosts
from scheduler_insight.sources.recording import Frame
from tests.support.cells import CATALOGUE, DETAILS, LISTING, collect, frames, printing, record, verdicts

PUBLIC = Path(os.environ.get("GRIDENGINE_SAMPLES", "no-samples"))
public = pytest.mark.skipif(not PUBLIC.is_dir(), reason="GRIDENGINE_SAMPLES names no folder of public samples")
NOON = datetime(2026, 1, 1, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "value"),
    [("1500m", 1.5e9), ("2G", 2**31), ("1::1", 3601), ("INFINITY", float("inf")), ("2(0 1)", 2), ("lots", None)],
)
def test_amounts(text, value):
    assert number(text) == value


@pytest.mark.parametrize("text", ["1767268800", "1767268800331", "1767268800331002", "2026-01-01T12:00:00.692691"])
def test_moments_in_seconds_milliseconds_microseconds_and_text(text):
    assert moment(text) == NOON


def test_ranges_and_wildcards():
    assert [list(part) for part in ranges.parse("1,3,15-19:2")] == [[1], [3], [15, 17, 19]]
    assert [host for host in ("n1", "n2", "n3", "m1") if matches("n*&!(n2|n3)", host)] == ["n1"]


def test_univa_adds_fields_on_the_right_and_a_category_may_hold_colons():
    line = record(
        submitted=1767268800000, category="-l h_rt=1:00:00", vmem=2**30, extra=":NONE:bob@head:0:0:h:/:qsub a:b"
    )
    read = Reader().read(line.encode())
    assert (read.submitted, read.request) == (NOON, "-l h_rt=1:00:00")
    assert (read.peak_memory_mb, read.deleted_by) == (1024, "bob")


@public
@pytest.mark.parametrize(
    ("name", "hosts", "states"),
    [
        ("sge-6.2-qstat-F-r.xml", 1, {"running": 1, "waiting": 3}),
        ("sge-grid-site-qstat-F.xml", 17, {"running": 62, "waiting": 31}),
        ("soge-qstat-f-mixed.xml", 3, {"running": 2, "waiting": 4}),
        ("soge-qstat-F.xml", 2, {"running": 9}),
    ],
)
def test_a_listing_alone_makes_a_cluster(name, hosts, states):
    frame = printing(Frame(NOON), LISTING, (PUBLIC / name).read_text())
    snapshot = collect(frame)
    assert (len(snapshot.nodes), Counter(app.state for app in snapshot.applications.values())) == (hosts, states)
    assert verdicts(frame).keys() == snapshot.applications.keys()


@public
@pytest.mark.parametrize(
    ("name", "job", "submitted"),
    [
        ("uge-8.6.6-qstat-j.xml", "748172", "2020-06-23T16:06:49"),
        ("ocs-9.0.10-qstat-j-gpu.xml", "267", "2026-08-14T14:29:25"),
        ("ocs-9.1.4-qstat-j.xml", "7", "2026-08-18T13:28:45"),
    ],
)
def test_job_details(name, job, submitted):
    text = (PUBLIC / name).read_text()
    details = read_details(text)
    assert (details.jobs[job].submitted, details.messages) == (moment(submitted), {})
    assert read_details(kept := without_secrets(text)) == details
    assert "VA_value" not in kept
    assert "qsub" not in kept


@public
def test_an_unknown_job_an_unreachable_host_and_json_records():
    assert read_details((PUBLIC / "sge-6.2-qstat-j-unknown-job.xml").read_text()).jobs == {}
    hosts = read_hosts((PUBLIC / "ocs-9.1.7-qhost-unreachable.xml").read_text())
    assert [name for name, host in hosts.items() if not host.answers] == ["ocs-worker2"]
    records = list(map(Reader().read, (PUBLIC / "ocs-9.1.7-accounting.jsonl").read_bytes().splitlines()))
    # Two of them are the same line, without times: two tries of one job.
    assert len({record.key for record in records}) == 13
    jobs = {id_: History({})([r for r in records if r.application == id_]) for id_ in {r.application for r in records}}
    read = {id_: (explain_ending(app, CATALOGUE).cause, len(app.runs)) for id_, apps in jobs.items() for app in apps}
    # Of jobs 1 and 3 there are only the records of parallel tasks.
    assert read == {
        **dict.fromkeys(("12", "239.4", "511.1"), ("succeeded", 1)),
        **dict.fromkeys(("550", "553"), ("killed", 1)),
        "2": ("application-error", 1),
        "458": ("launch-failure", 2),
        "536": ("launch-failure", 1),
    }


def test_a_tag_with_a_space_in_its_name_does_not_spoil_the_details():
    details = read_details(frames("group-ids-used-up")[1].commands[DETAILS].stdout)
    assert "until clean up of a previous run" in " ".join(details.messages["45418"])


def test_open_cluster_scheduler_lists_the_submission_time_and_scoped_requests():
    (job,) = read_listing(
        """<job_info><job_info><job_list><JB_job_number>7</JB_job_number>
        <JAT_submission_time>2026-01-01T12:00:00.692691</JAT_submission_time>
        <hard_request name="h_rt">60</hard_request><master_hard_request name="h_vmem">4G</master_hard_request>
        <master_hard_req_queue>a.q</master_hard_req_queue><master_hard_req_queue>b.q</master_hard_req_queue>
        <slave_hard_req_queue>c.q</slave_hard_req_queue><master_soft_req_queue>d.q</master_soft_req_queue>
        </job_list></job_info></job_info>"""
    ).jobs
    assert (job.submitted, job.requests, job.master_queues) == (NOON, {"h_rt": "60"}, ("a.q", "b.q"))
    assert job.scoped == ("-masterq a.q,b.q", "-scope slave -q c.q", "-scope master -l h_vmem=4G")
