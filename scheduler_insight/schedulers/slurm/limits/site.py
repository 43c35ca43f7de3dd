"""The settings of a cluster, by what they are set on."""

from collections.abc import Iterator, Mapping
from copy import copy
from functools import lru_cache
from typing import NamedTuple

from scheduler_insight.domain.resources import Resources

from ..reading.limits import RULES, association
from ..reading.settings import OF_A_PARTITION, OF_A_RESERVATION
from ..reading.values import OURS

ATTRIBUTES = frozenset((*RULES.values(), *OF_A_PARTITION, *OF_A_RESERVATION, "Parent", "QOS", "DefaultQOS", "Total"))
MAX_DEPTH = 50


class SettingName(NamedTuple):
    # Such as `qos.normal`. Empty for one of slurm.conf.
    owner: str
    attribute: str
    # By Slurm's name.
    tres: str = ""

    @property
    def kind(self) -> str:
        return self.owner.partition(".")[0]

    @property
    def name(self) -> str:
        return self.owner.partition(".")[2]

    @property
    def resource(self) -> str:
        return OURS.get(self.tres, self.tres)

    def __str__(self) -> str:
        return ".".join(filter(None, self))


@lru_cache(maxsize=65536)
def parts_of(setting: str) -> SettingName:
    """A user's name may hold dots."""
    words = setting.split(".")
    at = next((at for at in reversed(range(2, len(words))) if words[at] in ATTRIBUTES), None)
    return SettingName(".".join(words[:at]), words[at], ".".join(words[at + 1 :])) if at else SettingName("", setting)


class Site:
    def __init__(self, settings: Mapping[str, str]) -> None:
        # By owner, and then by attribute and TRES.
        self._owned: dict[str, dict[tuple[str, str], str]] = {}
        for setting, value in settings.items():
            owner, attribute, tres = parts_of(setting)
            self._owned.setdefault(owner, {})[attribute, tres] = value
        selects = self.get("", "SelectTypeParameters").upper()
        self.counts_memory = "MEMORY" in selects or not self.get("", "SelectType")
        self.whole_nodes = self.get("", "SelectType") == "select/linear"
        self.backfills = self.get("", "SchedulerType") != "sched/builtin"
        enforced = self.get("", "AccountingStorageEnforce")
        self.is_safe = "safe" in enforced or enforced == "all"
        self.enforces_limits = self.is_safe or "limits" in enforced or not self.get("", "SelectType")

    def showing(self, changes: Mapping[str, str]) -> "Site":
        if not changes:
            return self
        site = copy(self)
        site._owned = dict(self._owned)
        for setting, value in changes.items():
            owner, attribute, tres = parts_of(setting)
            site._owned[owner] = {**site._owned.get(owner, {}), (attribute, tres): value}
        return site

    def has(self, owner: str) -> bool:
        return owner in self._owned

    def get(self, owner: str, attribute: str, tres: str = "") -> str:
        return self._owned.get(owner, {}).get((attribute, tres), "")

    def items(self, owner: str, attribute: str) -> list[str]:
        return [item for item in self.get(owner, attribute).split(",") if item]

    def set_on(self, owner: str) -> Iterator[tuple[SettingName, str]]:
        return ((SettingName(owner, *key), value) for key, value in self._owned.get(owner, {}).items())

    def of_kind(self, kind: str) -> dict[str, dict[str, str]]:
        """By name: the attributes of each partition, reservation, licence, QOS, account or user."""
        owned = ((owner, own) for owner, own in self._owned.items() if owner.startswith(f"{kind}."))
        return {owner.partition(".")[2]: {key[0]: value for key, value in own.items()} for owner, own in owned}

    @property
    def licences(self) -> Resources:
        return {name: int(shown["Total"]) for name, shown in self.of_kind("licence").items()}

    @property
    def oversubscribes(self) -> bool:
        return any(
            one.get("OverSubscribe", "").startswith(("FORCE", "YES")) for one in self.of_kind("partition").values()
        )

    def qos_of(self, partition: str, qos: str) -> list[str]:
        """The owners whose limits come before those of associations, the first first."""
        names = [self.get(f"partition.{partition}", "QoS"), qos]
        if "OverPartQOS" in self.get(f"qos.{qos}", "Flags"):
            names.reverse()
        return [f"qos.{name}" for name in dict.fromkeys(names) if name]

    def associations(self, user: str, account: str, partition: str) -> list[str]:
        """The user's own, and then its accounts upwards."""
        own = (association(user, account, partition), association(user, account))
        chain = [owner for owner in own if self.has(owner)][:1]
        while account and len(chain) < MAX_DEPTH:
            chain.append(owner := association("", account))
            account = self.get(owner, "Parent")
        return chain
