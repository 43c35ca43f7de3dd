"""The registry. A scheduler is a folder beside this file, and its name in the list below."""

from importlib import import_module

from .base import Scheduler

KINDS = ("yarn", "gridengine", "mesos", "slurm")

SCHEDULERS: dict[str, Scheduler] = {kind: import_module(f".{kind}", __name__).SCHEDULER for kind in KINDS}
