"""The tables of the job store. Their times are in seconds since 1970."""

from django.db import models

from scheduler_insight.clusters.models import Cluster, Name, Node, Queue, SettingsVersion
from scheduler_insight.clusters.models.names import reference

from .codes import CodeField

ENDED = models.Q(block__isnull=False)
# The logs of a job that its scheduler calls succeeded can show that it failed.
UNSUCCESSFUL = ~models.Q(state="succeeded", cause="succeeded")
# Runs of so many scales end soon after any moment that they cover, and need no index but that of their ends.
SHORT_SCALES = 2


class DetailBlock(models.Model):
    """The `details.Detail` of some jobs that ended one after another, a line each, compressed together."""

    id = models.AutoField(primary_key=True)
    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="detail_blocks", db_index=False)
    full = models.BooleanField()
    # The time in which polls saw any of these jobs live; see `storage.intervals`. Null if they saw none.
    first = models.FloatField(null=True)
    last = models.FloatField(null=True)
    scale = models.SmallIntegerField(null=True)
    lines = models.BinaryField()

    class Meta:
        indexes = (
            models.Index(fields=("cluster", "scale", "last"), name="block_reach"),
            models.Index(fields=("cluster",), condition=models.Q(full=False), name="block_with_room"),
        )

    def __str__(self) -> str:
        return f"block {self.pk}"


class Classification(models.Model):
    """The rule and the settings by which like accounting records were read. Their verdicts are rebuilt from it."""

    id = models.AutoField(primary_key=True)
    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="classifications")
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


class Job(models.Model):
    """One job, with only the columns that lists filter, sort and sum. All the rest is in its detail.

    An id can come back: a job is unique by cluster, id and incarnation.
    """

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="jobs", db_index=False)
    # When it took its present state and cause. For an ended job that is its end.
    since = models.FloatField()
    submitted = models.FloatField(null=True)

    # These are set where the detail is just one accounting record. The ledger then charges this row: its size for
    # its wall clock, spread from its start to its end.
    started = models.FloatField(null=True)
    wallclock_s = models.FloatField(null=True)
    size = reference(Name, null=True)
    classification = reference(Classification, null=True)

    user = reference(Name)
    queue = reference(Name)
    project = reference(Name)
    # Of its last run.
    node = reference(Name)
    # Where its detail is. Null while it is live.
    block = reference(DetailBlock, null=True)
    line = models.SmallIntegerField(null=True)
    # Of its charge; see `storage.intervals`.
    scale = models.SmallIntegerField(null=True)
    state = CodeField()
    cause = CodeField()
    scheduler_id = models.TextField()
    # Empty too where the detail is just a record, which tells it.
    incarnation = models.TextField(blank=True)
    # The id that the tasks of an array share.
    array = models.TextField(blank=True)
    name = models.TextField(blank=True)

    class Meta:
        # PostgreSQL fills the pages of an index of two numbers, and leaves those of a wider one half empty.
        indexes = (
            models.Index(fields=("scheduler_id",), name="job_id"),
            *(
                models.Index(fields=(of, "since"), condition=ENDED, name=f"job_{of}")
                for of in ("cluster", "user", "queue", "node")
            ),
            models.Index(fields=("cluster", "since"), condition=ENDED & UNSUCCESSFUL, name="job_unsuccessful"),
            models.Index(fields=("name",), condition=ENDED, name="job_name"),
            models.Index(fields=("array",), condition=~models.Q(array=""), name="job_array"),
            models.Index(fields=("scale", "since"), condition=models.Q(scale__gt=SHORT_SCALES), name="job_reach"),
        )

    def __str__(self) -> str:
        return self.name or self.scheduler_id


class LiveJob(models.Model):
    """The detail of a job that waits or runs. It moves into a block when the job ends."""

    id = models.BigIntegerField(primary_key=True, help_text="That of its Job.")
    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="live_jobs")
    detail = models.BinaryField()

    def __str__(self) -> str:
        return f"live job {self.pk}"


class LiveList(models.Model):
    """All live jobs with their verdicts, as `live.Listing`. Each poll writes it whole, and pages read it once."""

    cluster = models.OneToOneField(Cluster, models.CASCADE, primary_key=True, related_name="+")
    # New with each writing, so that a process can tell whether the copy that it has read is still good.
    token = models.CharField(max_length=32)
    listing = models.BinaryField()

    def __str__(self) -> str:
        return f"live jobs of {self.cluster}"


class EarlierRun(models.Model):
    """A run that has ended and is not the last of an ended job, so that its node's page finds it."""

    job = models.ForeignKey(Job, models.DO_NOTHING, related_name="+", db_constraint=False)
    node = models.ForeignKey(Name, models.CASCADE, related_name="+", db_index=False)
    ended = models.FloatField()
    succeeded = models.BooleanField()

    class Meta:
        indexes = (models.Index(fields=("node", "ended"), name="earlier_run_node"),)

    def __str__(self) -> str:
        return f"run on {self.node}"


class AttemptReason(models.Model):
    id = models.AutoField(primary_key=True)
    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="attempt_reasons", db_index=False)
    # Of level, outcome and reason, which can be too long for an index.
    digest = models.CharField(max_length=16)
    level = models.CharField(max_length=16)
    outcome = models.TextField()
    reason = models.TextField(blank=True)
    # The first full text. Later ones differ little, and are compressed against it.
    sample = models.TextField(blank=True)

    class Meta:
        constraints = (models.UniqueConstraint(fields=("digest", "cluster"), name="attempt_reason"),)

    def __str__(self) -> str:
        return f"{self.outcome}: {self.reason}"


