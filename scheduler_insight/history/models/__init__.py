from .applications import Application, Blocker, ExitState, Run, VerdictSpan
from .clusters import Cluster, Poll, SettingsVersion
from .places import Node, Queue, StateSpan
from .plans import Among
from .receipts import DailyUse, Receipt, Ruling, Shape, Word
from .traces import AllocationAttempt, Usage

__all__ = [
    "AllocationAttempt",
    "Among",
    "Application",
    "Blocker",
    "Cluster",
    "DailyUse",
    "ExitState",
    "Node",
    "Poll",
    "Queue",
    "Receipt",
    "Ruling",
    "Run",
    "SettingsVersion",
    "Shape",
    "StateSpan",
    "Usage",
    "VerdictSpan",
    "Word",
]
