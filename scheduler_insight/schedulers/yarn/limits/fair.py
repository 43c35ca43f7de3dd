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

    def limits(self, board: YarnCluster, application: Application, request: Request) -> list[Limit]:
        if application.queue not in self.snapshot.queues:
            return []
        masters = self._master_share(board, application, request) if request.master else ()
        return [*self.running_caps(board, application), *masters, *self._maxima(board, application, request)]

    def adjustments(self, board: YarnCluster, limit: Limit, application: Application) -> list[Adjustment]:
        path = limit.account.queue
        current = board.setting(limit.setting) or ""
        if limit.cause == Cause.AM_LIMIT:
            # A share of 1 still caps masters at the fair share; -1 lifts the cap.
            return [
                ladder(path, f"{path}'s maxAMShare", limit.setting, current, [*above(number(current), 1, 0.01), -1])
            ]
        if limit.cause == Cause.QUEUE_LIMIT:
            steps = {name: self.step(name) for name in self.counted}
            amounts = widening(
                names.read_amounts(current), board.total(""), needed_more_of(board, limit, application), steps
            )
            return [ladder(path, f"{path}'s maxResources", limit.setting, current, map(names.fair_text, amounts))]
        return super().adjustments(board, limit, application)

    def rank(self, board: YarnCluster, application: Application) -> tuple[Any, ...]:
        """Weights are hidden, so steady fair shares, which follow from them, stand in."""
        branch = tuple(
            (board.used(Account(HELD, path)).get(MEMORY, 0) / (self._share(path).guaranteed.get(MEMORY) or 1), path)
            for path in reversed(board.lineage(application.queue))
        )
        fifo = board.setting(f"{application.queue}.schedulingPolicy") == "fifo"
        held = application.holding.get(MEMORY, 0) + board.granted.get(application.id, NOTHING).get(MEMORY, 0)
        return application.id not in board.reserved, branch, 0 if fifo else held, arrival(application)

    def step(self, resource: str) -> float:
        increment = self.snapshot.settings.get(names.INCREMENT.get(resource, ""))
        return max(number(increment, DEFAULT_STEP.get(resource, 1)), 1)

    def queue_request_caps(self, board: YarnCluster, path: str) -> list[tuple[Resources, str]]:
        """A queue without a value of its own reports its parent's, and none reports more than the cluster allows."""
        name, settings = f"{path}.{LARGEST}", self.snapshot.settings
        if tried := board.changes.settings.get(name):
            return [(names.read_amounts(tried), name)]
        for parent in board.lineage(path)[1:2]:
            if settings.get(name) == settings.get(f"{parent}.{LARGEST}"):
                return self.queue_request_caps(board, parent)
        of_cluster = {resource: number(settings.get(key)) for resource, key in names.MAXIMUM.items()}
        reported = names.read_amounts(settings.get(name, ""))
        return [({resource: most for resource, most in reported.items() if most != of_cluster.get(resource)}, name)]

    def own_settings(self, board: YarnCluster) -> Iterable[Setting]:
        forms = {names.user_cap_key("fair", user): WHOLE_NUMBER for user in self.users}
        for queue in self.snapshot.queues.values():
            forms |= {
                f"{queue.path}.{name}": form for name, form in (OF_A_LEAF if queue.leaf else OF_ANY_QUEUE).items()
            }
        return (Setting(name, board.setting(name) or "", form.words) for name, form in forms.items())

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

    def _maxima(self, board: YarnCluster, app: Application, request: Request) -> Iterator[Limit]:
        for path in board.lineage(app.queue):
            if cap := self._own_maximum(board, path):
                account, setting = Account(HELD, path), f"{path}.maxResources"
                yield measured(
                    board, Cause.QUEUE_LIMIT, account, cap, request.size, title="Queue maximum", setting=setting
                )

    def _own_maximum(self, board: YarnCluster, path: str) -> Resources:
        """Only the resources in which the queue allows less than the cluster has."""
        if (key := ("maximum", path)) not in board.memo:
            name = f"{path}.maxResources"
            total = board.total("") if name in board.changes.settings else board.seen_totals.get("", NOTHING)
            stated = names.read_amounts(board.setting(name) or "")
            board.memo[key] = {name: cap for name, cap in stated.items() if cap < total.get(name, 0)}
        found: Resources = board.memo[key]
        return found

    def _master_share(self, board: YarnCluster, app: Application, request: Request) -> Iterator[Limit]:
        setting = f"{app.queue}.maxAMShare"
        if (share := number(board.setting(setting), -1)) < 0:
            return
        fair = self._fair_share(board, app)
        free = resources.subtract(board.total(""), board.used(Account(HELD, board.lineage(app.queue)[-1])))
        spare = resources.least(free, self._own_maximum(board, app.queue))
        # Where the fair share is zero, what is free stands in. With too little free, the cause is that, not this limit.
        cap = {
            name: math.ceil((fair.get(name) or spare.get(name, 0)) * share - 1e-6)
            for name in (MEMORY, VCORES)
            if fair.get(name) or free.get(name, 0) >= request.size.get(name, 0)
        }
        yield measured(
            board,
            Cause.AM_LIMIT,
            Account(MASTERS, app.queue),
            cap,
            request.size,
            title="AM share",
            purpose="for application masters",
            setting=setting,
        )

    def _fair_share(self, board: YarnCluster, app: Application) -> Resources:
        """Exact for a queue that is alone or unchanged, and otherwise the least that it can be."""
        lineage = board.lineage(app.queue)
        seen = self._share(app.queue)
        ceiling = board.total("")
        for path in lineage:
            ceiling = resources.least(ceiling, self._own_maximum(board, path))
        running = [board.used(Account(RUNNING, path)).get(JOBS, 0) for path in (lineage[0], lineage[-1])]
        # Under the plain fair policy, only memory has a share.
        with_share = (MEMORY, VCORES) if board.setting(f"{app.queue}.schedulingPolicy") == "drf" else (MEMORY,)
        if running[0] == running[1]:
            return resources.only(ceiling, with_share)
        return resources.least(resources.only(seen.fair or seen.guaranteed, with_share), ceiling)

    def _share(self, path: str) -> Share:
        return self.snapshot.queues[path].shares[""]
