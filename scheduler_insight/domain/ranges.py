"""Lists of task numbers or slot counts, such as `1,3,15-19:2`. They are never expanded."""

from . import regex

PART = regex.compile(r"(\d{0,15})(?:(-)(\d{0,15}))?(?::([1-9]\d{0,14}))?")
OPEN_END = 9_999_999


def parse(text: str) -> list[range]:
    if not text:
        return []
    found = filter(None, (PART.fullmatch(part.strip()) for part in text.split(",") if part.strip()))
    ranges = (range(int(m[1] or 1), int(m[3] or (OPEN_END if m[2] else m[1] or 0)) + 1, int(m[4] or 1)) for m in found)
    return sorted(filter(None, ranges), key=lambda part: part.start)


def spell(ranges: list[range]) -> str:
    return ",".join(
        f"{part[0]}-{part[-1]}" + f":{part.step}" * (part.step > 1) if len(part) > 1 else str(part[0])
        for part in ranges
    )


def split(ranges: list[range], at: int) -> tuple[list[range], list[range]]:
    """Those below a number, and the rest."""
    cuts = [(part, len(range(part.start, min(at, part.stop), part.step))) for part in ranges]
    return [part[:cut] for part, cut in cuts if cut], [part[cut:] for part, cut in cuts if part[cut:]]


def holds(text: str, number: int) -> bool:
    return any(number in part for part in parse(text))
