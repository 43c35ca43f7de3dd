"""Discrepancies and resource-hours as they read."""

from scheduler_insight.domain import wording
from scheduler_insight.domain.resources import MEMORY

from .audit import Kind

TITLES = {
    Kind.APPLICATIONS_QUEUE: "Queue and applications disagree",
    Kind.APPLICATIONS_NODES: "Nodes and applications disagree",
    Kind.QUEUES_NODES: "Queues and nodes disagree",
    Kind.OVER_RELEASE: "More released than held",
    Kind.NODE_GONE: "Held on a node that is gone",
    Kind.OVER_CAPACITY: "Use above capacity",
    Kind.PUBLISHED_SHARE: "The scheduler states another share",
}
SIDES = {
    Kind.APPLICATIONS_QUEUE: ("applications", "queue"),
    Kind.APPLICATIONS_NODES: ("applications", "nodes"),
    Kind.QUEUES_NODES: ("queues", "nodes"),
    Kind.OVER_RELEASE: ("held", "accounted"),
    Kind.NODE_GONE: ("held", "accounted"),
    Kind.OVER_CAPACITY: ("used", "capacity"),
    Kind.PUBLISHED_SHARE: ("ours", "published"),
}
SENTENCES = {
    Kind.APPLICATIONS_QUEUE: "Applications of {place} hold {left} in {partition}, but it accounts for {right}.",
    Kind.APPLICATIONS_NODES: "Applications hold {left} in {partition}, but its nodes account for {right}.",
    Kind.QUEUES_NODES: "Queues account for {left} in {partition}, but its nodes for {right}.",
    Kind.OVER_RELEASE: "Applications hold {left} on {place}, which accounts for only {right}: it released too much.",
    Kind.NODE_GONE: "Applications still hold at least {left} on {place}, which has left the cluster.",
    Kind.OVER_CAPACITY: "{place} has {left} allocated, above its capacity of {right}.",
    Kind.PUBLISHED_SHARE: "By its holdings {place} has a weighted share of {left}; the scheduler states {right}.",
}
BELOW_ZERO = "{place} accounts for {right} in use: more was released there than was held."


OTHER_USERS = "(other users)"


def unit_of(resource: str) -> tuple[str, int]:
    """The unit that pages use, and how many of the stored unit it holds."""
    if resource.endswith("_mb"):
        return _sized(resource, "GB"), 1024
    return wording.UNITS.get(resource, resource), 1


def stored_unit(resource: str) -> str:
    """The unit of exports and of the API."""
    return _sized(resource, "MB") if resource.endswith("_mb") else unit_of(resource)[0]


def _sized(resource: str, unit: str) -> str:
    return unit if resource == MEMORY else f"{resource.removesuffix('_mb')} {unit}"


def figure(resource: str, hours: float) -> str:
    value = hours / unit_of(resource)[1]
    if 0 < value < 0.01:
        return f"{value:.4f}" if value >= 0.0001 else "< 0.0001"
    return f"{value:,.0f}" if value >= 1000 or not value else f"{value:.2f}"


def resource_hours(resource: str, hours: float) -> str:
    return f"{figure(resource, hours)} {unit_of(resource)[0]}-hours"


def tenant_name(by: str, tenant: str) -> str:
    return tenant or f"No {by}"
