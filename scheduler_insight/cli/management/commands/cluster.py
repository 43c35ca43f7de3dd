from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser
from django.db import transaction

from scheduler_insight.cli import base
from scheduler_insight.clusters.configuring import all_options, configure
from scheduler_insight.clusters.models import Cluster
from scheduler_insight.domain import wording
from scheduler_insight.domain.settings import BadSetting
from scheduler_insight.schedulers import SCHEDULERS
from scheduler_insight.worker.annotations import describe_annotations
from scheduler_insight.worker.sources import source_of

MAX_XML_MB = 20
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
            action.add_argument("--scheduler-xml", type=Path, metavar="FILE", help="read hidden settings from it now")
            action.add_argument(
                "--set", action="append", default=[], metavar="NAME=VALUE", help="state a hidden setting"
            )
            groups: dict[str, Any] = {}
            for option, titles in all_options().items():
                title = f"for {wording.listing(titles)}"
                groups[title] = groups.get(title) or action.add_argument_group(title)
                read = base.between(*option.between) if option.between else str
                groups[title].add_argument(
                    option.flag, dest=option.key, type=read, metavar=option.metavar, help=option.help
                )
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
            for line in cluster.scheduler.collector.probe(source):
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
    try:
        configure(cluster, given["url"] or [], given, given["interval"])
        cluster.stated = _stated(cluster, given["scheduler_xml"], given["set"])
    except BadSetting as error:
        raise CommandError(error) from error
    cluster.paused = cluster.paused if given.get("paused") is None else given["paused"]
    return cluster


def _stated(cluster: Cluster, file: Path | None, assignments: list[str]) -> dict[str, str]:
    stated, hidden = dict(cluster.stated), cluster.scheduler.hidden_settings
    if not hidden:
        if file or assignments:
            raise BadSetting("This scheduler shows all its settings, so none can be stated.")
        return stated
    if file:
        try:
            with file.open("rb") as opened:
                content = opened.read((MAX_XML_MB << 20) + 1)
            if len(content) > MAX_XML_MB << 20:
                raise BadSetting(f"it is larger than {MAX_XML_MB} MB.")
            stated |= hidden.read(content)
        except OSError as error:
            raise CommandError(f"Cannot read {file} ({error.strerror}); check --scheduler-xml.") from error
        except BadSetting as error:
            raise CommandError(f"Cannot use {file}: {error}") from error
    for assignment in assignments:
        name, equals, value = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise CommandError(f"--set takes NAME=VALUE, not {assignment!r}.")
        if value:
            hidden.check(name, value)
        stated[name] = value
    return {name: value for name, value in stated.items() if value}
