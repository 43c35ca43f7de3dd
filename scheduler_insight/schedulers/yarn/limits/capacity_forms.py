"""The Capacity Scheduler's settings that can be tried: their names, whom they apply to, and what they take."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from scheduler_insight.domain import regex
from scheduler_insight.domain.settings import BadSetting, Setting
from scheduler_insight.domain.snapshot import Queue
from scheduler_insight.schedulers.yarn import names

from . import queue_settings
from .cluster import YarnCluster
from .forms import ABOVE_ZERO, FRACTION, WHOLE_NUMBER, Form, quoted
from .queue_settings import FLEXIBLE_TEMPLATE, LEGACY_TEMPLATE

PERCENT = r"100(\.0*)?|\d?\d(\.\d+)?"
ABSOLUTE = r"\[memory=\d{1,15}(Mi|Gi|Ti)?(, ?[\w./-]+=\d{1,15})*\]"
POSITIVE = r"\d{1,6}(\.\d+)?|\.\d+"
OF_ANY_QUEUE = {
    names.SHARE: Form(
        regex.compile(rf"{PERCENT}|{ABSOLUTE}|({POSITIVE})w"), "a percentage, a weight such as 2w, or [memory=...]"
    ),
    names.MAXIMUM_SHARE: Form(
        regex.compile(rf"{PERCENT}|{ABSOLUTE}|-1"), "a percentage from 0 to 100, or [memory=...]"
    ),
    names.PARALLEL_APPS: WHOLE_NUMBER,
    names.LABELS: Form(regex.compile(r"\*|[\w-]+(,[\w-]+)*"), "* or partitions with commas between them"),
}
OF_A_LEAF = OF_ANY_QUEUE | {
    names.AM_PERCENT: FRACTION,
    names.USER_FACTOR: Form(regex.compile(rf"{POSITIVE}|-1"), "a positive number, or -1"),
    names.USER_PERCENT: Form(regex.compile(PERCENT), "a percentage from 0 to 100"),
    **dict.fromkeys(names.QUEUE_MAXIMUM.values(), ABOVE_ZERO),
}
BY_PARTITION = (names.SHARE, names.MAXIMUM_SHARE, names.AM_PERCENT)
WHOLE_PARTITION = Form(regex.compile(r"100(\.0*)?"), "100")
USER_WEIGHT = Form(regex.compile(POSITIVE), "a positive number")
OF_PARTITION = regex.compile(rf"{names.LABELS}\.([\w-]+)\.([\w-]+)")
WEIGHT = regex.compile(r"user-settings\.(\S+)\.weight")
USER_CAP = regex.compile(rf"{regex.escape(names.CAPACITY)}user\.\S+\.{names.PARALLEL_APPS}")
Children = Mapping[str, Sequence[Queue]]


class Target(NamedTuple):
    """What one key sets. A template's key sets it for several queues."""

    queues: Sequence[Queue]
    name: str
    partition: str
    form: Form


def read_key(cluster: YarnCluster, children: Children, key: str) -> Target | None:
    """None for a key that is no queue's. Raises `BadSetting` for one that names a queue and would do nothing there."""
    queues = cluster.snapshot.queues
    path, _, rest = key.removeprefix(names.CAPACITY).partition(".")
    if not key.startswith(names.CAPACITY) or path not in queues:
        return None
    while "." in rest and f"{path}.{rest.partition('.')[0]}" in queues:
        below, _, rest = rest.partition(".")
        path = f"{path}.{below}"
    template = next((t for t in (LEGACY_TEMPLATE, FLEXIBLE_TEMPLATE) if rest.startswith(f"{t}.")), "")
    rest = rest.removeprefix(f"{template}.") if template else rest
    partition, name = found.groups() if (found := OF_PARTITION.fullmatch(rest)) else ("", rest)
    if not (name in OF_A_LEAF or WEIGHT.fullmatch(name)) or (partition and name not in BY_PARTITION):
        return None

    if template:
        meant = [q for q in children.get(path, ()) if queue_settings.template_of(q, name, partition) == template]
        if not meant:
            raise BadSetting(f"{quoted(key)} cannot be tried: no queue here takes that setting from that template.")
    elif (decisive := queue_settings.key(cluster, path, name, partition)) != key:
        raise BadSetting(f"{path} is made from a template, which overwrites {quoted(key)}; try {quoted(decisive)}.")
    else:
        meant = [queues[path]]
    if not (form := _form(meant[0], name, partition)):
        why = "has all of the cluster" if name in OF_ANY_QUEUE else "is not a leaf"
        raise BadSetting(f"{quoted(key)} cannot be tried, since {path} {why}; try it on a queue below.")
    return Target(meant, name, partition, form)


def listing(cluster: YarnCluster, partitions: Sequence[str]) -> Iterator[Setting]:
    listed: set[str] = set()
    # A template's leaf that is idle shows no capacity, so the busy ones speak for the template.
    for queue in sorted(
        cluster.snapshot.queues.values(), key=lambda q: queue_settings.seen(cluster, q.path, names.SHARE) == "0"
    ):
        usable = [p for p in partitions if p and not queue_settings.is_barred(cluster, queue.path, p)]
        weights = [f"user-settings.{user}.weight" for user in queue.users]
        for name, partition in (
            *((n, "") for n in (*OF_A_LEAF, *weights)),
            *((n, p) for p in usable for n in BY_PARTITION),
        ):
            key = queue_settings.key(cluster, queue.path, name, partition)
            if key not in listed and (form := _form(queue, name, partition)):
                listed.add(key)
                present = queue_settings.seen(cluster, queue.path, name, partition)
                yield Setting(key, present or ("1" if name in weights else ""), form.words)


def _form(queue: Queue, name: str, partition: str) -> Form | None:
    if not queue.parent:
        return (
            WHOLE_PARTITION
            if partition and name == names.SHARE
            else WHOLE_NUMBER
            if name == names.PARALLEL_APPS
            else None
        )
    if queue.leaf and WEIGHT.fullmatch(name):
        return USER_WEIGHT
    return (OF_A_LEAF if queue.leaf else OF_ANY_QUEUE).get(name)
