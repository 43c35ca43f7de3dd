"""What YARN's schedulers have in common. On its own, this is the FIFO scheduler, which has no limits but the nodes."""

import math
import re
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from scheduler_insight.domain import resources
from scheduler_insight.domain.board import ONE_JOB, RUNNING, Account, Board, arrival
from scheduler_insight.domain.causes import Cause
from scheduler_insight.domain.limits import BadSetting, Gate, Kept, Knob, Limit
from scheduler_insight.domain.resources import JOBS, MEMORY, VCORES, Resources
from scheduler_insight.domain.snapshot import Application, Request, Snapshot
from scheduler_insight.schedulers.yarn import names
from scheduler_insight.schedulers.yarn.payload import OWN_NAMES, number

DEFAULT_STEP = {MEMORY: 1024}
WHOLE_NUMBER = (re.compile(r"\d{1,9}"), "a whole number")
FRACTION = (re.compile(r"0?\.\d+|[01](\.0*)?"), "a fraction from 0 to 1")
# What a value must look like, and that in words.
Form = tuple[re.Pattern[str], str]


class YarnPolicy:
    counted: tuple[str, ...] = (MEMORY,)
    charges_reservations = False
    serves_in_order = True

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot

    def limits(self, board: Board, application: Application, request: Request) -> list[Limit]:
        return []

    def kept(self, board: Board, application: Application, request: Request) -> Kept | None:
        return None

    def knobs(self, board: Board, limit: Limit, application: Application) -> list[Knob]:
        if limit.cause != Cause.APP_COUNT_LIMIT:
            return []
        cap = int(limit.cap[JOBS])
        whose = limit.account.queue or limit.account.user
        caps = range(cap + 1, cap + 2 + len(board.pending))
        return [ladder(limit.account.queue, f"the cap on {whose}'s running applications", limit.setting, board, caps)]

    def rank(self, board: Board, application: Application) -> tuple[Any, ...]:
        return arrival(application)

    def step(self, resource: str) -> float:
        name = names.MINIMUM.get(resource, "")
        return max(number(self.snapshot.settings.get(name), DEFAULT_STEP.get(resource, 1)), 1)

    def largest_request(self, board: Board, application: Application) -> Limit:
        """The least of the cluster's setting, the queue's setting and the largest node."""
        options: list[tuple[Resources, str]] = [
            ({name: number(value)}, key) for name, key in names.MAXIMUM.items() if (value := board.setting(key))
        ]
        options += self.queue_request_caps(board, application.queue)
        asked = application.requests[0].size
        if sizes := [node.total for node in board.nodes.values() if node.up]:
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

    def check_setting(self, name: str, value: str) -> None:
        forms = self.settable(name)
        if not forms:
            raise BadSetting(f"{name} is not a setting of a queue here that can be tried. {self.settable_hint()}")
        if not forms[0].fullmatch(value):
            raise BadSetting(f"{name} must be {forms[1]}, not {value!r}.")

    def own_name(self, resource: str) -> str:
        return OWN_NAMES.get(resource, resource)

    def move_command(self, host: str, partition: str) -> str | None:
        return None

    def logs_command(self, application: Application) -> str | None:
        return shlex.join(["yarn", "logs", "-applicationId", application.id, "-am", "-1"])

    def queue_request_caps(self, board: Board, path: str) -> list[tuple[Resources, str]]:
        return []

    def settable(self, name: str) -> Form | None:
        return WHOLE_NUMBER if name in names.MAXIMUM.values() else None

    def settable_hint(self) -> str:
        return "The FIFO scheduler has none."

    def every_resource(self) -> tuple[str, ...]:
        offered = {name for node in self.snapshot.nodes.values() for name in node.total}
        asked = {name for app in self.snapshot.applications.values() for r in app.requests for name in r.size}
        return (MEMORY, VCORES, *sorted((offered | asked) - {MEMORY, VCORES}))

    def running_caps(self, board: Board, app: Application) -> Iterator[Limit]:
        if app.id in board.admitted:
            return
        flavour = self.snapshot.flavour
        caps = [(Account(RUNNING, "", app.user), names.user_cap_key(flavour, app.user))]
        caps += [(Account(RUNNING, path), names.queue_cap_key(flavour, path)) for path in board.lineage(app.queue)]
        for account, setting in caps:
            if value := board.setting(setting):
                yield measured(
                    board,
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
    board: Board,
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
    used = board.used(account)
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


def ladder(queue: str, title: str, setting: str, board: Board, values: Any) -> Knob:
    steps: list[Mapping[str, str]] = [{setting: v if isinstance(v, str) else names.plain(v)} for v in values]
    return Knob(queue, title, board.setting(setting) or "unset", steps)


def above(current: float, top: float, step: float) -> list[float]:
    """The multiples of `step` above `current`, up to the first that reaches `top`."""
    return [n * step for n in range(math.floor(current / step + 1e-6) + 1, math.ceil(top / step - 1e-6) + 1)]


def widening(
    current: Resources, ceiling: Resources, short: tuple[str, ...], step: Mapping[str, float]
) -> list[Resources]:
    """Amounts from just above `current` to `ceiling`. Other resources keep their proportion to the short one."""
    lead = short[0] if short else MEMORY
    base = current if current.get(lead) else ceiling
    if not base.get(lead):
        return []
    steps: list[Resources] = [
        {
            name: max(current.get(name, 0), min(most, math.ceil(base.get(name, 0) * amount / base[lead])))
            for name, most in ceiling.items()
        }
        for amount in above(current.get(lead, 0), ceiling.get(lead, 0), step[lead])
    ]
    return [*steps, ceiling] if steps and steps[-1] != ceiling else steps
