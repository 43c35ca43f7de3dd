"""The Grid Engine lab's modules, which import each other by their bare names."""

import importlib
import sys
from pathlib import Path

LAB = Path(__file__).parent.parent / "lab" / "gridengine"
sys.path.insert(0, str(LAB))
cell = importlib.import_module("cell")
lab = importlib.import_module("lab")
