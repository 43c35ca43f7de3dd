"""What YARN's schedulers have in common. On its own, this is the FIFO scheduler, which has no limits but the nodes."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from scheduler_insight.domain import resources
from scheduler_insight.domain.causes import Cause
from scheduler_insight.domain.cluster import Account, Changes, arrival
from scheduler_insight.domain.resources import JOBS, MEMORY, VCORES, Resources
from scheduler_insight.domain.settings import BadSetting, Setting
from scheduler_insight.domain.snapshot import Application, Request, Snapshot
from scheduler_insight.explain.model import Rejection
from scheduler_insight.explain.plans import Adjustment, Step
from scheduler_insight.schedulers.yarn import names
from scheduler_insight.schedulers.yarn.payload import OWN_NAMES, number

from .cluster import ONE_JOB, RUNNING, YarnCluster
from .forms import ABOVE_ZERO, quoted
from .limit import Gate, KeptRoom, Limit, Move

DEFAULT_STEP = {MEMORY: 1024}


class YarnPolicy:
    # The resources that decide whether a request fits.
    counted: tuple[str, ...] = (MEMORY,)
    # Whether a request that fits no node now gets a node held for it, at its queue's expense.
    charges_reservations = False
    # Whether an application's later requests wait for its first.
    serves_in_order = True

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot

    def limits(self, cluster: YarnCluster, application: Application, request: Request) -> list[Limit]:
        """Those that the request has yet to pass, in the order that the scheduler tests them."""
        return []

    def kept(self, cluster: YarnCluster, application: Application, request: Request) -> KeptRoom | None:
        """Why a request that passes every limit and fits a node is passed over all the same."""
        return None

    def adjustments(self, cluster: YarnCluster, limit: Limit, application: Application) -> list[Adjustment]:
        if limit.cause != Cause.APP_COUNT_LIMIT:
            return []
        title = f"the cap on {limit.account.queue or limit.account.user}'s running applications"
        caps = more_applications(cluster, limit)
        return [ladder(limit.account.queue, title, limit.setting, cluster.setting(limit.setting), caps)]

    def rank(self, cluster: YarnCluster, application: Application) -> tuple[Any, ...]:
        """Lower is served first."""
        return arrival(application)

    def step(self, resource: str) -> float:
        """Requests are rounded up to a multiple of this."""
        name = names.MINIMUM.get(resource, "")
        return max(number(self.snapshot.settings.get(name), DEFAULT_STEP.get(resource, 1)), 1)

    def largest_request(self, cluster: YarnCluster, application: Application) -> Limit:
        """The least of the cluster's setting, the queue's setting and the largest node."""
        options: list[tuple[Resources, str]] = [
            ({name: most}, names.MAXIMUM[name]) for name, most in self.cluster_request_caps(cluster).items()
        ]
        options += self.queue_request_caps(cluster, application.queue)
        asked = application.requests[0].size
        if sizes := [node.total for node in cluster.nodes.values() if node.up]:
            options.append(({name: max(size.get(name, 0) for size in sizes) for name in asked}, ""))
        caps: dict[str, tuple[float, str]] = {}
        for amounts, setting in options:
            caps |= {name: (cap, setting) for name, cap in amounts.items() if name not in caps or cap < caps[name][0]}
        short = tuple(name for name, (cap, _) in caps.items() if asked.get(name, 0) > cap)
        return Limit(
            cause=Cause.INVALID_REQUEST,
            account=Account("size", application.queue),
            title="Largest request",
            purpose="for one container",
            cap={name: cap for name, (cap, _) in caps.items()},
            used={},
            asked=asked,
            short=short,
            setting=caps[short[0]][1] if short else "",
        )

    def assumptions(self, application: Application) -> tuple[str, ...]:
        snapshot = self.snapshot
        own = (f"{application.queue}.maxAMShare",) if application.requests and application.requests[0].master else ()
        relevant = (
            names.CALCULATOR,
            names.MINIMUM[MEMORY],
            names.user_cap_key(snapshot.flavour, application.user),
            *own,
        )
        return tuple(
            f"{name} is {snapshot.settings[name].removeprefix(names.CALCULATORS)}: {snapshot.assumed[name]}."
            for name in relevant
            if name in snapshot.assumed
        )

    def rejection(self, cluster: YarnCluster, application: Application) -> Rejection | None:
        return None

    def refusals(self, cluster: YarnCluster, settings: Mapping[str, str]) -> list[str]:
        changed, found = cluster.changed(Changes(settings=settings)), []
        for name, value in settings.items():
            try:
                self.check_alone(changed, name, value)
            except BadSetting as error:
                found.append(str(error))
        return found or self.refusals_together(cluster, changed)

    def settings_to_try(self, cluster: YarnCluster) -> list[Setting]:
        caps = self.cluster_request_caps(cluster)
        of_cluster = (
            Setting(key, names.plain(caps[name]) if name in caps else "", ABOVE_ZERO.words)
            for name, key in names.MAXIMUM.items()
        )
        return sorted([*of_cluster, *self.own_settings(cluster)], key=lambda setting: setting.name)

    def own_name(self, resource: str) -> str:
        return OWN_NAMES.get(resource, resource)

    def move(self, host: str, partition: str) -> Move | None:
        return None

    def cluster_request_caps(self, cluster: YarnCluster) -> Resources:
        return {name: number(value) for name, key in names.MAXIMUM.items() if (value := cluster.setting(key))}

    def queue_request_caps(self, cluster: YarnCluster, path: str) -> list[tuple[Resources, str]]:
        return []

    def own_settings(self, cluster: YarnCluster) -> Iterable[Setting]:
        """Those of queues and users."""
        return ()

    def check_alone(self, changed: YarnCluster, name: str, value: str) -> None:
        """Raises `BadSetting`. `changed` has all the settings that are tried."""
        if not (resource := next((r for r, key in names.MAXIMUM.items() if key == name), None)):
            raise BadSetting(f"{quoted(name)} is not a setting that can be tried here; see the list of those that can.")
        ABOVE_ZERO.check(name, value)
        if int(value) < (least := number(changed.setting(names.MINIMUM[resource]), DEFAULT_STEP.get(resource, 1))):
            raise BadSetting(f"{name} may not be below {names.MINIMUM[resource]}, which is {names.plain(least)}.")

    def refusals_together(self, seen: YarnCluster, changed: YarnCluster) -> list[str]:
        """For settings that are each sound by itself."""
        return []

    def running_cap_key(self, cluster: YarnCluster, path: str) -> str:
        return names.queue_cap_key(self.snapshot.flavour, path)

    @cached_property
    def users(self) -> list[str]:
        return sorted({app.user for app in self.snapshot.applications.values() if app.live and app.user})

    @cached_property
    def every_resource(self) -> tuple[str, ...]:
        offered = {name for node in self.snapshot.nodes.values() for name in node.total}
        asked = {name for app in self.snapshot.applications.values() for r in app.requests for name in r.size}
        return (MEMORY, VCORES, *sorted((offered | asked) - {MEMORY, VCORES}))

    def running_caps(self, cluster: YarnCluster, app: Application) -> Iterator[Limit]:
        if app.id in cluster.admitted:
            return
        flavour = self.snapshot.flavour
        of_user = names.user_cap_key(flavour, app.user)
        caps = [(Account(RUNNING, "", app.user), of_user, of_user)]
        for path in cluster.lineage(app.queue):
            caps.append(
                (Account(RUNNING, path), self.running_cap_key(cluster, path), names.queue_cap_key(flavour, path))
            )
        for account, setting, reported_as in caps:
            if value := cluster.changes.settings.get(setting) or self.snapshot.settings.get(reported_as):
                yield measured(
                    cluster,
                    Cause.APP_COUNT_LIMIT,
                    account,
                    {JOBS: number(value)},
                    ONE_JOB,
                    title="Running applications",
                    purpose="at once",
                    setting=setting,
                    gate=Gate.ADMISSION,
                )


def measured(
    cluster: YarnCluster,
    cause: Cause,
    account: Account,
    cap: Resources,
    asked: Resources,
    *,
    title: str,
    setting: str,
    purpose: str = "",
    gate: Gate = Gate.ALLOCATION,
    less: Resources = resources.NOTHING,
    waived: bool = False,
) -> Limit:
    """The usual kind of limit: what is used, less what would be given back, plus what is asked must fit the cap."""
    used = cluster.used(account)
    short = tuple(
        name
        for name, most in cap.items()
        if asked.get(name, 0) > 0 and used.get(name, 0) - less.get(name, 0) + asked[name] > most
    )
    return Limit(
        cause=cause,
        gate=gate,
        account=account,
        title=title,
        purpose=purpose,
        cap=cap,
        used=used,
        asked=asked,
        short=() if waived else short,
        setting=setting,
    )


def ladder(queue: str, title: str, setting: str, current: str | None, values: Iterable[float | str]) -> Adjustment:
    steps: list[Mapping[str, str]] = [{setting: v if isinstance(v, str) else names.plain(v)} for v in values]
    return raising(queue, title, current or "unset", steps)


def raising(queue: str, title: str, current: str, steps: Sequence[Step]) -> Adjustment:
    """The last value of a step is the one that the title names."""

    def say(step: Step) -> str:
        value = list(step.values())[-1]
        # -1 stands for no limit.
        return f"{'change' if '-1' in (current, value) else 'raise'} {title} from {current} to {value}"

    return Adjustment(title, steps, say, queue=queue)


def more_applications(cluster: YarnCluster, limit: Limit) -> range:
    cap = int(limit.cap[JOBS])
    return range(cap + 1, cap + 2 + len(cluster.pending))


def above(current: float, top: float, step: float) -> list[float]:
    """The multiples of `step` above `current`, up to the first that reaches `top`."""
    return [n * step for n in range(math.floor(current / step + 1e-6) + 1, math.ceil(top / step - 1e-6) + 1)]


def needed_more_of(cluster: YarnCluster, limit: Limit, app: Application) -> tuple[str, ...]:
    """What is short now, and then what would be before the application has all that it asks for."""
    asks = (resources.scale(request.size, request.count) for request in cluster.pending.get(app.id, ()))
    wanted = resources.only(resources.total([limit.used, *asks]), limit.cap)
    return tuple(dict.fromkeys((*limit.short, *resources.lacking(wanted, limit.cap))))


def widening(
    current: Resources, ceiling: Resources, short: tuple[str, ...], step: Mapping[str, float]
) -> list[Resources]:
    """Amounts from just above `current` towards `ceiling`, with every type that `current` has.

    What is short grows in proportion, and memory and vcores grow together. Any other type stays as it is.
    """
    lead = short[0] if short else MEMORY
    growing = {lead, *short, *((MEMORY, VCORES) if lead in (MEMORY, VCORES) or not current else ())}
    start = {MEMORY: 0, VCORES: 0, **current}
    top = start | {name: max(most, start.get(name, 0)) for name, most in ceiling.items() if name in growing}
    base = current if current.get(lead) else ceiling
    if not base.get(lead):
        return []
    steps: list[Resources] = [
        {
            name: max(start.get(name, 0), min(most, math.ceil(base.get(name, 0) * amount / base[lead])))
            for name, most in top.items()
        }
        for amount in above(current.get(lead, 0), ceiling.get(lead, 0), step[lead])
    ]
    return [*steps, top] if steps and steps[-1] != top else steps
