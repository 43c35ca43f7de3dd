from .clusters import Cluster, Poll, SettingsVersion
from .names import Name
from .places import Node, Queue, StateSpan
from .series import SeriesBlock
from .site import DiskSample, Revision

__all__ = [
    "Cluster",
    "DiskSample",
    "Name",
    "Node",
    "Poll",
    "Queue",
    "Revision",
    "SeriesBlock",
    "SettingsVersion",
    "StateSpan",
]
