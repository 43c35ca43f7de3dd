from django.db import models

from .applications import Application
from .clusters import Cluster
from .places import Node, Queue


class AllocationAttempt(models.Model):
    """Like attempts, counted. The scheduler is sampled, so the count is of those seen."""

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="allocation_attempts")
    application = models.ForeignKey(Application, models.CASCADE, null=True, related_name="allocation_attempts")
    queue = models.ForeignKey(Queue, models.CASCADE, null=True, related_name="allocation_attempts", db_index=False)
    node = models.ForeignKey(Node, models.CASCADE, null=True, related_name="allocation_attempts", db_index=False)
    level = models.CharField(max_length=16)
    outcome = models.TextField()
    reason = models.TextField(blank=True)
    # The newest of them in full.
    text = models.TextField(blank=True)
    count = models.BigIntegerField()
    first_at = models.DateTimeField()
    last_at = models.DateTimeField()

    class Meta:
        indexes = (models.Index(fields=("queue", "last_at")), models.Index(fields=("node", "last_at")))

    def __str__(self) -> str:
        return f"{self.outcome}: {self.reason}"


class Usage(models.Model):
    """What an application, a queue or a node held from this moment until its next row."""

    application = models.ForeignKey(Application, models.CASCADE, null=True, related_name="usage", db_index=False)
    queue = models.ForeignKey(Queue, models.CASCADE, null=True, related_name="usage", db_index=False)
    node = models.ForeignKey(Node, models.CASCADE, null=True, related_name="usage", db_index=False)
    at = models.DateTimeField()
    # By measure ("used", "pending", "guaranteed", "maximum"), then resource.
    amounts = models.JSONField()

    class Meta:
        indexes = tuple(
            models.Index(fields=(of, "at"), condition=models.Q(**{f"{of}__isnull": False}), name=f"usage_of_{of}")
            for of in ("application", "queue", "node")
        )

    def __str__(self) -> str:
        return f"usage from {self.at}"
