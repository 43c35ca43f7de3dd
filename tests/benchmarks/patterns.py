"""Feeds every pattern, and the paste readers, repeats of their own literals. Exits with 1 if any grows too fast.

    python -m tests.benchmarks.patterns [patterns] [pastes]

Each text is tried at two sizes, the second four times the first, so growth is 4 in proportion and 16 if quadratic.
"""

import gc
import importlib
import multiprocessing
import os
import pkgutil
import re
import resource
import sys
import time
from collections import deque
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import django

import scheduler_insight
from scheduler_insight.domain import regex
from scheduler_insight.domain.rules import Catalogue
from scheduler_insight.explain.pasted import MAX_BYTES, explain_paste
from scheduler_insight.schedulers import SCHEDULERS

from .bench import at_most

SMALL, LARGE = 8_000, 32_000
MAX_GROWTH = 8
# Shorter times are mostly noise.
NOISE_S = 0.01
WORST_SHOWN = 3
TOKEN = re.compile(
    r"\\[xp]\{\w+\}|\\x\w\w|\\p\w|\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\(\?P<\w+>|\(\?\w*[:)]|\{[\d,]+\}|.", re.S
)
SAMPLES = {r"\d": "1", r"\w": "a", r"\S": "a", r"\s": " ", r"\n": "\n", ".": "a"}
XML_JOB = "<JB_job_number>{n}</JB_job_number><MES_message>queue instance {n} is full</MES_message>"
# What comes first, and what is repeated. {n} counts up, so that a paste names many jobs.
PASTES = [
    ("", "sge_o_"),
    ("", "a\n"),
    ("", "é{n}\n"),
    ("mesos ", '{"task_id":"a"}'),
    ("mesos ", '{"task_id":"{n}","state":"TASK_FAILED"}'),
    ("qstat ", "job 1 job 2 "),
    ("", "{n} 0.50000 a b qw 03/02/2021\n"),
    ("", "qname a jobnumber 1 pe_taskid 1.a\n"),
    ("", "application_1614670000123_1{n} a SPARK b c FAILED FAILED 1%\n"),
    ("<detailed_job_info>", XML_JOB),
    ("<job_info>", "<Queue-List><name>a@b</name>"),
    ("", "<JB_job_number>{n}</job_info>"),
]


class Growth(NamedTuple):
    factor: float
    seconds: float
    what: str
    paste: tuple[str, str]


def literals(pattern):
    """Each run of fixed text, alone and with its neighbour, and each sign that a set names."""
    runs, signs = [""], set()
    for token in TOKEN.findall(pattern):
        if token in SAMPLES:
            runs[-1] += SAMPLES[token]
        elif token[0] == "[":
            signs |= {sign for sign in token[1:-1] if not sign.isalnum() and sign not in "\\^{}"}
            runs[-1] += "a" if token[1] == "^" else "1" if token[1:3] == r"\d" else token[1:].lstrip("\\")[0]
        elif token[0] in "(|)":
            runs.append("")
        elif len(token) == 2 and not token[1].isalnum():
            runs[-1] += token[1]
        elif len(token) == 1 and token not in "*+?^$":
            runs[-1] += token
    runs = [run for run in runs if run]
    whole = {*runs, *(a + b for a, b in pairwise(runs)), "".join(runs)}
    # Without its last character, a run opens something that never closes.
    return sorted({*whole, *(run[:-1] for run in runs), *(run[:-1] + " 1" for run in runs), *signs} - {""})


