"""The registry: one line for each scheduler."""

from .base import Scheduler
from .gridengine import GRID_ENGINE
from .mesos import MESOS
from .yarn import YARN

SCHEDULERS: dict[str, Scheduler] = {
    YARN.kind: YARN,
    GRID_ENGINE.kind: GRID_ENGINE,
    MESOS.kind: MESOS,
}
