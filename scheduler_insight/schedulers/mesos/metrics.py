"""The master's flat list of metrics, sorted by what each is about."""

import re
from collections import Counter, defaultdict

from .payload import Metrics

OF_A_FRAMEWORK = re.compile(r"master/frameworks/[^/]*/([^/]+)/(?:offers/(\w+)|roles/(.+)/suppressed)")
SHARE = re.compile(r"allocator/mesos/roles/(.+)/shares/dominant")
FILTERS = re.compile(r"allocator/mesos/offer_filters/roles/(.+)/active")
REFUSED = re.compile(
    r"master/task_\w+/source_master/(reason_(?:task_(?:group_)?(?:invalid|unauthorized)|invalid_offers))"
)
CLUSTER_WIDE = re.compile(r"master/(?:uptime_secs|outstanding_offers|(?:slaves|frameworks|tasks)_\w+)")


class Figures:
    def __init__(self, metrics: Metrics | None) -> None:
        self.read = metrics is not None
        # By framework id.
        self.offers: defaultdict[str, dict[str, int]] = defaultdict(dict)
        self.suppressed: defaultdict[str, dict[str, bool]] = defaultdict(dict)
        # By role.
        self.shares: dict[str, float] = {}
        self.filters: dict[str, int] = {}
        self.refused: Counter[str] = Counter()
        self.cluster: dict[str, float] = {}
        for key, value in (metrics or {}).items():
            if found := OF_A_FRAMEWORK.fullmatch(key):
                framework, outcome, role = found.groups()
                if outcome:
                    self.offers[framework][outcome] = int(value)
                else:
                    self.suppressed[framework][role] = bool(value)
            elif found := SHARE.fullmatch(key):
                self.shares[found[1]] = value
            elif found := FILTERS.fullmatch(key):
                self.filters[found[1]] = int(value)
            elif found := REFUSED.fullmatch(key):
                self.refused[found[1].upper()] += int(value)
            elif CLUSTER_WIDE.fullmatch(key):
                self.cluster[key] = value
