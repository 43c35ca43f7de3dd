from .applications import Application, Blocker, ExitState, Run, VerdictSpan
from .clusters import Cluster, Poll, SettingsVersion
from .places import Node, Queue, StateSpan
from .plans import Among
from .receipts import DailyUse, ReceiptBundle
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
    "ReceiptBundle",
    "Run",
    "SettingsVersion",
    "StateSpan",
    "Usage",
    "VerdictSpan",
]
