"""A what-if's request as typed by a person, refused where `qsub` would refuse it."""

import math
import shlex
from collections.abc import Collection, Iterator, Mapping

from scheduler_insight.domain import ranges, wording
from scheduler_insight.domain.causes import Cause
from scheduler_insight.domain.resources import GPUS, MEMORY, SLOTS, Resources
from scheduler_insight.domain.settings import BadSetting
from scheduler_insight.domain.snapshot import Application, Node
from scheduler_insight.explain.model import Rejection

from ..reading.amounts import number, whole
from .cell import TEXT_KINDS, Cell
from .patterns import is_plain, matches, matches_host
from .wants import ENVIRONMENT, GROUP, PROJECT, QUEUES, RESOURCE, SLOT_RANGE, JobRequest

OPTIONS = {"-l": 1, ENVIRONMENT: 2, QUEUES: 1, PROJECT: 1}


def read_terms(cell: Cell, nodes: Mapping[str, Node], queue: str, size: Resources, options: str) -> dict[str, str]:
    terms, queues = dict[str, str](), [queue] if queue else []
    own_names = {ours: own for own, ours in cell.shown_as.items()}
    for name in (MEMORY, GPUS):
        if size.get(name):
            resource = cell.complex(own_names.get(name) or {MEMORY: "h_vmem", GPUS: "gpu"}[name])
            terms |= [_resource(cell, nodes, f"{resource.name}={resource.spell(size[name])}")]
    for option, values in _options(options):
        if option == "-l":
            terms |= [_resource(cell, nodes, request) for request in dict.fromkeys(values[0].split(",")) if request]
        elif option == ENVIRONMENT:
            terms |= _environment(cell, *values)
        elif option == QUEUES:
            queues += [_queue(cell, nodes, pattern) for pattern in dict.fromkeys(values[0].split(",")) if pattern]
        elif cell.lacks("project", values[0]):
            raise BadSetting(f"There is no project called {values[0]}; {_choice(cell.names('project'))}.")
        else:
            terms[PROJECT] = values[0]
    return {term: value for term, value in {QUEUES: ",".join(dict.fromkeys(queues)), **terms}.items() if value}


def is_amount(text: str) -> bool:
    return 0 <= (-1 if (amount := number(text)) is None else amount) < math.inf


def rejection(cell: Cell, want: JobRequest, live: Collection[Application]) -> Rejection | None:
    """For who asks, in which project, and how many jobs there are already."""
    user, project = want.user, want[PROJECT]

    def closed(admitting: str, barring: str) -> bool:
        return cell.on_any(barring, user, want[GROUP]) or not cell.may_admit(admitting, user, want[GROUP])

    def denied(reason: str, next_step: str) -> Rejection:
        return Rejection(Cause.ACCESS_DENIED, reason, next_step)

    if closed("cluster.user_lists", "cluster.xuser_lists"):
        return denied(f"{user} may not submit jobs", "Check user_lists and xuser_lists in qconf -sconf.")
    only = cell.listed("cluster.projects")
    if not project and (only or number(cell.settings.get("cluster.enforce_project", ""))):
        return denied("this cell takes no job without a project", "Add -P, with the user's default project if any.")
    if project and (project in cell.listed("cluster.xprojects") or (only and project not in only)):
        return denied(f"the project {project} may not submit jobs", "Check projects and xprojects in qconf -sconf.")
    if project and closed(f"project.{project}.acl", f"project.{project}.xacl"):
        return denied(f"{user} has no access to the project {project}", "Use another, or change its acl and xacl.")
    for name, counted in (("max_u_jobs", [app for app in live if app.user == user]), ("max_jobs", live)):
        if 0 < (most := whole(cell.settings.get(f"cluster.{name}"))) <= len({app.array or app.id for app in counted}):
            reason = f"{name} allows {wording.counted(most, 'job')}, waiting or running, and that many are there"
            return Rejection(Cause.APP_COUNT_LIMIT, reason, f"Submit it when one has ended, or raise {name}.")
    return None


def _options(typed: str) -> Iterator[tuple[str, list[str]]]:
    try:
        words = shlex.split(typed.strip().removeprefix("qsub"))
    except ValueError as error:
        raise BadSetting(f"The options cannot be read: {str(error).lower()}.") from error
    at = 0
    while at < len(words):
        count = OPTIONS.get(option := words[at], 0)
        if not count or len(values := words[at + 1 : at + 1 + count]) < count:
            raise BadSetting(
                f"Use -l NAME=VALUE, -pe NAME SLOTS, -q QUEUE and -P PROJECT; {option} is not a whole one of those."
            )
        yield option, values
        at += 1 + count


def _choice(names: Collection[str]) -> str:
    return f"this cell has {wording.listing(sorted(names), most=8) or 'none'}"


def _environment(cell: Cell, pattern: str, slots: str) -> dict[str, str]:
    if cell.lacks("pe", pattern) and not any(matches(pattern, name) for name in cell.environments):
        raise BadSetting(f"There is no parallel environment called {pattern}; {_choice(cell.environments)}.")
    if len(slots) > 64 or not (counts := ranges.parse(slots)) or not 0 < counts[0][0] < ranges.OPEN_END:
        raise BadSetting(f"{slots} is not a count of slots, such as 8 or 4-16.")
    return {ENVIRONMENT: pattern, SLOT_RANGE: slots}


def _queue(cell: Cell, nodes: Mapping[str, Node], pattern: str) -> str:
    queue, _, host = pattern.partition("@")
    every = {name for node in nodes.values() for name in node.instances}
    if not (named := {name for name in every if matches(queue, name)}):
        raise BadSetting(f"There is no queue called {queue or pattern}; {_choice(every)}.")
    if host and not any(cell.is_host(host, n.id) and not named.isdisjoint(n.instances) for n in nodes.values()):
        raise BadSetting(f"There is no queue instance called {pattern}.")
    return pattern


def _resource(cell: Cell, nodes: Mapping[str, Node], request: str) -> tuple[str, str]:
    typed, equals, value = request.partition("=")
    resource = cell.complex(name := cell.shortcuts.get(typed, typed))
    if name == SLOTS or resource.requestable == "NO" or (cell.known and f"complex.{name}" not in cell.settings):
        raise BadSetting(f"There is no resource called {typed} that a job may ask for.")
    if equals and not value:
        raise BadSetting(f"Give a value after {typed}=.")
    value = value or "true"
    if value.count("(") != value.count(")"):
        raise BadSetting(f"The brackets of {value} do not match.")
    if name == "hostname" and is_plain(value) and not any(matches_host(value, host) for host in nodes):
        raise BadSetting(f"There is no execution host called {value}. Ask for a host group with -q '*@@GROUP'.")
    endless = resource.kind in ("MEMORY", "TIME") and not resource.consumed and number(value) == math.inf
    if cell.known and resource.kind not in TEXT_KINDS and not (endless or is_amount(value)):
        raise BadSetting(f"{value} is not an amount of {name}; write memory like 4G and time like 2:00:00.")
    return RESOURCE + name, value
