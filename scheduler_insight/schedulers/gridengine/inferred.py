"""The settings that can be worked out from the listings alone, for a host where `qconf` is refused."""

from collections import Counter
from collections.abc import Iterable, Mapping

from scheduler_insight.domain.snapshot import Node
from scheduler_insight.schedulers.gridengine.reading.amounts import number, spell_number
from scheduler_insight.schedulers.gridengine.reading.listing import Listing
from scheduler_insight.schedulers.gridengine.reading.reports import QuotaUse

from .limits.cell import QUEUE_LIMITS


def infer_settings(listing: Listing, nodes: Mapping[str, Node], quotas: Iterable[QuotaUse]) -> dict[str, str]:
    settings = infer_consumables(listing, nodes)
    for listed in listing.instances:
        owner = f"queue.{listed.queue}@{listed.host}"
        settings[f"{owner}.slots"] = str(listed.slots)
        offers = listed.instance.offers.items()
        settings |= {f"{owner}.{name}": o.value for name, o in offers if name in QUEUE_LIMITS and o.origin == "qf"}
    uses = list(quotas)
    for use in uses:
        # qquota has an entry for each consumer, and does not show whether the rule names others.
        alike = [other.filters for other in uses if other.rule == use.rule]
        filters = []
        for name, named in use.filters.items():
            each = any(other.get(name) != named for other in alike)
            listed_names = ",".join(dict.fromkeys(item for other in alike for item in other.get(name, ())))
            filters.append(f"{name} {{{listed_names}}}" if each else f"{name} {listed_names}")
        settings[f"quota.{use.rule}.filter"] = " ".join(filters)
        settings |= {f"quota.{use.rule}.limit.{resource}": limit for resource, limit in use.limits.items()}
    return settings


def infer_consumables(listing: Listing, nodes: Mapping[str, Node]) -> dict[str, str]:
    """A capacity is what is left plus what running jobs asked for, taking each request to be for one slot."""
    used: Counter[tuple[str, str]] = Counter()
    defaults: dict[str, str] = {}
    for job in listing.jobs:
        defaults |= job.defaults
        for instance, slots in job.slots.items():
            for name, value in {**job.defaults, **job.requests, "slots": "1"}.items():
                for owner in _owners(instance).values():
                    used[owner, name] += round((number(value) or 0) * slots)
    settings, sizes = {}, set()
    for listed in listing.instances:
        owners = _owners(f"{listed.queue}@{listed.host}")
        for name, offer in (*nodes[listed.host].offers.items(), *listed.instance.offers.items()):
            if offer.origin in owners and (offer.origin, name) != ("qc", "slots"):
                capacity = (number(offer.value) or 0) + used[owners[offer.origin], name]
                settings[f"{owners[offer.origin]}.complex_values.{name}"] = spell_number(capacity)
                sizes |= {name} if offer.value[-1:] in "KMGT" or "mem" in name else set()
                kind = "MEMORY" if name in sizes else "INT"
                settings[f"complex.{name}"] = f"{name} {kind} <= YES YES {defaults.get(name, 0)} 0"
    return settings


def _owners(instance: str) -> dict[str, str]:
    return {"qc": f"queue.{instance}", "hc": f"host.{instance.partition('@')[2]}", "gc": "host.global"}
