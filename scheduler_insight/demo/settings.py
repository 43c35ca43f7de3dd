"""The demo: no login, and a database that `cli.main` has pointed at a throwaway folder."""

from scheduler_insight.settings import *  # noqa: F403
from scheduler_insight.settings import DATABASES, MIDDLEWARE, TEMPLATES

DEMO = True
MIDDLEWARE.append("scheduler_insight.demo.loading.WaitMiddleware")
TEMPLATES[0]["OPTIONS"]["context_processors"].append("scheduler_insight.demo.loading.context")
# Nothing in it has to outlast a power cut.
DATABASES["default"]["OPTIONS"]["init_command"] += " PRAGMA synchronous=OFF;"
