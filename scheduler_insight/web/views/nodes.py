from collections import Counter
from operator import attrgetter
from typing import Any

from django.http import HttpRequest, HttpResponse

from scheduler_insight.clusters.filters import NodeFilter
from scheduler_insight.clusters.models import Node
from scheduler_insight.clusters.queries import find_node
from scheduler_insight.clusters.state import ClusterState
from scheduler_insight.clusters.usage import usage_during
from scheduler_insight.domain.causes import Cause, State
from scheduler_insight.domain.facts import CLUSTER_WIDE, HOSTS, SCOPE
from scheduler_insight.domain.resources import GPUS
from scheduler_insight.jobs.attempts import attempts_of
from scheduler_insight.jobs.live import live_jobs
from scheduler_insight.jobs.masking import masked
from scheduler_insight.jobs.queries import find_job, latest_runs
from scheduler_insight.jobs.summaries import JobSummary
from scheduler_insight.problems.models import Kind
from scheduler_insight.queries.nodes import NodeRow, failures_by_node, node_rows, scheduled_resources
from scheduler_insight.queries.verdicts import node_fits
from scheduler_insight.web import charts, folding, node_colours, strips
from scheduler_insight.web.listing import filtering, paged, sort_of
from scheduler_insight.web.node_map import groupings, in_number_order, node_map
from scheduler_insight.web.oncall.rows import problems_for
from scheduler_insight.web.pages import found, own_in, page
from scheduler_insight.web.refreshing import refreshes
from scheduler_insight.web.rewind import in_cluster
from scheduler_insight.web.window import recent

COLUMNS = {
    "host": "host",
    "state": "up",
    "partition": "partition",
    "rack": "rack",
    "load": "load",
    "containers": "containers",
}
LACK_OF_ROOM = (Cause.CLUSTER_FULL, Cause.NO_NODE_FITS, Cause.PLACEMENT, Cause.OUTRANKED)
RECENT_RUNS = 15
COLOURS = {"use": "Use", "state": "State", "failures": "Failures", "stranded": "Stranded resources"}
MAX_RESOURCE_COLUMNS = 4
# A column of the table is sorted by `used-gpus`, for one.
BY_USE = "used-"


@refreshes
@in_cluster()
def nodes(request: HttpRequest, state: ClusterState) -> HttpResponse:
    filterset = NodeFilter(request.GET)
    if not filterset.is_valid():
        return page(request, "nodes.html", state, filtering(request, filterset, "state"))
    every = sorted(node_rows(state), key=lambda row: in_number_order(row.host))
    rows, sizes = _sifted(filterset, every), {id(row.total): row.total for row in every}
    names = scheduled_resources(state, list(sizes.values()))
    sort = sort_of(request, {*COLUMNS, *(BY_USE + name for name in names)}, "state")
    context = filtering(request, filterset, sort) | _asked_about(request, state)
    colour = chosen if (chosen := request.GET.get("colour", "")) in COLOURS else "use"
    resource = chosen if (chosen := request.GET.get("resource", "")) in names else ""
    if fits := context.pop("fits", None):
        colour, colouring = "job", node_colours.by_fit(fits, names)
    else:
        colouring = _colouring(request, state, colour, [resource] if resource and colour == "use" else names, every)
    ways = groupings(every, state.cluster.scheduler.terms)
    group = chosen if (chosen := request.GET.get("group", "")) in ways else next(iter(ways))
    drawn, listed = node_map(rows, colouring, ways[group], request.GET.get("only", ""))
    shown = paged(request, _sorted(listed, sort))
    columns = names[:MAX_RESOURCE_COLUMNS]
    shown.object_list = [
        {"row": row, "uses": _uses(row, columns), "entry": (told := colouring(row))[0], "figures": told[1]}
        for row in shown
    ]
    in_service = [row for row in rows if row.up]

    def but_for(name: str) -> list[NodeRow]:
        return _sifted(filterset, every, name) if request.GET.get(name) else rows

    context |= {
        "page": shown,
        "count": len(rows),
        "states": Counter(row.state for row in but_for("state")).most_common(),
        "partitions": Counter(row.partition for row in but_for("partition") if row.partition).most_common(),
        "map": drawn,
        "colour": colour,
        "colours": list(COLOURS.items()),
        "resource": resource,
        "resources": [(name, _part_used(in_service, name)) for name in names],
        "columns": [(BY_USE + name, name) for name in columns],
        "group": group,
        "groupings": [(key, one.label) for key, one in ways.items()],
        "has_racks": "rack" in ways,
    }
    return page(request, "nodes.html", state, context)


