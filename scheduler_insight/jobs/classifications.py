"""An imported job that ran once keeps only its accounting record. Its classification rebuilds the rest."""

from collections.abc import Iterable
from functools import cached_property

import msgspec
from django.utils import timezone

from scheduler_insight.clusters.models import Cluster, SettingsVersion
from scheduler_insight.domain.rules import Catalogue, Rule
from scheduler_insight.domain.snapshot import AccountingRecord, Run
from scheduler_insight.explain.endings import explain_ending, explain_run
from scheduler_insight.schedulers.base import History
from scheduler_insight.storage.rows import digest_of

from .details import Detail, exits_of, kept_of, span_of, with_ending
from .models import Classification
from .verdicts import stored_form

MAX_SETTINGS_KEPT = 8
_histories: dict[tuple[str, str], History] = {}


class Rebuilder:
    """Makes the details of the jobs that have one classification."""

    def __init__(self, cluster: Cluster, classification: Classification) -> None:
        self.cluster, self.classification = cluster, classification
        self.rule = msgspec.convert(classification.rule, Rule | None)
        self._catalogue = Catalogue([self.rule] if self.rule else [])

    def detail_of(self, record: AccountingRecord) -> Detail:
        [app] = self._history([record])
        first, *later = self._lineage
        verdict = explain_ending(app, first._catalogue)
        detail = Detail(
            app=kept_of(app),
            changed=max(first.classification.at, record.at).timestamp(),
            verdict=stored_form(verdict, app),
            exits=exits_of(app, None if later else verdict, self._catalogue),
            spans=(span_of(app, verdict, first.classification.catalogue_version, record.at.timestamp()),),
            records=(record,),
        )
        for each in later:
            read = each.classification
            detail = with_ending(detail, explain_ending(app, each._catalogue), read.at, read.catalogue_version)
        return detail

    @cached_property
    def _history(self) -> History:
        """The settings of a large cell take longer to read than a page does."""
        accounting, classification = self.cluster.scheduler.accounting, self.classification
        assert accounting
        if not (history := _histories.get(key := (self.cluster.kind, classification.settings_digest))):
            if len(_histories) >= MAX_SETTINGS_KEPT:
                _histories.clear()
            settings = classification.settings.values if classification.settings else {}
            history = _histories[key] = accounting.history(settings)
        return history

    @cached_property
    def _lineage(self) -> list["Rebuilder"]:
        """From the first that the records had, to this one."""
        previous = self.classification.previous
        return [*Rebuilder(self.cluster, previous)._lineage, self] if previous else [self]


class Classifier:
    """For one import, while its catalogue stays the same. It stores a classification when a record first needs it."""

    def __init__(self, cluster: Cluster, settings: SettingsVersion | None, catalogue: Catalogue) -> None:
        self._catalogue, self._at = catalogue, cluster.now.replace(microsecond=0)
        digest = digest_of(settings.values if settings else {})
        self._common = {"cluster": cluster, "settings": settings, "settings_digest": digest}
        self._known: dict[tuple[str, str], Classification] = {}

    def of(self, run: Run) -> Classification:
        rule = self._catalogue.rule_for(run.statement)
        if not (found := self._known.get(outcome := (run.state, rule.key if rule else ""))):
            found = self._known[outcome] = self._stored(_columns(run, self._catalogue), rule)
        return found

    def _stored(self, columns: dict[str, object], rule: Rule | None) -> Classification:
        """That of an earlier import serves, if it read like records alike."""
        alike = {name: value for name, value in columns.items() if name != "rule"}
        earlier = Classification.objects.filter(**self._common, **alike, previous=None).order_by("pk")
        return _with_rule(earlier, rule) or Classification.objects.create(at=self._at, **self._common, **columns)


def succeeding(old: Classification, run: Run, catalogue: Catalogue) -> Classification:
    """For those of its records that this catalogue reads as it reads the run."""
    made = Classification.objects.filter(previous=old, catalogue_version=catalogue.version)
    kept = {name: getattr(old, name) for name in ("cluster_id", "settings_id", "settings_digest")}
    same = _with_rule(made, catalogue.rule_for(run.statement))
    return same or Classification.objects.create(previous=old, at=timezone.now(), **kept, **_columns(run, catalogue))


def _with_rule(found: Iterable[Classification], rule: Rule | None) -> Classification | None:
    return next((one for one in found if msgspec.convert(one.rule, Rule | None) == rule), None)


def _columns(run: Run, catalogue: Catalogue) -> dict[str, object]:
    """Those that the catalogue decides."""
    return {
        "catalogue_version": catalogue.version,
        "state": str(run.state),
        "cause": str(explain_run(run, catalogue).cause),
        "rule": msgspec.to_builtins(catalogue.rule_for(run.statement)),
    }
