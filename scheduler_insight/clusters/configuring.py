"""Checks what was typed about a cluster, for `cluster add`, `cluster edit` and the page that adds one."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.utils import timezone

from scheduler_insight.domain.settings import BadSetting
from scheduler_insight.schedulers import SCHEDULERS
from scheduler_insight.schedulers.connections import Option

from .models import Cluster


def all_options() -> dict[Option, list[str]]:
    """Each with the titles of the schedulers that take it."""
    found: dict[Option, list[str]] = {}
    for scheduler in SCHEDULERS.values():
        for option in scheduler.connection.options:
            found.setdefault(option, []).append(scheduler.title)
    return found


def configure(cluster: Cluster, urls: Sequence[str], options: Mapping[str, Any], interval_s: int | None) -> None:
    """Changes what is given, keeps the rest, and asks for a poll at once. Saves nothing.

    Options go by `Option.key`. Raises `BadSetting` or `ValidationError`.
    """
    title, connection = cluster.scheduler.title, cluster.scheduler.connection
    named = [option for option in all_options() if options.get(option.key) is not None]
    foreign = [option.flag for option in named if option not in connection.options]
    if foreign := sorted(foreign + ["--url"] * bool(urls and not connection.takes_urls)):
        raise BadSetting(f"{foreign[0]} does not apply to {title}; leave it out.")
    cluster.urls = list(dict.fromkeys(map(connection.base_url, urls))) or cluster.urls
    if connection.takes_urls and not cluster.urls:
        raise BadSetting(f"A {title} cluster needs --url, once for each manager.")
    changed = {option.key: options[option.key] for option in named}
    cluster.options = connection.checked(cluster.options, changed, new=cluster.pk is None)
    cluster.interval_s = interval_s or cluster.interval_s
    cluster.next_poll_at = timezone.now()
    cluster.full_clean()
