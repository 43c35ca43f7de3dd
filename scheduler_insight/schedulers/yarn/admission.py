"""Which applications the scheduler has not yet let in, where no reply says so directly."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from msgspec.structs import replace

from scheduler_insight.domain.cluster import arrival
from scheduler_insight.domain.resources import MEMORY, VCORES
from scheduler_insight.domain.snapshot import Application, Request, Snapshot

from . import names
from .payload import number

DEFAULT_MINIMUM = {MEMORY: 1024, VCORES: 1}
FAIR_CAP_TEXT = "has reached the maximum limit of runnable applications"
FAIR_USER_TEXT = 'The user "'


@dataclass
class _Running:
    snapshot: Snapshot
    by_queue: Counter[str] = field(default_factory=Counter)
    by_user: Counter[str] = field(default_factory=Counter)

    def count(self, app: Application) -> None:
        self.by_user[app.user] += 1
        self.by_queue.update(queue.path for queue in self.snapshot.lineage(app.queue))

    def queue_is_full(self, app: Application) -> bool:
        caps = (
            (queue.path, self.snapshot.settings.get(names.queue_cap_key(self.snapshot.flavour, queue.path)))
            for queue in self.snapshot.lineage(app.queue)
        )
        return any(cap and self.by_queue[path] >= number(cap) for path, cap in caps)


def with_admission(snapshot: Snapshot, learnt: Mapping[str, int]) -> Snapshot:
    """`learnt` is, for each application that a user's cap held back, how many that user ran when it first did."""
    doubtful = sorted((app for app in snapshot.applications.values() if _doubtful(app, snapshot)), key=arrival)
    running, doubtful_ids = _Running(snapshot), {app.id for app in doubtful}
    for app in snapshot.applications.values():
        if app.admitted and app.id not in doubtful_ids:
            running.count(app)

    if snapshot.flavour == "capacity":
        held_back = _by_queue_counts(doubtful, running)
        capped_users = {app.user for app in held_back if not running.queue_is_full(app)}
        learnt = {}
    else:
        held_back, learnt = _by_fair_texts(doubtful, running, learnt)
        capped_users = {app.user for app in held_back if app.id in learnt}

    user_caps = {
        key: str(running.by_user[user])
        for user in capped_users
        if running.by_user[user] and (key := names.user_cap_key(snapshot.flavour, user)) not in snapshot.settings
    }
    return replace(
        snapshot,
        applications={
            **snapshot.applications,
            **{app.id: replace(app, admitted=False, master={}) for app in held_back},
        },
        settings={**snapshot.settings, **user_caps},
        assumed={**snapshot.assumed, **dict.fromkeys(user_caps, "inferred from how many this user runs")},
        cursor={**snapshot.cursor, "user_caps": learnt},
    )


def with_unmanaged_activation(snapshot: Snapshot) -> Snapshot:
    """YARN writes no text for an unmanaged application that it has not activated, so the queue's count tells.

    The Capacity Scheduler charges the share for masters with the minimum allocation for one.
    """
    idle = [app for app in snapshot.applications.values() if app.admitted and not app.held]
    if not (unmanaged := [app for app in idle if app.unmanaged]):
        return snapshot
    left = Counter({(q.path, user): count for q in snapshot.queues.values() for user, count in q.inactive.items()})
    left.subtract((app.queue, app.user) for app in idle if not app.unmanaged and not app.master)
    size = {name: number(snapshot.settings.get(key), DEFAULT_MINIMUM[name]) for name, key in names.MINIMUM.items()}
    master, inactive = Request(size=size, master=True, unmanaged=True), {}
    # Those that have never held anything, and that are last in line, are the ones to wait.
    for app in sorted(unmanaged, key=lambda app: (not app.resource_seconds, arrival(app)), reverse=True):
        if left[app.queue, app.user] > 0:
            left[app.queue, app.user] -= 1
            inactive[app.id] = replace(app, master={}, requests=(master, *(r for r in app.requests if not r.unmanaged)))
    return replace(snapshot, applications={**snapshot.applications, **inactive})


def _doubtful(app: Application, snapshot: Snapshot) -> bool:
    # An unmanaged application turns RUNNING when its master registers, whether or not the scheduler has let it in.
    unstarted = app.scheduler_state == "ACCEPTED" or (app.unmanaged and app.scheduler_state == "RUNNING")
    if not unstarted or app.held or snapshot.flavour == "fifo":
        return False
    return not app.diagnostics or FAIR_CAP_TEXT in app.diagnostics


def _by_queue_counts(doubtful: list[Application], running: _Running) -> list[Application]:
    """The Capacity Scheduler counts them in a leaf's total, and in neither its active nor its pending ones."""
    left = {path: queue.unadmitted or 0 for path, queue in running.snapshot.queues.items()}
    held_back = []
    for app in reversed(doubtful):
        if left.get(app.queue):
            left[app.queue] -= 1
            held_back.append(app)
        else:
            running.count(app)
    return held_back


def _by_fair_texts(
    doubtful: list[Application], running: _Running, learnt: Mapping[str, int]
) -> tuple[list[Application], dict[str, int]]:
    """The Fair Scheduler's text stays after the cap has let go, so it counts only while the numbers agree."""
    held_back, caps = [], {}
    for app in doubtful:
        stated = running.snapshot.settings.get(names.user_cap_key("fair", app.user))
        if FAIR_USER_TEXT in app.diagnostics and not stated:
            caps[app.id] = learnt.get(app.id, running.by_user[app.user])
        user_cap = number(stated) if stated else caps.get(app.id) or None
        if running.queue_is_full(app) or (user_cap is not None and running.by_user[app.user] >= user_cap):
            held_back.append(app)
        else:
            running.count(app)
    return held_back, caps
