"""With a server JSV, the qmaster refuses every `qalter` that `jsv_allowed_mod` does not list, from managers too."""

from collections.abc import Iterable

from .cell import Cell
from .wants import (
    AFTER,
    AFTER_TASKS,
    HOLDS,
    NOT_BEFORE,
    PRIORITY,
    PROJECT,
    QUEUES,
    RESOURCE,
    SLOT_RANGE,
    TASK_CAP,
)

# What `jsv_allowed_mod` must hold for each change. -tc has no name there, and passes unless the list is `none`.
PARAMETERS = {
    RESOURCE: ("l_hard",),
    SLOT_RANGE: ("pe_name", "pe_min"),
    QUEUES: ("q_hard",),
    PROJECT: ("P",),
    PRIORITY: ("p",),
    HOLDS: ("h",),
    NOT_BEFORE: ("a",),
    AFTER: ("hold_jid",),
    AFTER_TASKS: ("hold_jid_ad",),
    TASK_CAP: (),
    "-S": ("S",),
    "-wd": ("cwd",),
    "-o": ("o", "e", "i"),
}


def refuses(cell: Cell, terms: Iterable[str]) -> bool:
    """Whether the qmaster would refuse to change any of these in a job that is already submitted."""
    if not cell.listed("cluster.jsv_url"):
        return False
    allowed = set(cell.listed("cluster.jsv_allowed_mod"))
    needed = (PARAMETERS[RESOURCE if term.startswith(RESOURCE) else term] for term in terms)
    return any(not allowed or not allowed.issuperset(names) for names in needed)
