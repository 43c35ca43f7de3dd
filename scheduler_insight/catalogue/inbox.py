"""The scheduler's messages that no rule matches, folded into templates."""

import hashlib
import operator
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

from msgspec import Struct

from scheduler_insight.clusters.models import Cluster
from scheduler_insight.clusters.snapshots import latest_snapshot
from scheduler_insight.clusters.state import state_at
from scheduler_insight.domain import regex
from scheduler_insight.domain.causes import Cause
from scheduler_insight.domain.snapshot import Statement
from scheduler_insight.jobs.attempts import COLUMNS, attempt_views
from scheduler_insight.jobs.lists import ended_jobs
from scheduler_insight.jobs.models import AllocationAttempt
from scheduler_insight.jobs.store import load
from scheduler_insight.storage.intervals import moment

from . import layers
from .layers import Edits

# Of each kind, for each cluster.
MAX_MESSAGES = 2000
MAX_WORDS = 40
MAX_LINKS = 3
ANY = "<*>"
# The share of words that two messages must have in common.
LIKENESS = 0.7
DIGITS = frozenset("0123456789")
KEY_WORD = regex.compile(r"[a-z]{3,20}")
ODD_SPACE = regex.compile(r"\s\s|[^\S ]")
SPECIAL = regex.compile(r"[\\.+*?()|\[\]{}^$]")


class Message(NamedTuple):
    cluster: Cluster
    # Empty for an allocation attempt that was about no application.
    application: str
    at: datetime
    statement: Statement


class Seen(Struct, frozen=True):
    cluster: str
    id: str


class Unmatched(Struct, frozen=True):
    id: str
    scheduler: str
    template: str
    count: int
    last_at: datetime
    example: str
    applications: list[Seen]
    # A rule that matches these messages, for an operator to finish.
    draft: dict[str, Any]


class Inbox(Struct, frozen=True):
    messages: int
    matched: int
    # In percent, rounded down; null while there are no messages.
    coverage: float | None
    templates: list[Unmatched]


def inbox(edits: Edits) -> Inbox:
    count = 0
    unmatched: defaultdict[tuple[str, str], list[Message]] = defaultdict(list)
    for cluster in Cluster.objects.all():
        catalogue = layers.catalogue(cluster.kind, edits, cluster.name)
        for message in _messages(cluster):
            count += 1
            if not catalogue.match(message.statement):
                unmatched[cluster.kind, message.statement.families[-1]].append(message)
    templates = [template for (kind, family), found in unmatched.items() for template in _folded(kind, family, found)]
    matched = count - sum(template.count for template in templates)
    coverage = 1000 * matched // count / 10 if count else None
    return Inbox(count, matched, coverage, sorted(templates, key=lambda template: (-template.count, template.id)))


def _messages(cluster: Cluster) -> Iterator[Message]:
    """A run that ended as its application did counts once."""
    state = state_at(cluster)
    jobs = load(cluster, ended_jobs(state).order_by("-since", "-pk")[:MAX_MESSAGES])
    details = [job.detail for job in jobs]
    said = [(d.app.id, moment(d.since), d.app.statement) for d in details if d.app.statement and d.app.diagnostics]
    said += [(d.app.id, moment(d.since), run.statement) for d in details for run in d.app.runs if run.statement]
    attempts = AllocationAttempt.objects.filter(reason__cluster=cluster).exclude(reason__outcome="allocated")
    for attempt in attempt_views(state, attempts.order_by("-pk").values(*COLUMNS)[:MAX_MESSAGES]):
        statement = Statement(families=("wait", "attempt"), text=attempt.text)
        said.append((attempt.application or "", attempt.last_at, statement))
    if snapshot := latest_snapshot(cluster):
        said += [
            (app.id, snapshot.at, statement)
            for app in snapshot.applications.values()
            if app.live
            for statement in (app.statement, *(run.statement for run in app.runs))
            if statement
        ][:MAX_MESSAGES]
    # An application's text is its last run's, with a closing sentence after it.
    distinct = {(id_, tuple(statement.text.split())[:8]): (id_, at, statement) for id_, at, statement in reversed(said)}
    return (Message(cluster, *item) for item in distinct.values() if item[2].text.strip())


def _folded(kind: str, family: str, messages: list[Message]) -> Iterator[Unmatched]:
    for words, members in _templates(messages):
        group = sorted(members, key=lambda message: message.at, reverse=True)
        template, example = " ".join(words), " ".join(group[0].statement.text.split())
        id_ = hashlib.sha256(f"{kind} {family} {template}".encode()).hexdigest()[:12]
        named = dict.fromkeys(Seen(m.cluster.name, m.application) for m in group if m.application)
        draft = {
            "key": "site." + ("-".join(KEY_WORD.findall(template.lower())[:4]) or id_),
            "scheduler": kind,
            "family": family,
            "cause": Cause.OTHER.value,
            "pattern": _pattern(words, group),
            "examples": [example],
        }
        yield Unmatched(id_, kind, template, len(group), group[0].at, example, list(named)[:MAX_LINKS], draft)


def _templates(messages: list[Message]) -> list[tuple[list[str], list[Message]]]:
    """Messages fold together if they have as many words, the same first one, and most of the others in common."""
    found: defaultdict[tuple[int, str], list[tuple[list[str], list[Message]]]] = defaultdict(list)
    for message in messages:
        words = [word if DIGITS.isdisjoint(word) else ANY for word in message.statement.text.split()[:MAX_WORDS]]
        for template, members in (known := found[len(words), words[0]]):
            if sum(map(operator.eq, template, words)) >= LIKENESS * len(words):
                template[:] = [ours if ours == theirs else ANY for ours, theirs in zip(template, words, strict=True)]
                members.append(message)
                break
        else:
            known.append((words, [message]))
    return [template for known in found.values() for template in known]


def _pattern(words: list[str], group: list[Message]) -> str:
    fixed = [place for place, word in enumerate(words) if word != ANY]
    kept = words[fixed[0] : fixed[-1] + 1] if fixed else group[0].statement.text.split()[:MAX_WORDS]
    plainly_spaced = not any(ODD_SPACE.search(message.statement.text) for message in group)
    parts = (r"\S+" if word == ANY else SPECIAL.sub(lambda sign: "\\" + sign[0], word) for word in kept)
    return (" " if plainly_spaced else r"\s+").join(parts)
