"""Hadoop YARN, through the ResourceManager's REST API."""

from collections.abc import Iterable

from scheduler_insight.domain import regex
from scheduler_insight.domain.limits import Policy
from scheduler_insight.domain.snapshot import Snapshot
from scheduler_insight.schedulers.base import Scheduler
from scheduler_insight.sources.recording import Redaction

from . import collect, connection, recorded, stated
from .drain import drain
from .limits.capacity import CapacityPolicy
from .limits.common import YarnPolicy
from .limits.fair import FairPolicy

JOB_IDS = regex.compile(r"(?:application|appattempt|container(?:_e\d+)?|attempt|job|task)_(\d{10,13}_\d{4,9})\w*")
POLICIES: dict[str, type[YarnPolicy]] = {"capacity": CapacityPolicy, "fair": FairPolicy}


def policy(snapshot: Snapshot) -> Policy:
    return POLICIES.get(snapshot.flavour, YarnPolicy)(snapshot)


def ids_meant(text: str, live: Iterable[str]) -> list[str]:
    """The ids of jobs, attempts and containers hold their application's number."""
    return [f"application_{named[1]}"] if (named := JOB_IDS.search(text.lower())) else []


YARN = Scheduler(
    kind="yarn",
    title="YARN",
    collect=collect.collect,
    call_budget=collect.CALL_BUDGET,
    probe=collect.probe,
    policy=policy,
    connect=connection.connect,
    options=connection.YarnOptions,
    read_settings=stated.read_xml,
    check_stated=stated.check,
    recognises=recorded.recognises,
    stand_in=recorded.stand_in,
    redact=Redaction(reply=recorded.redact),
    drain=drain,
    job_ids=JOB_IDS,
    ids_meant=ids_meant,
)