def repeated(head, unit, size):
    if "{n}" not in unit:
        return head + unit * ((size - len(head)) // len(unit.encode()))
    return (head + "".join(unit.replace("{n}", str(n)) for n in range(size // len(unit))))[:size]


def seconds(work, text):
    started = time.process_time()
    work(text)
    return time.process_time() - started


def growth(work, what, paste):
    """One that looks too fast is measured again at larger sizes, where noise is less."""
    for scale in (1, 4):
        small, large = (seconds(work, repeated(*paste, scale * size)) for size in (SMALL, LARGE))
        if (factor := large / max(small, NOISE_S / 4)) <= MAX_GROWTH:
            break
    return Growth(factor, large / scale, what, paste)


def source_patterns():
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "tests.settings")
    django.setup()
    for module in pkgutil.walk_packages(scheduler_insight.__path__, "scheduler_insight."):
        if not any(part in module.name for part in ("migrations", "settings", "wsgi")):
            importlib.import_module(module.name)
    return {found.pattern: found for found in gc.get_objects() if type(found) is regex.Pattern}


def paste_patterns():
    for name, module in list(sys.modules.items()):
        if name.startswith("scheduler_insight.") and ("pasted" in name or name.endswith("tidy")):
            yield from _patterns_in(list(vars(module).values()))


def _patterns_in(value):
    if isinstance(value, regex.Pattern):
        yield value.pattern
    elif hasattr(value, "opening") and not isinstance(value, type):
        yield from (value.opening.pattern, value.closing.pattern)
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _patterns_in(item)


def find_all(pattern, text):
    deque(pattern.finditer(text), maxlen=0)


def explain(text):
    explain_paste(
        text,
        {
            kind: (scheduler.texts.read_paste, Catalogue(scheduler.texts.rules))
            for kind, scheduler in SCHEDULERS.items()
        },
    )


def worst(title, found):
    for each in sorted(found, key=lambda each: -each.factor)[:WORST_SHOWN]:
        yield at_most(f"{title}, growth", each.factor, MAX_GROWTH, "times", f"{each.what} on {each.paste[1]!r:.50}")


def measure_patterns(patterns):
    """A rule's pattern is searched for once. Any other may be searched for again after each match."""
    rules = (rule for scheduler in SCHEDULERS.values() for rule in scheduler.texts.rules)
    work = {source: regex.compile(source).search for rule in rules for source in (rule.pattern, *rule.captures)}
    work |= {source: partial(find_all, pattern) for source, pattern in patterns.items()}
    found = [growth(work[source], f"{source!r:.70}", ("", unit)) for source in work for unit in literals(source)]
    yield from worst(f"{len(work)} patterns, {len(found):,} texts", found)
    slowest = max(found, key=lambda each: each.seconds)
    detail = f"{slowest.what} on {slowest.paste[1]!r:.50}"
    yield at_most("slowest pattern", slowest.seconds * 1e6 / LARGE, 10, "s for each MB", detail)


def _time_and_memory(text):
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds(explain, text), (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024


def measure_pastes(_):
    units = {unit for pattern in paste_patterns() for unit in literals(pattern)}
    units |= {
        f"{rule.examples[0]} " for scheduler in SCHEDULERS.values() for rule in scheduler.texts.rules if rule.examples
    }
    # With every scheduler named, each reader does all of its work.
    pastes = [*PASTES, *(("qstat YARN mesos\n", unit) for unit in sorted(units))]
    found = [growth(explain, "a paste", paste) for paste in pastes]
    yield from worst(f"{len(found):,} pastes", found)
    slowest = [each.paste for each in sorted(found[len(PASTES) :], key=lambda each: -each.seconds)[:WORST_SHOWN]]
    for paste in dict.fromkeys([*PASTES, *slowest]):
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as process:
            took, grew_mb = process.submit(_time_and_memory, repeated(*paste, MAX_BYTES)).result()
        yield at_most(f"5 MB of {paste[1]!r:.50}", took, 30, "s", f"and {grew_mb:.0f} MB")


def main():
    rows, patterns, missed = {"patterns": measure_patterns, "pastes": measure_pastes}, source_patterns(), False
    if unknown := set(sys.argv[1:]) - rows.keys():
        return f"There is no run called {unknown.pop()}; there are {' and '.join(rows)}."
    for row in sys.argv[1:] or rows:
        for figure in rows[row](patterns):
            print(figure, flush=True)
            missed |= not figure.holds
    return missed


if __name__ == "__main__":
    sys.exit(main())
