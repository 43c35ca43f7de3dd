"""The master's replies, as far as they are read. These shapes are the allow-list: no other field gets past decoding."""

from datetime import UTC, datetime
from typing import Annotated, Any

from msgspec import Meta, Struct

from scheduler_insight.domain import regex
from scheduler_insight.domain.resources import DISK, MEMORY, Resources
from scheduler_insight.domain.soundness import shortened
from scheduler_insight.sources.secrets import first_line_without_values

from .pasted import STATES

CPUS = "cpus"
OUR_NAMES = {"mem": MEMORY, "disk": DISK}
OWN_NAMES = {ours: own for own, ours in OUR_NAMES.items()}
REVOCABLE = "_revocable"
FLAGS = (
    *("allocation_interval", "offer_timeout", "min_allocatable_resources", "filter_gpu_resources"),
    *("fair_sharing_excluded_resource_names", "role_sorter", "framework_sorter", "user_sorter", "whitelist"),
    *("agent_ping_timeout", "max_agent_ping_timeouts", "agent_reregister_timeout", "registry"),
    *("max_completed_frameworks", "max_completed_tasks_per_framework", "publish_per_framework_metrics"),
)
LONGEST_NAME = 255
# Two of them make the key of a task or a node.
LONGEST_ID = 290
VERSION_PART = regex.compile(r"\d{1,4}")

Seconds = Annotated[float, Meta(ge=0, le=1e11)]
Key = Annotated[str, Meta(min_length=1, max_length=LONGEST_ID)]
# Sums of such numbers stay finite.
Number = Annotated[float, Meta(ge=-1e18, le=1e18)]
# Numbers by name. Ranges and sets are text, and are never counted.
Amounts = dict[str, Number | str]


def amounts(given: "Amounts | list[Resource] | None", *, revocable: bool = False) -> Resources:
    """Under our names. Revocable amounts count in shares, and are no room for ordinary tasks."""
    found: dict[str, float] = {}
    listed = [(r.name, r.scalar.value) for r in given if r.scalar] if isinstance(given, list) else (given or {}).items()
    for name, amount in listed:
        if not isinstance(amount, str) and amount and (revocable or not name.endswith(REVOCABLE)):
            ours = our_name(name.removesuffix(REVOCABLE))
            found[ours] = found.get(ours, 0) + amount
    return rounded(found)


def rounded(resources: Resources) -> Resources:
    """Mesos counts in thousandths."""
    names = sorted(resources, key=lambda name: (name != CPUS, name != MEMORY, name))
    return {name: exact for name in names if (exact := round(resources[name], 3)) > 0}


def our_name(name: str) -> str:
    return OUR_NAMES.get(name, name)


def own_name(name: str) -> str:
    return OWN_NAMES.get(name, name)


def moment(seconds: float) -> datetime | None:
    return datetime.fromtimestamp(seconds, UTC) if seconds else None


def release(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in VERSION_PART.findall(version)[:2])


def storable(text: str) -> str:
    """For a name that a user chooses. PostgreSQL indexes no long text."""
    return shortened(text, LONGEST_NAME)


def without_nul(body: str) -> str:
    """PostgreSQL stores none."""
    if "\\u0000" not in body:
        return body
    return "\\\\".join(part.replace("\\u0000", "") for part in body.split("\\\\"))


class Shape(Struct, omit_defaults=True):
    pass


class OddRecord(Shape):
    """Not the master's: it stands for a record that `decoding.py` has taken out."""

    noun: str
    id: str
    why: str


class ForRole(Shape):
    role: str = ""

    def __post_init__(self) -> None:
        self.role = storable(self.role)


class Scalar(Shape):
    value: Number = 0


class Resource(Shape):
    name: str
    scalar: Scalar | None = None
    reservations: list[ForRole] = []
    # What masters before 1.4 give instead.
    role: str = "*"


class Status(Shape):
    state: str = ""
    timestamp: Seconds = 0
    healthy: bool | None = None
    # Only in the v1 API.
    reason: str = ""
    message: str = ""

    def __post_init__(self) -> None:
        self.message = self.message and first_line_without_values(self.message)


class Executor(ForRole):
    slave_id: str = ""
    # Old masters give a list.
    resources: Amounts | list[Resource] = {}


