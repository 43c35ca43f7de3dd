"""What a problem looks like at one poll. It is stored, so a new field needs a default."""

from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import datetime

from msgspec import field

from scheduler_insight.domain.causes import Basis, Cause, Fault
from scheduler_insight.domain.resources import Resources
from scheduler_insight.domain.snapshot import Record
from scheduler_insight.domain.verdict import Fix, Holder

MAX_LISTED = 10


class Job(Record, frozen=True, kw_only=True):
    id: str
    name: str = ""
    user: str = ""
    queue: str = ""
    since: datetime | None = None


class Group(Record, frozen=True, kw_only=True):
    """The waiters of a problem that have one verdict's blocker."""

    cause: Cause
    blocker: str = ""
    queue: str = ""
    count: int


class Holding(Record, frozen=True, kw_only=True):
    """The holders that have one user and name, such as the tasks of an array. `id` is the largest of them."""

    id: str
    user: str
    name: str
    count: int
    resources: Resources
    since: datetime | None = None


class Shared(Record, frozen=True, kw_only=True):
    """A node, user, queue or name that most of the sampled failures have."""

    aspect: str
    value: str
    count: int


class Comparison(Record, frozen=True, kw_only=True):
    """A suspect node beside the others."""

    node: str
    failed: int
    runs: int
    users: int
    peers_failed: int
    peers_runs: int
    up: bool


class ProblemDescription(Record, frozen=True, kw_only=True):
    cause: Cause
    # Holds no application's name. That of failures with a root cause is their error, without numbers and paths.
    title: str
    # The verdict on `example`.
    summary: str
    example: Job | None = None
    basis: Basis = Basis.INFERRED
    fault: Fault = Fault.NONE
    rule: str = ""
    fix: Fix | None = None
    fix_deferred: bool = False

    # Those that have waited longest.
    jobs: tuple[Job, ...] = ()
    groups: tuple[Group, ...] = ()
    holders: tuple[Holder, ...] = ()
    holder_count: int = 0
    # Both are summed over all the holders that the verdict lists, the largest first.
    holdings: tuple[Holding, ...] = ()
    held_by: tuple[str, ...] = ()

    # Counts, the largest first. Of failures, they cover the latest `sample`.
    users: Mapping[str, int] = field(default_factory=dict)
    queues: Mapping[str, int] = field(default_factory=dict)
    nodes: Mapping[str, int] = field(default_factory=dict)
    sample: int = 0
    shared: tuple[Shared, ...] = ()
    comparison: Comparison | None = None
    # Of a storm: the problem of the suspect node that its failures share.
    suspect: int | None = None
    # Of a storm that a rule has emptied: the problem that has its failures now.
    merged_into: int | None = None
    # The settings, queues and nodes that it turns on, by which a change is known to be related.
    subjects: tuple[str, ...] = ()


def tally(values: Iterable[str], most: int | None = None) -> dict[str, int]:
    return ranked(Counter(filter(None, values)), most)


def ranked(counts: Mapping[str, int], most: int | None = None) -> dict[str, int]:
    """PostgreSQL does not keep the order of keys, so readers rank again."""
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0]))[:most])
