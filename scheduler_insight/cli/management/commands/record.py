from collections.abc import Iterator
from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser

from scheduler_insight.cli import base
from scheduler_insight.domain.wording import counted
from scheduler_insight.home import NO_ROOM
from scheduler_insight.sources.recording import Frame, write_frames
from scheduler_insight.worker.recordings import capture


class Command(base.Command):
    help = "Save what the collector reads as a recording. It holds names and diagnostics, and no credentials."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name", help="the cluster")
        parser.add_argument("file", type=Path, help="a new file; packed if it ends in .xz")
        parser.add_argument("--frames", type=base.between(1, 100_000), default=1, help="default: %(default)s")
        parser.add_argument(
            "--every", type=base.between(0, 86400), metavar="SECONDS", help="default: the poll interval"
        )

        parser.add_argument("--logs", action="store_true", help="also save the ends of failed jobs' logs")

    def handle(self, *args: Any, name: str, file: Path, frames: int, every: int | None, **options: Any) -> None:
        cluster = base.live_cluster(name)
        failures: list[str] = []
        answered = False

        def noting_failures() -> Iterator[Frame]:
            nonlocal answered
            for frame in base.progress(
                capture(cluster, frames, cluster.interval_s if every is None else every, with_logs=options["logs"]),
                frames,
                "Recording",
            ):
                answered |= bool(frame.replies or frame.commands)
                failures.extend(filter(None, [frame.note]))
                yield frame

        try:
            write_frames(file, noting_failures())
        except OSError as error:
            mend = (
                "it is cut short, so make room" if error.errno in NO_ROOM else "name a new file in a folder that exists"
            )
            raise CommandError(f"Cannot write {file} ({error.strerror}); {mend}.") from error
        if not answered:
            file.unlink()
        if len(failures) == frames:
            raise CommandError(failures[-1] + (f" Its replies are in {file}." if answered else ""))
        self.say(f"Saved {counted(frames, 'frame')} in {file}.")
        if failures:
            self.warn(f"{counted(len(failures), 'frame')} could not be read in full. {failures[-1]}")
