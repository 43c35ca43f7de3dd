from django.db import models
from django.utils import timezone

from scheduler_insight.clusters.models import Cluster


class Lease(models.Model):
    """The right to do one task. Its times are on the database's clock."""

    name = models.CharField(max_length=64, primary_key=True)
    # New for each holder; empty while it is free.
    token = models.CharField(max_length=32, blank=True)
    taken_at = models.DateTimeField()
    # Or freed. One that lies in the future shows that the clock has stepped back.
    renewed_at = models.DateTimeField(null=True)
    # While it is free, when the task may next be done.
    until = models.DateTimeField()

    def __str__(self) -> str:
        return self.name


class Heartbeat(models.Model):
    """When a process last showed that it is alive, on the database's clock."""

    class Role(models.TextChoices):
        BEAT = "beat"
        WORKER = "worker"
        LOOP = "loop"

    role = models.CharField(max_length=16, choices=Role)
    host = models.TextField()
    pid = models.BigIntegerField()
    at = models.DateTimeField()
    clock_ahead_s = models.FloatField()

    class Meta:
        db_table = "polling_pulse"
        constraints = (models.UniqueConstraint(fields=("role", "host", "pid"), name="pulse_process"),)

    def __str__(self) -> str:
        return f"{self.role} on {self.host}"


class Import(models.Model):
    """One accounting file on its way in."""

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="imports")
    path = models.TextField()
    # Otherwise the command that made this row reads the file.
    background = models.BooleanField()
    size = models.BigIntegerField()
    read = models.BigIntegerField(default=0)
    starts = models.BigIntegerField(default=0)
    changed_at = models.DateTimeField(default=timezone.now)
    finished = models.BooleanField(default=False)
    # An `imports.Tally`, of the last start.
    tally = models.JSONField(null=True)
    error = models.TextField(blank=True)

    def __str__(self) -> str:
        return self.path


class Pruning(models.Model):
    """How far retention has got with a cluster."""

    cluster = models.OneToOneField(Cluster, models.CASCADE, primary_key=True, related_name="+")
    finished_until = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"pruned until {self.finished_until}"
