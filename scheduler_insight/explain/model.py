"""What a scheduler tells the explainer about its waiting applications."""

import heapq
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, Generic, TypeVar

from msgspec import Struct, field

from scheduler_insight.domain import resources
from scheduler_insight.domain.blockers import Blocker
from scheduler_insight.domain.causes import Basis, Cause, Fault
from scheduler_insight.domain.cluster import SimulatedCluster
from scheduler_insight.domain.resources import MEMORY, SLOTS, Resources
from scheduler_insight.domain.rules import Catalogue
from scheduler_insight.domain.settings import Setting
from scheduler_insight.domain.snapshot import Application
from scheduler_insight.domain.verdict import MAX_HOLDERS, FunnelStep, Gauge, Holder, Verdict

from .budget import SearchBudget
from .fixes import FixSearch
from .messages import SchedulerMessage, confirmed
from .node_fits import NodeFits

C = TypeVar("C", bound=SimulatedCluster)


class WaitModel(ABC):
    """One snapshot's waits. Only `blockers` must be written. A model remembers its answers, and is for one thread."""

    # The resources that the scheduler goes by.
    counted: tuple[str, ...] = ()
    # Cited as the evidence of every verdict from numbers.
    numbers_from = "The queues, nodes and applications of the latest poll."

    def __init__(self, cluster: SimulatedCluster) -> None:
        self.cluster = cluster

    @abstractmethod
    def blockers(self, app: Application) -> Sequence[Blocker]:
        """The binding one first. Applications that get the very same list share one verdict."""

    def simulator(self) -> "Simulator[Any] | None":
        """Without one, fixes are advice and there is no what-if."""
        return None

    def own_verdict(self, app: Application, catalogue: Catalogue) -> Verdict | None:
        """For one whose state says it all, such as an error or a suspension. It is asked before `blockers`."""
        return None

    def funnel(self, app: Application) -> tuple[FunnelStep, ...]:
        """How many nodes are left after each test of its request."""
        return ()

    def node_fits(self, app: Application) -> NodeFits | None:
        """What each node can do for the request that its verdict is about. None where that is not known."""
        return None

    def assumptions(self, app: Application) -> tuple[str, ...]:
        """A sentence for each hidden thing that its verdict had to assume."""
        return ()

    def limits_of(self, user: str) -> Sequence[Gauge]:
        """Those that one more small job of that user would have to pass."""
        return ()

    def with_messages(self, verdict: Verdict, messages: Sequence[SchedulerMessage]) -> Verdict:
        """The verdict from numbers, with what the scheduler's own words confirm and add."""
        return confirmed(verdict, messages)

    def trusts_reported_user_limit(self, app: Application) -> bool:
        """Whether a user's limit that the scheduler has just reported outranks the numbers."""
        return bool(self.assumptions(app))

    def without_blockers(self, app: Application, verdict: Verdict) -> Verdict:
        """The last word on a verdict that comes from the scheduler's words alone, or from nothing."""
        return verdict

    def largest_holders(self, held: Mapping[str, Resources], short: Sequence[str] = ()) -> tuple[Holder, ...]:
        def rank(id_: str) -> tuple[Any, ...]:
            return [-held[id_].get(name, 0) for name in (*short, SLOTS, MEMORY)], len(id_), id_

        apps = map(self.cluster.standing_for, heapq.nsmallest(MAX_HOLDERS, held, key=rank))
        return tuple(
            Holder(
                app.id,
                app.user,
                app.name,
                resources.positive(held[app.id]),
                app.started or app.submitted,
                app.use.idle_since if app.use else None,
            )
            for app in apps
        )


class NewRequest(Struct, frozen=True):
    """A what-if's request, as it was typed."""

    queue: str = ""
    user: str = ""
    # Of one container.
    size: Resources = field(default_factory=dict)
    containers: int = 1
    partition: str = ""
    master: bool = False
    # As for the scheduler's own submit command.
    options: str = ""


class BadRequest(ValueError):
    def __init__(self, by_field: Mapping[str, str]) -> None:
        super().__init__(by_field)
        self.by_field = by_field


class Simulator(ABC, Generic[C]):
    """Plays the scheduler's next moves on a changed copy of the cluster. Checked fixes and what-if need it."""

    # What the simulation leaves out, a sentence each.
    ignores: tuple[str, ...]
    # What `Request.count` counts.
    counts: str

    def __init__(self, cluster: C) -> None:
        self.cluster = cluster

    @abstractmethod
    def model_of(self, cluster: C) -> WaitModel: ...

    @abstractmethod
    def run(self, cluster: C, budget: SearchBudget) -> None:
        """Grants all that can be granted, in the scheduler's order and in place. Raises `OutOfBudget`."""

    @abstractmethod
    def fix_search(self, app: Application, budget: SearchBudget) -> FixSearch[Any]:
        """For one that has a blocker."""

    @abstractmethod
    def application_from(self, typed: NewRequest) -> Application:
        """Raises `BadRequest`."""

    @abstractmethod
    def submit(self, cluster: C, app: Application) -> Application | Verdict:
        """The application as the scheduler would take it, or why it would refuse it."""

    @abstractmethod
    def settings_to_try(self) -> list[Setting]: ...

    @abstractmethod
    def refusals(self, settings: Mapping[str, str]) -> list[str]:
        """A sentence for each reason why the scheduler would refuse these settings together, or ignore one."""


class Rejection(Struct, frozen=True):
    """Why a new request would be turned away."""

    cause: Cause
    # Completes "It would be refused: ...".
    reason: str
    next_step: str

    def verdict(self, queue: str) -> Verdict:
        return Verdict(
            cause=self.cause,
            summary=f"It would be refused: {self.reason}.",
            basis=Basis.INFERRED,
            fault=Fault.CONFIGURATION,
            facts={"queue": queue} if queue else {},
            next_step=self.next_step,
        )
