"""Roles as queues, with their weights and quota."""

from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from scheduler_insight.domain import resources, wording
from scheduler_insight.domain.resources import Resources
from scheduler_insight.domain.snapshot import Application, Queue, Share

from .holdings import Piece, summed
from .master import Replies
from .metrics import Figures
from .notes import RoleNote, lineage
from .payload import Amounts, Quota, amounts, our_name, own_name, rounded


def read_roles(
    replies: Replies,
    figures: Figures,
    pieces: Iterable[Piece],
    subscribed: Iterable[str],
    before: Mapping[str, RoleNote],
    kept: Mapping[str, RoleNote],
) -> dict[str, RoleNote]:
    """Weights, quota and filters that could not be read stay as they were last seen."""
    used = summed((above, piece.amounts) for piece in pieces for above in lineage(piece.role))
    roles = {
        name: replace(role, consumed=rounded(resources.add(used.get(name, {}), role.idle_reserved)))
        for name, role in (kept if replies.roles else before).items()
    }
    for role in replies.roles.roles if replies.roles else ():
        quota = role.quota or Quota()
        consumed = used.get(role.name, {}) if quota.consumed is None else amounts(quota.consumed)
        roles[role.name] = RoleNote(
            weight=role.weight,
            guarantee=amounts(quota.guarantee),
            # Before 1.9 one number was both.
            limit=_limit(quota.guarantee if quota.consumed is None else quota.limit),
            consumed=consumed,
            idle_reserved=rounded(resources.subtract(consumed, used.get(role.name, {}))),
        )
    for info in replies.quotas.infos if replies.quotas else ():
        both = amounts(info.guarantee)
        known = roles.get(info.role, RoleNote())
        roles[info.role] = replace(known, guarantee=both, limit=both, consumed=used.get(info.role, {}))
    names = {above for role in (*roles, *used, *subscribed) for above in lineage(role)}
    filters = figures.filters if figures.read else {name: role.filters for name, role in before.items()}
    return {name: replace(roles.get(name, RoleNote()), filters=filters.get(name, 0)) for name in sorted(names)}


def _limit(given: Amounts) -> Resources:
    """A limit of zero is a limit."""
    return {our_name(name): amount for name, amount in given.items() if not isinstance(amount, str)}


def as_queues(roles: Mapping[str, RoleNote], frameworks: Iterable[Application], total: Resources) -> dict[str, Queue]:
    parts = [(role, app.user, held) for app in frameworks for role, held in app.held_in.items()]
    used = summed((above, held) for role, _, held in parts for above in lineage(role))
    parents = {name: name.rpartition("/")[0] for name in roles}
    inner = set(parents.values())
    return {
        name: Queue(
            path=name,
            parent=parents[name],
            leaf=name not in inner,
            shares={"": Share(guaranteed=role.guarantee, maximum={**total, **role.limit}, used=used.get(name, {}))},
            users={
                user: {"": Share(used=held)}
                for user, held in summed((user, held) for of, user, held in parts if of == name).items()
            },
        )
        for name, role in roles.items()
    }


def as_settings(roles: Mapping[str, RoleNote]) -> dict[str, str]:
    settings = {f"{name}.weight": wording.number(role.weight) for name, role in roles.items() if role.weight != 1}
    for name, role in roles.items():
        for kind, quota in (("guarantees", role.guarantee), ("limits", role.limit)):
            settings |= {quota_setting(name, kind, resource): f"{most:.15g}" for resource, most in quota.items()}
    return settings


def quota_setting(role: str, kind: str, resource: str) -> str:
    return f"{role}.{kind}.{own_name(resource)}"
