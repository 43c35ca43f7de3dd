"""A wait model that analyses the applications of one shape once, however many of them wait."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, Generic, TypeVar

from msgspec.structs import replace

from scheduler_insight.domain.blockers import Blocker
from scheduler_insight.domain.cluster import SimulatedCluster
from scheduler_insight.domain.snapshot import Application
from scheduler_insight.domain.verdict import Gauge

from .model import WaitModel

# The scheduler's own account of an obstacle, from which its fixes are sought.
O = TypeVar("O")  # noqa: E741


class ShapeModel(WaitModel, Generic[O]):
    def __init__(self, cluster: SimulatedCluster) -> None:
        super().__init__(cluster)
        self._obstacles: dict[tuple[Any, ...], Sequence[O]] = {}
        self._blockers: dict[tuple[Any, ...], Sequence[Blocker]] = {}

    @abstractmethod
    def of_shape(self, app: Application) -> Sequence[O]:
        """What stops every application of its shape. What waiting cannot cure comes first."""

    @abstractmethod
    def of_place_in_line(self, app: Application) -> O | None:
        """For one that nothing else stops: room that is kept for others."""

    @abstractmethod
    def describe(self, app: Application, obstacle: O) -> Blocker: ...

    @abstractmethod
    def gauges(self, app: Application, binding: O) -> tuple[Gauge, ...]: ...

    def obstacles(self, app: Application) -> Sequence[O]:
        if (shape := self.cluster.shape(app)) not in self._obstacles:
            self._obstacles[shape] = self.of_shape(app)
        return self._obstacles[shape] or list(filter(None, [self.of_place_in_line(app)]))

    def blockers(self, app: Application) -> Sequence[Blocker]:
        if not self.cluster.pending.get(app.id):
            return ()
        shape = self.cluster.shape(app)
        # One that holds something may be its own limit's only holder, which the sentence says.
        if not app.held and (known := self._blockers.get(shape)):
            return known
        obstacles = self.obstacles(app)
        found = [self.describe(app, obstacle) for obstacle in obstacles]
        if found:
            found[0] = replace(found[0], limits=self.gauges(app, obstacles[0]))
        if self._obstacles[shape] and not app.held:
            self._blockers[shape] = found
        return found
