"""The Fair Scheduler's limits. Whatever a queue's policy, every resource must fit."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

from scheduler_insight.domain import regex, resources, wording
from scheduler_insight.domain.causes import Cause
from scheduler_insight.domain.cluster import Account, arrival
from scheduler_insight.domain.resources import JOBS, MEMORY, NOTHING, VCORES, Resources
from scheduler_insight.domain.settings import BadSetting, Setting
from scheduler_insight.domain.snapshot import Application, Request, Share, Snapshot
from scheduler_insight.explain.plans import Adjustment
from scheduler_insight.schedulers.yarn import names
from scheduler_insight.schedulers.yarn.payload import number

from .cluster import HELD, MASTERS, RUNNING, YarnCluster
from .common import DEFAULT_STEP, YarnPolicy, above, ladder, measured, needed_more_of, widening
from .forms import FRACTION, WHOLE_NUMBER, Form, check_resources, quoted
from .limit import Limit

MEGABYTES, CORES = r"\d{1,15} ?mb", r"\d{1,9} ?vcores"
AMOUNTS = Form(
    regex.compile(rf"(?i){MEGABYTES}, ?{CORES}|{CORES}, ?{MEGABYTES}|[\w./-]+=\d{{1,15}}(, ?[\w./-]+=\d{{1,15}})*"),
    "amounts such as 4096 mb, 4 vcores",
)
LARGEST = "maxContainerAllocation"
OF_ANY_QUEUE = {"maxRunningApps": WHOLE_NUMBER, "maxResources": AMOUNTS, LARGEST: AMOUNTS}
OF_A_LEAF = OF_ANY_QUEUE | {
    "maxAMShare": Form(regex.compile(rf"{FRACTION.pattern.pattern}|-1(\.0)?"), "a fraction from 0 to 1, or -1")
}


class FairPolicy(YarnPolicy):
    serves_in_order = False

    def __init__(self, snapshot: Snapshot) -> None:
        super().__init__(snapshot)
        self.counted = self.every_resource

    def limits(self, cluster: YarnCluster, application: Application, request: Request) -> list[Limit]:
        if application.queue not in self.snapshot.queues:
            return []
        masters = self._master_share(cluster, application, request) if request.master else ()
        return [*self.running_caps(cluster, application), *masters, *self._maxima(cluster, application, request)]

    def adjustments(self, cluster: YarnCluster, limit: Limit, application: Application) -> list[Adjustment]:
        path = limit.account.queue
        current = cluster.setting(limit.setting) or ""
        if limit.cause == Cause.AM_LIMIT:
            # A share of 1 still caps masters at the fair share; -1 lifts the cap.
            return [
                ladder(path, f"{path}'s maxAMShare", limit.setting, current, [*above(number(current), 1, 0.01), -1])
            ]
        if limit.cause == Cause.QUEUE_LIMIT:
            steps = {name: self.step(name) for name in self.counted}
            amounts = widening(
                names.read_amounts(current), cluster.total(""), needed_more_of(cluster, limit, application), steps
            )
            return [ladder(path, f"{path}'s maxResources", limit.setting, current, map(names.fair_text, amounts))]
        return super().adjustments(cluster, limit, application)

    def rank(self, cluster: YarnCluster, application: Application) -> tuple[Any, ...]:
        """Weights are hidden, so steady fair shares, which follow from them, stand in."""
        branch = tuple(
            (cluster.used(Account(HELD, path)).get(MEMORY, 0) / (self._share(path).guaranteed.get(MEMORY) or 1), path)
            for path in reversed(cluster.lineage(application.queue))
        )
        fifo = cluster.setting(f"{application.queue}.schedulingPolicy") == "fifo"
        held = application.holding.get(MEMORY, 0) + cluster.granted.get(application.id, NOTHING).get(MEMORY, 0)
        return application.id not in cluster.reserved, branch, 0 if fifo else held, arrival(application)

    def step(self, resource: str) -> float:
        increment = self.snapshot.settings.get(names.INCREMENT.get(resource, ""))
        return max(number(increment, DEFAULT_STEP.get(resource, 1)), 1)

    def queue_request_caps(self, cluster: YarnCluster, path: str) -> list[tuple[Resources, str]]:
        """A queue without a value of its own reports its parent's, and none reports more than the cluster allows."""
        name, settings = f"{path}.{LARGEST}", self.snapshot.settings
        if tried := cluster.changes.settings.get(name):
            return [(names.read_amounts(tried), name)]
        for parent in cluster.lineage(path)[1:2]:
            if settings.get(name) == settings.get(f"{parent}.{LARGEST}"):
                return self.queue_request_caps(cluster, parent)
        of_cluster = {resource: number(settings.get(key)) for resource, key in names.MAXIMUM.items()}
        reported = names.read_amounts(settings.get(name, ""))
        return [({resource: most for resource, most in reported.items() if most != of_cluster.get(resource)}, name)]

    def own_settings(self, cluster: YarnCluster) -> Iterable[Setting]:
        forms = {names.user_cap_key("fair", user): WHOLE_NUMBER for user in self.users}
        for queue in self.snapshot.queues.values():
            forms |= {
                f"{queue.path}.{name}": form for name, form in (OF_A_LEAF if queue.leaf else OF_ANY_QUEUE).items()
            }
        return (Setting(name, cluster.setting(name) or "", form.words) for name, form in forms.items())

    def check_alone(self, changed: YarnCluster, name: str, value: str) -> None:
        path, _, setting = name.rpartition(".")
        if path.startswith("user.") and setting == "maxRunningApps":
            return WHOLE_NUMBER.check(name, value)
        if not (queue := self.snapshot.queues.get(path)) or setting not in OF_A_LEAF:
            return super().check_alone(changed, name, value)
        if not queue.leaf and setting not in OF_ANY_QUEUE:
            raise BadSetting(f"{name} would change nothing, since {path} is not a leaf; try it on a queue below.")
        if value != self.snapshot.settings.get(name):
            OF_A_LEAF[setting].check(name, value)
            if OF_A_LEAF[setting] is AMOUNTS:
                self._check_amounts(changed, path, setting, value)
        return None

    def _check_amounts(self, changed: YarnCluster, path: str, setting: str, value: str) -> None:
        """The Fair Scheduler loads all of these without complaint, and then goes by other amounts."""
        name, amounts = f"{path}.{setting}", names.read_amounts(value)
        if "=" in value and not {"memory-mb", "vcores"} <= {
            part.partition("=")[0].strip() for part in value.split(",")
        }:
            raise BadSetting(f"{name} must name both memory-mb and vcores, not {quoted(value)!r}.")
        present = names.read_amounts(self.snapshot.settings.get(name, ""))
        check_resources(name, value, dict.fromkeys([*self.counted, *present]))
        if setting == LARGEST:
            caps = self.cluster_request_caps(changed)
            if over := resources.lacking(resources.only(amounts, caps), caps):
                allowed = f"{wording.amounts(caps, over)} that {names.MAXIMUM[over[0]]} allows"
                raise BadSetting(f"{name} would be cut to the {allowed}; raise both.")
        elif (least := changed.setting(f"{path}.minResources")) and not resources.fits(
            resources.only(names.read_amounts(least), amounts), amounts
        ):
            raise BadSetting(f"{name} may not be below the queue's minResources, which is {least}.")

    def _maxima(self, cluster: YarnCluster, app: Application, request: Request) -> Iterator[Limit]:
        for path in cluster.lineage(app.queue):
            if cap := self._own_maximum(cluster, path):
                account, setting = Account(HELD, path), f"{path}.maxResources"
                yield measured(
                    cluster, Cause.QUEUE_LIMIT, account, cap, request.size, title="Queue maximum", setting=setting
                )

    def _own_maximum(self, cluster: YarnCluster, path: str) -> Resources:
        """Only the resources in which the queue allows less than the cluster has."""
        if (key := ("maximum", path)) not in cluster.memo:
            name = f"{path}.maxResources"
            total = cluster.total("") if name in cluster.changes.settings else cluster.seen_totals.get("", NOTHING)
            stated = names.read_amounts(cluster.setting(name) or "")
            cluster.memo[key] = {name: cap for name, cap in stated.items() if cap < total.get(name, 0)}
        found: Resources = cluster.memo[key]
        return found

    def _master_share(self, cluster: YarnCluster, app: Application, request: Request) -> Iterator[Limit]:
        setting = f"{app.queue}.maxAMShare"
        if (share := number(cluster.setting(setting), -1)) < 0:
            return
        fair = self._fair_share(cluster, app)
        free = resources.subtract(cluster.total(""), cluster.used(Account(HELD, cluster.lineage(app.queue)[-1])))
        spare = resources.least(free, self._own_maximum(cluster, app.queue))
        # Where the fair share is zero, what is free stands in. With too little free, the cause is that, not this limit.
        cap = {
            name: math.ceil((fair.get(name) or spare.get(name, 0)) * share - 1e-6)
            for name in (MEMORY, VCORES)
            if fair.get(name) or free.get(name, 0) >= request.size.get(name, 0)
        }
        yield measured(
            cluster,
            Cause.AM_LIMIT,
            Account(MASTERS, app.queue),
            cap,
            request.size,
            title="AM share",
            purpose="for application masters",
            setting=setting,
        )

    def _fair_share(self, cluster: YarnCluster, app: Application) -> Resources:
        """Exact for a queue that is alone or unchanged, and otherwise the least that it can be."""
        lineage = cluster.lineage(app.queue)
        seen = self._share(app.queue)
        ceiling = cluster.total("")
        for path in lineage:
            ceiling = resources.least(ceiling, self._own_maximum(cluster, path))
        running = [cluster.used(Account(RUNNING, path)).get(JOBS, 0) for path in (lineage[0], lineage[-1])]
        # Under the plain fair policy, only memory has a share.
        with_share = (MEMORY, VCORES) if cluster.setting(f"{app.queue}.schedulingPolicy") == "drf" else (MEMORY,)
        if running[0] == running[1]:
            return resources.only(ceiling, with_share)
        return resources.least(resources.only(seen.fair or seen.guaranteed, with_share), ceiling)

    def _share(self, path: str) -> Share:
        return self.snapshot.queues[path].shares[""]
