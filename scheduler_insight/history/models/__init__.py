from .applications import Application, Blocker, ExitState, Run, VerdictSpan
from .clusters import Cluster, Poll, SettingsVersion
from .places import Node, Queue, StateSpan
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
    "Run",
    "SettingsVersion",
    "StateSpan",
    "Usage",
    "VerdictSpan",
]
