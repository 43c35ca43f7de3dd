from datetime import timedelta
from typing import Any

from django.core.management import CommandError, CommandParser

from scheduler_insight.accounts.models import Token
from scheduler_insight.accounts.tokens import create_token
from scheduler_insight.cli import base


class Command(base.Command):
    help = "Create, list or revoke API tokens."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        create = actions.add_parser("create", help="print a new token, once")
        create.add_argument("user")
        create.add_argument("--name", default="", help="what it is for")
        create.add_argument("--days", type=base.between(1, 3650), help="until it expires; by default it never does")
        actions.add_parser("list", help="show everybody's tokens, or one user's").add_argument("user", nargs="?")
        revoke = actions.add_parser("revoke", help="delete one token, or all of a user's")
        which = revoke.add_mutually_exclusive_group(required=True)
        which.add_argument("number", nargs="?", type=base.between(1, 2**53), help="as the list shows it")
        which.add_argument("--user")

    def handle(self, *args: Any, action: str, user: str | None, **options: Any) -> None:
        if action == "create":
            lifetime = timedelta(options["days"]) if options["days"] else None
            self.say(create_token(base.named_user(user or ""), options["name"], lifetime))
            return
        tokens = Token.objects.select_related("user")
        if user is not None:
            tokens = tokens.filter(user=base.named_user(user))
        elif action == "revoke":
            tokens = tokens.filter(pk=options["number"])
        if action == "list":
            for token in tokens:
                self.say(_line(token))
            if not tokens:
                self.warn("There are no tokens; make one with: token create USER")
            return
        if not tokens:
            raise CommandError("There is no such token; see: token list")
        for token in tokens:
            self.say(f"Revoked {token}.")
        tokens.delete()


def _line(token: Token) -> str:
    ends = f"{'expired' if token.expired else 'expires'} {token.expires_at:%Y-%m-%d}" if token.expires_at else ""
    idle = f"idle since {token.idle_since}"
    made = f"made {token.created_at:%Y-%m-%d}"
    return "\t".join([str(token.pk), token.user.username, made, ends or "never expires", idle, token.name]).rstrip()
