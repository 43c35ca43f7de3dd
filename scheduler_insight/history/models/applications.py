from typing import TYPE_CHECKING

from django.db import models
from django.urls import reverse

from scheduler_insight.domain.causes import LIVE_STATES, State

from .clusters import Cluster
from .packed import PackedField

if TYPE_CHECKING:
    from scheduler_insight.history.imported import Job


class Blocker(models.Model):
    """A limit, or a lack of room, that applications wait on now. Its holders are kept here once for all of them."""

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="blockers", db_index=False)
    key = models.TextField()
    holders = models.JSONField(default=list)
    holder_count = models.BigIntegerField(default=0)
    digest = models.CharField(max_length=16, blank=True, default="")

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
    # As of the latest poll. That these have grown does not move `changed_at`.
    resource_seconds = models.JSONField(default=dict)
    preempted_containers = models.BigIntegerField(default=0)

    cause = models.CharField(max_length=32)
    # A `domain.verdict.Verdict`, without its holders. `history.verdicts.verdict_of` reads it.
    verdict = models.JSONField()
    blocker = models.ForeignKey(Blocker, models.SET_NULL, null=True, related_name="waiters", db_index=False)
    since = models.DateTimeField()
    # What an ending was read from, so that it can be read again with another catalogue.
    ending = PackedField(null=True)
    changed_at = models.DateTimeField()
    # Of all but the verdict's wording and numbers, and of those. A poll tells by them what has changed.
    digest = models.CharField(max_length=16, blank=True)
    verdict_digest = models.CharField(max_length=16, blank=True, default="")

    # Set on one that was made of an imported record, and is in no table.
    job: "Job | None" = None

    class Meta:
        constraints = (
            models.UniqueConstraint(fields=("scheduler_id", "cluster", "incarnation"), name="application_id"),
        )
        indexes = (
            models.Index(fields=("cluster", "state", "cause")),
            models.Index(fields=("cluster", "since")),
            models.Index(fields=("cluster", "queue", "since")),
            models.Index(fields=("cluster", "user", "since")),
            models.Index(fields=("cluster", "name")),
            models.Index(
                fields=("cluster", "since"),
                condition=~models.Q(state=State.SUCCEEDED.value),
                name="application_not_succeeded",
            ),
            models.Index(fields=("blocker",), condition=models.Q(blocker__isnull=False), name="application_blocker"),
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
    # A `domain.snapshot.Statement`. Null too for a run that succeeded, where it is the application's own.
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
    # Empty for an ending.
    fault = models.CharField(max_length=16, blank=True, default="")
    rule = models.TextField(blank=True)
    summary = models.TextField()
    # Empty for an ending whose facts are just those of the scheduler's statement.
    facts = models.JSONField(default=dict)
    catalogue_version = models.CharField(max_length=16)
    started_at = models.DateTimeField()
    ended_at = models.DateTimeField(null=True)
    # See `history.intervals`. Null for an ending that still stands.
    scale = models.SmallIntegerField(null=True)

    class Meta:
        indexes = (
            models.Index(fields=("scale", "ended_at"), condition=models.Q(scale__isnull=False), name="span_reach"),
        )

    def __str__(self) -> str:
        return f"{self.cause} from {self.started_at}"
