"""A what-if's request and settings, as typed by a person."""

import math
import re
import shlex

from scheduler_insight.domain import ranges
from scheduler_insight.domain.limits import BadSetting
from scheduler_insight.domain.resources import GPUS, MEMORY, SLOTS, Resources

from ..reading.amounts import number
from .cell import QUEUE_LIMITS, TEXT_KINDS, Cell, parts_of
from .patterns import matches
from .pools import ARRAY_CAP, USER_CAP
from .wants import ENVIRONMENT, PROJECT, QUEUES, RESOURCE, SLOT_RANGE

OPTIONS = {"-l": 1, ENVIRONMENT: 2, QUEUES: 1, PROJECT: 1}
NUMBERS = (SLOTS, "complex_values", "load_thresholds", "limit", *QUEUE_LIMITS)
LISTS = ("pe_list", "user_lists", "xuser_lists", "projects", "xprojects", "entries")
RULE = re.compile(r"\$pe_slots|\$fill_up|\$round_robin|[1-9]\d{0,5}")


def read_terms(cell: Cell, queue: str, size: Resources, options: str) -> dict[str, str]:
    terms = {QUEUES: queue}
    own_names = {ours: own for own, ours in cell.shown_as.items()}
    for name in (MEMORY, GPUS):
        if size.get(name):
            resource = cell.complex(own_names.get(name) or {MEMORY: "h_vmem", GPUS: "gpu"}[name])
            terms[RESOURCE + resource.name] = resource.spell(size[name])
    try:
        words = shlex.split(options.strip().removeprefix("qsub"))
    except ValueError as error:
        raise BadSetting(f"The options cannot be read: {str(error).lower()}.") from error
    while words:
        option, *words = words
        if len(words) < (count := OPTIONS.get(option, 0)) or not count:
            raise BadSetting(
                f"Use -l NAME=VALUE, -pe NAME SLOTS, -q QUEUE and -P PROJECT; {option} is not a whole one of those."
            )
        values, words = words[:count], words[count:]
        if option == "-l":
            terms |= dict(_resource(cell, request) for request in values[0].split(",") if request)
        elif option == ENVIRONMENT:
            if cell.known and not any(matches(values[0], name) for name in cell.environments):
                raise BadSetting(f"There is no parallel environment called {values[0]}.")
            if len(values[1]) > 64 or not (counts := ranges.parse(values[1])) or not 0 < counts[0][0] < ranges.OPEN_END:
                raise BadSetting(f"{values[1]} is not a count of slots, such as 8 or 4-16.")
            terms |= {ENVIRONMENT: values[0], SLOT_RANGE: values[1]}
        else:
            terms[option] = values[0]
    return {term: value for term, value in terms.items() if value}


def _resource(cell: Cell, request: str) -> tuple[str, str]:
    typed, _, value = request.partition("=")
    shortcuts = {v.split()[0]: n.removeprefix("complex.") for n, v in cell.settings.items() if n.startswith("complex.")}
    name = shortcuts.get(typed, typed)
    if name == SLOTS or (cell.known and f"complex.{name}" not in cell.settings):
        raise BadSetting(f"There is no resource called {typed} that a job may ask for.")
    if cell.known and cell.complex(name).kind not in TEXT_KINDS and not _is_amount(value or "true"):
        raise BadSetting(f"{value} is not an amount of {name}; write memory like 4G and time like 2:00:00.")
    return RESOURCE + name, value or "true"


def _is_amount(text: str) -> bool:
    return 0 <= (-1 if (amount := number(text)) is None else amount) < math.inf


def check_setting(cell: Cell, name: str, value: str) -> None:
    attribute = parts_of(name)[2]
    numeric = attribute in NUMBERS or name in (USER_CAP, ARRAY_CAP)
    if name not in cell.settings or not (numeric or attribute in (*LISTS, "allocation_rule")):
        example = next((setting for setting in cell.settings if setting.endswith(".slots")), "queue.all.q.slots")
        raise BadSetting(f"{name} is not a limit that this cell has set; try one such as {example} or {USER_CAP}.")
    if numeric and not (_is_amount(value) or (attribute in QUEUE_LIMITS and number(value) == math.inf)):
        raise BadSetting(f"{name} takes an amount such as 8, 4G or 2:00:00, not {value!r}.")
    if attribute == "allocation_rule" and not RULE.fullmatch(value):
        raise BadSetting(f"{name} takes $pe_slots, $fill_up, $round_robin or a count, not {value!r}.")