class Task(Shape):
    id: Key
    state: str
    executor_id: str = ""
    name: str = ""
    slave_id: str = ""
    role: str = ""
    resources: Amounts = {}
    statuses: list[Status] = []

    def __post_init__(self) -> None:
        if self.state not in STATES:
            raise ValueError("Its state is none that Mesos has")
        self.name, self.role = storable(self.name), storable(self.role)


class Offer(Shape):
    id: str
    slave_id: str = ""
    allocation_info: ForRole | None = None
    resources: Amounts = {}


class Constraints(Shape):
    role_constraints: dict[str, Shape] = {}


class Framework(Shape):
    id: Key
    name: str = ""
    user: str = ""
    role: str = "*"
    roles: list[str] | None = None
    active: bool = True
    connected: bool | None = None
    recovered: bool = False
    capabilities: list[str] = []
    failover_timeout: float = 0
    registered_time: Seconds = 0
    unregistered_time: Seconds = 0
    # Used and offered together.
    resources: Amounts = {}
    used_resources: Amounts | None = None
    tasks: list[Task] = []
    unreachable_tasks: list[Task] = []
    completed_tasks: list[Task] = []
    executors: list[Executor] = []
    offers: list[Offer] = []
    offer_constraints: Constraints | None = None

    def __post_init__(self) -> None:
        self.name, self.user, self.role = storable(self.name), storable(self.user), storable(self.role)
        self.roles = self.roles and [storable(role) for role in self.roles]

    @property
    def subscribed_roles(self) -> list[str]:
        return [self.role] if self.roles is None else self.roles

    @property
    def first_role(self) -> str:
        return next(iter(self.subscribed_roles), "")


class Named(Shape):
    name: str = ""


class FaultDomain(Shape):
    region: Named | None = None


class Domain(Shape):
    fault_domain: FaultDomain | None = None


def region_of(domain: Domain | None) -> str:
    return domain.fault_domain.region.name if domain and domain.fault_domain and domain.fault_domain.region else ""


class Drain(Shape):
    state: str = "DRAINING"


class Attributes(Shape):
    rack: str | float = ""


class Agent(Shape):
    id: Key
    hostname: Annotated[str, Meta(max_length=LONGEST_ID)] = ""
    port: int = 0
    pid: Annotated[str, Meta(max_length=LONGEST_ID)] = ""
    registered_time: Seconds = 0
    reregistered_time: Seconds = 0
    active: bool = True
    deactivated: bool = False
    drain_info: Drain | None = None
    attributes: Attributes | None = None
    domain: Domain | None = None
    capabilities: list[str] | None = None
    resources: Amounts = {}
    used_resources: Amounts | None = None
    offered_resources: Amounts = {}
    reserved_resources: dict[str, Amounts] = {}


class MasterState(Shape):
    version: str
    slaves: list[Agent]
    frameworks: list[Framework]
    id: str = ""
    pid: str = ""
    leader: str = ""
    elected_time: Seconds = 0
    domain: Domain | None = None
    flags: dict[str, Any] = {}
    unreachable_slaves: Number = 0
    recovered_slaves: list[Agent] | None = None
    completed_frameworks: list[Framework] = []
    unreadable: list[OddRecord] = []

    def __post_init__(self) -> None:
        self.flags = {name: str(self.flags[name]) for name in FLAGS if name in self.flags}


class Quota(Shape):
    guarantee: Amounts = {}
    limit: Amounts = {}
    # From 1.9.
    consumed: Amounts | None = None


class Role(Shape):
    name: str
    weight: Number = 1
    quota: Quota | None = None

    def __post_init__(self) -> None:
        self.name = storable(self.name)


class Roles(Shape):
    roles: list[Role]
    unreadable: list[OddRecord] = []


class QuotaInfo(Shape):
    role: str
    guarantee: list[Resource] = []


class Quotas(Shape):
    infos: list[QuotaInfo] = []


class Id(Shape):
    value: str


class DetailedTask(Shape):
    task_id: Id
    framework_id: Id
    resources: list[Resource] = []
    statuses: list[Status] = []


class TaskLists(Shape):
    tasks: list[DetailedTask] = []
    unreachable_tasks: list[DetailedTask] = []
    completed_tasks: list[DetailedTask] = []
    unreadable: list[OddRecord] = []


class Tasks(Shape):
    get_tasks: TaskLists


class Machine(Shape):
    hostname: str = ""
    ip: str = ""


class DrainingMachine(Shape):
    id: Machine


class Maintenance(Shape):
    draining_machines: list[DrainingMachine] = []
    down_machines: list[Machine] = []


Metrics = dict[str, Number]
