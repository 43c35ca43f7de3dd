import json
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scheduler_insight.explain.pasted import MAX_JOBS

from .reading import CASES, explain, text_of


def misread(case, found):
    """What differs from the case's labels."""
    verdict = found.verdict
    wrong = {}
    if verdict.cause not in (case.get("cause", verdict.cause), *case.get("also", ())):
        wrong["cause"] = verdict.cause
    if case.get("state", found.state) != found.state:
        wrong["state"] = found.state
    if case.get("rule", verdict.rule) != verdict.rule or (case.get("known") and not verdict.rule):
        wrong["rule"] = verdict.rule
    # A job's own error need not show which scheduler ran it.
    unnamed = not found.scheduler and (verdict.root_cause or case["cause"] == "none")
    if (found.scheduler or "none") != case.get("scheduler", "none") and not unnamed:
        wrong["scheduler"] = found.scheduler
    if len(found.applications) > 1 and case["id"] not in ("r031", "s005"):
        wrong["jobs"] = [job.id for job in found.applications]
    for name, value in case.get("facts", {}).items():
        if verdict.facts.get(name) != (value if isinstance(value, str) else pytest.approx(value, abs=0.01)):
            wrong[name] = verdict.facts.get(name)
    return wrong


def each_line(change):
    return lambda text: "\n".join(change(line) for line in text.split("\n"))


def cut_at_80(line):
    return "\n".join(line[start : start + 80] for start in range(0, len(line), 80))


def wrapped(line):
    return textwrap.fill(line, 72, break_long_words=False, break_on_hyphens=False)


FORMS = {
    "as it was printed": lambda text: text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "tabs turned to spaces": lambda text: text.expandtabs(4),
    "coloured": each_line(lambda line: f"\x1b[1;31m{line}\x1b[0m"),
    "quoted in a mail": each_line(lambda line: f"> > {line}"),
    "in a Markdown block": lambda text: f"Any idea?\n\n```text\n{text}\n```\nThanks",
    "behind a logger": each_line(lambda line: f"[2026-03-02 10:00:01,123] {{bash.py:173}} INFO - {line}"),
    "behind syslog": each_line(lambda line: f"Mar  2 10:00:01 edge1 runner[411]: {line}"),
    "wrapped": each_line(wrapped),
    "wrapped and quoted": lambda text: each_line(lambda line: f"> {line}")(each_line(wrapped)(text)),
    "cut by a terminal": each_line(cut_at_80),
    "escaped in JSON": lambda text: json.dumps({"level": "error", "output": text}),
    "among noise": lambda text: f"$ ./run.sh\nLoading 3 modules\n{text}\nDone in 4 s\n$ ",
}


@pytest.mark.parametrize("form", FORMS)
def test_every_case_gives_its_answer_in_every_form(form):
    found = {case["id"]: misread(case, explain(FORMS[form](case["text"]))) for case in CASES}
    assert {id_: wrong for id_, wrong in found.items() if wrong} == {}


def test_a_listing_gives_each_job_with_those_in_trouble_first():
    found = explain(
        "Total number of applications (application-types: [], states: [] and tags: []):3\n"
        "Application-Id\tApplication-Name\tApplication-Type\tUser\tQueue\tState\tFinal-State\tProgress\tTracking-URL\n"
        "application_1614670000123_0001\t  word count\t Apache Flink\tbob\troot.a\tRUNNING\tUNDEFINED\t10%\thttp://w1:4040\n"
        "application_1614670000123_0002\t  KILLED rows\tSPARK\teve\troot.b\tNEW_SAVING\tUNDEFINED\t0%\tN/A\n"
        "application_1614670000123_0003\t  load\tSPARK\tann\troot.b\tFINISHED\tFAILED\t100%\tN/A\n"
    )
    assert [
        (job.id[-1], job.name, job.user, job.state, job.verdict.cause, job.lines) for job in found.applications
    ] == [
        ("3", "load", "ann", "failed", "application-error", (5,)),
        ("2", "KILLED rows", "eve", "waiting", "awaiting-resources", (4,)),
        ("1", "word count", "bob", "running", "none", (3,)),
    ]


def test_jobs_of_several_schedulers_keep_their_own_causes():
    ids = ("service-ended", "output-does-not-decide", "qacct-memory", "mail-aborted", "mesos-execute", "agent-removed")
    found = explain("\n".join(map(text_of, ids)))
    assert {job.id: job.verdict.cause for job in found.applications} == {
        "application_1614670000123_0015": "succeeded",
        "application_1614670000123_0012": "application-error",
        "5120.3": "memory-limit",
        "9001": "killed",
        "demo": "application-error",
        "web.1": "node-lost",
    }


def test_tasks_in_one_json_reply_are_told_apart():
    statuses = [
        {"reason": "REASON_CONTAINER_LIMITATION_MEMORY", "state": "TASK_FAILED", "task_id": {"value": "a"}},
        {"state": "TASK_FINISHED", "task_id": {"value": "b"}},
    ]
    found = explain(json.dumps(statuses, indent=2))
    assert [(job.id, job.verdict.cause) for job in found.applications] == [("a", "memory-limit"), ("b", "succeeded")]


def test_the_marked_lines_are_those_of_the_paste_as_it_was_given():
    found = explain("Hello\r\n\r\n" + text_of("virtual-memory-before-143"))
    assert found.lines == (3, 7)


def test_several_obstacles_are_all_shown_and_none_is_called_certain():
    verdict = explain(text_of("p019")).verdict
    assert (verdict.cause, verdict.basis, [further.cause for further in verdict.further]) == (
        "cluster-full",
        "inferred",
        ["node-unavailable"],
    )


def test_a_failed_check_says_what_is_short():
    assert explain(text_of("sorter-short")).verdict.summary.startswith("mem is short by 256:")


def test_an_undefined_failed_code_keeps_its_number():
    assert explain(text_of("failed-77")).verdict.summary == "Its failed code, 77, is an invalid execution state."


def test_a_paste_says_so_if_it_names_more_jobs_than_are_read():
    rows = (f"{number} 0.50000 job alice r 03/02/2021 10:00:00" for number in range(1, MAX_JOBS + 3))
    found = explain("\n".join(rows))
    assert (len(found.applications), found.truncated) == (MAX_JOBS, True)


@given(st.lists(st.tuples(st.sampled_from(CASES), st.integers(0, 300), st.integers(1, 300), st.text(max_size=5))))
def test_scraps_of_pastes_mark_only_lines_that_exist(scraps):
    text = "".join(case["text"][start : start + length] + glue for case, start, length, glue in scraps)
    found = explain(text)
    assert all(1 <= line <= len(text.splitlines()) for job in found.applications for line in job.lines)
    assert found.recognised or found.verdict.cause == "none"
