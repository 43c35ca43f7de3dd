"""What goes with a local rule when it is removed, so that no edit is left that names it."""

from itertools import pairwise

from msgspec.structs import replace

from scheduler_insight.schedulers import SCHEDULERS

from . import layers
from .checks import has_condition, problems
from .layers import EVERYWHERE, Edit, Edits


def after_removals(old: Edits, new: Edits) -> Edits:
    """The new edits, without each cluster's edit of a removed rule, and with all other rules in their old order."""
    removed = {
        key
        for (cluster, key), edit in old.items()
        if cluster == EVERYWHERE and not layers.entry_of(edit.scheduler, key, new)
    }
    kept = {(of, key): edit for (of, key), edit in new.items() if key not in removed or _stands_alone(key, of, new)}
    unplaced = {
        (cluster, edit.scheduler)
        for (cluster, key), edit in kept.items()
        if layers.placed_before(key, cluster, old) == edit.before != layers.placed_before(key, cluster, kept)
    }
    for cluster, kind in sorted(unplaced):
        _keep_order(kept, cluster, kind, list(layers.entries(kind, old, cluster)))
    return {place: edit for place, edit in kept.items() if not edit.changes_nothing}


def _stands_alone(key: str, cluster: str, edits: Edits) -> bool:
    """A cluster may have had a whole rule of its own under that key."""
    kind = edits[cluster, key].scheduler
    entry = layers.entry_of(kind, key, edits, cluster)
    return bool(entry and has_condition(entry.rule) and not problems(entry.rule, SCHEDULERS[kind]))


def _keep_order(edits: dict[tuple[str, str], Edit], cluster: str, kind: str, order: list[str]) -> None:
    """Each rule whose place came from a removed one, however indirectly, is put before the rule that followed it."""
    existing = layers.entries(kind, edits, cluster)
    moves = {key: edit.before for (of, key), edit in edits.items() if of == cluster and key in existing and edit.before}
    affected = {key for key, before in moves.items() if before not in existing}
    while more := {key for key, before in moves.items() if before in affected} - affected:
        affected |= more
    latest = max(edit.moved for edit in edits.values())
    for key, following in reversed(list(pairwise([*(key for key in order if key in existing), ""]))):
        if key in affected:
            latest += 1
            edits[cluster, key] = replace(edits[cluster, key], before=following, moved=latest)
