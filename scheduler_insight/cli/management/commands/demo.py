from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import CommandError, CommandParser

from scheduler_insight import demo
from scheduler_insight.cli import base
from scheduler_insight.cli.server import listen
from scheduler_insight.worker.recordings import open_replay


class Command(base.Command):
    help = "Serve recorded clusters on loopback from a throwaway database, with no login."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--port", type=base.between(0, 65535), default=8000, help="default: %(default)s")

    def handle(self, *args: Any, port: int, **options: Any) -> None:
        if not settings.DEMO:
            raise CommandError("The demo needs a database of its own; start it with: scheduler-insight demo")
        server, address = listen("127.0.0.1", port)
        for file in sorted(Path(demo.__file__).parent.glob("*.jsonl.xz")):
            replay = open_replay(file, file.name.partition(".")[0])
            for _ in base.progress(replay.polls(), replay.frames, f"Playing {replay.cluster.name}"):
                pass
        self.say(f"The demo is ready on {address} (Ctrl-C ends it)")
        server.run()
