"""How long these take is in tests/benchmarks/patterns.py."""

import tracemalloc

import pytest

from .reading import explain

FAILED = '{"task_id":"b","state":"TASK_FAILED","reason":"REASON_CONTAINER_LIMITATION_MEMORY"}'


@pytest.mark.parametrize("filler", ["sge_o_", "a\n", '{"task_id":"a"}', "<JB_job_number>1</JB_job_number>"])
def test_a_message_after_many_repeats_is_found_in_memory_that_suits_the_text(filler):
    text = "mesos " + filler * (60_000 // len(filler)) + "</job_info>\n" + FAILED
    explain(FAILED)
    tracemalloc.start()
    try:
        found = explain(text)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (found.id, found.verdict.cause, found.lines) == ("b", "memory-limit", (text.count("\n") + 1,))
    assert peak < 60 * len(text)


def test_names_of_any_language_are_read_whole():
    found = explain("Application-Id : application_1614670000123_0001\nUser : józef\nQueue : root.研究\nState : RUNNING")
    assert (found.user, found.queue) == ("józef", "root.研究")
