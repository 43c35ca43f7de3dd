import json
from datetime import UTC
from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser
from django.utils import timezone

from scheduler_insight.api.job_serializers import ApplicationSerializer
from scheduler_insight.cli import base
from scheduler_insight.clusters.models import Cluster
from scheduler_insight.clusters.state import state_at
from scheduler_insight.domain.wording import counted
from scheduler_insight.jobs.logs import with_excerpt
from scheduler_insight.jobs.queries import all_jobs
from scheduler_insight.worker.annotations import describe_annotations
from scheduler_insight.worker.poll import NOT_STORED
from scheduler_insight.worker.recordings import Replay, open_replay
from scheduler_insight.worker.replacing import finish_replacing, undo_replacing


class Command(base.Command):
    help = "Load a recording as a cluster, through the real collector, on the recording's clock."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument(
            "--name", required=True, help="for the cluster; it takes over from an earlier recording of that name"
        )
        parser.add_argument(
            "--json", action="store_true", dest="as_json", help="print every application after each frame"
        )

    def handle(self, *args: Any, file: Path, name: str, as_json: bool, **options: Any) -> None:
        replay = open_replay(file, name)
        try:
            self._play(replay, as_json)
        except BaseException:
            if replay.earlier:
                undo_replacing(replay.earlier, replay.cluster)
            raise
        if not as_json:
            known = counted(replay.cluster.jobs.count(), "application")
            self.say(f"Loaded {counted(replay.frames, 'frame')} as {name}, with {known}.")
        if replay.earlier:
            self._replace(replay.earlier, replay.cluster)

    def _play(self, replay: Replay, as_json: bool) -> None:
        for number, result in enumerate(base.progress(replay.polls(each_is_read=as_json), replay.frames, "Replaying")):
            if result and result.error == NOT_STORED:
                raise CommandError(f"The database could not store frame {number}; make room on its disk.")
            if result and not result.ok:
                self.warn(f"Frame {number}: {result.error}")
            if as_json:
                jobs = all_jobs(state_at(replay.cluster))
                for job in jobs:
                    job.verdict = with_excerpt(job, job.verdict)
                with timezone.override(UTC):
                    applications = ApplicationSerializer(jobs, many=True).data
                self.stdout.write(json.dumps({"frame": number, "applications": applications}))
        if not replay.cluster.read_at:
            raise CommandError(f"No frame of {replay.path} could be read; record the cluster again while it answers.")

    def _replace(self, earlier: Cluster, cluster: Cluster) -> None:
        deleted, kept = finish_replacing(earlier, cluster), describe_annotations(cluster)
        self.warn(f"It replaces an earlier recording{f', and keeps {kept}' if kept else ''}.")
        if not deleted:
            left = ", ".join(filter(None, [describe_annotations(earlier), "imports" * earlier.imports.exists()]))
            self.warn(
                f"That one stays as {earlier.name}, since it has what this one has no place for: {left}. "
                f"Delete it with: cluster remove {earlier.name}"
            )
