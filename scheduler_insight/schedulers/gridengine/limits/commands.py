"""The commands that carry out a fix. The product only prints them."""

import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence

from scheduler_insight.domain import wording
from scheduler_insight.domain.snapshot import Application

from ..reading.configuration import items
from .cell import Cell, parts_of
from .states import LIFTS
from .wants import AFTER, AFTER_TASKS, ENVIRONMENT, HOLDS, NOT_BEFORE, PRIORITY, RESOURCE, SLOT_RANGE, JobRequest

QMOD = dict(LIFTS.values())
OBJECTS = {"host": "exechost", "pe": "pe", "queue": "queue", "quota": "resource_quota"}
# qconf changes these two only from a file, and takes the name of the file for that of the configuration.
WHOLE = {"scheduler": ("-ssconf", "-Msconf"), "cluster": ("-sconf", "-Mconf")}
LISTS = ("pe_list", "projects", "xprojects")
# qalter cannot drop these, only set them to a time long ago and to no job.
CLEARED = {NOT_BEFORE: "200001010000", AFTER: "0", AFTER_TASKS: "0"}


def commands(
    cell: Cell,
    app: Application,
    settings: Mapping[str, str],
    terms: Mapping[str, str],
    end: Sequence[str],
    *,
    anew: bool,
) -> list[str]:
    """The job is made ready first, so that no job behind it takes the room that is then freed."""
    lines = list(_for_job(app, terms, anew=anew))
    lifted: dict[str, list[str]] = {}
    for setting, value in settings.items():
        _, owner, attribute, _ = parts_of(setting)
        if attribute in QMOD:
            lifted.setdefault(QMOD[attribute], []).append(owner)
        else:
            lines += _for_setting(cell, setting, value, settings)
    lines += [shlex.join(["qmod", option, *instances]) for option, instances in lifted.items()]
    return [*dict.fromkeys(lines), *([shlex.join(["qdel", *sorted(end)])] if end else [])]


def comment(text: str) -> str:
    """One line whatever the text holds, so that none of it is run."""
    return f"# {' '.join(text.split())}"


def submitting_again(app: Application, how: str) -> list[str]:
    """Only its owner has the script and its options, so there is nothing to run."""
    tasks = f"the tasks {app.tasks}" if app.tasks else "it"
    return [
        comment(f"As {app.user}, submit {tasks} again {how}"),
        comment(f"Then delete what waits: {shlex.join(['qdel', *_waiting_tasks(app)])}"),
    ]


def _for_job(app: Application, terms: Mapping[str, str], *, anew: bool) -> Iterator[str]:
    if not terms:
        return
    before = JobRequest(app.user, app.requests[0].terms)
    options = _options(JobRequest(app.user, {**before.terms, **terms}), terms)
    if anew:
        priority = options.pop(PRIORITY, None)
        given = shlex.join(word for option, values in options.items() if values for word in (option, *values))
        dropped = wording.listing([option for option, values in options.items() if not values])
        yield from submitting_again(
            app, ", ".join(filter(None, [dropped and f"without {dropped}", given and f"with {given}"]))
        )
        yield from [comment(f"As a manager: qalter -p {priority[0]} NEW_JOB")] if priority else ()
        return
    if altered := {option: values or [CLEARED[option]] for option, values in options.items() if option != HOLDS}:
        words = (word for option, values in altered.items() for word in (option, *values))
        yield shlex.join(["qalter", *words, app.array or app.id])
    if HOLDS in terms:
        letters = "".join(kind[0] for kind in before.listed(HOLDS) if kind != "unknown") or "uos"
        yield shlex.join(["qrls", "-h", letters, *_waiting_tasks(app)])


def _options(want: JobRequest, changed: Iterable[str]) -> dict[str, list[str]]:
    """As `qsub` and `qalter` take them. One without a value is dropped."""
    options: dict[str, list[str]] = {}
    for term in changed:
        if term.startswith(RESOURCE):
            # The option replaces the whole list.
            options["-l"] = [",".join(f"{name}={amount}" for name, amount in want.requests.items())]
        elif term == SLOT_RANGE:
            options[ENVIRONMENT] = [want[ENVIRONMENT], want[term]]
        else:
            options[term] = [want[term]] if want[term] else []
    return options


def _waiting_tasks(app: Application) -> list[str]:
    return [f"{app.array}.{part}" for part in app.tasks.split(",")] if app.tasks else [app.id]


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
        yield comment(f"On {owner}, as root: start sge_execd")
    elif kind == "queue" and item:
        # An instance's own list replaces its queue's, so every item is repeated.
        every = cell.queue_items(owner, attribute).items()
        whole = ",".join(f"{n}={changed.get(f'queue.{owner}.{attribute}.{n}', v)}" for n, v in every)
        yield shlex.join(["qconf", "-rattr", "queue", attribute, whole, owner])
    else:
        verb = "-mattr" if item or attribute not in LISTS else "-rattr"
        yield shlex.join(["qconf", verb, OBJECTS[kind], attribute, f"{item}={value}" if item else value, owner])
