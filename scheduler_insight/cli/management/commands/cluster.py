from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import msgspec
from django.core.management import CommandError, CommandParser
from django.db import transaction
from django.utils import timezone

from scheduler_insight.cli import base
from scheduler_insight.cli.cells import cell_options
from scheduler_insight.clusters.models import Cluster
from scheduler_insight.domain import wording
from scheduler_insight.domain.limits import BadSetting
from scheduler_insight.polling.annotations import describe_annotations
from scheduler_insight.polling.sources import source_of
from scheduler_insight.schedulers import SCHEDULERS
from scheduler_insight.sources import knox
from scheduler_insight.sources.http import HttpOptions

MAX_XML_MB = 20
# Addresses copied from a browser or from the REST documentation end in one of these.
PAGES = ("/ws/v1/", "/cluster/", "/ui2/")
EDITED = ("urls", "options", "stated", "interval_s", "paused", "next_poll_at")


class Command(base.Command):
    help = "Add, list, edit or remove clusters."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        add = actions.add_parser("add", help="register a cluster and say what could be reached")
        edit = actions.add_parser("edit", help="change the options given, and keep the rest; an empty value clears one")
        for action in (add, edit):
            action.add_argument("name")
            action.add_argument("--kind", choices=SCHEDULERS, required=action is add)
            action.add_argument("--url", action="append", help="once for each manager")
            action.add_argument("--interval", type=base.between(1, 86400), metavar="SECONDS", help="between polls (15)")
            action.add_argument("--user-name", metavar="USER", help="sent as user.name, for simple authentication")
            action.add_argument("--basic-user", metavar="USER", help="for Basic authentication")
            password = action.add_mutually_exclusive_group()
            password.add_argument("--password-file", metavar="FILE", help="holds the password; read at each poll")
            password.add_argument("--password-env", metavar="NAME", help="the variable that holds the password")
            action.add_argument("--keytab", metavar="FILE", help="for Kerberos (SPNEGO); read at each poll")
            action.add_argument("--principal", metavar="NAME", help="default: the first in the keytab")
            action.add_argument("--ca-file", metavar="FILE", help="PEM certificates of a private CA")
            action.add_argument(
                "--timeout", dest="timeout_s", type=base.between(1, 600), metavar="SECONDS", help="for one reply (30)"
            )
            action.add_argument("--max-reply-mb", type=base.between(1, 4096), metavar="MB", help="for one reply (256)")
            action.add_argument(
                "--scheduler-xml", type=Path, metavar="FILE", help="read hidden settings from this file now"
            )
            action.add_argument(
                "--set", action="append", default=[], metavar="NAME=VALUE", help="state a hidden setting"
            )
            action.add_argument(
                "--activities",
                choices=("on", "off", ""),
                metavar="on|off",
                help="ask YARN's Capacity Scheduler why it passed over an application; default: on from Hadoop 3.3",
            )
            cell = action.add_argument_group("Grid Engine", "With --ssh, the paths are on that host.")
            cell.add_argument("--bin", metavar="DIR", help="holds qstat and qconf; default: found on the PATH")
            cell.add_argument("--ssh", metavar="HOST", help="run the commands there, as HOST or USER@HOST")
            cell.add_argument("--root", metavar="DIR", help="default: SGE_ROOT as it is set now")
            cell.add_argument("--cell", metavar="NAME", help="default: SGE_CELL as it is set now")
            cell.add_argument("--qmaster-port", metavar="PORT", help="default: SGE_QMASTER_PORT as it is set now")
            cell.add_argument("--accounting", metavar="FILE", help="default: common/accounting in the cell")
            cell.add_argument("--messages", metavar="FILE", help="default: spool/qmaster/messages in the cell")
        pausing = edit.add_mutually_exclusive_group()
        pausing.add_argument("--pause", action="store_const", const=True, dest="paused", help="stop polling it")
        pausing.add_argument("--resume", action="store_const", const=False, dest="paused")
        actions.add_parser("list", help="show each cluster and when it was read")
        remove = actions.add_parser("remove", help="delete a cluster and all its history")
        remove.add_argument("name")
        base.add_yes_option(remove)

    def handle(self, *args: Any, action: str, **options: Any) -> None:
        if action == "list":
            self._list()
        elif action == "remove":
            self._remove(base.named_cluster(options["name"]), yes=options["yes"])
        elif action == "add":
            cluster = _configured(Cluster(name=options["name"], kind=options["kind"]), options)
            cluster.save()
            self.say(f"Added {cluster.name}, to be polled every {cluster.interval_s} s.")
            self._probe(cluster)
        else:
            cluster = _edited(options["name"], options)
            self.say(f"Changed {cluster.name}{'; it is paused' if cluster.paused else ''}.")
            if not cluster.paused:
                self._probe(cluster)

    def _remove(self, cluster: Cluster, *, yes: bool) -> None:
        lost = " and ".join(filter(None, ["its history", describe_annotations(cluster)]))
        self.confirm(f"Remove {cluster.name} with {lost}?", yes=yes)
        cluster.delete()
        self.say(f"Removed {cluster.name} and {lost}.")

    def _list(self) -> None:
        for cluster in Cluster.objects.all():
            read = (
                f"read {wording.duration((cluster.now - cluster.read_at).total_seconds())} ago"
                if cluster.read_at
                else "not read yet"
            )
            status = (
                "recording"
                if cluster.recording
                else f"{'paused' if cluster.paused else f'every {cluster.interval_s} s'}, {read}"
            )
            self.say(
                "\t".join(filter(None, [cluster.name, cluster.kind, ",".join(cluster.urls), status, cluster.error]))
            )
        if not Cluster.objects.exists():
            self.warn("There are no clusters; add one with: cluster add NAME --kind yarn --url URL")

    def _probe(self, cluster: Cluster) -> None:
        with source_of(cluster) as source:
            for line in cluster.scheduler.probe(source):
                self.say(line)


