from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import CommandError, CommandParser
from django.urls import reverse

from scheduler_insight import demo
from scheduler_insight.cli import base
from scheduler_insight.cli.server import listen
from scheduler_insight.demo import playback
from scheduler_insight.domain.wording import listing


class Command(base.Command):
    help = "Serve recorded clusters on loopback from a throwaway database, with no login."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--port", type=base.between(0, 65535), default=8000, help="default: %(default)s")

    def handle(self, *args: Any, port: int, **options: Any) -> None:
        if not settings.DEMO:
            raise CommandError("The demo needs a database of its own; start it with: scheduler-insight demo")
        with playback.playing(Path(demo.__file__).parent.glob("*.jsonl.xz")):
            server, address = listen("127.0.0.1", port)
            # This imports every view, which the first request would otherwise wait for.
            reverse("console")
            next(iter(playback.finished.values())).wait()
            self.say(f"The demo is ready on {address} (Ctrl-C ends it)")
            if names := playback.unfinished():
                self.say(f"Still loading, while you look around: {listing(names)}.")
            server.run()
