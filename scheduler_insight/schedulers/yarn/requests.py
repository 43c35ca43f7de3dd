"""An application's `resourceRequests`, where one demand is repeated for each host, each rack and `*`."""

from collections import defaultdict
from collections.abc import Mapping

from scheduler_insight.domain import regex
from scheduler_insight.domain.snapshot import Node, Request

from .payload import Payload, flag, items, listed, name_of, resource, text, whole

TAG_CONSTRAINT = regex.compile(r"(in|notin),node,([\pL\pN_.-]+)")


def read_requests(report: Payload, nodes: Mapping[str, Node], *, master: bool, labelled: bool) -> tuple[Request, ...]:
    demands: defaultdict[tuple[int, int], list[Payload]] = defaultdict(list)
    for row in items(report, "resourceRequests"):
        if whole(row.get("numContainers")) > 0:
            priority = row.get("priority")
            # 2.8 wraps the priority in an object.
            rank = whole(priority.get("priority") if isinstance(priority, dict) else priority)
            demands[rank, whole(row.get("allocationRequestId"))].append(row)
    counts: dict[tuple[object, ...], tuple[Payload, tuple[str, ...], int]] = {}
    for _, rows in sorted(demands.items()):
        anywhere = next((row for row in rows if row.get("resourceName", "*") == "*"), None)
        if anywhere and (size := resource(anywhere.get("capability"))):
            places = _places(anywhere, rows)
            like = (
                *size.items(),
                places,
                *(text(anywhere.get(k)) for k in ("nodeLabelExpression", "placementConstraint")),
            )
            counts[like] = (
                anywhere,
                places,
                whole(anywhere["numContainers"]) + (counts[like][2] if like in counts else 0),
            )
    return tuple(
        Request(
            size=resource(row["capability"]),
            count=count,
            partition=name_of(row.get("nodeLabelExpression")) if labelled else "",
            master=master,
            places=places,
            barred=_barred(row, nodes),
            constraint=text(row.get("placementConstraint")),
            one_per_node=_spreads(row),
        )
        for row, places, count in counts.values()
    )


def _places(anywhere: Payload, rows: list[Payload]) -> tuple[str, ...]:
    if flag(anywhere.get("relaxLocality", True)):
        return ()
    named = {name_of(row.get("resourceName", "*")): flag(row.get("relaxLocality")) for row in rows}
    return tuple(sorted(name for name, relaxed in named.items() if name != "*" and (relaxed or name[:1] != "/")))


def _tag_constraint(row: Payload) -> regex.Match | None:
    constraint = text(row.get("placementConstraint"))
    return TAG_CONSTRAINT.fullmatch(constraint) if constraint else None


def _barred(row: Payload, nodes: Mapping[str, Node]) -> tuple[str, ...]:
    """For the plain tag constraints. The nodes that others rule out are learnt from the scheduler's activities."""
    if not (found := _tag_constraint(row)):
        return ()
    return tuple(sorted(node.id for node in nodes.values() if bool(node.tags.get(found[2])) == (found[1] == "notin")))


def _spreads(row: Payload) -> bool:
    found = _tag_constraint(row)
    return bool(found and found[1] == "notin" and found[2] in listed(row.get("allocationTags")))
