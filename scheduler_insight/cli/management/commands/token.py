from datetime import timedelta
from typing import Any

from django.core.management import CommandError, CommandParser
from django.utils.timezone import localdate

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
        base.add_yes_option(revoke)

    def handle(self, *args: Any, action: str, user: str | None, **options: Any) -> None:
        if action == "create":
            lifetime = timedelta(options["days"]) if options["days"] else None
            self.say(create_token(owner := base.named_user(user or ""), options["name"], lifetime))
            if Token(user=owner).suspended:
                self.warn(f"It is suspended until {owner} signs in to the pages again.")
            return
        tokens = Token.objects.select_related("user__profile")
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
        named = ", ".join(f"{token} ({token.name or 'unnamed'})" for token in tokens)
        self.confirm(f"Revoke {named}?", yes=options["yes"])
        # Only those that the question named, should another have been made since.
        for token in tokens:
            Token.objects.filter(pk=token.pk).delete()
            self.say(f"Revoked {token}.")


def _line(token: Token) -> str:
    if not token.user.is_active:
        ends = "ended with the account"
    elif token.suspended and not token.expired:
        ends = "suspended"
    elif token.expires_at:
        ends = f"{'expired' if token.expired else 'expires'} {localdate(token.expires_at)}"
    else:
        ends = "never expires"
    made, idle = f"made {localdate(token.created_at)}", f"idle since {token.idle_since}"
    return "\t".join([str(token.pk), token.user.username, made, ends, idle, token.name]).rstrip()
