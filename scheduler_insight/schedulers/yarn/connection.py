"""The connection to a ResourceManager. Arming activities is the one call that can harm it, so it can be held back."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import msgspec

from scheduler_insight.schedulers.connections import HttpConnection, Option
from scheduler_insight.sources.base import JSON, ErrorKind, Reply, SourceError
from scheduler_insight.sources.http import HttpOptions, HttpSource

from .activities import NODE_VIEW, VIEW
from .manager import API, parsed
from .payload import mapping, text, whole

# Before this, the scheduling threads share each unfinished record, and can crash on one that another has finished.
SAFE_ACTIVITIES = (3, 3)


class YarnOptions(HttpOptions, frozen=True, omit_defaults=True):
    # Empty leaves it to the version.
    activities: Literal["", "on", "off"] = ""


class YarnSource(HttpSource):
    """Holding the calls back here, and not in the collector, lets a recording replay whatever it holds."""

    def __init__(self, endpoints: Sequence[str], options: YarnOptions) -> None:
        super().__init__(endpoints, options)
        self._chosen = options.activities
        self._may_arm = options.activities == "on"

    def get(self, endpoint: str, path: str, accept: str = JSON) -> Reply:
        if path.startswith((VIEW, NODE_VIEW)) and not self._may_arm:
            raise SourceError(ErrorKind.NOT_OBSERVED, "Activities are off; turn them on with --activities on.")
        reply = super().get(endpoint, path, accept)
        if path == f"{API}/info" and not self._chosen:
            info = mapping(mapping(parsed(reply)).get("clusterInfo"))
            versions = [text(info[key]) for key in ("resourceManagerVersion", "hadoopVersion") if key in info]
            releases = (tuple(map(whole, version.split(".")[:2])) for version in versions)
            self._may_arm = min(releases, default=()) >= SAFE_ACTIVITIES
        return reply


class YarnConnection(HttpConnection):
    options = (
        *HttpConnection.options,
        Option(
            "--activities", "on|off", "ask why the Capacity Scheduler passed over an application; default: on from 3.3"
        ),
    )
    pages = ("/ws/v1/", "/cluster/", "/ui2/")

    def open(self, urls: Sequence[str], options: Mapping[str, Any]) -> YarnSource:
        return YarnSource(urls, msgspec.convert(options, YarnOptions))
