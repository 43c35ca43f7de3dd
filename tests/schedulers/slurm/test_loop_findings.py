"""Set-ups of the closed loop in which a fix did not start its job on the real scheduler."""

from pathlib import Path

import pytest

from scheduler_insight.schedulers.slurm.limits.nodes import NodeTable
from scheduler_insight.schedulers.slurm.limits.request import Layout
from scheduler_insight.schedulers.slurm.reading.nodes import read_nodes
from scheduler_insight.sources.recording import read_frames
from tests.support.fixes import first_change
from tests.support.slurm import verdicts


def fix_of(seed, id_):
    return first_change(verdicts(*read_frames(Path(__file__).with_name("loop") / f"{seed}.jsonl.xz"))[id_])


def test_the_nodes_of_an_array_are_changed_task_by_task():
    assert fix_of(36, "255_1").command.startswith("for task in $(squeue -h -r -t PENDING -o %i -j 255); do scontrol")


@pytest.mark.parametrize(("seed", "id_"), [(29, "205"), (38, "273"), (40, "290")])
def test_a_job_is_not_moved_to_where_it_is(seed, id_):
    assert "Partition=batch" not in fix_of(seed, id_).command


def test_an_array_goes_before_a_later_job_of_the_same_second():
    """Its planned start leaves the later job only so much time."""
    assert "shorten its time limit from 2 h 30 min to 45 min" in fix_of(38, "273").summary


@pytest.mark.parametrize(("cpus", "expected"), [(2, {"a"}), (6, {"a", "b"}), (12, {"a", "b", "gpu"})])
def test_a_job_is_placed_on_a_heavier_node_only_if_the_lighter_ones_will_not_do(cpus, expected):
    line = "NodeName={} CPUTot={} CPUAlloc=0 RealMemory=1024 AllocMem=0 State=IDLE Weight={}\n"
    nodes, _ = read_nodes(line.format("gpu", 6, 10) + line.format("a", 4, 1) + line.format("b", 4, 2))
    table = NodeTable(nodes, counts_memory=True)
    layout = Layout(cpus, 1, 3, 1, 1, 0, 0, (), (), (), False, ())
    assert {table.names[place] for place in table.allocate(layout, table.free, table.up)} == expected
