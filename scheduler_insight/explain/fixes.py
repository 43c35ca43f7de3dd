"""Plans as fixes: in words, as changes that a script can apply, and smallest first."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from scheduler_insight.domain import wording
from scheduler_insight.domain.board import Board
from scheduler_insight.domain.causes import State
from scheduler_insight.domain.limits import Policy
from scheduler_insight.domain.seat_policy import Cost, Remedy, SeatPolicy
from scheduler_insight.domain.snapshot import Application, Node, Request
from scheduler_insight.domain.verdict import Fix

from .obstacles import Obstacle
from .plans import Plan, Planner, cost_of
from .trial import Effort, OutOfEffort

MOST_FIXES = 4


def find_fixes(board: Board, policy: Policy, app: Application, obstacle: Obstacle, effort: Effort) -> tuple[Fix, ...]:
    """As many as the effort reaches; `effort.left` is below zero if it ran out."""
    planner = Planner(board, policy, app, obstacle, effort)
    plans: list[tuple[Plan, int]] = []
    with suppress(OutOfEffort):
        for plan in planner.plans():
            plans.append((plan, planner.others_started(plan)))
    asked = obstacle.request
    fixes: list[Fix] = []
    offered = []
    for plan, others in sorted(plans, key=lambda found: _weight(found[0], asked)):
        fix = _as_fix(board, policy, app, plan, asked)
        if others:
            risk = (
                f"That first starts {wording.counted(others, 'other application')}, whose requests may take the room."
            )
            fix = replace(fix, summary=f"{fix.summary} {risk}")
        # One that only adds to a smaller fix is no further choice.
        if fix.changes and not any(all(change in fix.changes for change in other.changes) for other in fixes):
            fixes.append(fix)
            offered.append(policy.as_offered(app, plan.terms, fix) if isinstance(policy, SeatPolicy) else fix)
    return tuple(offered[:MOST_FIXES])


def _weight(plan: Plan, asked: Request) -> tuple[int, ...]:
    """Settings disturb nobody; then come repairs, a changed request, others' lost work, and taking a node away."""
    fewer = bool(plan.instead and plan.instead.count != asked.count)
    costs = {cost_of(knob) for knob, _ in plan.turns}
    kinds = [bool(part) for part in (plan.move, plan.end, plan.instead or Cost.REQUEST in costs, plan.restore)]
    return fewer or Cost.LAST_RESORT in costs, *kinds, len(plan.end), len(plan.turns)


def _as_fix(board: Board, policy: Policy, app: Application, plan: Plan, asked: Request) -> Fix:
    parts = list(_parts(board, policy, app, plan, asked))
    *first, last = (words for words, _ in parts or [("", [])])
    sentence = ", and ".join(filter(None, [", ".join(first), last]))
    moves = (policy.move(board.nodes[node].host, partition) for node, partition in plan.move.items())
    commands = [move.command for move in moves if move]
    if isinstance(policy, SeatPolicy):
        commands += policy.commands(app, plan.settings, plan.terms, plan.end)
    return Fix(
        summary=f"{sentence[:1].upper()}{sentence[1:]}.",
        changes=tuple(change for _, changes in parts for change in changes),
        command="\n".join(filter(None, commands)) or None,
        scripted=isinstance(policy, SeatPolicy),
    )


def _parts(
    board: Board, policy: Policy, app: Application, plan: Plan, asked: Request
) -> Iterator[tuple[str, list[dict[str, Any]]]]:
    if hosts := [board.nodes[node].host for node in plan.restore]:
        yield (
            _restoring_words([board.nodes[node] for node in plan.restore]),
            [{"node": host, "action": "restore"} for host in hosts],
        )
    for node, partition in plan.move.items():
        host = board.nodes[node].host
        how = f" {move.how}" if (move := policy.move(host, partition)) and move.how else ""
        words = f"move the idle node {host} to {wording.partition_name(partition)}{how}"
        yield words, [{"node": host, "action": "move", "partition": partition}]
    for knob, step in plan.turns:
        settings = knob.steps[step]
        if isinstance(knob, Remedy) and isinstance(policy, SeatPolicy):
            yield knob.say(settings), [policy.as_change(*item, app, own=knob.own) for item in settings.items()]
            continue
        value = list(settings.values())[-1]
        # -1 stands for no limit.
        words = f"{'change' if '-1' in (knob.current, value) else 'raise'} {knob.title} from {knob.current} to {value}"
        yield words, [{"setting": name, "value": value} for name, value in settings.items()]
    if plan.instead:
        yield _request_part(plan.instead, asked)
    if plan.end:
        holders = [board.standing_for(id_) for id_ in plan.end]
        yield _ending_words(holders, with_command=isinstance(policy, SeatPolicy)), [{"end": sorted(plan.end)}]


def _restoring_words(nodes: list[Node]) -> str:
    words = f"bring back {wording.listing([node.host for node in nodes])}"
    if not (meant := [node.host for node in nodes if node.taken_out]):
        return words
    who = "it was" if len(nodes) == 1 else f"{wording.listing(meant)} {'was' if len(meant) == 1 else 'were'}"
    return f"{words}, unless {who} taken out of service for good"


def _ending_words(holders: list[Application], *, with_command: bool) -> str:
    """One that has not started will not end by itself."""

    def named(state: State) -> str:
        return wording.listing([_named(app) for app in holders if app.state == state])

    running, waiting = named(State.RUNNING), named(State.WAITING)
    ending = f"wait for {running} to end" + f" or delete {'them' if len(holders) > 1 else 'it'}" * with_command
    return ", and ".join(filter(None, [running and ending, waiting and f"withdraw {waiting}"]))


def _named(app: Application) -> str:
    """The tasks of an array share a name."""
    return f"{app.name} {app.id} ({app.user})" if app.array else f"{app.name or app.id} ({app.user})"


def _request_part(instead: Request, asked: Request) -> tuple[str, list[dict[str, Any]]]:
    verb = "submit it again" if asked.master else "ask"
    if smaller := {name: amount for name, amount in instead.size.items() if amount != asked.size[name]}:
        sizes = f"{wording.amounts(smaller)} instead of {wording.amounts(asked.size, smaller)}"
        words = f"{verb} with a master of {sizes}" if asked.master else f"{verb} for containers of {sizes}"
        return words, [{"request": smaller}]
    if instead.count != asked.count:
        words = f"settle for {instead.count} of the {asked.count} containers, which is all that there is room for"
        return words, [{"request": {"containers": instead.count}}]
    if instead.partition != asked.partition:
        return f"{verb} in the default partition", [{"request": {"partition": ""}}]
    return f"{verb} without ruling out any node", [{"request": {"nodes": "any"}}]
