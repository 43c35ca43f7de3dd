"""The smaller XML reports: hosts, quota use and advance reservations."""

from dataclasses import dataclass, field
from datetime import datetime

from scheduler_insight.domain.snapshot import Node, Offer

from .amounts import moment, whole
from .documents import parse, text_of, texts_of

QUOTA_FILTERS = ("users", "projects", "pes", "queues", "hosts")
HARDWARE = ("num_proc", "mem_total")


@dataclass(frozen=True)
class Host:
    answers: bool
    offers: dict[str, Offer]
    # By queue.
    slots_used: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class QuotaUse:
    rule: str
    filters: dict[str, tuple[str, ...]]
    limits: dict[str, str]


@dataclass(frozen=True)
class Reservation:
    id: int
    name: str
    owner: str
    starts: datetime | None
    ends: datetime | None
    requests: dict[str, str]
    # By queue instance. Only the report on single reservations has them.
    slots: dict[str, int]


def read_hosts(text: str) -> dict[str, Host]:
    hosts = {}
    for host in parse(text, "qhost", "qhost").iter("host"):
        values = {value.get("name", ""): text_of(value) for value in host.iter("hostvalue")}
        offers = {name: Offer("hl", values[name]) for name in HARDWARE if values.get(name, "-") != "-"}
        offers |= {r.get("name", ""): Offer(r.get("dominance", ""), text_of(r)) for r in host.iter("resourcevalue")}
        used = {q.get("name", ""): whole(q.findtext("queuevalue[@name='slots_used']")) for q in host.iter("queue")}
        hosts[host.get("name", "")] = Host(values.get("load_avg", values.get("np_load_avg")) != "-", offers, used)
    return {name: host for name, host in hosts.items() if name != "global"}


def host_as_seen(node: Node) -> Host:
    """Of an earlier poll's host, only what does not move."""
    return Host(answers=True, offers={name: node.offers[name] for name in HARDWARE if name in node.offers})


def read_quota_use(text: str) -> list[QuotaUse]:
    uses = []
    for rule in parse(text, "qquota", "qquota_result").iter("qquota_rule"):
        filters = {
            name: (*texts_of(rule, name), *(f"!{excluded}" for excluded in texts_of(rule, f"x{name}")))
            for name in QUOTA_FILTERS
        }
        limits = {limit.get("resource", ""): limit.get("limit", "") for limit in rule.iter("limit")}
        uses.append(QuotaUse(rule.get("name", ""), {name: items for name, items in filters.items() if items}, limits))
    return uses


def read_reservations(text: str) -> list[Reservation]:
    return [
        Reservation(
            id=whole(entry.findtext("id")),
            name=text_of(entry, "name"),
            owner=text_of(entry, "owner"),
            starts=moment(text_of(entry, "start_time")),
            ends=moment(text_of(entry, "end_time")),
            requests={r.get("name", ""): r.get("type", "") for r in entry.iter("resource")},
            slots={g.get("queue_instance", ""): whole(g.get("slots")) for g in entry.iter("granted_slots")},
        )
        for entry in parse(text, "qrstat", "qrstat").iter("ar_summary")
    ]
