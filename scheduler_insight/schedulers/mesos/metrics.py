"""The master's flat list of metrics, sorted by what each is about."""

from collections import Counter, defaultdict

from scheduler_insight.domain import regex

from .payload import Metrics

OF_A_FRAMEWORK = regex.compile(r"master/frameworks/[^/]*/([^/]+)/(?:offers/(\w+)|roles/(.+)/suppressed)")
SHARE = regex.compile(r"allocator/mesos/roles/(.+)/shares/dominant")
FILTERS = regex.compile(r"allocator/mesos/offer_filters/roles/(.+)/active")
REFUSED = regex.compile(
    r"master/task_\w+/source_master/(reason_(?:task_(?:group_)?(?:invalid|unauthorized)|invalid_offers))"
)
CLUSTER_WIDE = regex.compile(r"master/(?:uptime_secs|outstanding_offers|(?:slaves|frameworks|tasks)_\w+)")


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
            if key.startswith("master/frameworks/"):
                # Most keys are of this kind, and few of them are of use.
                if ("/offers/" in key or key.endswith("/suppressed")) and (found := OF_A_FRAMEWORK.fullmatch(key)):
                    self._of_a_framework(found, value)
            elif found := SHARE.fullmatch(key):
                self.shares[found[1]] = value
            elif found := FILTERS.fullmatch(key):
                self.filters[found[1]] = int(value)
            elif found := REFUSED.fullmatch(key):
                self.refused[found[1].upper()] += int(value)
            elif CLUSTER_WIDE.fullmatch(key):
                self.cluster[key] = value

    def _of_a_framework(self, found: regex.Match, value: float) -> None:
        framework, outcome, role = found.groups()
        if outcome:
            self.offers[framework][outcome] = int(value)
        else:
            self.suppressed[framework][role] = bool(value)
