"""How a cell is reached: its commands, its environment and its files."""

from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any

import msgspec

from scheduler_insight.domain.settings import BadSetting
from scheduler_insight.schedulers.connections import CommandConnection, Option, Options
from scheduler_insight.sources.commands import CommandOptions, CommandSource

# Where Debian's packages keep the cell. Their commands find it without any setting.
PACKAGED_ROOT, PACKAGED_SPOOL = "/var/lib/gridengine", "/var/spool/gridengine"


class CellOptions(CommandOptions, frozen=True, omit_defaults=True):
    root: str = ""
    cell: str = ""
    qmaster_port: str = ""
    accounting: str = ""
    messages: str = ""


class CellConnection(CommandConnection):
    options = (
        *CommandConnection.options,
        Option("--root", "DIR", "default: SGE_ROOT as it is set now"),
        Option("--cell", "NAME", "default: SGE_CELL as it is set now"),
        Option("--qmaster-port", "PORT", "default: SGE_QMASTER_PORT as it is set now"),
        Option("--accounting", "FILE", "default: common/accounting in the cell"),
        Option("--messages", "FILE", "default: spool/qmaster/messages in the cell"),
    )
    inherited = {"root": "SGE_ROOT", "cell": "SGE_CELL", "qmaster_port": "SGE_QMASTER_PORT"}

    def open(self, urls: Sequence[str], options: Mapping[str, Any]) -> CommandSource:
        return _source(msgspec.convert(options, CellOptions))

    def checked(self, stored: Options, changed: Options, *, new: bool) -> Options:
        options = super().checked(stored, changed, new=new)
        if not options.get("qmaster_port", "0").isdecimal():
            raise BadSetting("--qmaster-port takes a number, such as 6444.")
        return options


def _source(options: CellOptions) -> CommandSource:
    cell = PurePosixPath(options.root or PACKAGED_ROOT, options.cell or "default")
    accounting = PurePosixPath(options.accounting or cell / "common/accounting")
    packaged = accounting.is_relative_to(PACKAGED_ROOT)
    spool = PurePosixPath(PACKAGED_SPOOL) if packaged else accounting.parent.parent / "spool"
    messages = PurePosixPath(options.messages or spool / "qmaster/messages")

    def locate(name: str) -> str:
        if name.startswith("accounting") and "/" not in name:
            return f"{accounting}{name.removeprefix('accounting')}"
        host = PurePosixPath(name).parent.name.partition(".")[0]
        return str(messages.parent.parent / ("execd" * packaged) / host / "messages" if host else messages)

    named = {"SGE_ROOT": options.root, "SGE_CELL": options.cell, "SGE_QMASTER_PORT": options.qmaster_port}
    if options.qmaster_port:
        # The commands insist on knowing it, though they never call an execution daemon.
        named["SGE_EXECD_PORT"] = str(int(options.qmaster_port) + 1)
    # The listing's times carry no zone, and qconf folds long lines.
    environment = {"TZ": "UTC0", "LC_ALL": "C", "SGE_SINGLE_LINE": "1"} | {n: v for n, v in named.items() if v}
    return CommandSource(options, environment, locate)
