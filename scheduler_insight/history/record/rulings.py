"""The rulings that records are given, each stored when the first record needs it."""

from collections.abc import Iterable

import msgspec
from django.utils import timezone

from scheduler_insight.domain.rules import Catalogue, Rule
from scheduler_insight.domain.snapshot import Run
from scheduler_insight.explain.endings import explain_run
from scheduler_insight.history.models import Cluster, Ruling, SettingsVersion

from .rows import digest_of


class Rulings:
    """For one import, while its catalogue stays the same."""

    def __init__(self, cluster: Cluster, settings: SettingsVersion | None, catalogue: Catalogue) -> None:
        self.catalogue = catalogue
        self._at = cluster.now.replace(microsecond=0)
        self._common = {
            "cluster": cluster,
            "settings": settings,
            "settings_digest": digest_of(settings.values if settings else {}),
        }
        self._keys: dict[tuple[str, str], int] = {}

    def key_for(self, run: Run) -> int:
        rule = self.catalogue.rule_for(run.statement)
        if not (key := self._keys.get(outcome := (run.state, rule.key if rule else ""))):
            key = self._keys[outcome] = self._stored(_ruled(run, self.catalogue), rule).pk
        return key

    def _stored(self, columns: dict[str, object], rule: Rule | None) -> Ruling:
        """That of an earlier import serves, if it read like records alike."""
        alike = {name: value for name, value in columns.items() if name != "rule"}
        earlier = Ruling.objects.filter(**self._common, **alike, previous=None).order_by("pk")
        return _with_rule(earlier, rule) or Ruling.objects.create(at=self._at, **self._common, **columns)


def succeeding(old: Ruling, run: Run, catalogue: Catalogue) -> Ruling:
    """For those of its records that this catalogue reads as it reads the run."""
    columns = _ruled(run, catalogue)
    made = Ruling.objects.filter(cluster=old.cluster_id, previous=old, catalogue_version=catalogue.version)
    kept = {name: getattr(old, name) for name in ("cluster_id", "settings_id", "settings_digest")}
    same = _with_rule(made, catalogue.rule_for(run.statement))
    return same or Ruling.objects.create(previous=old, at=timezone.now(), **kept, **columns)


def _with_rule(rulings: Iterable[Ruling], rule: Rule | None) -> Ruling | None:
    return next((one for one in rulings if msgspec.convert(one.rule, Rule | None) == rule), None)


def _ruled(run: Run, catalogue: Catalogue) -> dict[str, object]:
    """The columns of a ruling that the catalogue decides."""
    return {
        "catalogue_version": catalogue.version,
        "state": str(run.state),
        "cause": str(explain_run(run, catalogue).cause),
        "rule": msgspec.to_builtins(catalogue.rule_for(run.statement)),
    }