def _edited(name: str, given: dict[str, Any]) -> Cluster:
    """Options and settings are each one column, so they are read and changed under one lock."""
    pk = base.live_cluster(name).pk
    with transaction.atomic():
        if not (cluster := Cluster.objects.select_for_update().filter(pk=pk).first()):
            raise CommandError(f"{name} has just been removed; add it again with: cluster add")
        as_found = {field: getattr(cluster, field) for field in EDITED}
        _configured(cluster, given)
        cluster.save(update_fields=[field for field in EDITED if getattr(cluster, field) != as_found[field]])
    return cluster


def _configured(cluster: Cluster, given: dict[str, Any]) -> Cluster:
    if given["kind"] not in (None, cluster.kind):
        raise CommandError("A cluster's kind cannot change; remove it and add it again.")
    scheduler = cluster.scheduler
    own = {*scheduler.options.__struct_fields__, *["url"] * scheduler.takes_urls}
    every = {"url", *(name for other in SCHEDULERS.values() for name in other.options.__struct_fields__)}
    if foreign := sorted(name for name in every - own if given.get(name) is not None):
        raise CommandError(f"--{foreign[0].replace('_', '-')} does not apply to {scheduler.title}; leave it out.")
    cluster.urls = list(dict.fromkeys(map(_base_url, given["url"] or []))) or cluster.urls
    if scheduler.takes_urls and not cluster.urls:
        raise CommandError(f"A {scheduler.title} cluster needs --url, once for each manager.")
    cluster.interval_s = given["interval"] or cluster.interval_s
    cluster.paused = cluster.paused if given.get("paused") is None else given["paused"]
    changed = {name: given[name] for name in own - {"url"} if given.get(name) is not None}
    if scheduler.takes_urls:
        cluster.options = _options(scheduler.options, cluster.options, changed)
    else:
        cluster.options = cell_options(cluster.options, changed, new=cluster.pk is None)
    cluster.stated = _stated(cluster, given["scheduler_xml"], given["set"])
    cluster.next_poll_at = timezone.now()
    cluster.full_clean()
    return cluster


def _base_url(typed: str) -> str:
    if "@" in typed:
        raise CommandError("Leave credentials out of --url; use --basic-user with --password-file or --password-env.")
    try:
        parts = urlsplit(typed.strip())
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and " " not in parts.netloc
    except ValueError:
        valid = False
    if not valid:
        raise CommandError(f"{typed!r} is not a web address; give one such as http://rm.example.com:8088.")
    if parts.query:
        raise CommandError("Leave the query out of --url; for user.name there is --user-name.")
    if service := knox.SERVICE.match(parts.path):
        return f"{parts.scheme}://{parts.netloc}{service[1]}"
    path = f"{parts.path}/"
    for page in PAGES:
        path = path.partition(page)[0] + "/" * (page in path)
    return f"{parts.scheme}://{parts.netloc}{path.rstrip('/')}"


def _options(shape: type[msgspec.Struct], stored: dict[str, Any], changed: dict[str, Any]) -> dict[str, Any]:
    for name in ("password_file", "keytab", "ca_file"):
        if changed.get(name):
            if not (file := Path(changed[name]).expanduser()).is_file():
                raise CommandError(f"There is no file {file}; check --{name.replace('_', '-')}.")
            changed[name] = str(file.absolute())
    if changed.keys() & {"password_file", "password_env"} or changed.get("basic_user") == "":
        changed = {"password_file": "", "password_env": ""} | changed
    if changed.get("keytab") == "":
        changed = {"principal": ""} | changed
    options = msgspec.convert(merged := stored | changed, HttpOptions)
    if bool(options.basic_user) != bool(options.password_file or options.password_env):
        raise CommandError("Basic authentication needs --basic-user, and one of --password-file and --password-env.")
    if options.principal and not options.keytab:
        raise CommandError("--principal needs --keytab.")
    if options.keytab and options.basic_user:
        raise CommandError("Use either --keytab or --basic-user; an empty value clears the other.")
    return dict(msgspec.to_builtins(shape(**merged)))


def _stated(cluster: Cluster, file: Path | None, assignments: list[str]) -> dict[str, str]:
    stated = dict(cluster.stated)
    if file:
        try:
            with file.open("rb") as opened:
                content = opened.read((MAX_XML_MB << 20) + 1)
            if len(content) > MAX_XML_MB << 20:
                raise BadSetting(f"it is larger than {MAX_XML_MB} MB.")
            stated |= cluster.scheduler.read_settings(content)
        except OSError as error:
            raise CommandError(f"Cannot read {file} ({error.strerror}); check --scheduler-xml.") from error
        except BadSetting as error:
            raise CommandError(f"Cannot use {file}: {error}") from error
    for assignment in assignments:
        name, equals, value = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise CommandError(f"--set takes NAME=VALUE, not {assignment!r}.")
        try:
            if value:
                cluster.scheduler.check_stated(name, value)
        except BadSetting as error:
            raise CommandError(error) from error
        stated[name] = value
    return {name: value for name, value in stated.items() if value}
