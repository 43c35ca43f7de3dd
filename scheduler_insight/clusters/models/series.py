from django.db import models

from .clusters import Cluster
from .names import Name, reference


class SeriesBlock(models.Model):
    """Entries of one subject that were written one after another. See `clusters.series`."""

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="series_blocks", db_index=False)
    # As `of` of its subject.
    series = models.SmallIntegerField()
    subject = reference(Name)
    # The time that its entries cover.
    first = models.FloatField()
    last = models.FloatField()
    # See `storage.intervals`. OPEN while entries are added to it.
    scale = models.SmallIntegerField()
    # Retention has merged its entries.
    merged = models.BooleanField(default=False)
    # By measure, then resource: the resource-seconds of all its entries.
    sums = models.JSONField(default=dict)
    entries = models.BinaryField()

    class Meta:
        indexes = (
            models.Index(fields=("cluster", "series", "scale", "last"), name="series_of_all"),
            models.Index(fields=("subject", "scale", "last"), name="series_of_one"),
        )

    def __str__(self) -> str:
        return f"block {self.pk}"
