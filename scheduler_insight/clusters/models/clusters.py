from datetime import datetime, timedelta

from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models
from django.urls import reverse
from django.utils import timezone

from scheduler_insight.schedulers import SCHEDULERS
from scheduler_insight.schedulers.base import Scheduler
from scheduler_insight.schedulers.logs import LogReader

# A cluster that has not been read for this many intervals, plus the time that a slow poll takes, has a gap.
GAP_INTERVALS = 3
SLOW_POLL = timedelta(seconds=15)


class Cluster(models.Model):
    name = models.CharField(
        max_length=64,
        unique=True,
        validators=[RegexValidator(r"\A\w[\w.-]*\Z", "Use letters, digits, dots, hyphens and underscores.")],
    )
    kind = models.CharField(max_length=32)
    urls = models.JSONField(default=list, blank=True)
    # How to reach it. Never a secret itself, and never shown in a page or the API.
    options = models.JSONField(default=dict, blank=True)
    # Settings that the scheduler hides and the operator has supplied.
    stated = models.JSONField(default=dict, blank=True)
    interval_s = models.PositiveIntegerField(default=15, validators=[MinValueValidator(1), MaxValueValidator(86400)])
    paused = models.BooleanField(default=False)
    recording = models.BooleanField(default=False)

    next_poll_at = models.DateTimeField(default=timezone.now)
    # How long the scheduler is left alone after the last poll.
    rest_s = models.FloatField(default=0)
    # When polls that were dated in the future were last moved back, and how far.
    clock_stepped_at = models.DateTimeField(null=True, blank=True)
    clock_step_s = models.FloatField(default=0)

    # From the last good poll.
    latest = models.ForeignKey("Poll", models.SET_NULL, null=True, blank=True, related_name="+")
    read_at = models.DateTimeField(null=True, blank=True)
    version = models.TextField(blank=True)
    flavour = models.TextField(blank=True)
    notices = models.JSONField(default=list, blank=True)
    totals = models.JSONField(default=dict, blank=True)
    # Why the last poll failed; empty if it did not.
    error = models.TextField(blank=True)

    # Retention has deleted the detail of what ended between these two.
    pruned_from = models.DateTimeField(null=True, blank=True)
    kept_since = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ("name",)

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("overview", args=[self.name])

    @property
    def scheduler(self) -> Scheduler:
        return SCHEDULERS[self.kind]

    @property
    def log_reader(self) -> type[LogReader] | None:
        """None unless its jobs' logs may be read."""
        return self.scheduler.logs if self.recording or self.scheduler.connection.reads_logs(self.options) else None

    @property
    def now(self) -> datetime:
        """A recording's clock stopped at its last frame. No clock is before the last poll, even if the host's is."""
        if not self.read_at:
            return timezone.now()
        return self.read_at if self.recording else max(timezone.now(), self.read_at)

    @property
    def longest_silence(self) -> timedelta:
        """A longer time between two good polls is a gap. Slow polls and the rests after them exceed the interval."""
        return timedelta(seconds=GAP_INTERVALS * max(self.interval_s, 2 * self.rest_s)) + SLOW_POLL

    def has_gap_until(self, moment: datetime) -> bool:
        return bool(self.read_at and moment - self.read_at > self.longest_silence)

    def was_pruned(self, moment: datetime | None) -> bool:
        """What ended then is in the rolled-up totals already, and must not be counted again."""
        return bool(moment and self.pruned_from and self.kept_since and self.pruned_from <= moment < self.kept_since)


class PollManager(models.Manager["Poll"]):
    def get_queryset(self) -> models.QuerySet["Poll"]:
        return super().get_queryset().defer("snapshot")


class Poll(models.Model):
    class Tier(models.IntegerChoices):
        """The longest period of which this is the first good poll."""

        NONE = 0
        TEN_MINUTES = 1
        HOUR = 2

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="polls", db_index=False)
    at = models.DateTimeField()
    ok = models.BooleanField()
    trouble = models.CharField(max_length=32, blank=True)
    error = models.TextField(blank=True)
    endpoint = models.TextField(blank=True)
    duration_ms = models.BigIntegerField(default=0)
    calls = models.JSONField(default=dict)
    changes = models.BigIntegerField(default=0)
    totals = models.JSONField(default=dict)
    # When the good poll before it was, if nothing was observed in between for too long.
    gap_since = models.DateTimeField(null=True)
    tier = models.SmallIntegerField(choices=Tier, default=Tier.NONE)
    snapshot_expires_at = models.DateTimeField(null=True)
    snapshot = models.BinaryField(null=True)

    objects = PollManager()

    class Meta:
        indexes = (
            models.Index(fields=("cluster", "at")),
            models.Index(
                fields=("cluster", "snapshot_expires_at"),
                condition=models.Q(snapshot_expires_at__isnull=False),
                name="poll_expiring_snapshots",
            ),
            models.Index(
                fields=("cluster", "gap_since"), condition=models.Q(gap_since__isnull=False), name="poll_gaps"
            ),
        )

    def __str__(self) -> str:
        return f"poll at {self.at}"

    @property
    def call_count(self) -> int:
        return sum(calls["count"] for calls in self.calls.values())

    @property
    def size(self) -> int:
        return sum(calls["size"] for calls in self.calls.values())


class SettingsVersion(models.Model):
    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="settings_versions")
    at = models.DateTimeField()
    values = models.JSONField()
    # Those of the values that the scheduler hides, with how each was arrived at.
    assumed = models.JSONField(default=dict)

    def __str__(self) -> str:
        return f"settings from {self.at}"
