"""sequences/ holds calls recorded on the DRFSorter of Apache Mesos 1.11.0, each with the state that followed."""

import json
import lzma
import math
from contextlib import nullcontext
from pathlib import Path

import pytest

from scheduler_insight.drf import LedgerError, Sorter


@pytest.mark.parametrize("file", ["cases", "random"])
def test_it_answers_as_the_real_sorter_did(file):
    with lzma.open(Path(__file__).parent / "sequences" / f"{file}.jsonl.xz") as lines:
        # Other tags mark reservations, volumes and the real sorter's defects.
        cases = [case for case in map(json.loads, lines) if set(case["tags"]) <= {"float-tie"}]
    assert len(cases) > 40
    for case in cases:
        sorter = Sorter(excluded=case["excluded"])
        for step in case["steps"]:
            with pytest.raises(LedgerError) if "error" in step else nullcontext():
                getattr(sorter, step["op"])(*step["args"])
            assert sorter.order() == step["order"], case["name"]
            assert all(math.isclose(sorter.share(path), share) for path, share in step["shares"].items()), case["name"]


@pytest.fixture
def sorter():
    sorter = Sorter()
    sorter.add_node("s1", {"cpus": 10, "mem": 1000})
    sorter.add_client("a")
    sorter.allocate("a", "s1", {"cpus": 2, "mem": 100.5})
    return sorter


def test_releasing_too_much_states_the_node_what_is_held_and_what_was_asked(sorter):
    with pytest.raises(LedgerError, match=r"a holds cpus:2; mem:100\.5 on node s1, and cannot give up cpus:3; mem:1\."):
        sorter.release("a", "s1", {"mem": 1, "cpus": 3})
    with pytest.raises(LedgerError, match="a holds nothing on node s2"):
        sorter.update("a", "s2", {"cpus": 1}, {"cpus": 5})
    sorter.release("a", "s1", {"cpus": 2, "mem": 100.5})
    assert sorter.share("a") == 0


@pytest.mark.parametrize("amount", [-1, 0.0004, math.nan, math.inf, "3"])
def test_a_bad_amount_changes_nothing(sorter, amount):
    with pytest.raises(LedgerError, match="is no amount of mem"):
        sorter.update("a", "s1", {"cpus": 2}, {"mem": amount})
    assert sorter.share("a") == 0.2


@pytest.mark.parametrize("path", ["", "a/", "a//b", "a/."])
def test_a_bad_path_is_refused(sorter, path):
    with pytest.raises(LedgerError, match="is no client path"):
        sorter.add_client(path)


def test_a_weight_must_be_positive(sorter):
    with pytest.raises(LedgerError, match="above 0"):
        sorter.set_weight("a", 0)
