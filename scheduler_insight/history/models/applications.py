from django.db import models
from django.urls import reverse

from scheduler_insight.domain.causes import LIVE_STATES

from .clusters import Cluster


class Blocker(models.Model):
    """A limit, or a lack of room, that applications wait on now. Its holders are kept here once for all of them."""

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="blockers", db_index=False)
    key = models.TextField()
    holders = models.JSONField(default=list)
    holder_count = models.BigIntegerField(default=0)

    class Meta:
        constraints = (models.UniqueConstraint(fields=("cluster", "key"), name="blocker_key"),)

    def __str__(self) -> str:
        return self.key


class Application(models.Model):
    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="applications", db_index=False)
    scheduler_id = models.TextField()
    # Tells apart applications that a scheduler gave the same id. The bare id means the newest.
    incarnation = models.TextField(blank=True)
    name = models.TextField(blank=True)
    user = models.TextField(blank=True)
    queue = models.TextField(blank=True)
    kind = models.TextField(blank=True)
    priority = models.BigIntegerField(default=0)
    state = models.CharField(max_length=16)
    scheduler_state = models.TextField(blank=True)
    final_state = models.TextField(blank=True)
    submitted_at = models.DateTimeField(null=True)
    started_at = models.DateTimeField(null=True)
    ended_at = models.DateTimeField(null=True)
    tracking_url = models.TextField(blank=True)
    logs_url = models.TextField(blank=True)
    diagnostics = models.TextField(blank=True)
    redacted = models.BooleanField(default=False)
    project = models.TextField(blank=True, default="")
    # The id that the tasks of an array share, and the waiting tasks that this row stands for.
    array = models.TextField(blank=True, default="")
    tasks = models.TextField(blank=True, default="")
    task_count = models.BigIntegerField(default=1)

    held = models.JSONField(default=dict)
    asking = models.JSONField(default=dict)
    memory_mb = models.FloatField(default=0)
    # As of `changed_at`: running counters alone are no reason to write.
    resource_seconds = models.JSONField(default=dict)
    preempted_containers = models.BigIntegerField(default=0)

    cause = models.CharField(max_length=32)
    # A `domain.verdict.Verdict`, without its holders.
    verdict = models.JSONField()
    blocker = models.ForeignKey(Blocker, models.SET_NULL, null=True, related_name="waiters")
    since = models.DateTimeField()
    # What an ending was read from, so that it can be read again with another catalogue.
    ending = models.JSONField(null=True)
    changed_at = models.DateTimeField()
    digest = models.CharField(max_length=16)

    class Meta:
        constraints = (
            models.UniqueConstraint(fields=("cluster", "scheduler_id", "incarnation"), name="application_id"),
        )
        indexes = (
            models.Index(fields=("cluster", "state", "cause")),
            models.Index(fields=("cluster", "since")),
            models.Index(fields=("cluster", "queue")),
            models.Index(fields=("cluster", "user")),
            models.Index(fields=("cluster", "array"), condition=~models.Q(array=""), name="application_array"),
        )

    def __str__(self) -> str:
        return self.name or self.scheduler_id

    def get_absolute_url(self) -> str:
        return reverse("application", args=[self.cluster.name, self.scheduler_id])

    @property
    def live(self) -> bool:
        return self.state in LIVE_STATES


class Run(models.Model):
    application = models.ForeignKey(Application, models.CASCADE, related_name="runs", db_index=False)
    number = models.BigIntegerField()
    scheduler_id = models.TextField(blank=True)
    node = models.TextField(blank=True, db_index=True)
    state = models.CharField(max_length=16)
    started_at = models.DateTimeField(null=True)
    ended_at = models.DateTimeField(null=True)
    logs_url = models.TextField(blank=True)

    class Meta:
        ordering = ("number",)
        constraints = (models.UniqueConstraint(fields=("application", "number"), name="run_number"),)

    def __str__(self) -> str:
        return f"run {self.number}"


class ExitState(models.Model):
    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="exit")
    exit_code = models.BigIntegerField(null=True)
    cause = models.CharField(max_length=32)
    rule = models.TextField(blank=True)
    summary = models.TextField()
    # Empty where it is the application's own text.
    diagnostics = models.TextField(blank=True)
    # A `domain.snapshot.Statement`.
    statement = models.JSONField(null=True)

    def __str__(self) -> str:
        return self.cause


class VerdictSpan(models.Model):
    """For how long one state, cause and blocker held. The verdict stays as it was first told."""

    application = models.ForeignKey(Application, models.CASCADE, related_name="spans")
    state = models.CharField(max_length=16)
    cause = models.CharField(max_length=32)
    blocker = models.TextField(blank=True)
    basis = models.CharField(max_length=16)
    rule = models.TextField(blank=True)
    summary = models.TextField()
    facts = models.JSONField(default=dict)
    catalogue_version = models.CharField(max_length=16)
    started_at = models.DateTimeField()
    ended_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"{self.cause} from {self.started_at}"
