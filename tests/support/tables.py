"""A row for every table, including those that are added later."""

from datetime import UTC, datetime

from django.apps import apps
from django.db import models

from scheduler_insight.catalogue.models import LocalRule
from scheduler_insight.cli.backups import LEFT_OUT
from scheduler_insight.clusters.models import Cluster

from . import recordings

RECORDINGS = {"yarn": "command-line", "hpc": "gridengine/8.1.9/cpu-limit", "mesos": "mesos/1.11.0/task-endings"}
MOMENT = datetime(2026, 3, 29, 1, 30, 0, 123456, UTC)
TEXT = "\t\\N\r\n'名\"\U0001f600"
# The first that fits. Each is one that a careless dump would alter.
AWKWARD = {
    models.DateTimeField: MOMENT,
    models.DateField: MOMENT.date(),
    models.BooleanField: True,
    models.BigIntegerField: 2**63 - 1,
    models.IntegerField: 7,
    models.FloatField: 0.1 + 0.2,
    models.JSONField: {TEXT: [None, 2**53 + 1, 1e-7, TEXT]},
    models.BinaryField: bytes(range(256)),
    models.GenericIPAddressField: "2001:db8::1",
    models.CharField: TEXT[:8],
    models.TextField: TEXT,
}


def every_row():
    return {model: list(model._base_manager.order_by("pk").values()) for model in _every_model()}


def fill_every_table():
    """From a recording of each kind; a table that they leave empty gets one made-up row."""
    for name, recording in RECORDINGS.items():
        recordings.load(recording, as_name=name)
    Cluster.objects.filter(name="hpc").update(error=TEXT)
    LocalRule.objects.create(key="yarn.exit.physical-memory", edit={"scheduler": "yarn", "enabled": False})
    for model in _every_model():
        if model._meta.db_table not in LEFT_OUT:
            _a_row_of(model)


def _every_model():
    return apps.get_models(include_auto_created=True)


def _a_row_of(model):
    fields = [field for field in model._meta.concrete_fields if not isinstance(field, models.AutoField)]
    return model._base_manager.first() or model._base_manager.create(**{f.name: _a_value_for(f) for f in fields})


def _a_value_for(field):
    if field.is_relation:
        if field.related_model is field.model:
            return None
        return _a_row_of(field.related_model)
    return next(value for kind, value in AWKWARD.items() if isinstance(field, kind))
