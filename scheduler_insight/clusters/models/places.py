from django.db import models
from django.urls import reverse

from scheduler_insight.domain.resources import Resources, only, subtract

from .clusters import Cluster

GONE = "GONE"


class Queue(models.Model):
    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="queues", db_index=False)
    path = models.TextField()
    parent = models.TextField(blank=True)
    leaf = models.BooleanField()
    state = models.TextField(blank=True)
    # By partition: a `domain.snapshot.Share`.
    shares = models.JSONField(default=dict)
    # By user, then partition: what is used.
    users = models.JSONField(default=dict)
    digest = models.CharField(max_length=16, blank=True, default="")

    class Meta:
        constraints = (models.UniqueConstraint(fields=("cluster", "path"), name="queue_path"),)

    def __str__(self) -> str:
        return self.path

    def get_absolute_url(self) -> str:
        return reverse("queue", args=[self.cluster.name, self.path])


class Node(models.Model):
    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="nodes", db_index=False)
    scheduler_id = models.TextField()
    host = models.TextField()
    rack = models.TextField(blank=True)
    partition = models.TextField(blank=True)
    # Empty where every queue may use it.
    queues = models.JSONField(default=list)
    up = models.BooleanField()
    state = models.TextField()
    health = models.TextField(blank=True)
    total = models.JSONField(default=dict)
    used = models.JSONField(default=dict)
    # The used part of the scheduler's leading resource, from 0 to 1.
    load = models.FloatField(default=0)
    containers = models.BigIntegerField(default=0)
    digest = models.CharField(max_length=16, blank=True, default="")

    class Meta:
        constraints = (models.UniqueConstraint(fields=("cluster", "scheduler_id"), name="node_id"),)

    def __str__(self) -> str:
        return self.scheduler_id

    def get_absolute_url(self) -> str:
        return reverse("node", args=[self.cluster.name, self.scheduler_id])

    @property
    def free(self) -> Resources:
        return subtract(self.total, only(self.used, self.total))


class StateSpan(models.Model):
    """For how long a queue or a node was in one state."""

    queue = models.ForeignKey(Queue, models.CASCADE, null=True, related_name="spans")
    node = models.ForeignKey(Node, models.CASCADE, null=True, related_name="spans")
    state = models.TextField()
    detail = models.TextField(blank=True)
    started_at = models.DateTimeField()
    ended_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"{self.state} from {self.started_at}"
