"""Hadoop YARN, through the ResourceManager's REST API."""

from collections.abc import Iterable

from scheduler_insight.domain.limits import Policy
from scheduler_insight.domain.snapshot import Snapshot
from scheduler_insight.schedulers.base import Scheduler
from scheduler_insight.sources.recording import Redaction

from . import collect, recorded, stated
from .drain import drain
from .limits.capacity import CapacityPolicy
from .limits.common import YarnPolicy
from .limits.fair import FairPolicy
from .pasted import JOB

POLICIES: dict[str, type[YarnPolicy]] = {"capacity": CapacityPolicy, "fair": FairPolicy}


def policy(snapshot: Snapshot) -> Policy:
    return POLICIES.get(snapshot.flavour, YarnPolicy)(snapshot)


def ids_meant(text: str, live: Iterable[str]) -> list[str]:
    """The ids of jobs, attempts and containers hold their application's number."""
    return [f"application_{named[1]}"] if (named := JOB.search(text.lower())) else []


YARN = Scheduler(
    kind="yarn",
    title="YARN",
    collect=collect.collect,
    call_budget=collect.CALL_BUDGET,
    probe=collect.probe,
    policy=policy,
    read_settings=stated.read_xml,
    check_stated=stated.check,
    recognises=recorded.recognises,
    stand_in=recorded.stand_in,
    redact=Redaction(reply=recorded.redact),
    drain=drain,
    ids_meant=ids_meant,
)
