import socket
from typing import Any

from django.conf import settings
from django.core.management import CommandParser

from scheduler_insight.accounts.users import FIRST_USER_HINT, somebody_can_sign_in
from scheduler_insight.cli import base
from scheduler_insight.cli.server import THREADS, listen
from scheduler_insight.worker.loop import PollLoop


class Command(base.Command):
    help = "Serve the pages and the API, and poll every cluster."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
        parser.add_argument("--port", type=base.between(0, 65535), default=8000, help="default: %(default)s")
        parser.add_argument("--no-poll", action="store_true", help="only serve")
        parser.add_argument(
            "--threads", type=base.between(1, 256), default=THREADS, help="requests at once (default: %(default)s)"
        )

    def handle(self, *args: Any, host: str, port: int, no_poll: bool, threads: int, **options: Any) -> None:
        settings.ALLOWED_HOSTS += [host, socket.gethostname()]
        server, address = listen(host, port, threads)
        self.say(f"Serving on {address} with data in {settings.HOME}")
        if settings.PUBLIC_URL:
            self.say(f"Browsers reach it at {settings.PUBLIC_URL}/")
        if not somebody_can_sign_in():
            self.say(f"Nobody can sign in yet. Make the first user with: {FIRST_USER_HINT}")
        if settings.CELERY_BROKER_URL:
            self.say("REDIS_URL is set, so polling is left to: scheduler-insight worker, and scheduler-insight beat")
        if no_poll or settings.CELERY_BROKER_URL:
            server.run()
            return
        loop = PollLoop()
        loop.start()
        try:
            server.run()
        finally:
            loop.stop()
