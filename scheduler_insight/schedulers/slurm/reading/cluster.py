"""Reads all but the jobs and the nodes. A part that cannot be read keeps its last good answer."""

from collections.abc import Callable, Mapping
from datetime import timedelta
from typing import TypeVar

from scheduler_insight.domain.resources import Resources
from scheduler_insight.domain.snapshot import FairShare, Snapshot
from scheduler_insight.schedulers.lastgood import LastGood
from scheduler_insight.sources.base import ErrorKind, Source, SourceError

from .. import commands
from . import limits, priorities, settings

T = TypeVar("T")
Settings = dict[str, str]
# Slurm itself works out fair shares only this often.
SELDOM = timedelta(minutes=5)
LIMITS = "the limits of QOS and associations"


class ClusterReader:
    def __init__(self, source: Source, last_good: LastGood, before: Snapshot | None) -> None:
        self._source, self._last_good, self._before = source, last_good, before
        self.configuration = self._kept(
            "the configuration", commands.CONFIGURATION, settings.read_configuration, SELDOM
        )
        self.has_database = "slurmdbd" in self.configuration.get("AccountingStorageType", "slurmdbd")
        self.limits_refused = False

    def settings(self) -> tuple[Settings, dict[str, Resources]]:
        """With the use of limits and licences, as Slurm counts it."""
        found = self.configuration | self._kept("the partitions", commands.PARTITIONS, settings.read_partitions)
        found |= self._kept("the reservations", commands.RESERVATIONS, settings.read_reservations)
        read = self._call(commands.LICENCES, settings.read_licences)
        licences = self._last_good.read("the licences", dict[str, tuple[int, int]], read) or {}
        found |= {f"licence.{name}.Total": str(total) for name, (total, _) in licences.items()}
        use: dict[str, float] = {f"licence.{name}.Total": used for name, (_, used) in licences.items()}
        if self.has_database:
            current, cluster = self._limits(), self.configuration.get("ClusterName", "")
            in_use = {key.partition(" ")[0].rpartition(".Max")[0] for key in current.use if " " in key}
            of_qos = self._kept("the QOS", commands.QOS, limits.read_qos, SELDOM)
            # Where assoc_mgr has a QOS's limits for users, they are newer.
            found |= {name: value for name, value in of_qos.items() if name.rpartition(".Max")[0] not in in_use}
            found |= self._kept(
                "the associations", commands.ASSOCIATIONS, lambda text: limits.read_associations(text, cluster), SELDOM
            )
            found, use = found | current.settings, use | current.use
        return found, {key: {"used": amount} for key, amount in use.items()}

    def priorities(self) -> Mapping[str, Resources]:
        read = self._call(commands.PRIORITIES, priorities.read_priorities)
        return (self._last_good.attempt("the priorities", read) if self._weighs else None) or {}

    def fair_shares(self) -> tuple[FairShare, ...]:
        read = self._call(commands.FAIR_SHARES, priorities.read_fair_shares)
        wanted = self._weighs and self.has_database
        return (wanted and self._last_good.read("the fair shares", tuple[FairShare, ...], read, every=SELDOM)) or ()

    @property
    def _weighs(self) -> bool:
        return self.configuration.get("PriorityType") != "priority/basic"

    def _limits(self) -> limits.Limits:
        try:
            found = self._call(commands.LIMITS, limits.read_limits)()
        except SourceError as error:
            self.limits_refused = error.trouble == ErrorKind.NOT_AUTHORISED
            self._last_good.failed(LIMITS, error)
            earlier = self._before.settings if self._before else {}
            kinds = ("qos.", "account.", "user.", "uid.")
            return limits.Limits({name: value for name, value in earlier.items() if name.startswith(kinds)}, {})
        self._last_good.succeeded(LIMITS)
        return found

    def _kept(self, part: str, line: str, read: Callable[[str], Settings], every: timedelta = timedelta()) -> Settings:
        return self._last_good.read(part, Settings, self._call(line, read), every=every) or {}

    def _call(self, line: str, read: Callable[[str], T]) -> Callable[[], T]:
        def call() -> T:
            try:
                return read(commands.printed(self._source, line))
            except (KeyError, ValueError) as error:
                message = f"{line.split()[0]} printed something unknown ({error!r:.100}); report it with a recording."
                raise SourceError(ErrorKind.UNREADABLE, message) from error

        return call
