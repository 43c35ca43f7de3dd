import json
from datetime import UTC
from typing import Any

from django.core.management import CommandError, CommandParser
from django.utils import timezone

from scheduler_insight.api.job_serializers import ApplicationDetailSerializer
from scheduler_insight.cli import base
from scheduler_insight.cli.printing import application_lines
from scheduler_insight.clusters.state import state_at
from scheduler_insight.jobs.logs import READING, logs_note, with_excerpt
from scheduler_insight.jobs.queries import find_job
from scheduler_insight.queries.verdicts import full_verdict
from scheduler_insight.worker.logs import read_live_logs


class Command(base.Command):
    help = "Say why an application waits, or why it ended, as of the last poll."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name", help="the cluster")
        parser.add_argument("id", help="the application")
        parser.add_argument("--json", action="store_true", dest="as_json")

    def handle(self, *args: Any, name: str, as_json: bool, **options: Any) -> None:
        cluster = base.named_cluster(name)
        state = state_at(cluster)
        if not (app := find_job(state, options["id"].strip())):
            raise CommandError(f"No poll of {name} has seen {options['id']}; check the id, or run: poll {name}")
        if logs_note(state, app, ask=True) == READING:
            read_live_logs(cluster, only=app.key)
            app = find_job(state, app.scheduler_id) or app
        if note := logs_note(state, app, ask=False):
            self.warn(note)
        if state.stale:
            self.warn(f"This is not current. {cluster.error or f'Nothing has polled {name} lately.'}")
        if app.redacted:
            self.warn(" ".join(cluster.notices))
        if as_json:
            with timezone.override(UTC):
                self.stdout.write(json.dumps(ApplicationDetailSerializer(app, context={"state": state}).data))
        else:
            self.say("\n".join(application_lines(state, app, with_excerpt(app, full_verdict(state, app)))))
