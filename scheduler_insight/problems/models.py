from datetime import datetime, timedelta
from functools import cached_property

import msgspec
from django.db import models
from django.urls import reverse

from scheduler_insight.clusters.models import Cluster
from scheduler_insight.storage.compression import CompressedJSONField

from .description import ProblemDescription

LONGEST_THRESHOLD_S = 30 * 86400


class Kind(models.TextChoices):
    WAIT = "wait"
    NEVER = "never-starts"
    FAILURE = "failure"
    NODE = "suspect-node"
    DISK = "disk"


class Thresholds(models.Model):
    """A cluster without a row has the defaults."""

    cluster = models.OneToOneField(Cluster, models.CASCADE, primary_key=True, related_name="thresholds")
    wait_s = models.PositiveIntegerField(default=300)
    alert_lost_s = models.PositiveIntegerField(default=36000)
    alert_failures = models.PositiveIntegerField(default=20)
    # Earlier values, oldest first, each with the time `until` which it held, in seconds since 1970.
    earlier = models.JSONField(default=list)

    def __str__(self) -> str:
        return f"thresholds of {self.cluster}"

    @classmethod
    def of(cls, cluster: Cluster, at: datetime | None = None) -> "Thresholds":
        if stored := cls.objects.filter(cluster=cluster).first():
            for old in stored.earlier:
                if at and at.timestamp() < old["until"]:
                    return cls(cluster_id=cluster.pk, **old["values"])
            return stored
        return cls(cluster_id=cluster.pk, **({"wait_s": 20, "alert_lost_s": 120} if cluster.recording else {}))

    @property
    def wait(self) -> timedelta:
        return timedelta(seconds=self.wait_s)


class TrackerState(models.Model):
    """What one poll leaves for the next. Times in its JSON are seconds since 1970."""

    cluster = models.OneToOneField(Cluster, models.CASCADE, primary_key=True, related_name="watch")
    first_at = models.DateTimeField()
    unbroken_since = models.DateTimeField()
    at = models.DateTimeField()
    # When a wait began, where that is not at submission. Null while it is excused.
    clocks = models.JSONField(default=dict)
    # By problem key: since when anything has waited on it.
    sightings = models.JSONField(default=dict)
    # Rows of cause, queue and count, with the waits that are no problem.
    waiting = models.JSONField(default=list)
    # A `suspicion.NodeHistory`.
    peers = models.JSONField(default=dict)
    # The catalogue by which stored failures are grouped. Problems with an id below `regroup_below` still wait for it.
    catalogue_version = models.CharField(max_length=16, default="")
    regroup_below = models.BigIntegerField(default=0)

    class Meta:
        db_table = "problems_watch"

    def __str__(self) -> str:
        return f"problems of {self.cluster}"


class NodeOutcomes(models.Model):
    """The latest `suspicion.RunResult`s on a node that has failed something lately."""

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="+", db_index=False)
    node = models.TextField()
    votes = models.JSONField()
    at = models.DateTimeField()

    class Meta:
        db_table = "problems_nodetrail"
        constraints = (models.UniqueConstraint(fields=("cluster", "node"), name="trail_node"),)

    def __str__(self) -> str:
        return f"outcomes on {self.node}"


class Problem(models.Model):
    """One episode. What it was like at each moment is a `ProblemState`."""

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="problems", db_index=False)
    kind = models.CharField(max_length=16, choices=Kind)
    # A digest of the limit or the signature; the id of a suspect node.
    key = models.TextField()
    started_at = models.DateTimeField()
    # It was there when watching began, so it may have started earlier.
    start_unseen = models.BooleanField(default=False)
    opened_at = models.DateTimeField()
    closed_at = models.DateTimeField(null=True)
    last_failure_at = models.DateTimeField(null=True)

    class Meta:
        indexes = (models.Index(fields=("cluster", "closed_at")),)

    def __str__(self) -> str:
        return f"{self.kind} from {self.started_at}"

    def get_absolute_url(self) -> str:
        return reverse("problem", args=[self.cluster.name, self.pk])


