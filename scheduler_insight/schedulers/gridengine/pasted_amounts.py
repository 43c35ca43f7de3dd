"""Requests, limits and usage as Grid Engine prints them for people."""

from collections.abc import Mapping

from scheduler_insight.domain import regex
from scheduler_insight.domain.snapshot import Fact

NUMBER = r"\d{1,18}(?:\.\d{1,9})?"
# Small letters are powers of 1000.
SIZE = regex.compile(rf"({NUMBER})([kmgtKMGT]?)B?")
TIME = regex.compile(rf"(?:(?:(\d{{1,9}}):)?(\d{{0,9}}):(\d{{0,9}}):)?({NUMBER})s?")
REQUESTS = regex.compile(r"(?:\B-l|hard resource_list:) (\S+?)\)?(?:[\s\"]|:[\d.]+:(?:NONE|\d+\.)|$)")
OFFER = regex.compile(r"offers only [ghq][cflL]:([\w.-]+)=([^\s,\"]+)")
MEMORY = ("h_vmem", "s_vmem", "mem_free", "virtual_free", "m_mem_free", "h_rss", "h_data", "mem_total", "ram_free")


def whole(text: str, default: int | None) -> int | None:
    return int(text) if len(text) < 10 and text.isascii() and text.isdigit() else default


def megabytes(text: str, times: int = 1) -> float | None:
    if not (found := SIZE.fullmatch(text)):
        return None
    base, power = 1000 if found[2].islower() else 1024, " kmgt".index(found[2].lower() or " ")
    return _plain(times * float(found[1]) * base**power / 1024**2)


def seconds(text: str, times: int = 1) -> float | None:
    if not (found := TIME.fullmatch(text)):
        return None
    return _plain(
        times * sum(float(part or 0) * unit for part, unit in zip(found.groups(), (86400, 3600, 60, 1), strict=True))
    )


def _plain(value: float) -> float:
    return int(value) if value == int(value) else round(value, 2)


def _known(facts: Mapping[str, Fact | None]) -> dict[str, Fact]:
    return {name: value for name, value in facts.items() if value is not None}


def _requests(text: str) -> dict[str, str]:
    pairs = (item.partition("=") for listed in REQUESTS.findall(text) for item in listed.split(","))
    return {name: value for name, _, value in pairs}


def of_request(text: str) -> dict[str, Fact]:
    asked = _requests(text)
    memory = next((asked[name] for name in MEMORY if name in asked), "")
    return _known({"requested_runtime_s": seconds(asked.get("h_rt", "")), "requested_memory_mb": megabytes(memory)})


def of_run(fields: Mapping[str, str], text: str) -> dict[str, Fact]:
    """Limits on memory and CPU time are multiplied by the slots, as they are for a job on one host."""
    asked, slots = _requests(text), whole(fields.get("slots", ""), None) or 1
    deleted_by = fields.get("deleted_by", "NONE")
    return of_request(text) | _known(
        {
            "host": fields.get("hostname"),
            "deleted_by": None if deleted_by == "NONE" else deleted_by.partition("@")[0],
            "wallclock_s": seconds(fields.get("ru_wallclock", "")),
            "used_cpu_s": seconds(fields.get("cpu", "")),
            "used_memory_mb": megabytes(fields.get("maxvmem", "")),
            "soft_runtime_s": seconds(asked.get("s_rt", "")),
            "limit_cpu_s": seconds(asked.get("h_cpu", ""), slots),
            "soft_cpu_s": seconds(asked.get("s_cpu", ""), slots),
            "limit_memory_mb": megabytes(asked.get("h_vmem", ""), slots),
            "soft_memory_mb": megabytes(asked.get("s_vmem", ""), slots),
        }
    )


def of_offers(text: str) -> dict[str, Fact]:
    """The first resource that is short, with the most of it that any place offers."""
    offers = [(name, amount) for name, amount in OFFER.findall(text) if name != "slots"]
    if not offers:
        return {}
    resource = offers[0][0]
    amounts, asked = [amount for name, amount in offers if name == resource], _requests(text).get(resource, "")
    sized = resource in MEMORY or any(amount[-1] in "KMGT" for amount in amounts)
    read = megabytes if sized else seconds
    if not (known := [(value, amount) for amount in amounts if (value := read(amount)) is not None]):
        return {}
    most, as_printed = max(known)
    if sized:
        found = {"offered": as_printed, "offered_memory_mb": most, "requested_memory_mb": read(asked)}
        return _known({"resource": resource, **found})
    return _known({"resource": resource, "offered": most, "requested": read(asked)})
