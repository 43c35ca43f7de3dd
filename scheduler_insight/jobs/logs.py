"""What pages, the API and commands show of a job's logs."""

from contextlib import suppress
from functools import partial
from typing import TypeVar

from django.db import OperationalError
from msgspec.structs import replace

from scheduler_insight.clusters.state import ClusterState
from scheduler_insight.domain.verdict import Verdict
from scheduler_insight.storage.transactions import after_reading

from .models import LogRequest
from .view import JobView

V = TypeVar("V", bound=Verdict)
READING = "Its logs are being read."
NOT_ALLOWED = "This cluster's job logs are not read. Allow that with: cluster edit {} --job-logs on"


def with_excerpt(job: JobView, verdict: V) -> V:
    """Only for the job's owner and for operators."""
    logged = job.stored.app.logged
    if not verdict.root_cause or not logged or not logged.excerpt:
        return verdict
    text = job.cluster.excerpts.filter(digest=logged.excerpt).values_list("text", flat=True).first()
    return replace(verdict, root_cause=replace(verdict.root_cause, excerpt=text or ""))


def is_unread(job: JobView) -> bool:
    """An imported job is left alone: its files are long gone or written over."""
    app, reader = job.stored.app, job.cluster.scheduler.logs
    was_polled = bool(app.scheduler_state)
    return bool(reader and was_polled and not app.live and reader.worth_reading(app)) and (
        not app.logged or bool(app.logged.like_runs) or app.logged.may_pass
    )


def logs_note(state: ClusterState, job: JobView, *, ask: bool) -> str:
    """Why it has no root cause. With `ask`, logs that nobody has read are read next."""
    cluster, logged = state.cluster, job.stored.app.logged
    if state.at or cluster.recording or not is_unread(job):
        return logged.note if logged and not job.live else ""
    if not cluster.log_reader:
        return NOT_ALLOWED.format(cluster.name)
    if ask:
        after_reading(partial(_ask_for, job))
    is_due = ask or LogRequest.objects.filter(pk=job.key, read=None).exists()
    return READING if is_due else logged.note if logged else ""


def _ask_for(job: JobView) -> None:
    asked = {"cluster": job.cluster, "scheduler_id": job.scheduler_id, "state": job.state, "urgent": True, "read": None}
    # The page must open on a full disk too, and opening it again asks again.
    with suppress(OperationalError):
        LogRequest.objects.update_or_create(pk=job.key, defaults={**asked, "asked": job.cluster.now.timestamp()})
