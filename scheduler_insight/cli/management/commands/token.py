from typing import Any

from django.contrib.auth.models import User
from django.core.management import CommandError, CommandParser

from scheduler_insight.accounts.tokens import create_token
from scheduler_insight.cli import base


class Command(base.Command):
    help = "Create an API token."

    def add_arguments(self, parser: CommandParser) -> None:
        create = parser.add_subparsers(dest="action", required=True).add_parser(
            "create", help="print a new token, once"
        )
        create.add_argument("user")

    def handle(self, *args: Any, user: str, **options: Any) -> None:
        if not (found := User.objects.filter(username=user).first()):
            raise CommandError(f"There is no user called {user}; add one with: user add {user} --role viewer")
        self.say(create_token(found))