class ProblemState(models.Model):
    """A problem from this poll until its next state."""

    problem = models.ForeignKey(Problem, models.CASCADE, related_name="readings", db_index=False)
    at = models.DateTimeField()
    active = models.BooleanField()
    # Applications that wait, or runs that have failed so far.
    count = models.BigIntegerField()
    lost_s = models.FloatField()
    # Seconds that are lost with each second that passes.
    rate = models.BigIntegerField()
    cause = models.CharField(max_length=32)
    # A `description.ProblemDescription`.
    details = CompressedJSONField()
    digest = models.CharField(max_length=16)
    # These are thinned as snapshots are.
    expires_at = models.DateTimeField(null=True)
    # When it last returned after having closed.
    back_since = models.DateTimeField(null=True)
    # The problem's start at the time, if regrouping has moved it since.
    started_at = models.DateTimeField(null=True)

    class Meta:
        db_table = "problems_reading"
        indexes = (
            models.Index(fields=("problem", "at")),
            models.Index(fields=("expires_at",), condition=models.Q(expires_at__isnull=False), name="reading_expiry"),
        )

    def __str__(self) -> str:
        return f"reading at {self.at}"

    @cached_property
    def description(self) -> ProblemDescription:
        return msgspec.convert(self.details, ProblemDescription)

    def lost_by(self, moment: datetime) -> float:
        return self.lost_s + self.rate * max((moment - self.at).total_seconds(), 0)


class Acknowledgement(models.Model):
    problem = models.ForeignKey(Problem, models.CASCADE, related_name="acknowledgements")
    by = models.TextField()
    note = models.TextField(blank=True)
    at = models.DateTimeField()
    withdrawn_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"acknowledged by {self.by}"


class Failure(models.Model):
    """A failed run, or as run 0 an application that failed outside any run."""

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="failures", db_index=False)
    problem = models.ForeignKey(Problem, models.CASCADE, related_name="failures", db_index=False)
    application = models.TextField()
    incarnation = models.TextField(blank=True)
    run = models.BigIntegerField()
    name = models.TextField(blank=True)
    user = models.TextField(blank=True)
    queue = models.TextField(blank=True)
    node = models.TextField(blank=True)
    cause = models.CharField(max_length=32)
    summary = models.TextField()
    lost_s = models.FloatField()
    at = models.DateTimeField()
    seen_at = models.DateTimeField()
    # A rule that reads it differently adds a row and retires the old one, which a rewound page still shows.
    reread_at = models.DateTimeField(null=True)
    replaced_at = models.DateTimeField(null=True)

    class Meta:
        constraints = (
            models.UniqueConstraint(
                fields=("cluster", "application", "incarnation", "run"),
                condition=models.Q(replaced_at=None),
                name="failure_current_run",
            ),
        )
        indexes = (models.Index(fields=("problem", "at")), models.Index(fields=("cluster", "node", "at")))

    def __str__(self) -> str:
        return f"run {self.run} of {self.application}"


class Change(models.Model):
    """It happened after `since`, the poll before, and by `at`. Null is the value of what was not there."""

    class Of(models.TextChoices):
        SETTING = "setting"
        QUEUE = "queue"
        NODE = "node"
        SCHEDULER = "scheduler"

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="changes", db_index=False)
    since = models.DateTimeField()
    at = models.DateTimeField()
    kind = models.CharField(max_length=16, choices=Of)
    subject = models.TextField()
    aspect = models.TextField()
    before = models.TextField(null=True)  # noqa: DJ001
    after = models.TextField(null=True)  # noqa: DJ001
    note = models.TextField(blank=True)

    class Meta:
        indexes = (models.Index(fields=("cluster", "at")),)

    def __str__(self) -> str:
        return f"{self.subject}: {self.before} to {self.after}"