class AllocationAttempt(models.Model):
    """Like attempts, counted. The scheduler is sampled, so the count is of those seen."""

    job = models.ForeignKey(Job, models.DO_NOTHING, null=True, related_name="+", db_constraint=False)
    queue = reference(Queue, null=True)
    node = reference(Node, null=True)
    first = models.FloatField()
    last = models.FloatField()
    count = models.BigIntegerField()
    reason = models.ForeignKey(AttemptReason, models.CASCADE, related_name="+", db_index=False)
    # Of the newest of them; see `attempts.packed_text`.
    text = models.BinaryField()

    class Meta:
        indexes = tuple(
            models.Index(fields=(of, "last"), condition=models.Q(**{f"{of}__isnull": False}), name=f"attempt_{of}")
            for of in ("queue", "node")
        )

    def __str__(self) -> str:
        return str(self.reason)


class LooseRecord(models.Model):
    """An accounting record that is in no job's detail, such as that of one task of a parallel job."""

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="loose_records", db_index=False)
    at = models.FloatField()
    scheduler_id = models.TextField()
    key = models.TextField()
    # As JSON. Null for a task, of which only the key is needed again, to count it once.
    record = models.TextField(null=True)  # noqa: DJ001

    class Meta:
        indexes = (
            models.Index(fields=("scheduler_id",), name="loose_record_id"),
            models.Index(fields=("cluster", "at"), name="loose_record_at"),
        )

    def __str__(self) -> str:
        return f"record of {self.scheduler_id}"


class DailyUse(models.Model):
    """The sums of the accounting records of one user, project, queue or node, by the day in UTC on which they ended."""

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="daily_usage", db_index=False)
    by = models.CharField(max_length=16)
    day = models.DateField()
    name = models.TextField(blank=True)
    runs = models.BigIntegerField()
    wallclock_s = models.FloatField()
    slot_s = models.FloatField()
    cpu_s = models.FloatField()

    class Meta:
        constraints = (models.UniqueConstraint(fields=("cluster", "by", "day", "name"), name="daily_usage_of"),)

    def __str__(self) -> str:
        return f"use by {self.name} on {self.day}"


class LogRequest(models.Model):
    """A job whose logs are to be read, or have been lately."""

    id = models.BigIntegerField(primary_key=True, help_text="That of its Job.")
    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="log_requests")
    scheduler_id = models.TextField()
    state = models.CharField(max_length=16)
    asked = models.FloatField()
    # Somebody has its page open.
    urgent = models.BooleanField(default=False)
    read = models.FloatField(null=True)
    # A `LoggedError`.
    found = models.JSONField(null=True)
    # Set where its own logs were read: a digest that like failures share.
    likeness = models.CharField(max_length=16, blank=True)

    def __str__(self) -> str:
        return f"logs of {self.scheduler_id}"


class Excerpt(models.Model):
    """The lines around an error. Failures with the very same lines share one."""

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="excerpts", db_index=False)
    digest = models.CharField(max_length=16)
    text = models.TextField()
    used_at = models.DateTimeField()

    class Meta:
        constraints = (models.UniqueConstraint(fields=("cluster", "digest"), name="excerpt_digest"),)

    def __str__(self) -> str:
        return f"excerpt {self.digest}"


class Forecaster(models.Model):
    """What has been learned of a cluster's waits; see `WaitForecaster.saved`."""

    cluster = models.OneToOneField(Cluster, models.CASCADE, primary_key=True, related_name="+")
    # New with each writing.
    token = models.CharField(max_length=32)
    learned = models.BinaryField()
    # It has been shown the jobs that were stored before it, or imported since.
    knows_history = models.BooleanField(default=False)

    def __str__(self) -> str:
        return f"forecaster of {self.cluster}"


class Shortage(models.Model):
    """A span of time in which jobs waited for room in one resource."""

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="shortages", db_index=False)
    resource = models.CharField(max_length=16)
    # Empty where several users waited.
    user = models.TextField(blank=True)
    start = models.FloatField()
    end = models.FloatField()

    class Meta:
        indexes = (models.Index(fields=("cluster", "end"), name="shortage_end"),)

    def __str__(self) -> str:
        return f"shortage of {self.resource}"


class DailyWaste(models.Model):
    """In CPU-seconds and MB-seconds, of one user, queue or recurring job, by the day in UTC on which its runs ended."""

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="daily_waste", db_index=False)
    by = models.CharField(max_length=16)
    day = models.DateField()
    name = models.TextField(blank=True)
    cpu_held = models.FloatField()
    cpu_unused = models.FloatField()
    # Unused while others waited for the same resource.
    cpu_contended = models.FloatField()
    memory_held = models.FloatField()
    memory_unused = models.FloatField()
    memory_contended = models.FloatField()

    class Meta:
        constraints = (models.UniqueConstraint(fields=("cluster", "by", "day", "name"), name="daily_waste_of"),)

    def __str__(self) -> str:
        return f"waste by {self.name} on {self.day}"
