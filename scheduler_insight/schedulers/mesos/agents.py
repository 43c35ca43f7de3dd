"""Agents as nodes. A node is a host and port, so it keeps its history when its agent gets a new id."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from scheduler_insight.domain import resources
from scheduler_insight.domain.resources import Resources
from scheduler_insight.domain.snapshot import Node

from .holdings import Piece, summed, take
from .master import Replies
from .notes import UNRESERVED, AgentNote
from .payload import Agent, Maintenance, amounts, region_of, rounded

ACTIVE, DEACTIVATED, DISCONNECTED = "ACTIVE", "DEACTIVATED", "DISCONNECTED"
UNREACHABLE, MAINTENANCE, AWAITED = "UNREACHABLE", "IN MAINTENANCE", "AWAITED"
SCHEDULED = "Its machine is scheduled for maintenance. It is offered until the machine is taken down."


def read_agents(
    replies: Replies, pieces: Iterable[Piece], before: Mapping[str, Node], kept: Mapping[str, AgentNote]
) -> tuple[dict[str, Node], dict[str, AgentNote]]:
    state, maintenance = replies.state, replies.maintenance or Maintenance()
    scheduled = {machine.id.hostname or machine.id.ip for machine in maintenance.draining_machines}
    on: defaultdict[str, list[Piece]] = defaultdict(list)
    for piece in pieces:
        on[piece.agent].append(piece)
    # Old agents state neither their use nor what of theirs is on offer.
    offered = summed((o.slave_id, amounts(o.resources, revocable=True)) for f in state.frameworks for o in f.offers)
    nodes: dict[str, Node] = {}
    notes = {}
    for agent in sorted(state.slaves, key=lambda agent: (not agent.active, agent.id)):
        id_ = _node_id(agent) if _node_id(agent) not in nodes else f"{agent.hostname}:{agent.id}"
        used = _used(agent, on[agent.id], revocable=True)
        on_offer = offered.get(agent.id, {}) if agent.used_resources is None else {}
        nodes[id_] = Node(
            id=id_,
            host=agent.hostname,
            up=(word := _state(agent)) == ACTIVE,
            scheduler_state=word,
            rack=str(agent.attributes.rack) if agent.attributes else "",
            total=amounts(agent.resources, revocable=True),
            used=rounded(resources.add(used, amounts(agent.offered_resources, revocable=True) or on_offer)),
            containers=sum(piece.is_task for piece in on[agent.id]),
            health=SCHEDULED if agent.hostname in scheduled else "",
        )
        notes[agent.id] = AgentNote(
            node=id_,
            idle=_idle(agent, on[agent.id]),
            remote=region_of(agent.domain) not in ("", region_of(state.domain)),
            capabilities=None if agent.capabilities is None else tuple(agent.capabilities),
        )
    for agent_id, note in kept.items():
        # An agent that has come back under a new id has taken over the node.
        if note.node not in nodes:
            nodes[note.node], notes[agent_id] = before[note.node], note
    return nodes | _absent(replies, nodes, before), notes


def _node_id(agent: Agent) -> str:
    return f"{agent.hostname}:{agent.port or agent.pid.rpartition(':')[2]}"


def _state(agent: Agent) -> str:
    if agent.drain_info:
        return agent.drain_info.state
    return DEACTIVATED if agent.deactivated else ACTIVE if agent.active else DISCONNECTED


def _used(agent: Agent, pieces: list[Piece], *, revocable: bool) -> Resources:
    if agent.used_resources is not None:
        return amounts(agent.used_resources, revocable=revocable)
    return resources.total(piece.with_revocable if revocable else piece.amounts for piece in pieces)


def _idle(agent: Agent, pieces: list[Piece]) -> dict[str, Resources]:
    pools = {role: amounts(reserved) for role, reserved in agent.reserved_resources.items()}
    pools[UNRESERVED] = rounded(resources.subtract(amounts(agent.resources), resources.total(pools.values())))
    for piece in sorted(pieces, key=lambda piece: piece.reservations is None):
        for role, part in (piece.reservations or {piece.role: piece.amounts}).items():
            take(pools, role, resources.only(part, piece.amounts) if piece.reservations else part)
    # The use of frameworks that the collector may not see.
    seen = resources.total(piece.amounts for piece in pieces)
    take(pools, UNRESERVED, rounded(resources.subtract(_used(agent, pieces, revocable=False), seen)))
    return {role: idle for role, idle in pools.items() if idle}


def _absent(replies: Replies, listed: Mapping[str, Node], before: Mapping[str, Node]) -> dict[str, Node]:
    """The master lists no unreachable agent, and only counts them. So they are those that were here before."""
    state, missing = replies.state, [node for node in before.values() if node.id not in listed]
    found = {}
    for agent in state.recovered_slaves or ():
        known = before.get(id_ := _node_id(agent)) or Node(id=id_, host=agent.hostname, up=False)
        found[id_] = _down(known, AWAITED)
    for machine in replies.maintenance.down_machines if replies.maintenance else ():
        host = machine.hostname or machine.ip
        for node in [node for node in missing if node.host == host] or [Node(id=host, host=host, up=False)]:
            found[node.id] = _down(node, MAINTENANCE)
    if replies.maintenance is None:
        found |= {node.id: node for node in missing if node.scheduler_state == MAINTENANCE}
    lost = [node for node in missing if node.id not in found and node.scheduler_state != MAINTENANCE]
    lost.sort(key=lambda node: (node.scheduler_state != UNREACHABLE, node.scheduler_state != DISCONNECTED))
    found |= {node.id: _down(node, UNREACHABLE) for node in lost[: int(state.unreachable_slaves)]}
    return {id_: node for id_, node in found.items() if id_ not in listed}


def _down(node: Node, word: str) -> Node:
    return replace(node, up=False, scheduler_state=word, used={}, containers=0, health="")
