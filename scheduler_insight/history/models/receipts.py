"""Accounting records, of which there are millions. Whatever many of them share is in a table of its own."""

from typing import Any

from django.db import models

from .clusters import Cluster, SettingsVersion

STANDS_FOR_A_JOB = models.Q(ruling__isnull=False)
# Runs of so many scales end soon after any moment that they cover, and need no index but that of their ends.
SHORT_SCALES = 2


class Word(models.Model):
    """The name of a user, a queue or a node."""

    id = models.AutoField(primary_key=True)
    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="words", db_index=False)
    text = models.TextField(blank=True)

    class Meta:
        constraints = (models.UniqueConstraint(fields=("text", "cluster"), name="word_text"),)

    def __str__(self) -> str:
        return self.text


class Shape(models.Model):
    """What a job asked for."""

    id = models.AutoField(primary_key=True)
    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="shapes", db_index=False)
    # Of the other columns, since a request can be too long for an index.
    digest = models.CharField(max_length=16)
    project = models.TextField(blank=True)
    request = models.TextField(blank=True)
    slots = models.BigIntegerField()
    # What the ledger charges for each second of wall clock.
    size = models.JSONField()

    class Meta:
        constraints = (models.UniqueConstraint(fields=("digest", "cluster"), name="shape_digest"),)

    def __str__(self) -> str:
        return self.request


class Ruling(models.Model):
    """How one import read like records. It keeps the rule and the settings, so their verdicts stay as told."""

    id = models.AutoField(primary_key=True)
    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="rulings")
    at = models.DateTimeField()
    settings = models.ForeignKey(SettingsVersion, models.CASCADE, null=True, related_name="+", db_index=False)
    settings_digest = models.CharField(max_length=16)
    catalogue_version = models.CharField(max_length=16)
    state = models.CharField(max_length=16)
    cause = models.CharField(max_length=32)
    # A `domain.rules.Rule`. Null where none matched.
    rule = models.JSONField(null=True)
    # The one that these records had before the catalogue changed.
    previous = models.ForeignKey("self", models.CASCADE, null=True, related_name="+")

    def __str__(self) -> str:
        return f"{self.cause} by catalogue {self.catalogue_version}"


def _shared(model: type[models.Model], *, null: bool = False) -> "models.ForeignKey[Any, Any]":
    """Such rows go only with their cluster, and a constraint would be checked for every record."""
    return models.ForeignKey(model, models.DO_NOTHING, null=null, related_name="+", db_index=False, db_constraint=False)


class Receipt(models.Model):
    """A `domain.snapshot.Receipt`, with its times in seconds since 1970.

    One with a ruling is all that is stored of an imported job that ran once; `history.imported` makes the rest of it.
    The others are kept to tell a record that is read again, and to make a job of all its records.
    """

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="receipts", db_index=False)
    at = models.FloatField()
    submitted = models.FloatField(null=True)
    started = models.FloatField(null=True)
    wallclock_s = models.FloatField()
    cpu_s = models.FloatField()
    peak_memory_mb = models.FloatField()
    failed = models.BigIntegerField()
    exit_code = models.BigIntegerField()
    user = _shared(Word)
    queue = _shared(Word)
    node = _shared(Word)
    shape = _shared(Shape)
    ruling = _shared(Ruling, null=True)
    # See `history.intervals`. 0 unless the ledger charges this row.
    scale = models.SmallIntegerField()
    # Whether `at` is the record's own end.
    dated = models.BooleanField()
    part = models.BooleanField()
    succeeded = models.BooleanField()
    key = models.TextField()
    scheduler_id = models.TextField()
    array = models.TextField(blank=True)
    name = models.TextField(blank=True)
    deleted_by = models.TextField(blank=True)

    class Meta:
        # PostgreSQL fills the pages of an index of two numbers, and leaves those of a wider one half empty.
        indexes = (
            models.Index(fields=("scheduler_id",), name="receipt_id"),
            models.Index(fields=("cluster", "at"), condition=STANDS_FOR_A_JOB, name="receipt_at"),
            models.Index(fields=("cluster", "at"), condition=~STANDS_FOR_A_JOB, name="receipt_of_a_stored_job"),
            *(
                models.Index(fields=(of, "at"), condition=STANDS_FOR_A_JOB, name=f"receipt_{of}")
                for of in ("user", "queue", "node")
            ),
            models.Index(
                fields=("cluster", "at"),
                condition=STANDS_FOR_A_JOB & models.Q(succeeded=False),
                name="receipt_not_succeeded",
            ),
            models.Index(fields=("name",), condition=STANDS_FOR_A_JOB, name="receipt_name"),
            models.Index(fields=("array",), condition=~models.Q(array=""), name="receipt_array"),
            models.Index(fields=("scale", "at"), condition=models.Q(scale__gt=SHORT_SCALES), name="receipt_reach"),
        )

    def __str__(self) -> str:
        return f"record of {self.scheduler_id}"


class DailyUse(models.Model):
    """The sums of the accounting records of one user, project, queue or node, by the day in UTC on which they ended."""

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="daily_use", db_index=False)
    by = models.CharField(max_length=16)
    day = models.DateField()
    name = models.TextField(blank=True)
    runs = models.BigIntegerField()
    wallclock_s = models.FloatField()
    slot_s = models.FloatField()
    cpu_s = models.FloatField()

    class Meta:
        constraints = (models.UniqueConstraint(fields=("cluster", "by", "day", "name"), name="daily_use_of"),)

    def __str__(self) -> str:
        return f"use by {self.name} on {self.day}"
