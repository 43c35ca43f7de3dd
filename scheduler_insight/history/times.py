"""Times as people type them, and as links carry them."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone

from django.utils.dateparse import parse_datetime

LONGEST = 100
YEARS = range(1970, 9999)
HINT = "Write it like 2026-12-25 14:30 (UTC), 2026-12-25 14:30 +01:00 or 2h ago."
SECONDS = {"S": 1, "M": 60, "H": 3600, "D": 86400, "W": 7 * 86400}
STEP = re.compile(r"(\d{1,7}(?:\.\d{1,3})?) ?(SECONDS?|SECS?|MINUTES?|MINS?|HOURS?|HRS?|DAYS?|WEEKS?|[SMHDW]) ?")
AGO = re.compile(r"(?:NOW ?)?- ?(.+)|(.+?)(?: AGO)?")
EPOCH = re.compile(r"\d{9,10}(\.\d+)?|(?P<ms>\d{12,13})")
# In an address, an unescaped plus arrives as a space.
OFFSET = re.compile(r"(.*\d:\d\d(?:[.,]\d+)?(?: ?[AP]M)?)(?: ?(?:UTC|GMT))? ?([-+ ])(\d\d?):?([0-5]\d)?")
UNIVERSAL = re.compile(r" ?(?:(?<![A-Z])(?:UTC|GMT)\b|(?<=\d) ?Z$)")
ZONE_NAME = re.compile(r"(?<=:\d\d )(?![AP]M\b)[A-Z]{2,5}\b")
DAY_OR_MONTH_FIRST = re.compile(r"\d\d?[/.-]\d\d?[/.-]\d{2,4}\b")
WEEKDAY = re.compile(r"^(?:MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*,? ")
CLOCK = re.compile(r"(?:AT )?(\d\d?):(\d\d)(?::(\d\d))?(?: ?([AP])M)?")
DAYS_BACK = {"TODAY": 0, "YESTERDAY": 1}
DATES = ("%Y-%m-%d", "%Y/%m/%d", "%d %b %Y", "%b %d %Y", "%d %B %Y", "%B %d %Y")


class UnreadableTime(ValueError):
    def __init__(self, typed: str, reason: str = "is not a time") -> None:
        super().__init__(f"“{typed[:LONGEST]}” {reason}. {HINT}")


def stamp(at: datetime) -> str:
    """For a link: exact, and without a plus that an address would lose."""
    return at.astimezone(UTC).isoformat().replace("+00:00", "Z")


def spoken(at: datetime) -> str:
    return f"{at.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"


def read_time(typed: str, now: datetime) -> datetime:
    """In UTC unless it gives an offset. Without a day or year, it is the latest such. Raises `UnreadableTime`."""
    text = " ".join(typed.upper().split()).strip("\"'")
    with suppress(ValueError, OverflowError):
        if len(text) <= LONGEST and (found := _read(text, now)) and found.astimezone(UTC).year in YEARS:
            return found.astimezone(UTC)
    if DAY_OR_MONTH_FIRST.match(text):
        raise UnreadableTime(typed, "could have the day or the month first")
    if zone := ZONE_NAME.search(UNIVERSAL.sub("", text[:LONGEST])):
        raise UnreadableTime(typed, f"names the zone {zone[0]}, and such names are not unique")
    raise UnreadableTime(typed)


def _read(text: str, now: datetime) -> datetime | None:
    if text == "NOW":
        return now
    if epoch := EPOCH.fullmatch(text):
        return datetime.fromtimestamp(float(text) / (1000 if epoch["ms"] else 1), UTC)
    if (ago := AGO.fullmatch(text)) and not STEP.sub("", steps := ago[1] or ago[2]):
        return now - timedelta(seconds=sum(float(count) * SECONDS[unit[0]] for count, unit in STEP.findall(steps)))
    zone = UTC
    if offset := OFFSET.fullmatch(text):
        shift = timedelta(hours=int(offset[3]), minutes=int(offset[4] or 0))
        # Four digits after a space may be a year, as in the output of `date`.
        if offset[2] != " " or shift <= timedelta(hours=14):
            text, zone = offset[1], timezone(-shift if offset[2] == "-" else shift)
    text = WEEKDAY.sub("", UNIVERSAL.sub("", text))
    if exact := parse_datetime(text):
        return exact if exact.tzinfo else exact.replace(tzinfo=zone)
    return _in_words(text, now.astimezone(zone))


def _in_words(text: str, now: datetime) -> datetime | None:
    hour, minute, second, half = clock.groups("0") if (clock := CLOCK.search(text)) else ("0", "0", "0", "0")
    hours = int(hour) if half == "0" else int(hour) % 12 + 12 * (half == "P")
    day = " ".join(CLOCK.sub(" ", text, count=1).replace(",", " ").split())

    def on(date: datetime) -> datetime:
        return datetime(date.year, date.month, date.day, hours, int(minute), int(second), tzinfo=now.tzinfo)

    if day in DAYS_BACK:
        return on(now - timedelta(days=DAYS_BACK[day]))
    if not day:
        return clock and on(now if on(now) <= now else now - timedelta(days=1))
    for year in ("", now.year, now.year - 1):
        for layout in DATES:
            with suppress(ValueError):
                found = on(datetime.strptime(f"{day} {year}".strip(), layout))  # noqa: DTZ007
                if not year or found <= now:
                    return found
    return None
