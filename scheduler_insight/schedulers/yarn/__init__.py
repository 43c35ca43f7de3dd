"""Hadoop YARN, through the ResourceManager's REST API."""

from scheduler_insight.schedulers.base import Collector, HiddenSettings, Scheduler, Terms, WhatIfFields
from scheduler_insight.sources.recording import Redaction

from . import collect, recorded, stated
from .connection import YarnConnection
from .drain import drain
from .logs.reader import YarnLogReader
from .texts import TEXTS
from .waits.model import wait_model

SCHEDULER = Scheduler(
    kind="yarn",
    title="YARN",
    connection=YarnConnection(),
    collector=Collector(
        collect=collect.collect,
        call_budget=collect.CALL_BUDGET,
        probe=collect.probe,
        recognises=recorded.recognises,
        stand_in=recorded.stand_in,
        redact=Redaction(reply=recorded.redact),
    ),
    wait_model=wait_model,
    texts=TEXTS,
    terms=Terms(
        unit="container",
        partition="Partition",
        guarantee="Guaranteed",
        without_attempts="The scheduler is sampled while something waits, and records nothing for an application that "
        "it never gets to, such as one in a full cluster.",
    ),
    what_if=WhatIfFields(("memory_mb", "vcores", "gpus", "containers", "partition", "master")),
    hidden_settings=HiddenSettings(stated.read_xml, stated.check),
    logs=YarnLogReader,
    drain=drain,
)
