"""What a rule adds to a verdict beside its cause, and how a slow one is applied."""

import re
from importlib import import_module
from itertools import count
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection
from django.utils.html import strip_tags

from scheduler_insight.catalogue import reclassify
from scheduler_insight.catalogue.figures import figures
from scheduler_insight.clusters.models import Cluster
from scheduler_insight.domain.causes import Cause
from scheduler_insight.domain.verdict import Verdict
from scheduler_insight.jobs import store
from scheduler_insight.schedulers import SCHEDULERS
from scheduler_insight.worker.reclassify import behind, reclassify_awhile
from tests.explain.paste.reading import explain, text_of
from tests.support.catalogue import RULE, catch_up, save
from tests.support.jobs import job_of, jobs_of
from tests.support.recordings import load, numbered

MEASURED = re.compile(r"\b(?:maxvmem|cpu|run time|[hs]_vmem|[hs]_cpu|s_rt)\b")


def retry_of(client, app):
    return client.get(f"/api/v1/clusters/lab/applications/{app.scheduler_id}/").json()["verdict"]["retry_helps"]


def words_on(client, app):
    return " ".join(strip_tags(client.get(app.get_absolute_url()).text).split())


def test_whether_a_retry_helps_is_told_only_of_a_failure_with_a_known_cause(lab, operator, command):
    unknown, out_of_memory, waiting = (numbered(lab, number) for number in (2, 3, 6))
    assert [retry_of(operator, app) for app in (unknown, out_of_memory, waiting)] == [None, False, None]
    assert "will probably fail the same way" in words_on(operator, out_of_memory)
    assert "Retry" not in words_on(operator, unknown)

    save(**RULE, retry_helps=True)
    catch_up()
    assert retry_of(operator, unknown) is True
    assert "as it is can help" in words_on(operator, unknown)
    assert "as it is can help" in command("why", "lab", unknown.scheduler_id)


@pytest.mark.parametrize(
    ("case", "helps"), [("qacct-memory", False), ("agent-removed", True), ("p019", None), ("service-ended", None)]
)
def test_a_paste_says_whether_a_retry_helps(case, helps):
    assert explain(text_of(case)).verdict.retry_helps is helps


def test_nothing_is_said_of_retrying_a_job_that_its_owner_killed():
    verdict = explain("Application application_1614670000123_0001 was killed by user bob at 10.0.0.1").verdict
    assert (verdict.cause, verdict.retry_helps) == ("killed", None)


def test_a_failed_job_shows_its_peak_memory_and_its_limit(operator, command):
    app = job_of(load("gridengine/8.1.9/memory-allocation-refused"), state="failed")
    assert re.search(r"maxvmem [\d.]+ MB h_vmem \d+ MB", words_on(operator, app))
    assert "h_vmem: " in command("why", "lab", app.scheduler_id)


def test_every_figure_that_advice_names_is_listed():
    for kind, scheduler in SCHEDULERS.items():
        for rule in (rule for rule in scheduler.texts.rules if rule.family in ("exit", "failed", "error", "status")):
            listed = dict(figures(Verdict(cause=rule.cause, summary="", next_step=rule.next_step), kind))
            assert set(MEASURED.findall(rule.next_step)) <= listed.keys(), rule.key


def test_a_limit_on_resident_memory_is_not_called_h_vmem():
    verdict = Verdict(cause=Cause.MEMORY_LIMIT, summary="", facts={"resource": "h_rss", "limit_memory_mb": 512})
    assert figures(verdict, "gridengine") == [("h_rss", "512 MB")]


def test_a_verdict_that_was_stored_without_retry_helps_gains_it(lab, operator):
    catch_up()
    app = numbered(lab, 3)
    [job] = store.with_keys(lab, [app.key])
    del app.stored.verdict["retry_helps"]
    store.save(lab, [(job, app.stored)])
    assert retry_of(operator, app) is None
    migration = import_module("scheduler_insight.catalogue.migrations.0003_read_endings_again")
    migration.forget_versions(apps, SimpleNamespace(connection=connection))
    catch_up()
    assert (retry_of(operator, app), sum(len(job.stored.readings) for job in jobs_of(app.cluster))) == (False, 0)


@pytest.mark.parametrize("by_command", [False, True])
def test_a_saved_rule_reaches_the_failures_page(lab, operator, command, by_command):
    assert "Unexplained failure" in operator.get("/clusters/lab/failures/").text
    save(**RULE, advice="Clear your scratch.")
    if by_command:
        command("rules", "reclassify")
    while not by_command and behind():
        reclassify_awhile("lab")
    page = operator.get("/clusters/lab/failures/").text
    assert ("Unexplained failure" in page, "Clear your scratch." in page) == (False, True)


def test_a_slow_rule_shortens_the_batches_that_hold_the_lock(lab, monkeypatch):
    save(**RULE)
    # Each application seems to take 0.6 of a batch's time.
    monkeypatch.setattr(reclassify, "time", SimpleNamespace(monotonic=count(0, 0.6 * reclassify.BATCH_S).__next__))
    done = []
    while reclassify.advance("lab"):
        done.append(reclassify.progress()[0].done)
    assert done == [2, 4]
    assert (
        reclassify.progress()[0].done,
        [reading.rule for job in jobs_of(Cluster.objects.get()) for reading in job.stored.readings],
    ) == (
        6,
        ["site.scratch"] * 2,
    )
