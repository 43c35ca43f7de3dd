"""Run a real Grid Engine, stage situations whose cause is known, and record them. See README.md."""

from __future__ import annotations

import argparse
import contextlib
import os
import sys
import tempfile
import zlib
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import busy_day
import ended
import waiting
from cell import Cell, LabError, install
from scene import Scenario, Scene, Staged

FOLDER = Path(tempfile.gettempdir(), "gridengine-lab")
SCENARIOS = waiting.catalogue.scenarios | ended.catalogue.scenarios | busy_day.catalogue.scenarios


def play(scenario: Scenario, cell: Cell, staging: bool) -> Scene:
    install()
    cell.up(scenario.nodes, scenario.users, first_job=1000 + zlib.crc32(scenario.name.encode()) % 90_000)
    scene = Scene(cell, staging)
    scene.config["schedd_job_info"] = str(scenario.job_info).lower()
    cell.scheduler(schedd_job_info=scene.config["schedd_job_info"])
    with contextlib.suppress(Staged):
        scenario.play(scene)
    return scene


def stage(name: str, folder: Path = FOLDER) -> Scene:
    """Play a scenario on a fresh cell up to its first remedy, and leave the cell running."""
    return play(SCENARIOS[name], Cell(folder), staging=True)


def record(scenario: Scenario, out: Path) -> bool:
    """Play a whole scenario on a cell of its own; save it only if it went as planned."""
    with tempfile.TemporaryDirectory(prefix="gridengine-lab-") as scratch:
        cell = Cell(Path(scratch, "cell"))
        try:
            play(scenario, cell, staging=False).save(out / scenario.name, scenario.about)
        except LabError as error:
            print(f"{scenario.name}: FAILED: {error}", flush=True)
            return False
        finally:
            cell.down()
    print(f"{scenario.name}: recorded", flush=True)
    return True


def main(arguments: Sequence[str], scenarios: Mapping[str, Scenario] = SCENARIOS) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--folder", type=Path, default=FOLDER, help="where up, stage and down keep the cell (default: %(default)s)"
    )
    verbs = parser.add_subparsers(dest="verb", required=True)
    verbs.add_parser("up", help="start an idle cell with one queue")
    verbs.add_parser("down", help="stop the cell and remove its folder")
    verbs.add_parser("list", help="list the scenarios")
    verbs.add_parser("stage", help="set a scenario up and leave it standing").add_argument(
        "name", choices=scenarios, metavar="SCENARIO"
    )
    recorder = verbs.add_parser("record", help="record scenarios, each on a cell of its own")
    recorder.add_argument("names", nargs="+", choices=[*scenarios, "all"], metavar="SCENARIO|all")
    recorder.add_argument("--out", type=Path, required=True)
    recorder.add_argument("--parallel", type=int, default=4, help="cells at a time (default: %(default)s)")
    options = parser.parse_args(arguments)

    if options.verb == "list":
        for scenario in scenarios.values():
            print(f"{scenario.name}: {scenario.about}")
        return 0
    if os.geteuid():
        parser.error("the lab makes namespaces, which needs root")
    os.umask(0o022)
    cell = Cell(options.folder)
    if options.verb == "down":
        cell.down()
        return 0
    install()
    if options.verb == "record":
        chosen = scenarios.values() if "all" in options.names else [scenarios[name] for name in options.names]
        with ThreadPoolExecutor(options.parallel) as pool:
            results = list(pool.map(lambda scenario: record(scenario, options.out), chosen))
        return 0 if all(results) else 1
    if options.verb == "up":
        cell.up()
        cell.queue("all.q", slots=4)
    else:
        for expectation in play(scenarios[options.name], cell, staging=True).expect:
            print("job {id}: {state}, {cause} (frame {frame})".format_map(expectation))
    print(f"commands: {cell.wrappers}\naccounting: {cell.accounting}\nmessages: {cell.messages}")
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
