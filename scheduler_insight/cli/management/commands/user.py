import sys
from getpass import getpass
from typing import Any

from django.contrib.auth.models import User
from django.contrib.auth.password_validation import validate_password
from django.core.management import CommandError, CommandParser
from django.db import transaction
from django.utils.timezone import localdate

from scheduler_insight.accounts import lockout
from scheduler_insight.accounts.models import Profile, Role, SignOn
from scheduler_insight.accounts.outside import groups_decide
from scheduler_insight.accounts.overrides import Overrides, as_listed, read_overrides
from scheduler_insight.accounts.subjects import set_subject, subject_of
from scheduler_insight.accounts.users import (
    FIRST_USER_HINT,
    add_user,
    map_user,
    profile_of,
    set_enabled,
    set_role,
    set_sign_on,
    state_of,
)
from scheduler_insight.cli import base
from scheduler_insight.clusters.models import Cluster
from scheduler_insight.domain.wording import counted


class Command(base.Command):
    help = "Add, list, edit, unlock or remove users."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        add = actions.add_parser("add", help="asks for a password on a terminal")
        edit = actions.add_parser("edit", help="change what is given, and keep the rest")
        for action in (add, edit):
            action.add_argument("name")
            action.add_argument("--role", choices=Role.values, required=action is add)
            action.add_argument(
                "--sign-on",
                choices=SignOn.values,
                help="local by default",
            )
            action.add_argument("--subject", metavar="SUB", help="for oidc: the person's sub at the provider")
            action.add_argument("--password-stdin", action="store_true", help="read the password from standard input")
            action.add_argument(
                "--map",
                action="append",
                default=[],
                metavar="[CLUSTER=]USER,...",
                help="whose jobs are this login's own, in place of its name; no users means nobody's",
            )
        edit.add_argument(
            "--unmap",
            action="append",
            default=[],
            nargs="?",
            const=Profile.EVERY_CLUSTER,
            metavar="CLUSTER",
            help="take away that cluster's override, or the one for all clusters",
        )
        switch = edit.add_mutually_exclusive_group()
        switch.add_argument(
            "--disable", action="store_const", const=False, dest="active", help="end its sessions and tokens for good"
        )
        switch.add_argument("--enable", action="store_const", const=True, dest="active")
        actions.add_parser("list", help="show each user's role, sign-on and overrides")
        actions.add_parser("unlock", help="forget a user's wrong passwords").add_argument("name")
        remove = actions.add_parser("remove", help="delete a user, with the tokens")
        remove.add_argument("name")
        base.add_yes_option(edit)
        base.add_yes_option(remove)

    def handle(self, *args: Any, action: str, **options: Any) -> None:
        getattr(self, f"_{action}")(**options)

    def _add(self, name: str, role: str, sign_on: str | None, password_stdin: bool, **options: Any) -> None:
        way, overrides = SignOn(sign_on or SignOn.LOCAL), _overrides(options["map"])
        password = (
            _password(way) if password_stdin else _asked() if way == SignOn.LOCAL and sys.stdin.isatty() else None
        )
        with transaction.atomic():
            user = add_user(name, Role(role), password, way)
            for cluster, names in overrides.items():
                map_user(user, names, cluster)
            set_subject(user, options["subject"] or "")
        self.say(f"Added {name} as {role}.")
        if password is None and way == SignOn.LOCAL:
            self.say(f"No password is set. Set one with: scheduler-insight changepassword {name}")
        self._warn_of_groups(user)
        self._warn_if_untied(user)

    def _edit(self, name: str, role: str | None, sign_on: str | None, password_stdin: bool, **options: Any) -> None:
        user = base.named_user(name)
        overrides = dict.fromkeys(options["unmap"]) | _overrides(options["map"])
        if options["active"] is False and user.is_active and (count := user.tokens.count()):
            self.confirm(f"Disable {name}, and revoke {counted(count, 'token')} for good?", yes=options["yes"])
        password = _password(SignOn(sign_on or profile_of(user).sign_on)) if password_stdin else None
        with transaction.atomic():
            # Read again, since somebody may have changed the account while this waited for input.
            User.objects.select_for_update(no_key=True).filter(username=name).first()
            user = base.named_user(name)
            if unknown := [cluster for cluster in options["unmap"] if cluster not in profile_of(user).overrides]:
                raise CommandError(f"{name} has no override for {unknown[0] or 'all clusters'}; see: user list")
            if sign_on:
                set_sign_on(user, SignOn(sign_on))
            if options["subject"] is not None:
                set_subject(user, options["subject"])
            if password:
                _check_local(SignOn(profile_of(user).sign_on))
                user.set_password(password)
                user.save(update_fields=["password"])
            for cluster, names in overrides.items():
                map_user(user, names, cluster)
            if role:
                set_role(user, Role(role))
            revoked = 0 if options["active"] is None else set_enabled(user, options["active"])
        self.say(_line(user, lockout.locked_names()))
        if revoked:
            self.warn(f"Revoked {counted(revoked, 'token')}.")
        if role:
            self._warn_of_groups(user)
        self._warn_if_untied(user)

    def _list(self, **options: Any) -> None:
        locked = lockout.locked_names()
        for user in (users := User.objects.select_related("profile").order_by("username")):
            self.say(_line(user, locked))
        if not users:
            self.warn(f"There are no users; add one with: {FIRST_USER_HINT}")

    def _unlock(self, name: str, **options: Any) -> None:
        was_locked = base.named_user(name).username in lockout.locked_names()
        lockout.unlock(name)
        self.say(f"Unlocked {name}." if was_locked else f"{name} was not locked.")

    def _remove(self, name: str, **options: Any) -> None:
        user = base.named_user(name)
        comes_back = profile_of(user).sign_on != SignOn.LOCAL
        what = f"{name}, with {counted(user.tokens.count(), 'token')}"
        self.confirm(f"Remove {what}?", yes=options["yes"])
        user.delete()
        self.say(f"Removed {what}.")
        if comes_back:
            self.warn("Signing on makes a new account. To keep somebody out, use: user edit NAME --disable")

    def _warn_if_untied(self, user: User) -> None:
        if user.profile.sign_on == SignOn.OIDC and not subject_of(user.profile):
            self.warn(f"Nobody can sign in to it until it is tied to a person: user edit {user} --subject SUB")

    def _warn_of_groups(self, user: User) -> None:
        if user.profile.sign_on != SignOn.LOCAL and groups_decide():
            self.warn("Groups decide this account's role, and will set it again at the next sign-on.")


def _overrides(typed: list[str]) -> Overrides:
    clusters = list(Cluster.objects.values_list("name", flat=True))
    found: Overrides = {}
    for text in typed:
        found |= read_overrides(text, clusters) or {Profile.EVERY_CLUSTER: []}
    return found


def _line(user: User, locked: set[str]) -> str:
    profile = profile_of(user)
    seen = f"signed in {localdate(user.last_login)}" if user.last_login else "never signed in"
    cells = [user.username, profile.role, profile.sign_on, state_of(user, locked), seen, as_listed(profile.overrides)]
    if profile.sign_on == SignOn.OIDC:
        cells.append(f"subject {sub}" if (sub := subject_of(profile)) else "no subject")
    return "\t".join(filter(None, cells))


def _check_local(way: SignOn) -> None:
    if way != SignOn.LOCAL:
        raise CommandError("Only a local account has a password; leave out --password-stdin.")


def _password(way: SignOn) -> str:
    _check_local(way)
    validate_password(password := sys.stdin.readline().removeprefix("\ufeff").rstrip("\r\n"))
    return password


def _asked() -> str:
    if (password := getpass()) != getpass("Again: "):
        raise CommandError("The passwords differ; try again.")
    validate_password(password)
    return password
