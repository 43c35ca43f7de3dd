"""The cluster users that stand in place of a login's name, as text. Whatever is printed here can be typed back."""

from collections.abc import Collection, Iterator

from django.core.exceptions import ValidationError

from scheduler_insight.domain import regex

from .models import Profile

# By the name of a cluster, or `Profile.EVERY_CLUSTER`.
Overrides = dict[str, list[str]]

ALL_CLUSTERS, NOBODY = "all clusters", "nobody"
PLAIN_NAME = regex.compile(r'[^\s\pZ=:;,"]+')
QUOTED_NAME = regex.compile(r'"(?:[^"]|"")+"')
TOKEN = regex.compile(rf'"(?:[^"\n]|"")*"?|[=:;,\n]|{PLAIN_NAME.pattern}')
HOW = "Write “alice, etl” or “physics=alice”, and put double quotes round a name that has a space, colon or the like."


def read_overrides(typed: str, clusters: Collection[str]) -> Overrides:
    """Entries of [CLUSTER=]USER,... with line ends or semicolons between them. Raises `ValidationError`."""
    found: dict[str, set[str]] = {}
    for entry in _entries(typed):
        cluster, names = _read_entry(entry, clusters)
        found.setdefault(cluster, set()).update(names)
    return {cluster: sorted(names) for cluster, names in found.items()}


def as_typed(overrides: Overrides) -> str:
    lines = (f"{cluster}={_joined(names)}" for cluster, names in sorted(overrides.items()))
    return "\n".join(line.removeprefix("=") or line for line in lines)


def as_listed(overrides: Overrides) -> str:
    return "; ".join(
        f"{cluster or ALL_CLUSTERS}: {_joined(names) or NOBODY}" for cluster, names in sorted(overrides.items())
    )


def _joined(names: list[str]) -> str:
    return ", ".join(
        name if PLAIN_NAME.fullmatch(name) and name != NOBODY else '"' + name.replace('"', '""') + '"' for name in names
    )


def _entries(typed: str) -> Iterator[list[str]]:
    entry: list[str] = []
    for match in TOKEN.finditer(typed + "\n"):
        if match[0] not in (";", "\n"):
            entry.append(match[0])
        elif entry:
            yield entry
            entry = []


def _read_entry(tokens: list[str], clusters: Collection[str]) -> tuple[str, list[str]]:
    at = next((index for index, token in enumerate(tokens) if token in ("=", ":")), None)
    if at is None:
        if tokens[0] in clusters and tokens[1:2] not in ([], [","]):
            raise ValidationError(f"“{tokens[0]}” is a cluster. {HOW}")
        return Profile.EVERY_CLUSTER, _names(tokens)
    cluster = " ".join(tokens[:at])
    if cluster == ALL_CLUSTERS:
        cluster = Profile.EVERY_CLUSTER
    if cluster != Profile.EVERY_CLUSTER and cluster not in clusters:
        known = ", ".join(sorted(clusters)) or "none"
        raise ValidationError(f"There is no cluster called “{cluster}”; there is {known}.")
    # Many systems have a user called nobody, so the word means no users only in the form that lists print.
    return cluster, [] if tokens[at:] == [":", NOBODY] else _names(tokens[at + 1 :])


def _names(tokens: list[str]) -> list[str]:
    names = []
    for token in tokens:
        if QUOTED_NAME.fullmatch(token):
            names.append(token[1:-1].replace('""', '"'))
        elif PLAIN_NAME.fullmatch(token):
            names.append(token)
        elif token != ",":
            raise ValidationError(f"“{token}” is out of place. {HOW}")
    return names
