from copy import copy
from datetime import datetime

import msgspec
from django.db import models

from scheduler_insight.clusters.models import Cluster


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
    created_at = models.DateTimeField(null=True)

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
    # When its trouble last returned, too soon for it to have closed.
    back_since = models.DateTimeField(null=True)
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

    @property
    def incident_key(self) -> str:
        """The time keeps apart the alerts of two installations that share a service."""
        return f"scheduler-insight-{self.pk}-{int(self.noticed_at.timestamp())}"

    @property
    def subject(self) -> str:
        """What it is about, without the counts of the day."""
        return self.key if self.topic == Topic.SUSPECT_NODE else self.title

    def as_of(self, at: datetime | None) -> "Alert":
        past = copy(self)
        for name in ("clear_since", "back_since", "closed_at") if at else ():
            if (moment := getattr(self, name)) and moment > at:
                setattr(past, name, None)
        return past


class Silence(models.Model):
    """Each field that is given narrows it."""

    cluster = models.ForeignKey(Cluster, models.CASCADE, null=True, blank=True, related_name="+")
    topic = models.CharField(max_length=16, choices=Topic, blank=True)
    match = models.CharField(max_length=200, blank=True)
    # An alert's key, which stays when its title changes or it opens again, and that alert's subject.
    key = models.TextField(blank=True, default="")
    subject = models.TextField(blank=True, default="")
    reason = models.CharField(max_length=500, blank=True)
    by = models.TextField()
    started_at = models.DateTimeField()
    until = models.DateTimeField(db_index=True)
    # What `until` was before somebody ended it early.
    planned_until = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"silence until {self.until}"

    def covers(self, alert: Alert) -> bool:
        alike = self.cluster_id in (None, alert.cluster_id) and self.topic in ("", alert.topic)
        return alike and self.key in ("", alert.key) and self.match.casefold() in alert.title.casefold()

    @property
    def end_as_set(self) -> datetime:
        """For showing one that is or was in force: it had not been ended yet."""
        return self.planned_until or self.until


class DeliveryState(msgspec.Struct, frozen=True):
    """How a delivery stood from `at` until its next state."""

    at: datetime
    status: str
    attempts: int
    error: str
    tried_at: datetime | None
    due_at: datetime | None


STATE_FIELDS = DeliveryState.__struct_fields__[1:]


class Delivery(models.Model):
    class Event(models.TextChoices):
        OPENED = "opened"
        CLOSED = "closed"
        TEST = "test"

    class Status(models.TextChoices):
        PENDING = "pending"
        SENT = "sent"
        FAILED = "failed"
        # It need not or cannot be sent. `error` says why.
        SKIPPED = "skipped"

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
    # Each `DeliveryState` so far, for rewound pages.
    states = models.JSONField(default=list)
    # An `incidents.IncidentIds`.
    incident_ids = models.JSONField(default=dict)

    class Meta:
        constraints = (models.UniqueConstraint(fields=("alert", "destination", "event"), name="delivery_once"),)

    def __str__(self) -> str:
        return f"{self.event} to {self.destination}"

    @property
    def undelivered(self) -> bool:
        return bool(self.error) and self.status != self.Status.SKIPPED

    def remember(self, now: datetime) -> None:
        self.states.append(msgspec.to_builtins(DeliveryState(now, *(getattr(self, name) for name in STATE_FIELDS))))

    def as_of(self, at: datetime | None) -> "Delivery":
        states = msgspec.convert(self.states, list[DeliveryState])
        if not at or (not states and self.tried_at and self.tried_at <= at):
            return self
        state = DeliveryState(self.created_at, self.Status.PENDING, 0, "", None, self.created_at)
        # Attempts were made of which no state is kept. Each but the last must have failed.
        if (states[0].attempts if states else self.attempts) > 1:
            state = DeliveryState(self.created_at, self.Status.PENDING, 1, "An attempt had failed.", None, None)
        state = next((each for each in reversed(states) if each.at <= at), state)
        past = copy(self)
        for name in STATE_FIELDS:
            setattr(past, name, getattr(state, name))
        return past
