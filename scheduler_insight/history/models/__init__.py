from .applications import Application, Blocker, ExitState, Run, VerdictSpan
from .clusters import Cluster, Poll, SettingsVersion
from .places import Node, Queue, StateSpan
from .receipts import Receipt
from .traces import AllocationAttempt, Usage

__all__ = [
    "AllocationAttempt",
    "Application",
    "Blocker",
    "Cluster",
    "ExitState",
    "Node",
    "Poll",
    "Queue",
    "Receipt",
    "Run",
    "SettingsVersion",
    "StateSpan",
    "Usage",
    "VerdictSpan",
]
