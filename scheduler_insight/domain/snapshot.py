"""What one poll saw, in the same shape for every scheduler.

Snapshots are stored, so a new field needs a default and no field may change its meaning or its stored `name`.
"""

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any, Literal

from msgspec import Struct, field

from .causes import LIVE_STATES, State
from .resources import Resources, total

Fact = str | int | float
Facts = Mapping[str, Fact]
Level = Literal["queue", "application", "request", "node"]


class Record(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Frozen data that leaves its defaults out when stored."""


class Statement(Record, frozen=True, kw_only=True):
    """What the scheduler wrote about an application or run, with the job's own output kept apart."""

    families: tuple[str, ...]
    text: str = ""
    exit_code: int | None = None
    facts: Facts = field(default_factory=dict)
    at: datetime | None = None
    # Most waiting texts outlive their cause; this one is known to be rewritten when the cause ends.
    current: bool = False
    # The job's own last words: shown, and never matched against a rule.
    output: str = ""


class Attempt(Record, frozen=True, kw_only=True):
    """One try by the scheduler to place a request."""

    at: datetime
    level: Level
    outcome: str
    text: str = ""
    application: str = ""
    queue: str = ""
    node: str = ""
    # For a scheduler that puts places and amounts in the middle of its sentence: the text without them.
    gist: str = ""
    # For a scheduler that only counts its tries.
    count: int = 1

    @property
    def reason(self) -> str:
        """The text without the amounts that follow its first line, so that like attempts fold together."""
        return self.gist or self.text.partition("\n")[0]


class Request(Record, frozen=True, kw_only=True):
    """Like containers that are asked for and not yet granted."""

    size: Resources
    count: int = 1
    partition: str = ""
    master: bool = False
    # When set, only nodes with one of these host or rack names may serve.
    places: tuple[str, ...] = ()
    # Nodes that a constraint or a blacklist rules out at present, and that constraint in words.
    barred: tuple[str, ...] = ()
    constraint: str = ""
    one_per_node: bool = False
    # False where the scheduler hides the request, and `size` is only the least that it can be.
    sized: bool = True
    # The rest of what is asked, in the scheduler's own words. Its policy reads them.
    terms: Mapping[str, str] = field(default_factory=dict)
    # The tasks of an array: each starts by itself, and the first one is what the application waits for.
    independent: bool = False
    # A master that runs outside the cluster: it counts against the share for masters, and takes no container.
    unmanaged: bool = False


class Run(Record, frozen=True, kw_only=True):
    number: int
    id: str = ""
    node: str = ""
    state: State = State.RUNNING
    started: datetime | None = None
    ended: datetime | None = None
    logs_url: str = ""
    diagnostics: str = ""
    statement: Statement | None = None


class Use(Record, frozen=True, kw_only=True):
    """What a running job has been seen to use."""

    # A sentence on where the figures come from.
    evidence: str = ""
    mean_cpus: float | None = None
    peak_memory_mb: float = 0
    # What that peak is to be compared with, and words such as " of heap in each executor".
    of_memory_mb: float = 0
    each: str = ""
    # The setting that asks for that memory.
    setting: str = ""
    idle_since: datetime | None = None
    # Its CPU time, and when that was last seen to grow.
    cpu_s: float = 0
    busy_at: datetime | None = None


class LoggedError(Record, frozen=True, kw_only=True):
    """What was found in a job's own logs. `text` is empty if no error was."""

    text: str = ""
    # Such as "orders.py, line 10", and "stdout of attempt 2 on node2".
    where: str = ""
    source: str = ""
    url: str = ""
    # Whose error it is, such as "driver" or "executor". Empty for the job's one program.
    process: str = ""
    # The lines around it. Once stored, the digest of those.
    excerpt: str = ""
    # How many of its attempts were seen to have it.
    attempts: int = 1
    # A sentence for the verdict, where the scheduler's state says that all is well.
    caveat: str = ""
    # Why its logs were not read, or gave nothing; and whether another try could differ.
    note: str = ""
    may_pass: bool = False
    # Its own logs were not read, but those of so many like runs were.
    like_runs: int = 0
    # Of a job that still runs, read on the same occasion.
    use: Use | None = None


class Application(Record, frozen=True, kw_only=True):
    id: str
    state: State
    incarnation: str = ""
    name: str = ""
    user: str = ""
    queue: str = ""
    kind: str = ""
    scheduler_state: str = ""
    final_state: str = ""
    priority: int = 0
    submitted: datetime | None = None
    started: datetime | None = None
    ended: datetime | None = None
    tracking_url: str = ""
    logs_url: str = ""
    diagnostics: str = ""
    statement: Statement | None = None
    # An earlier refusal, kept until something is granted.
    refusal: Statement | None = None

    # Where it writes its errors, for a scheduler whose jobs choose that.
    error_file: str = ""
    # The program that steers it runs on the client, so the scheduler does not see that fail.
    driver_outside: bool = False
    # No collector sets this: logs are read after the poll.
    logged: LoggedError | None = None
    use: Use | None = None

    # By partition.
    held: Mapping[str, Resources] = field(default_factory=dict)
    reserved: Mapping[str, Resources] = field(default_factory=dict)
    # By node id. None where they were not read.
    placements: Mapping[str, Resources] | None = None
    # They were read in an earlier poll, and containers may have moved since.
    placements_old: bool = False
    reserved_nodes: tuple[str, ...] = ()
    # In the order that the scheduler serves them.
    requests: tuple[Request, ...] = ()
    # Whether it counts against caps on running applications.
    admitted: bool = False
    # What it takes of its queue's share for masters, by partition; an amount is empty where it is not known.
    master: Mapping[str, Resources] = field(default_factory=dict)
    # Its master runs outside the cluster.
    unmanaged: bool = False

    runs: tuple[Run, ...] = ()
    runs_complete: bool = True
    # The newest attempt for each reason, kept while the requests stay the same.
    heard: tuple[Attempt, ...] = ()
    # Counters that move at every poll, as the scheduler totals them.
    resource_seconds: Resources = field(default_factory=dict)
    preempted: Resources = field(default_factory=dict)
    preempted_seconds: Resources = field(default_factory=dict)
    preempted_containers: int = 0
    # It left the scheduler, and its outcome was never seen.
    vanished: bool = False
    # The caller may not see its times, sizes and requests.
    redacted: bool = False

    project: str = ""
    # The id that the tasks of one array share. Waiting tasks are one application, named after the first of `tasks`.
    array: str = ""
    tasks: str = ""
    # The application whose holdings include this one's, so that they are counted once.
    part_of: str = ""
    # By queue, for one that can hold in several.
    held_in: Mapping[str, Resources] = field(default_factory=dict)
    # What it takes from each pool, such as a host's memory or a quota.
    consumptions: Mapping[str, Resources] = field(default_factory=dict, name="draws")
    # When the scheduler counts on it having ended. None for never.
    due: datetime | None = None
    # The scheduler's own figure for its place in the line. Higher goes first.
    precedence: float = 0
    # What that figure is made of, by factor.
    precedence_parts: Resources = field(default_factory=dict)
    # True of it whatever its verdict.
    facts: Facts = field(default_factory=dict)

    @property
    def live(self) -> bool:
        return self.state in LIVE_STATES

    @property
    def holding(self) -> Resources:
        return total(self.held.values()) if self.held else {}

    @property
    def asking(self) -> Resources:
        if not self.requests:
            return {}
        return total({n: a * r.count for n, a in r.size.items()} for r in self.requests if r.sized and not r.unmanaged)


class Share(Record, frozen=True, kw_only=True):
    """A queue's or a user's part of one partition. `used` is as the scheduler counts it against `maximum`."""

    guaranteed: Resources = field(default_factory=dict)
    maximum: Resources = field(default_factory=dict)
    fair: Resources = field(default_factory=dict)
    used: Resources = field(default_factory=dict)
    reserved: Resources = field(default_factory=dict)
    pending: Resources = field(default_factory=dict)
    masters: Resources = field(default_factory=dict)
    master_cap: Resources | None = None


class Queue(Record, frozen=True, kw_only=True):
    path: str
    parent: str = ""
    leaf: bool = True
    state: str = ""
    # By partition; and by user, then partition.
    shares: Mapping[str, Share] = field(default_factory=dict)
    users: Mapping[str, Mapping[str, Share]] = field(default_factory=dict)
    # Applications that the scheduler counts in the queue and has not admitted. None where it does not say.
    unadmitted: int | None = None
    # By user: admitted applications that the share for masters still holds back.
    inactive: Mapping[str, int] = field(default_factory=dict)
    # How the scheduler made a queue that is in no configuration file, in its own word.
    creation: str = ""
    # Submissions beyond these are refused. None where the scheduler does not say.
    most_applications: int | None = None
    most_of_one_user: int | None = None


class Offer(Record, frozen=True, array_like=True):
    """What a node has of one resource, in the scheduler's own words."""

    origin: str
    value: str


class Instance(Record, frozen=True, kw_only=True):
    """One queue on one node."""

    state: str = ""
    kind: str = ""
    slots_used: int = 0
    reasons: tuple[str, ...] = ()
    offers: Mapping[str, Offer] = field(default_factory=dict)


class Node(Record, frozen=True, kw_only=True):
    id: str
    host: str
    up: bool
    # Out of the cluster for good, though the scheduler still lists it.
    retired: bool = False
    # Somebody stopped it or is draining it, so it may not be meant to return.
    taken_out: bool = False
    scheduler_state: str = ""
    rack: str = ""
    partition: str = ""
    # Empty where the size of a node that is down was never seen.
    total: Resources = field(default_factory=dict)
    used: Resources = field(default_factory=dict)
    containers: int = 0
    health: str = ""
    url: str = ""
    tags: Mapping[str, int] = field(default_factory=dict)
    # Nodes of a lower weight are filled first.
    weight: int = 0
    # Parts of a resource that can be asked for by name, such as a model of GPU: how many it has, and how many are used.
    kinds: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    offers: Mapping[str, Offer] = field(default_factory=dict)
    # By queue, where a queue runs on some nodes only.
    instances: Mapping[str, Instance] = field(default_factory=dict)


class Booking(Record, frozen=True, kw_only=True):
    """Room that is promised for a span of time, to a waiting application or to something with only a title."""

    title: str
    application: str = ""
    # None for never.
    starts: datetime | None = None
    ends: datetime | None = None
    consumptions: Mapping[str, Resources] = field(default_factory=dict, name="draws")


class AccountingRecord(Record, frozen=True, kw_only=True, array_like=True):
    """The scheduler's accounting record of one run, or of one part of a parallel run. New fields go last."""

    # The same wherever and however often the record is read.
    key: str
    application: str
    # When the run ended; for a record without times, that of the record before it.
    at: datetime
    name: str = ""
    user: str = ""
    project: str = ""
    queue: str = ""
    node: str = ""
    submitted: datetime | None = None
    started: datetime | None = None
    ended: datetime | None = None
    failed: int = 0
    exit_code: int = 0
    slots: int = 0
    wallclock_s: float = 0
    cpu_s: float = 0
    peak_memory_mb: float = 0
    part: bool = False
    request: str = ""
    deleted_by: str = ""
    # Whatever else the scheduler's rules need.
    facts: Facts = field(default_factory=dict)


class FairShare(Record, frozen=True, kw_only=True, array_like=True):
    """A project, or a user in it, in the tree by which the scheduler itself sets priorities."""

    project: str
    user: str
    depth: int
    # Both as parts of what its siblings and it have together.
    entitled: float | None
    used: float | None
    # From 0 to 1, for a user.
    factor: float | None


class Sharing(Record, frozen=True, kw_only=True):
    """The terms of a scheduler that goes by DRF itself."""

    total: Resources = field(default_factory=dict)
    # Resources that count towards no share.
    excluded: tuple[str, ...] = ()
    # By queue.
    weights: Mapping[str, float] = field(default_factory=dict)
    # By queue: the weighted dominant share that the scheduler states.
    published: Mapping[str, float] = field(default_factory=dict)


class Answer(Record, frozen=True, kw_only=True):
    """When a part of the scheduler's state was last read, and what it said if the rest of the snapshot does not."""

    at: datetime
    value: Any = None
    # The latest try to read it failed.
    failed: bool = False
    # It has never been open to the collector, and `at` is when that was last found.
    closed: bool = False


class Snapshot(Record, frozen=True, kw_only=True):
    at: datetime
    kind: str
    flavour: str = ""
    version: str = ""
    endpoint: str = ""
    queues: Mapping[str, Queue] = field(default_factory=dict)
    nodes: Mapping[str, Node] = field(default_factory=dict)
    # All live applications, and those that ended lately.
    applications: Mapping[str, Application] = field(default_factory=dict)
    attempts: tuple[Attempt, ...] = ()
    # Partitions whose idle nodes also serve the default one.
    shared_partitions: tuple[str, ...] = ()
    settings: Mapping[str, str] = field(default_factory=dict)
    # Settings that the scheduler hides, with how each value was arrived at.
    assumed: Mapping[str, str] = field(default_factory=dict)
    # The scheduler's own cluster-wide figures.
    metrics: Mapping[str, float] = field(default_factory=dict)
    # What could not be read, and what to do about it.
    notices: tuple[str, ...] = ()
    # Use of each pool that the scheduler counts and no listed application accounts for.
    consumed: Mapping[str, Resources] = field(default_factory=dict, name="drawn")
    # What belongs to the whole cluster and to no node, such as licences.
    cluster_wide: Resources = field(default_factory=dict)
    bookings: tuple[Booking, ...] = ()
    # Accounting records that are new since the poll before.
    records: tuple[AccountingRecord, ...] = field(default=(), name="receipts")
    sharing: Sharing | None = None
    # In the tree's order.
    fair_shares: tuple[FairShare, ...] = ()
    # By part: the last good answer of each call that a poll can do without.
    answers: Mapping[str, Answer] = field(default_factory=dict)
    # By kind, such as "node": the ids that a contradicted listing left out, and that are kept from the poll before.
    doubted: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    # Some records are left out or are those of an earlier poll, so the sums of its parts need not agree.
    partial: bool = False
    # The collector's notes to its next poll.
    cursor: Mapping[str, Any] = field(default_factory=dict)

    def lineage(self, path: str) -> Iterator[Queue]:
        """The queue, and then its ancestors. It ends even if a damaged reply has put a queue below itself."""
        for _ in self.queues:
            if not (queue := self.queues.get(path)):
                return
            yield queue
            path = queue.parent
