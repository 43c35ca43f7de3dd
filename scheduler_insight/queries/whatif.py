"""A what-if as typed by a person or sent by a script, checked field by field."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from django.core.exceptions import ValidationError
from msgspec.structs import replace

from scheduler_insight.catalogue.queries import catalogue_for
from scheduler_insight.clusters.queries import last_snapshot
from scheduler_insight.clusters.state import ClusterState
from scheduler_insight.domain import regex
from scheduler_insight.domain.cluster import Changes
from scheduler_insight.domain.settings import Setting
from scheduler_insight.explain.model import BadRequest, NewRequest, Simulator
from scheduler_insight.explain.whatif import Affected, Answer, what_if
from scheduler_insight.jobs.masking import Own, masked, sees

from .soonest import with_forecasts

MAX_CONTAINERS = 10_000
MAX_MEMORY_MB = 2**30
MAX_CORES = 100_000
MAX_SETTINGS = 100
MAX_DRAINED = 5_000
MAX_SEARCHED = 300
SIZE = regex.compile(r"(?i)(\d{1,10}(?:\.\d{1,6})?) *(?:([mgt])i?b?)?")


class Question(NamedTuple):
    request: NewRequest
    settings: Mapping[str, str]
    drain: tuple[str, ...]


def megabytes(typed: str) -> float:
    """From 4096, 4 GB or 4g."""
    found = SIZE.fullmatch(typed.strip())
    size = float(found[1]) * 1024 ** "mgt".index((found[2] or "m").lower()) if found else 0
    if not 1 <= size <= MAX_MEMORY_MB:
        raise ValidationError("Give a size such as 4 GB, or megabytes such as 4096, with a point for decimals.")
    return round(size)


def settings_to_try(state: ClusterState, containing: str = "") -> list[Setting]:
    """Those with all of these words in their names. Raises `ValidationError`."""
    words = set(containing[:MAX_SEARCHED].lower().split())
    return [s for s in _simulator(state).settings_to_try() if all(word in s.name.lower() for word in words)]


def _simulator(state: ClusterState) -> Simulator[Any]:
    scheduler = state.cluster.scheduler
    if not (snapshot := last_snapshot(state)):
        raise ValidationError("This cluster has not been read yet; try again after its first poll.")
    if not (simulator := scheduler.wait_model(snapshot).simulator()):
        raise ValidationError(f"{scheduler.title} does not know what applications want, so it has no what-if.")
    return simulator


def answer(state: ClusterState, asked: Question, own: Own = None) -> Answer:
    """Raises `ValidationError`, with a message for each field that is wrong."""
    simulator, new, errors = _simulator(state), None, dict[str, Any]()
    # Any part of a request counts, so that what is missing is asked for and nothing typed is passed over.
    if asked.request != NewRequest():
        try:
            new = simulator.application_from(replace(asked.request, user=asked.request.user or "a new user"))
        except BadRequest as error:
            errors |= error.by_field
    elif not (asked.settings or asked.drain):
        raise ValidationError("Describe a request, or name a setting to change or a node to drain.")
    nodes = simulator.cluster.nodes.values()
    drained = {name: [n.id for n in nodes if name in (n.id, n.host)] for name in asked.drain[:MAX_DRAINED]}
    if len(asked.drain) > MAX_DRAINED:
        errors["drain"] = f"At most {MAX_DRAINED} nodes can be drained at once."
    elif unknown := [name for name, ids in drained.items() if not ids]:
        errors["drain"] = [f"There is no node called {name}." for name in unknown[:5]]
    if len(asked.settings) > MAX_SETTINGS:
        errors["settings"] = f"At most {MAX_SETTINGS} settings can be changed at once."
    elif asked.settings and (refusals := simulator.refusals(asked.settings)):
        errors["settings"] = refusals[:MAX_SETTINGS]
    if asked.request.user and not sees(own, asked.request.user):
        errors["user"] = "Your account may ask only about its own users, or leave this empty for a new one."
    if errors:
        raise ValidationError(errors)
    changes = Changes(settings=asked.settings, drain=tuple(id_ for ids in drained.values() for id_ in ids))
    found = what_if(simulator, catalogue_for(state.cluster), changes, new)
    if new and found.request and found.request.starts == "later" and not state.at and changes == Changes():
        found = with_forecasts(state, simulator, replace(asked.request, user=new.user), found)
    return _masked(found, own)


def _masked(found: Answer, own: Own) -> Answer:
    def nameless(apps: list[Affected]) -> list[Affected]:
        return [app if sees(own, app.user) else Affected("", "", "", app.queue, "") for app in apps]

    request = found.request and replace(found.request, verdict=masked(own, found.request.verdict))
    return replace(found, request=request, start=nameless(found.start), impossible=nameless(found.impossible))
