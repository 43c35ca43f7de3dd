"""The registry: one line for each scheduler."""

from .base import Scheduler
from .yarn import YARN

SCHEDULERS: dict[str, Scheduler] = {
    YARN.kind: YARN,
}
