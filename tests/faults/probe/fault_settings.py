from scheduler_insight.settings import *  # noqa: F403

INSTALLED_APPS += ["fault_probe.Probe"]  # noqa: F405
