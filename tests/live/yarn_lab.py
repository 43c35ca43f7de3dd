"""The YARN lab, which is a program of its own, made importable."""

import sys
from pathlib import Path

LAB = Path(__file__).parent.parent / "lab" / "yarn"
sys.path.insert(0, str(LAB))

import yarnlab  # noqa: E402
from yarnlab import apps, config  # noqa: E402

__all__ = ["LAB", "apps", "config", "yarnlab"]
