from django.db import models

from .clusters import Cluster


class Receipt(models.Model):
    """A `domain.snapshot.Receipt`. Usage is summed from these, and imported applications are made of them."""

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="receipts", db_index=False)
    key = models.CharField(max_length=48)
    application = models.TextField()
    at = models.DateTimeField()
    name = models.TextField(blank=True)
    user = models.TextField(blank=True)
    project = models.TextField(blank=True)
    queue = models.TextField(blank=True)
    node = models.TextField(blank=True)
    submitted = models.DateTimeField(null=True)
    started = models.DateTimeField(null=True)
    ended = models.DateTimeField(null=True)
    failed = models.BigIntegerField()
    exit_code = models.BigIntegerField()
    slots = models.BigIntegerField()
    wallclock_s = models.FloatField()
    cpu_s = models.FloatField()
    peak_memory_mb = models.FloatField()
    part = models.BooleanField()
    request = models.TextField(blank=True)
    deleted_by = models.TextField(blank=True)

    class Meta:
        constraints = (models.UniqueConstraint(fields=("cluster", "application", "key"), name="receipt_key"),)
        indexes = (models.Index(fields=("cluster", "at")),)

    def __str__(self) -> str:
        return f"record of {self.application}"
