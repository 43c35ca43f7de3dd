"""How a Slurm cluster is reached."""

import os
from collections.abc import Mapping, Sequence
from typing import Any
from zoneinfo import available_timezones

import msgspec

from scheduler_insight.domain.settings import BadSetting
from scheduler_insight.schedulers.connections import CommandConnection, Option, Options
from scheduler_insight.sources.commands import CommandOptions, CommandSource

ENVIRONMENT = {"SLURM_TIME_FORMAT": "%s", "SLURM_BITSTR_LEN": "0", "LC_ALL": "C"}
# These add filters and columns. A login script on another host may set them too.
FILTERS = (
    *(f"SQUEUE_{name}" for name in ("ACCOUNT", "ARRAY", "LICENSES", "NAMES", "PARTITION", "PRIORITY", "QOS", "USERS")),
    *("SQUEUE_FORMAT", "SQUEUE_FORMAT2", "SQUEUE_STATES", "SACCT_FORMAT", "SPRIO_FORMAT", "SLURM_CLUSTERS"),
)


class SlurmConnection(CommandConnection):
    options = (
        *CommandConnection.options,
        Option("--slurm-conf", "FILE", "default: SLURM_CONF as it is set now"),
        Option("--time-zone", "ZONE", "of the times in saved sacct output; default: this installation's"),
    )
    inherited = {"slurm_conf": "SLURM_CONF"}

    def open(self, urls: Sequence[str], options: Mapping[str, Any]) -> CommandSource:
        named = {"SLURM_CONF": options["slurm_conf"]} if options.get("slurm_conf") else {}
        unset = sorted({*FILTERS, *(name for name in os.environ if name.startswith("SQUEUE_"))})
        return CommandSource(msgspec.convert(options, CommandOptions), ENVIRONMENT | named, str, unset)

    def checked(self, stored: Options, changed: Options, *, new: bool) -> Options:
        if (zone := changed.get("time_zone")) and zone not in available_timezones():
            raise BadSetting(f"{zone!r} is not a time zone; give one such as Europe/Oslo.")
        return super().checked(stored, changed, new=new)
