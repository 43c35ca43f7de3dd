"""What each host can do for one pending job. A host is judged by its queue instance that comes nearest."""

from collections.abc import Callable, Sequence

from scheduler_insight.domain.causes import Cause
from scheduler_insight.domain.resources import SLOTS
from scheduler_insight.explain import node_fits as fits
from scheduler_insight.explain.node_fits import Fit, NodeFit, NodeFits

from ..limits import exclusions
from ..limits.instances import SLACK, Consumption, Exclusion, Pool, QueueInstance, Room, Scope, by_node
from ..limits.states import MEANINGS
from .candidates import LASTING_EXCLUSIONS, Candidates, only
from .reservations import ahead_of, room_from

NOT_ASKED_FOR = NodeFit(Fit.RULED_OUT, "Has no queue that the job asks for")
RESERVED = NodeFit(Fit.RESERVED, "Has room, but the job would run into a reservation")
BY_KIND = {
    exclusions.ACCESS: "An access list or a project list keeps the job out",
    exclusions.PE_LIST: "The job's parallel environment is not in the queue's pe_list",
    "qtype": "The queue's qtype has no BATCH",
}


def node_fits(candidates: Candidates) -> NodeFits:
    requirements, hosts = candidates.requirements, _Hosts(candidates)
    hosts.exclude(Cause.PLACEMENT)
    hosts.exclude(*LASTING_EXCLUSIONS)
    hosts.need(only(candidates.cap, _is_local), lambda short: fits.too_small(pool.resource for pool in short))
    hosts.exclude(Cause.NODE_UNAVAILABLE)
    hosts.need(only(candidates.free, _is_local), lambda short: fits.too_full(pool.resource for pool in short))
    hosts.exclude(Cause.NO_NODE_FITS)
    hosts.need(candidates.free, _limited)
    hosts.need(room := room_from(candidates, 0, ahead_of(candidates)), lambda short: RESERVED)
    rest = _of_the_rest(candidates, hosts.left, room)
    for instances in by_node(hosts.left):
        needs_others = rest == fits.HAS_ROOM and not candidates.fits(instances, room)
        hosts.found[instances[0].node] = fits.HAS_ROOM_WITH_OTHERS if needs_others else rest
    notes = [f"{requirements.part} The map is for that task alone."] if requirements.part else []
    if environment := requirements.facts.get("parallel_environment"):
        notes.append(f"The map is for the parallel environment {environment}.")
    return NodeFits(hosts.found, tuple(notes))


class _Hosts:
    """Each test drops queue instances. A host keeps the reason for which it lost its last one."""

    def __init__(self, candidates: Candidates) -> None:
        self._candidates = candidates
        self.left = list(candidates.requirements.instances)
        self.found = {
            id_: NOT_ASKED_FOR if node.instances else NodeFit(Fit.RULED_OUT, "Has no queue")
            for id_, node in candidates.cluster.nodes.items()
        }

    def exclude(self, *causes: Cause) -> None:
        kept = []
        for instance in self.left:
            if exclusion := next((one for one in instance.exclusions if one.cause in causes), None):
                self.found[instance.node] = _excluded(exclusion)
            else:
                kept.append(instance)
        self.left = kept

    def need(self, room: Room, describe: Callable[[list[Pool]], NodeFit]) -> None:
        candidates = self._candidates
        kept = candidates.roomy(self.left, room)
        passed = {instance.id for instance in kept}
        for instance in (one for one in self.left if one.id not in passed):
            uses = instance.consumptions
            short = [use.pool for use in uses if room(use.pool) + SLACK < candidates.need_on_a_node(use)]
            self.found[instance.node] = describe(short)
        self.left = kept


def _of_the_rest(candidates: Candidates, instances: Sequence[QueueInstance], room: Room) -> NodeFit:
    """Of the hosts that each have room for the least that the job puts on one."""
    if any(one.cause != Cause.HELD for one in candidates.job_exclusions):
        return NodeFit(Fit.RULED_OUT, "No host can meet the job's request as it is written")
    if candidates.fits(instances, room):
        return fits.HAS_ROOM
    if not candidates.fits(instances, only(candidates.free, _is_local)):
        return fits.TOO_FEW
    if candidates.fits(instances, candidates.free):
        return RESERVED
    short = candidates.short(instances, only(candidates.free, lambda pool: not _is_local(pool)))
    return _limited([one.what.pool for one in short if isinstance(one.what, Consumption)])


def _is_local(pool: Pool) -> bool:
    """Room on the host itself, as against a quota or what the whole cluster shares."""
    return pool.cause is None and pool.scope != Scope.CLUSTER


def _limited(short: Sequence[Pool]) -> NodeFit:
    pool = next((one for one in short if not _is_local(one)), None)
    if not pool:
        return fits.limited(f"a limit leaves the job too few {SLOTS}")
    if pool.cause is None:
        return fits.limited(f"the cluster has too little {pool.resource} free")
    return fits.limited(f"a limit stops the job: {pool.title}")


def _excluded(exclusion: Exclusion) -> NodeFit:
    resource = exclusion.facts.get("resource", "")
    if exclusion.cause == Cause.NODE_UNAVAILABLE:
        return NodeFit(Fit.DOWN, f"The queue is {MEANINGS[exclusion.kind]} ({exclusion.kind})")
    if exclusion.cause == Cause.NO_NODE_FITS:
        return NodeFit(Fit.FULL, f"The measured {resource} does not meet the request now")
    if exclusion.cause == Cause.PLACEMENT:
        return NodeFit(Fit.RULED_OUT, f"Does not match the job's {exclusion.text}")
    if exclusion.kind.startswith(exclusions.FORCED):
        return NodeFit(Fit.RULED_OUT, f"Only for jobs that ask for {resource}")
    if rule := exclusion.facts.get("rule"):
        return NodeFit(Fit.RULED_OUT, f"Quota rule {rule} does not allow the {resource} that the job asks for")
    return NodeFit(Fit.RULED_OUT, BY_KIND.get(exclusion.kind, f"Does not offer the {resource} that the job asks for"))
