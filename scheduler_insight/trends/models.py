"""Times are in seconds since 1970."""

from django.db import models

from scheduler_insight.clusters.models import Cluster


class Bucket(models.Model):
    """The sums of five minutes, an hour or a day in UTC."""

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="trend_buckets", db_index=False)
    length_s = models.IntegerField()
    start = models.BigIntegerField()
    # See `sums.subject_of`.
    subject = models.TextField(blank=True)
    # `sums.Sums`, as MessagePack.
    sums = models.BinaryField()

    class Meta:
        constraints = (models.UniqueConstraint(fields=("cluster", "length_s", "subject", "start"), name="bucket_of"),)

    def __str__(self) -> str:
        return f"{self.length_s} s from {self.start}"


class UncountedJobs(models.Model):
    """A range of stored jobs that no poll has added to the buckets: imported ones, or those of an older release."""

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="uncounted_jobs")
    after_key = models.BigIntegerField()
    last_key = models.BigIntegerField()
    # Set for those of an older release. Polls count the ones that end later.
    ended_by = models.FloatField(null=True)

    def __str__(self) -> str:
        return f"jobs up to {self.last_key}"
