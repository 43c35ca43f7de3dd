"""The Capacity Scheduler's limits, with the arithmetic of Hadoop 3.4."""

import math
import re
import shlex
from collections.abc import Iterator
from typing import Any

from scheduler_insight.domain import resources
from scheduler_insight.domain.board import HELD, MASTERS, Account, Board, arrival
from scheduler_insight.domain.causes import Cause
from scheduler_insight.domain.limits import Gate, Kept, Knob, Limit
from scheduler_insight.domain.resources import MEMORY, NOTHING, VCORES, Resources
from scheduler_insight.domain.snapshot import Application, Request, Snapshot
from scheduler_insight.schedulers.yarn import names
from scheduler_insight.schedulers.yarn.names import capacity_key
from scheduler_insight.schedulers.yarn.payload import number

from . import capacity_knobs, shares
from .common import Form, YarnPolicy, measured

DEFAULTS = {names.AM_PERCENT: 0.1, names.USER_FACTOR: 1, names.USER_PERCENT: 100}
TOLD_USER_CAP = re.compile(r"User's AM resource limit exceeded.*of the queue = <memory:(\d{1,15}), vCores:(\d{1,9})")
# Keeps a product such as 0.07 x 102400 from being rounded up past the step that it equals.
ROUNDING = 1e-6


