"""The commands that carry out a fix. The product only prints them."""

import shlex
from collections.abc import Iterator, Mapping, Sequence

from scheduler_insight.domain.snapshot import Application

from ..reading.configuration import items
from .cell import Cell, parts_of
from .states import LIFTS
from .wants import AFTER, AFTER_TASKS, ENVIRONMENT, HOLDS, NOT_BEFORE, RESOURCE, SLOT_RANGE, Want

QMOD = dict(LIFTS.values())
OBJECTS = {"host": "exechost", "pe": "pe", "queue": "queue", "quota": "resource_quota"}
# qconf changes these two only from a file, and takes the name of the file for that of the configuration.
WHOLE = {"scheduler": ("-ssconf", "-Msconf"), "cluster": ("-sconf", "-Mconf")}
LISTS = ("pe_list", "projects", "xprojects")
LONG_AGO = "200001010000"
NO_JOB = "0"


def commands(
    cell: Cell, app: Application, settings: Mapping[str, str], terms: Mapping[str, str], end: Sequence[str]
) -> list[str]:
    """The job is made ready first, so that no job behind it takes the room that is then freed."""
    lines = list(_for_job(app, terms))
    lifted: dict[str, list[str]] = {}
    for setting, value in settings.items():
        _, owner, attribute, _ = parts_of(setting)
        if attribute in QMOD:
            lifted.setdefault(QMOD[attribute], []).append(owner)
        else:
            lines += _for_setting(cell, setting, value, settings)
    lines += [shlex.join(["qmod", option, *instances]) for option, instances in lifted.items()]
    return [*dict.fromkeys(lines), *([shlex.join(["qdel", *sorted(end)])] if end else [])]


def _for_job(app: Application, terms: Mapping[str, str]) -> Iterator[str]:
    if not terms:
        return
    before = Want(app.user, app.requests[0].terms)
    want = Want(app.user, {**before.terms, **terms})
    options: dict[str, list[str]] = {}
    for term, value in terms.items():
        if term.startswith(RESOURCE):
            # The option replaces the whole list.
            options["-l"] = [",".join(f"{name}={amount}" for name, amount in want.requests.items())]
        elif term == SLOT_RANGE:
            options[ENVIRONMENT] = [want[ENVIRONMENT], value]
        elif term != HOLDS:
            options[term] = [value or {NOT_BEFORE: LONG_AGO, AFTER: NO_JOB, AFTER_TASKS: NO_JOB}[term]]
    if options:
        yield shlex.join(
            ["qalter", *(word for o, values in options.items() for word in (o, *values)), app.array or app.id]
        )
    if HOLDS in terms:
        letters = "".join(kind[0] for kind in before.listed(HOLDS) if kind != "unknown") or "uos"
        tasks = [f"{app.array}.{part}" for part in app.tasks.split(",")] if app.array else [app.id]
        yield shlex.join(["qrls", "-h", letters, *tasks])


def _for_setting(cell: Cell, setting: str, value: str, changed: Mapping[str, str]) -> Iterator[str]:
    kind, owner, attribute, item = parts_of(setting)
    if kind in WHOLE:
        show, load = WHOLE[kind]
        edit = shlex.quote(f"s/^{attribute} .*/{attribute} {value}/")
        yield f'd=$(mktemp -d) && qconf {show} | sed {edit} > "$d/global" && qconf {load} "$d/global"'
    elif kind == "acl":
        old, new = set(cell.listed(setting)), set(items(value))
        yield from (
            shlex.join(["qconf", o, ",".join(sorted(u)), owner])
            for o, u in (("-au", new - old), ("-du", old - new))
            if u
        )
    elif attribute == "restore":
        yield f"# On {owner}, as root: start sge_execd"
    elif kind == "queue" and item:
        # An instance's own list replaces its queue's, so every item is repeated.
        every = cell.itemised(f"queue.{owner}", attribute).items()
        whole = ",".join(f"{n}={changed.get(f'queue.{owner}.{attribute}.{n}', v)}" for n, v in every)
        yield shlex.join(["qconf", "-rattr", "queue", attribute, whole, owner])
    else:
        verb = "-mattr" if item or attribute not in LISTS else "-rattr"
        yield shlex.join(["qconf", verb, OBJECTS[kind], attribute, f"{item}={value}" if item else value, owner])
