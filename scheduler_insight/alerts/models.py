from django.db import models

from scheduler_insight.history.models import Cluster


class Topic(models.TextChoices):
    PROBLEM = "problem", "Problems"
    SUSPECT_NODE = "suspect-node", "Suspect nodes"
    DISCREPANCY = "discrepancy", "Discrepancies"
    STALE = "stale-collector", "A stale collector"


class Destination(models.Model):
    name = models.CharField(max_length=64, unique=True)
    # It holds a secret, so only its scheme is ever shown.
    url = models.TextField()
    # Empty for all.
    topics = models.JSONField(default=list, blank=True)
    # Null for every cluster but recordings.
    cluster = models.ForeignKey(Cluster, models.CASCADE, null=True, blank=True, related_name="+")
    # Where its admin reached the site: for links, while no public address is set.
    site = models.TextField(blank=True)

    class Meta:
        ordering = ("name",)

    def __str__(self) -> str:
        return self.name

    @property
    def scheme(self) -> str:
        return self.url.partition("://")[0].lower()

    def wants(self, alert: "Alert") -> bool:
        covered = self.cluster_id == alert.cluster_id if self.cluster_id else not alert.cluster.recording
        return covered and (not self.topics or alert.topic in self.topics)


class Alert(models.Model):
    """One episode of something that is worth a message."""

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="alerts")
    topic = models.CharField(max_length=16, choices=Topic)
    key = models.TextField()
    title = models.TextField()
    text = models.TextField()
    # Of its page, below the site's root.
    path = models.TextField()
    noticed_at = models.DateTimeField()
    # Null until it has lasted long enough.
    opened_at = models.DateTimeField(null=True)
    clear_since = models.DateTimeField(null=True)
    closed_at = models.DateTimeField(null=True)

    class Meta:
        constraints = (
            models.UniqueConstraint(
                fields=("cluster", "topic", "key"), condition=models.Q(closed_at=None), name="alert_open_once"
            ),
        )
        indexes = (models.Index(fields=("closed_at",)),)

    def __str__(self) -> str:
        return self.title


class Silence(models.Model):
    """Each field that is given narrows it."""

    cluster = models.ForeignKey(Cluster, models.CASCADE, null=True, blank=True, related_name="+")
    topic = models.CharField(max_length=16, choices=Topic, blank=True)
    match = models.CharField(max_length=200, blank=True)
    reason = models.CharField(max_length=500, blank=True)
    by = models.TextField()
    started_at = models.DateTimeField()
    until = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return f"silence until {self.until}"

    def covers(self, alert: Alert) -> bool:
        alike = self.cluster_id in (None, alert.cluster_id) and self.topic in ("", alert.topic)
        return alike and self.match.casefold() in alert.title.casefold()


class Delivery(models.Model):
    class Event(models.TextChoices):
        OPENED = "opened"
        CLOSED = "closed"
        TEST = "test"

    class Status(models.TextChoices):
        PENDING = "pending"
        SENT = "sent"
        FAILED = "failed"

    destination = models.ForeignKey(Destination, models.CASCADE, related_name="deliveries")
    alert = models.ForeignKey(Alert, models.CASCADE, null=True, related_name="deliveries", db_index=False)
    event = models.CharField(max_length=8, choices=Event)
    status = models.CharField(max_length=8, choices=Status, default=Status.PENDING)
    attempts = models.PositiveIntegerField(default=0)
    error = models.TextField(blank=True)
    created_at = models.DateTimeField()
    # Null once nothing more will be tried.
    due_at = models.DateTimeField(null=True, db_index=True)
    tried_at = models.DateTimeField(null=True)

    class Meta:
        constraints = (models.UniqueConstraint(fields=("alert", "destination", "event"), name="delivery_once"),)

    def __str__(self) -> str:
        return f"{self.event} to {self.destination}"