class CapacityPolicy(YarnPolicy):
    charges_reservations = True

    def __init__(self, snapshot: Snapshot) -> None:
        super().__init__(snapshot)
        if "Dominant" in snapshot.settings.get(names.CALCULATOR, ""):
            self.counted = self.every_resource()
        self._steps = {name: self.step(name) for name in self.counted}

    def limits(self, board: Board, application: Application, request: Request) -> list[Limit]:
        if application.queue not in self.snapshot.queues:
            return []
        found = list(self.running_caps(board, application))
        if request.master and application.id not in board.activated:
            found += self._master_shares(board, application, request)
        maxima = list(self._maxima(board, application, request))
        # A queue at its maximum is refused before its users are looked at; one that is nearly there, after.
        reached = [limit for limit in maxima if limit.short and not resources.fits(self._steps, self._left(limit))]
        nearly = [limit for limit in maxima if limit not in reached]
        return [*found, *reached, self._user_limit(board, application, request), *nearly]

    def kept(self, board: Board, application: Application, request: Request) -> Kept | None:
        if application.queue not in self.snapshot.queues or application.id in board.reserved:
            return None
        return self._reservations(board, application, request) or self._blocked_line(board, application, request)

    def knobs(self, board: Board, limit: Limit, application: Application) -> list[Knob]:
        return capacity_knobs.knobs(board, limit, self._steps) or super().knobs(board, limit, application)

    def rank(self, board: Board, application: Application) -> tuple[Any, ...]:
        """The queue that has used least of its guarantee goes first, at each level."""
        partition = board.pending[application.id][0].partition
        branch = tuple(self._fullness(board, path, partition) for path in reversed(board.lineage(application.queue)))
        return application.id not in board.reserved, branch, self._place_in_line(board, application)

    def move_command(self, host: str, partition: str) -> str | None:
        return shlex.join(["yarn", "rmadmin", "-replaceLabelsOnNode", f"{host}={partition}"])

    def queue_request_caps(self, board: Board, path: str) -> list[tuple[Resources, str]]:
        keys = {name: capacity_key(path, key) for name, key in names.QUEUE_MAXIMUM.items()}
        # A queue without a value of its own reports the cluster's.
        return [
            ({name: number(value)}, key)
            for name, key in keys.items()
            if (value := board.setting(key)) and value != self.snapshot.settings.get(names.MAXIMUM[name])
        ]

    def settable(self, name: str) -> Form | None:
        return capacity_knobs.form_of(name, self.snapshot) or super().settable(name)

    def settable_hint(self) -> str:
        return f"One that can is {capacity_key(max(self.snapshot.queues, key=len), 'maximum-capacity')}."

    # Queue maxima

    def _maxima(self, board: Board, app: Application, request: Request) -> Iterator[Limit]:
        """From the top down, and only where a queue allows less than its parent does."""
        partition = request.partition
        *below_root, root = board.lineage(app.queue)
        above = shares.maximum(board, root, partition)
        if not above:
            # No queue has a capacity on the partition, which is best said of the application's own.
            above, below_root = board.total(partition), below_root[:1]
        for path in reversed(below_root):
            cap = resources.only(shares.maximum(board, path, partition), self.counted)
            if not resources.fits(resources.only(above, self.counted), cap):
                yield measured(
                    board,
                    Cause.QUEUE_LIMIT,
                    Account(HELD, path, "", partition),
                    cap,
                    request.size,
                    title="Queue maximum",
                    setting=capacity_key(path, "maximum-capacity", partition),
                    less=board.reserved.get(app.id, {}).get(partition, NOTHING),
                )
            above = cap

    def _left(self, limit: Limit) -> Resources:
        return resources.subtract(limit.cap, limit.used)

    def _headroom(self, board: Board, path: str, partition: str) -> Resources:
        """What a queue may still take before it, an ancestor or the partition is full."""
        room: Resources = dict.fromkeys(self.counted, math.inf)
        for above in board.lineage(path):
            cap = self._rounded(shares.maximum(board, above, partition), math.floor)
            room = resources.least(room, resources.subtract(cap, board.used(Account(HELD, above, "", partition))))
        return room

    # Application masters

    def _master_shares(self, board: Board, app: Application, request: Request) -> Iterator[Limit]:
        path, partition = app.queue, request.partition
        account = Account(MASTERS, path, "", partition)
        queue_cap = self._master_cap(board, path, partition)
        # The first master of a queue is let in, however large.
        alone = board.used(account).get(MEMORY, 0) <= 0
        caps = (
            (account, queue_cap, "AM share", capacity_key(path, names.AM_PERCENT, partition)),
            (
                account._replace(user=app.user),
                self._user_master_cap(board, app, partition, queue_cap),
                f"AM share of {app.user}",
                capacity_key(path, names.USER_FACTOR),
            ),
        )
        # A user's share that equals the queue's is no limit of its own.
        for whose, cap, title, setting in caps[: 1 if resources.fits(queue_cap, caps[1][1]) else 2]:
            yield measured(
                board,
                Cause.AM_LIMIT,
                whose,
                cap,
                request.size,
                title=title,
                purpose="for application masters",
                setting=setting,
                gate=Gate.ACTIVATION,
                waived=alone,
            )

    def _master_cap(self, board: Board, path: str, partition: str) -> Resources:
        """The scheduler works this out anew only when queues are refreshed, nodes change or the queue's jobs do."""
        if (key := ("masters", path, partition)) not in board.memo:
            base = resources.only(shares.guarantee(board, path, partition), self.counted)
            if not partition:
                reach = resources.add(self._headroom(board, path, ""), board.used(Account(HELD, path)))
                base = resources.only(reach, self.counted) if resources.fits(base, reach) else base
            cap = self._rounded(resources.scale(base, self._am_percent(board, path, partition)), math.ceil)
            reported = shares.seen(board, path, partition).master_cap
            if reported is not None and not _recalculated(board):
                reported = resources.only(reported, self.counted)
                cap = resources.least(cap, reported) if board.changes.end else reported
            board.memo[key] = cap
        found: Resources = board.memo[key]
        return found

    def _user_master_cap(self, board: Board, app: Application, partition: str, queue_cap: Resources) -> Resources:
        path = app.queue
        told = TOLD_USER_CAP.search(app.diagnostics)
        if told and not _recalculated(board) and not board.changes.end:
            return resources.least(queue_cap, {MEMORY: int(told[1]), VCORES: int(told[2])})
        factor = self._number(board, path, names.USER_FACTOR)
        users = len({waiter.user for waiter in board.waiting_in(path) if waiter.id in board.admitted} | {app.user})
        part = max(self._number(board, path, names.USER_PERCENT) / 100, 1 / users)
        times = 1 if factor == -1 else factor * min(part * self._weight(board, path, app.user), 1)
        cap = resources.scale(
            shares.guarantee(board, path, partition), self._am_percent(board, path, partition) * times
        )
        return self._pick(min, board, partition, self._rounded(cap, math.ceil), queue_cap)

    def _am_percent(self, board: Board, path: str, partition: str) -> float:
        own = board.setting(capacity_key(path, names.AM_PERCENT, partition))
        return number(own) if own else self._number(board, path, names.AM_PERCENT)

    # Users

    def _user_limit(self, board: Board, app: Application, request: Request) -> Limit:
        path, partition = app.queue, request.partition
        guaranteed = resources.only(shares.guarantee(board, path, partition), self.counted)
        base = self._pick(max, board, partition, guaranteed, self._steps)
        consumed = self._rounded(board.used(Account(HELD, path, "", partition)), math.ceil)
        below = self._size(board, partition, consumed) < self._size(board, partition, base)
        current = base if below else resources.add(consumed, self._steps)

        active = {waiter.user for waiter in board.waiting_in(path) if waiter.id in board.activated} | {app.user}
        in_use = resources.total([self._steps, *(board.used(Account(HELD, path, user, partition)) for user in active)])
        even = resources.scale(in_use, 1 / (sum(self._weight(board, path, user) for user in active) or 1))
        floor = resources.scale(current, self._number(board, path, names.USER_PERCENT) / 100)
        share = self._pick(max, board, partition, even, floor)

        factor = self._number(board, path, names.USER_FACTOR)
        if factor == -1 or not resources.positive(guaranteed):
            most = self._rounded(shares.maximum(board, path, partition), math.floor)
        else:
            most = {name: math.floor(amount * factor + ROUNDING) for name, amount in base.items()}
        limit = self._pick(min, board, partition, share, most)
        weighted = resources.scale(self._rounded(limit, math.ceil), self._weight(board, path, app.user))
        cap = self._rounded(weighted, math.floor)

        account = Account(HELD, path, app.user, partition)
        used = board.used(account)
        net = resources.subtract(used, board.reserved.get(app.id, {}).get(partition, NOTHING))
        # Only use above the limit blocks, so the last container can overshoot it.
        over = self._size(board, partition, net) > self._size(board, partition, cap)
        return Limit(
            cause=Cause.USER_LIMIT,
            account=account,
            title=f"User {app.user}",
            cap=cap,
            used=used,
            asked=request.size,
            short=resources.lacking(resources.only(net, self.counted), cap) if over else (),
            setting=capacity_key(path, names.USER_FACTOR if limit is most else names.USER_PERCENT),
        )

    def _weight(self, board: Board, path: str, user: str) -> float:
        return number(board.setting(capacity_key(path, f"user-settings.{user}.weight")), 1)

    # Room that is kept for others

    def _reservations(self, board: Board, app: Application, request: Request) -> Kept | None:
        """A reservation counts as use of the partition, whichever node it is on."""
        partition = request.partition
        owners = {id_: parts[partition] for id_, parts in board.reserved.items() if partition in parts}
        asked = resources.only(request.size, self.counted)
        if not owners or resources.fits(asked, self._headroom(board, board.lineage(app.queue)[-1], partition)):
            return None
        return Kept(tuple(owners), resources.total(owners.values()), "holds a reservation on it")

    def _blocked_line(self, board: Board, app: Application, request: Request) -> Kept | None:
        """A request too large for its queue's headroom stops those behind it, and keeps that room from siblings."""
        partition, asked = request.partition, resources.only(request.size, self.counted)
        reason = "is ahead in line with a request that does not fit yet"
        head = self._stuck_head(board, app.queue, partition)
        if head and self._place_in_line(board, head) < self._place_in_line(board, app):
            return self._kept_for([head], board, self._headroom(board, app.queue, partition), reason)
        lineage = board.lineage(app.queue)
        stuck = {leaf: found for leaf in board.waiters if (found := self._stuck_head(board, leaf, partition))}
        withheld: Resources = NOTHING
        heads: list[Application] = []
        for parent, own in zip(reversed(lineage), reversed(lineage[:-1]), strict=False):
            for leaf, head in stuck.items():
                branch = next((p for p in board.lineage(leaf) if self.snapshot.queues[p].parent == parent), own)
                if self._fullness(board, branch, partition) < self._fullness(board, own, partition):
                    withheld = resources.add(withheld, resources.positive(self._headroom(board, leaf, partition)))
                    heads.append(head)
            if heads and not resources.fits(
                asked, resources.subtract(self._headroom(board, parent, partition), withheld)
            ):
                return self._kept_for(heads, board, withheld, reason)
        return None

    def _kept_for(self, heads: list[Application], board: Board, amount: Resources, reason: str) -> Kept:
        maxima = self._maxima(board, heads[0], board.pending[heads[0].id][0])
        return Kept(tuple(head.id for head in heads), amount, reason, next((m for m in maxima if m.short), None))

    def _stuck_head(self, board: Board, leaf: str, partition: str) -> Application | None:
        if leaf not in self.snapshot.queues:
            return None
        room = self._headroom(board, leaf, partition)
        if not resources.fits(self._steps, room):
            return None
        stuck = [
            app
            for app in board.waiting_in(leaf)
            if app.id in board.activated
            and app.id not in board.reserved
            and (first := board.pending[app.id][0]).partition == partition
            and not resources.fits(resources.only(first.size, self.counted), room)
        ]
        stuck.sort(key=lambda app: self._place_in_line(board, app))
        return next((app for app in stuck if not self._user_limit(board, app, board.pending[app.id][0]).short), None)

    # Arithmetic

    def _fullness(self, board: Board, path: str, partition: str) -> tuple[float, float, str]:
        guaranteed = self._size(board, partition, shares.guarantee(board, path, partition))[0]
        used = self._size(board, partition, board.used(Account(HELD, path, "", partition)))[0]
        return used / guaranteed if guaranteed else math.inf, -guaranteed, path

    def _place_in_line(self, board: Board, app: Application) -> tuple[Any, ...]:
        fair = board.setting(capacity_key(app.queue, "ordering-policy")) == "fair"
        held = app.holding.get(MEMORY, 0) + board.granted.get(app.id, NOTHING).get(MEMORY, 0) if fair else 0
        return held, arrival(app)

    def _size(self, board: Board, partition: str, amounts: Resources) -> list[float]:
        """Amounts compare by their largest share of the partition, then by the next."""
        total = board.total(partition)
        return sorted((amounts.get(name, 0) / (total.get(name) or 1) for name in self.counted), reverse=True)

    def _pick(self, choose: Any, board: Board, partition: str, *options: Resources) -> Resources:
        picked: Resources = choose(options, key=lambda amounts: self._size(board, partition, amounts))
        return picked

    def _rounded(self, amounts: Resources, direction: Any) -> Resources:
        nudge = ROUNDING if direction is math.floor else -ROUNDING
        return {name: direction(amounts.get(name, 0) / step + nudge) * step for name, step in self._steps.items()}

    def _number(self, board: Board, path: str, name: str) -> float:
        return number(board.setting(capacity_key(path, name)), DEFAULTS[name])


def _recalculated(board: Board) -> bool:
    return bool(board.changes.settings) or board.totals != board.seen_totals
