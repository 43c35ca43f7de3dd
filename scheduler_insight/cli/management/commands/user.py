import sys
from getpass import getpass
from typing import Any

from django.contrib.auth.password_validation import validate_password
from django.core.management import CommandError, CommandParser

from scheduler_insight.accounts.models import Role
from scheduler_insight.accounts.users import add_user
from scheduler_insight.cli import base


class Command(base.Command):
    help = "Add a user."

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_subparsers(dest="action", required=True).add_parser(
            "add", help="asks for a password on a terminal"
        )
        add.add_argument("name")
        add.add_argument("--role", choices=Role.values, required=True)
        add.add_argument("--password-stdin", action="store_true", help="read the password from standard input")

    def handle(self, *args: Any, name: str, role: str, password_stdin: bool, **options: Any) -> None:
        password = sys.stdin.readline().rstrip("\r\n") if password_stdin else _asked() if sys.stdin.isatty() else None
        if password is not None:
            validate_password(password)
        add_user(name, Role(role), password)
        self.say(f"Added {name} as {role}.")
        if password is None:
            self.say(f"No password is set. Set one with: scheduler-insight changepassword {name}")
        if role == Role.USER:
            self.warn("Every role can read every application, including those of other users.")


def _asked() -> str:
    if (password := getpass()) != getpass("Again: "):
        raise CommandError("The passwords differ; try again.")
    return password
