"""The demo: no login, and a database that `cli.main` has pointed at a throwaway folder."""

from scheduler_insight.settings import *  # noqa: F403

DEMO = True
