import socket
from typing import Any

from django.conf import settings
from django.core.management import CommandParser
from django.urls import reverse

from scheduler_insight.accounts import first_admin
from scheduler_insight.accounts.users import FIRST_USER_HINT
from scheduler_insight.cli import base
from scheduler_insight.cli.server import THREADS, listen
from scheduler_insight.domain.wording import duration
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
        if code := first_admin.new_code():
            lifetime = duration(first_admin.LIFETIME.total_seconds())
            self.say(f"Nobody can sign in yet. Make the first admin at this link, which works once, for {lifetime}:")
            self.say(f"\n    {_first_admin_link(address, code)}\n\nOr make one with: {FIRST_USER_HINT}")
        elif advice := first_admin.advice_for_outside_sign_on():
            self.say(advice)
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


def _first_admin_link(address: str, code: str) -> str:
    """A browser sends what follows the # to no server, so it reaches neither a proxy's log nor a Referer."""
    here = address.replace("//0.0.0.0:", "//127.0.0.1:").replace("//[::]:", "//[::1]:").removesuffix("/")
    return f"{settings.PUBLIC_ORIGIN or here}{reverse('first-admin')}#{code}"
