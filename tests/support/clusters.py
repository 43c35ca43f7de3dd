"""Small Capacity Scheduler clusters built from numbers, for cases that no recording shows."""

import dataclasses
from datetime import UTC, datetime, timedelta

from scheduler_insight.domain import resources
from scheduler_insight.domain.causes import State
from scheduler_insight.domain.snapshot import Application, Node, Queue, Request, Share, Snapshot
from scheduler_insight.schedulers import SCHEDULERS

NOW = datetime(2026, 1, 1, tzinfo=UTC)
PREFIX = "yarn.scheduler.capacity."


def gb(amount, vcores=1):
    return {"memory_mb": amount * 1024, "vcores": vcores}


def running(number, queue, on, *, user="alice", asks=None, count=1, **request):
    """`on` maps node numbers to gigabytes, of which the master has one."""
    placements = {f"n{node}:1": gb(amount) for node, amount in on.items()}
    return Application(
        **_identity(number, queue, user),
        state=State.RUNNING,
        held={"": resources.total(placements.values())},
        placements=placements,
        master={"": gb(1)},
        requests=(Request(size=gb(asks), count=count, **request),) if asks else (),
    )


def waiting(number, queue, master_gb, *, user="alice", activated=True):
    return Application(
        **_identity(number, queue, user),
        state=State.WAITING,
        master={"": gb(master_gb)} if activated else {},
        requests=(Request(size=gb(master_gb), master=True),),
    )


def _identity(number, queue, user):
    return {
        "id": f"application_1_{number:04}",
        "name": f"job-{number}",
        "user": user,
        "queue": f"root.{queue}",
        "submitted": NOW - timedelta(seconds=1000 - number),
        "admitted": True,
    }


def cluster(node_gbs, queues, apps, down=()):
    """`queues` maps each leaf of the root to its settings. Limits that are not given stay out of the way."""
    nodes = {
        f"n{n}:1": Node(
            id=f"n{n}:1",
            host=f"n{n}",
            up=n not in down,
            scheduler_state="LOST" if n in down else "RUNNING",
            total=gb(size, 64),
            used=resources.total(app.placements.get(f"n{n}:1", {}) for app in apps if app.placements),
        )
        for n, size in enumerate(node_gbs, 1)
    }
    total = resources.total(node.total for node in nodes.values() if node.up)
    tree = {"root": Queue(path="root", leaf=False, shares={"": _share(apps, guaranteed=total, maximum=total)})}
    settings = {}
    for name, given in queues.items():
        path = f"root.{name}"
        own = {
            "capacity": 100 // len(queues),
            "maximum-capacity": 100,
            "user-limit-factor": 100,
            "maximum-am-resource-percent": 1,
            **given,
        }
        settings |= {f"{PREFIX}{path}.{key}": str(value) for key, value in own.items()}
        inside = [app for app in apps if app.queue == path]
        guaranteed, maximum = (
            {k: v * own[key] // 100 for k, v in total.items()} for key in ("capacity", "maximum-capacity")
        )
        tree[path] = Queue(
            path=path,
            parent="root",
            shares={"": _share(inside, guaranteed=guaranteed, maximum=maximum)},
            users={app.user: {"": _share([a for a in inside if a.user == app.user])} for app in inside},
        )
    return Snapshot(
        at=NOW,
        kind="yarn",
        flavour="capacity",
        queues=tree,
        nodes=nodes,
        applications={app.id: app for app in apps},
        settings=settings,
    )


def _share(apps, **caps):
    masters = resources.total(app.master.get("", {}) for app in apps)
    return Share(used=resources.total(app.holding for app in apps), masters=masters, **caps)


def collecting_with(monkeypatch, kind, collect):
    """The scheduler's snapshots come from this function."""
    scheduler = SCHEDULERS[kind]
    collector = dataclasses.replace(scheduler.collector, collect=collect)
    monkeypatch.setitem(SCHEDULERS, kind, dataclasses.replace(scheduler, collector=collector))