def _sifted(filterset: NodeFilter, rows: list[NodeRow], ignoring: str = "") -> list[NodeRow]:
    """A row has the fields of a node that the filters read."""
    return filterset.sift(rows, ignoring=ignoring)  # type: ignore[type-var]


def _asked_about(request: HttpRequest, state: ClusterState) -> dict[str, Any]:
    """The job that the map is for, if the address names one."""
    if not (id_ := request.GET.get("job", "")):
        return {}
    own = own_in(request, state)
    whose = f"any {state.cluster.scheduler.terms.job}" + " of yours" * (own is not None)
    job = found(find_job(state, id_, own), f"{whose} with the id {id_}", state)
    waits = job.live and job.verdict.cause != Cause.NONE
    fits, at = node_fits(state, job) if waits else (None, None)
    job.verdict = masked(own, job.verdict)
    return {"app": job, "waits": waits, "fits": fits, "fits_at": at, "notes": fits.notes if fits else ()}


def _colouring(
    request: HttpRequest, state: ClusterState, colour: str, names: list[str], every: list[NodeRow]
) -> node_colours.Colouring:
    if colour == "state":
        return node_colours.by_state(every)
    if colour == "failures":
        suspects = {one.problem.key for one in problems_for(request, state) if one.problem.kind == Kind.NODE}
        return node_colours.by_failures(failures_by_node(state, own_in(request, state)), suspects)
    return node_colours.by_stranded(names) if colour == "stranded" else node_colours.by_use(names)


def _sorted(rows: list[NodeRow], sort: str) -> list[NodeRow]:
    """The rows come in the order of their hosts."""
    column, reverse = sort.removeprefix("-"), sort.startswith("-")
    if column == "host":
        return rows[::-1] if reverse else rows
    if column not in COLUMNS:
        name = column.removeprefix(BY_USE)
        return sorted(rows, key=lambda row: (name in row.total, _part_used([row], name) or 0), reverse=reverse)
    value_of = attrgetter(COLUMNS[column])
    return sorted(rows, key=lambda row: (bool(value := value_of(row)), value or 0), reverse=reverse)


def _part_used(rows: list[NodeRow], name: str) -> float | None:
    total = sum([row.total.get(name, 0) for row in rows])
    return sum([row.used.get(name, 0) for row in rows if name in row.total]) / total if total else None


def _uses(node: Node | NodeRow, names: list[str]) -> list[dict[str, Any]]:
    return [
        {
            "resource": name,
            "used": node.used.get(name, 0),
            "total": node.total.get(name, 0),
            "words": node_colours.allocated(node.total, node.used, [name]),
        }
        for name in names
    ]


@refreshes
@in_cluster()
def node(request: HttpRequest, state: ClusterState, id_: str) -> HttpResponse:
    own = own_in(request, state)
    subject = found(find_node(state, id_), f"a node called {id_}", state)
    window = recent(request, state)
    spans = strips.spans_within(window, subject.spans.all())
    context = {
        "node": subject,
        "uses": _uses(subject, scheduled_resources(state, [subject.total])),
        "held_back": folding.wait_groups(state, _waiting_for(state, subject), own),
        "window": window,
        "spans": spans,
        "timeline": strips.state_timeline(window, spans),
        "attempts": folding.attempt_groups(window, attempts_of(state, subject, own)),
        "chart": charts.usage_chart(request, window, usage_during(state.cluster, subject, window.start, window.end)),
        "runs": latest_runs(state, subject.scheduler_id, own, RECENT_RUNS),
    }
    return page(request, "node.html", state, context)


def _waiting_for(state: ClusterState, node: Node) -> list[JobSummary]:
    """Those that room on this node could help."""
    causes = LACK_OF_ROOM if node.up else (*LACK_OF_ROOM, Cause.NODE_UNAVAILABLE)
    has_no_gpus = node.total and not node.total.get(GPUS)

    def could_run_here(job: JobSummary) -> bool:
        queues, hosts = job.possible_queues, job.fact(HOSTS)
        for_any_queue = job.state == State.WAITING and not job.queue and not queues
        return (
            job.fact("partition") in (node.partition, *node.queues)
            and job.fact(SCOPE) != CLUSTER_WIDE
            and {job.fact("node"), job.fact("host")} <= {"", node.host}
            and (not hosts or f" {node.host} " in f" {hosts} ")
            and (not node.queues or for_any_queue or any(queue in node.queues for queue in (job.queue, *queues)))
            and not (has_no_gpus and job.facts.get("requested_gpus"))
        )

    return [job for job in live_jobs(state).held_back if job.cause in causes and could_run_here(job)]
