"""The Slurm lab's modules, which import each other by their bare names."""

import importlib
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "lab" / "slurm"))
lab = importlib.import_module("cluster")
