"""The settings of one poll. A part that `qconf` does not show is taken from the poll before, or from the listings."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property, partial

import msgspec

from scheduler_insight.domain import wording
from scheduler_insight.domain.snapshot import Node, Snapshot
from scheduler_insight.schedulers.lastgood import LastGood
from scheduler_insight.sources.base import ErrorKind, SourceError

from .inferred import infer_consumables, infer_settings
from .limits.cell import parts_of
from .limits.exclusions import ACCESS_LISTS
from .qconf import GLOBAL, OBJECTS, Qconf, Unusable
from .qmaster import Qmaster
from .reading import configuration
from .reading.amounts import number
from .reading.listing import Listing
from .unread import HOSTS_KEPT_MINUTES, TITLES, UNREAD

ALL = "the settings"
# A host that stays refused is better served by what the listings show now.
KEPT_WITHOUT_QCONF = timedelta(minutes=10)
# Each host is a name lookup and a request to the qmaster. Up to this many are read at every poll.
FEW_HOSTS = 100
# What is left of a consumable is printed with three decimals.
ROUNDING = 0.001
INFERRED = "worked out from the listings, because qconf did not show it"


class Notes(msgspec.Struct, omit_defaults=True):
    """For the next poll."""

    # In a large cell: when every host was last asked for.
    hosts_read_at: datetime | None = None
    # In the order in which to ask for them.
    hosts_unread: list[str] = []


@dataclass
class Settings:
    values: dict[str, str] = field(default_factory=dict)
    assumed: dict[str, str] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)
    notes: Notes = field(default_factory=Notes)


class SettingsReader:
    def __init__(
        self,
        qmaster: Qmaster,
        last_good: LastGood,
        before: Snapshot | None,
        listing: Listing,
        nodes: Mapping[str, Node],
        now: datetime,
    ) -> None:
        self._qmaster, self._qconf, self._last_good = qmaster, Qconf(qmaster), last_good
        self._listing, self._nodes, self._now = listing, nodes, now
        from_qconf = before and (UNREAD in before.settings or "scheduler.maxujobs" in before.settings)
        self._before = before if from_qconf else None
        self._notes = msgspec.convert(self._before.cursor if self._before else {}, Notes)
        self._result, self._unread = Settings(), list[str]()
        self._objects: dict[str, dict[str, dict[str, str]]] = {}

    def read(self) -> Settings:
        try:
            self._last_good.attempt(ALL, self._read_parts)
        except Unusable as refusal:
            return self._without_qconf(str(refusal))
        if self._unread:
            self._result.values[UNREAD] = " ".join(self._unread)
            self._result.assumed[UNREAD] = "qconf has not shown these"
        return self._result

    def _without_qconf(self, reason: str) -> Settings:
        before = self._before
        if before and (last := before.answers.get(ALL)) and abs(self._now - last.at) < KEPT_WITHOUT_QCONF:
            self._last_good.failed(ALL, SourceError(ErrorKind.NOT_AUTHORISED, f"qconf cannot be used ({reason})."))
            return Settings(dict(before.settings), dict(before.assumed), notes=self._notes)
        advice = "" if self._qmaster.silence else " Make this host an admin host with: qconf -ah HOST"
        notice = (
            f"qconf cannot be used ({reason}), so access lists, parallel environments, maxujobs and unused quota "
            f"rules are not known, and no setting is offered as a fix.{advice}"
        )
        return Settings(infer_settings(self._listing, self._nodes, self._qmaster.quota_use()), notices=[notice])

    def _read_parts(self) -> None:
        text = self._qconf.text
        parts: dict[str, Callable[[], dict[str, str]]] = {
            "complex": lambda: configuration.read_complexes(text("-sc")),
            "cluster": lambda: configuration.read_attributes("cluster", text("-sconf")),
            "scheduler": lambda: configuration.read_attributes("scheduler", text("-ssconf")),
            "queue": self._queues,
            "quota": lambda: configuration.read_quotas(text("-srqs")),
            "sharetree": lambda: configuration.read_share_tree(text("-sstree")),
        }
        for kind, read in parts.items():
            found = self._last_good.attempt(f"the {TITLES[kind]}", partial(self._not_empty, kind, read))
            self._result.values |= self._stand_in_for_kind(kind) if found is None else found
        for kind in OBJECTS:
            self._last_good.attempt(f"all of the {TITLES[kind]}", partial(self._read_objects, kind))

    def _queues(self) -> dict[str, str]:
        """The instances alone will do. They give the settings other names, so earlier ones are preferred."""
        try:
            of_queues = self._qconf.text("-sq", "*")
        except SourceError:
            if any(name.startswith("queue.") for name in self._earlier):
                raise
            of_queues = ""
        return configuration.read_queues(of_queues, self._qconf.text("-sq", "*@*"))

    def _not_empty(self, kind: str, read: Callable[[], dict[str, str]]) -> dict[str, str]:
        must_exist = kind in ("complex", "cluster", "scheduler") or (kind == "queue" and self._listing.instances)
        if not (found := read()) and must_exist:
            raise SourceError(ErrorKind.UNREADABLE, "qconf printed none; run it by hand as the account that polls.")
        return found

    def _read_objects(self, kind: str) -> None:
        """Adds all that it can, and then raises `SourceError` if something is missing."""
        try:
            names = self._qconf.names(kind)
        except SourceError:
            self._result.values |= self._stand_in_for_kind(kind)
            raise
        wanted = self._hosts_to_read(names) if kind == "host" else names
        suspects = {name for name, node in self._nodes.items() if not node.up} | set(self._notes.hosts_unread)
        shown = self._qconf.show(kind, wanted, names, suspects if kind == "host" else ())
        asked = set(wanted).difference(shown.unread)
        for name in dict.fromkeys([*names, *shown.settings]):
            if name in shown.settings or name in asked:
                self._result.values |= shown.settings.get(name, {})
            else:
                self._result.values |= self._earlier_objects(kind).get(name) or self._stand_in(f"{kind}.{name}")
        if kind == "host":
            self._result.notes.hosts_unread = shown.unread
        if shown.unread:
            named = wording.listing(shown.unread[::-1])
            advice = "mend its name in DNS or remove the host" if "resolve" in shown.reason else "try it by hand"
            message = f"qconf {OBJECTS[kind][1]} did not show {named} ({shown.reason}); {advice}. Any others were read."
            raise SourceError(ErrorKind.UNREADABLE, message)

    def _hosts_to_read(self, names: list[str]) -> list[str]:
        """Those that failed before come last, so that they do not keep the others from being read."""
        order = {name: place for place, name in enumerate(self._notes.hosts_unread)}
        read_at, large = self._notes.hosts_read_at, len(names) > FEW_HOSTS + 1
        if large and read_at and timedelta() <= self._now - read_at < timedelta(minutes=HOSTS_KEPT_MINUTES):
            earlier = self._earlier_objects("host")
            names = [
                name
                for name in names
                if name == GLOBAL or name in order or name not in earlier or self._may_have_changed(name, earlier[name])
            ]
        else:
            read_at = self._now if large else None
        self._result.notes.hosts_read_at = read_at
        return sorted(names, key=lambda name: order.get(name, -1))

    def _may_have_changed(self, host: str, earlier: Mapping[str, str]) -> bool:
        """The listings show a host's capacities and fixed values, and nothing of its access lists."""
        offers = self._nodes[host].offers if host in self._nodes else {}
        prefix = f"host.{host}.complex_values."
        shown = {prefix + name: offer.value for name, offer in offers.items() if offer.origin == "hf"}
        shown |= self._inferred_hosts.get(host, {})
        return (
            any(configuration.items(earlier.get(f"host.{host}.{name}", "")) for name in ACCESS_LISTS)
            or any(not _same(earlier.get(setting), value) for setting, value in shown.items())
            or any(setting.removeprefix(prefix) not in offers for setting in earlier if setting.startswith(prefix))
        )

    def _stand_in_for_kind(self, kind: str) -> dict[str, str]:
        never_read = self._before.settings.get(UNREAD, "").split() if self._before else [kind]
        if kind in never_read:
            return self._stand_in(kind)
        found = {setting: value for setting, value in self._earlier.items() if setting.startswith(f"{kind}.")}
        for name in (name for name in never_read if name.startswith(f"{kind}.")):
            found |= self._stand_in(name)
        return found

    def _stand_in(self, name: str) -> dict[str, str]:
        """For a kind or an object that was never read: as much of it as the listings show."""
        self._unread.append(name)
        kind, _, owner = name.partition(".")
        if owner:
            found = self._inferred_hosts.get(owner, {}) if kind == "host" else {}
        else:
            quotas = self._qmaster.quota_use() if kind == "quota" else ()
            inferred = infer_settings(self._listing, self._nodes, quotas)
            found = {setting: value for setting, value in inferred.items() if setting.startswith(f"{kind}.")}
        self._result.assumed |= dict.fromkeys(found, INFERRED)
        # Rounding must not pass for a change.
        was = self._before.settings if self._before else {}
        return {setting: was[setting] if _same(was.get(setting), value) else value for setting, value in found.items()}

    def _earlier_objects(self, kind: str) -> Mapping[str, dict[str, str]]:
        if kind not in self._objects:
            self._objects[kind] = _by_object(kind, self._earlier.items())
        return self._objects[kind]

    @cached_property
    def _earlier(self) -> dict[str, str]:
        """What `qconf` itself has shown."""
        before = self._before
        return {name: value for name, value in before.settings.items() if name not in before.assumed} if before else {}

    @cached_property
    def _inferred_hosts(self) -> dict[str, dict[str, str]]:
        return _by_object("host", infer_consumables(self._listing, self._nodes).items())


def _by_object(kind: str, settings: Iterable[tuple[str, str]]) -> dict[str, dict[str, str]]:
    found: dict[str, dict[str, str]] = {}
    for setting, value in settings:
        if setting.startswith(f"{kind}."):
            found.setdefault(parts_of(setting)[1], {})[setting] = value
    return found


def _same(earlier: str | None, now: str) -> bool:
    was, is_ = number(earlier or ""), number(now)
    return earlier == now if was is None or is_ is None else math.isclose(was, is_, rel_tol=ROUNDING)
