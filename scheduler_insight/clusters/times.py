"""Times as people type and read them, which is in the active time zone, and as links carry them."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo

from django.utils.dateparse import parse_datetime
from django.utils.timezone import get_current_timezone, localtime

from scheduler_insight.domain import regex

LONGEST = 100
YEARS = range(1970, 9999)
HINT = "Write it like 2026-12-25 14:30, 2026-12-25 14:30 +01:00 or 2h ago."
SECONDS = {"S": 1, "M": 60, "H": 3600, "D": 86400, "W": 7 * 86400}
STEP = regex.compile(r"(\d{1,7}(?:\.\d{1,3})?) ?(SECONDS?|SECS?|MINUTES?|MINS?|HOURS?|HRS?|DAYS?|WEEKS?|[SMHDW]) ?")
AGO = regex.compile(r"(?:NOW ?)?- ?(.+)|(.+?)(?: AGO)?")
EPOCH = regex.compile(r"\d{9,10}(\.\d+)?|(?P<ms>\d{12,13})")
# In an address, an unescaped plus arrives as a space.
OFFSET = regex.compile(r"(.*\d:\d\d(?:[.,]\d+)?(?: ?[AP]M)?)(?: ?(?:UTC|GMT))? ?([-+ ])(\d\d?):?([0-5]\d)?")
UNIVERSAL = regex.compile(r"(?:^| |([^A-Z]))(?:UTC|GMT)\b|(\d) ?Z$")
ZONE_NAME = regex.compile(r":\d\d (?:[AP]M )?([A-Z]{2,5})\b")
DAY_OR_MONTH_FIRST = regex.compile(r"\d\d?[/.-]\d\d?[/.-]\d{2,4}\b")
WEEKDAY = regex.compile(r"^(?:MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*,? ")
CLOCK = regex.compile(r"(?:AT )?(\d\d?):(\d\d)(?::(\d\d))?(?: ?([AP])M)?")
DAYS_BACK = {"TODAY": 0, "YESTERDAY": 1}
DATES = ("%Y-%m-%d", "%Y/%m/%d", "%d %b %Y", "%b %d %Y", "%d %B %Y", "%B %d %Y")


class UnreadableTime(ValueError):
    def __init__(self, typed: str, reason: str = "is not a time") -> None:
        super().__init__(f"“{typed[:LONGEST]}” {reason}. {HINT}")


def stamp(at: datetime) -> str:
    """For a link: exact, and without a plus that an address would lose."""
    return at.astimezone(UTC).isoformat().replace("+00:00", "Z")


def spoken(at: datetime) -> str:
    return f"{localtime(at):%Y-%m-%d %H:%M:%S %Z}"


def read_time(typed: str, now: datetime) -> datetime:
    """In the active zone unless it names one. Without a day or year, it is the latest such. Raises `UnreadableTime`."""
    text = " ".join(typed.upper().split()).strip("\"'")
    with suppress(ValueError, OverflowError):
        if len(text) <= LONGEST and (found := _read(text, now)) and found.astimezone(UTC).year in YEARS:
            return found.astimezone(UTC)
    if DAY_OR_MONTH_FIRST.match(text):
        raise UnreadableTime(typed, "could have the day or the month first")
    if (zone := ZONE_NAME.search(text[:LONGEST])) and zone[1] not in ("AM", "PM", "UTC", "GMT"):
        raise UnreadableTime(typed, f"names the zone {zone[1]}, and such names are not unique")
    raise UnreadableTime(typed)


def _read(text: str, now: datetime) -> datetime | None:
    if text == "NOW":
        return now
    if epoch := EPOCH.fullmatch(text):
        return datetime.fromtimestamp(float(text) / (1000 if epoch["ms"] else 1), UTC)
    if (ago := AGO.fullmatch(text)) and not STEP.sub("", steps := ago[1] or ago[2]):
        return now - timedelta(seconds=sum(float(count) * SECONDS[unit[0]] for count, unit in STEP.findall(steps)))
    text, zone = _split_zone(text, now)
    text = WEEKDAY.sub("", text)
    if exact := parse_datetime(text):
        return exact if exact.tzinfo else exact.replace(tzinfo=zone)
    return _in_words(text, now.astimezone(zone))


def _split_zone(text: str, now: datetime) -> tuple[str, tzinfo]:
    if offset := OFFSET.fullmatch(text):
        shift = timedelta(hours=int(offset[3]), minutes=int(offset[4] or 0))
        # Four digits after a space may be a year, as in the output of `date`.
        if offset[2] != " " or shift <= timedelta(hours=14):
            return offset[1], timezone(-shift if offset[2] == "-" else shift)
    if UNIVERSAL.search(text):
        return UNIVERSAL.sub(lambda found: found[1] or found[2] or "", text), UTC
    active = get_current_timezone()
    if named := ZONE_NAME.search(text):
        # The active zone's own short names are what our messages print, so they can be typed back.
        for season in (now.astimezone(active), (now - timedelta(days=182)).astimezone(active)):
            if named[1] == season.tzname():
                return text[: named.start(1) - 1] + text[named.end(1) :], timezone(season.utcoffset() or timedelta())
    return text, active


def _in_words(text: str, now: datetime) -> datetime | None:
    hour, minute, second, half = clock.groups("0") if (clock := CLOCK.search(text)) else ("0", "0", "0", "0")
    hours = int(hour) if half == "0" else int(hour) % 12 + 12 * (half == "P")
    day = " ".join(CLOCK.sub(" ", text, count=1).replace(",", " ").split())

    def on(date: datetime) -> datetime:
        return datetime(date.year, date.month, date.day, hours, int(minute), int(second), tzinfo=now.tzinfo)

    if day in DAYS_BACK:
        return on(now - timedelta(days=DAYS_BACK[day]))
    if not day:
        return on(now if on(now) <= now else now - timedelta(days=1)) if clock else None
    for year in ("", now.year, now.year - 1):
        for layout in DATES:
            with suppress(ValueError):
                found = on(datetime.strptime(f"{day} {year}".strip(), layout))  # noqa: DTZ007
                if not year or found <= now:
                    return found
    return None
