from django.db import models

from .clusters import Cluster


class ReceiptBundle(models.Model):
    """The accounting records of up to ten neighbouring ids, which are alike and so compress well together.

    They are kept to tell a record that is read again, and to make an imported application of all its records.
    """

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="receipts", db_index=False)
    # The id without its last character.
    stem = models.TextField()
    # Of the newest.
    at = models.DateTimeField()
    records = models.BinaryField()

    class Meta:
        constraints = (models.UniqueConstraint(fields=("stem", "cluster"), name="receipt_stem"),)
        indexes = (models.Index(fields=("cluster", "at")),)

    def __str__(self) -> str:
        return f"records of {self.stem}*"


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
