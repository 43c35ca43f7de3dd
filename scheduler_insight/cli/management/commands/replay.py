import json
from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser

from scheduler_insight.api.serializers import ApplicationSerializer
from scheduler_insight.cli import base
from scheduler_insight.domain.wording import counted
from scheduler_insight.history.queries import applications_of
from scheduler_insight.polling.recordings import open_replay


class Command(base.Command):
    help = "Load a recording as a cluster, through the real collector, on the recording's clock."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument(
            "--name", required=True, help="for the cluster; an earlier recording of that name is replaced"
        )
        parser.add_argument(
            "--json", action="store_true", dest="as_json", help="print every application after each frame"
        )

    def handle(self, *args: Any, file: Path, name: str, as_json: bool, **options: Any) -> None:
        replay = open_replay(file, name)
        cluster = replay.cluster
        for number, result in enumerate(base.progress(replay.polls(each_is_read=as_json), replay.frames, "Replaying")):
            if result and not result.ok:
                self.warn(f"Frame {number}: {result.error}")
            if as_json:
                applications = ApplicationSerializer(applications_of(cluster).order_by("pk"), many=True).data
                self.stdout.write(json.dumps({"frame": number, "applications": applications}))
        if not cluster.read_at:
            raise CommandError(f"No frame of {file} could be read; record the cluster again while it answers.")
        if not as_json:
            known = counted(cluster.applications.count(), "application")
            self.say(f"Loaded {counted(replay.frames, 'frame')} as {name}, with {known}.")
