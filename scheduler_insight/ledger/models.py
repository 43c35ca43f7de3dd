from django.db import models

from scheduler_insight.domain import wording
from scheduler_insight.history.intervals import LENGTHS, OPEN
from scheduler_insight.history.models import Application, Cluster

from .audit import Kind
from .wording import BELOW_ZERO, SENTENCES, SIDES, TITLES


class Book(models.Model):
    """The state of one cluster's ledger. Times are in seconds since 1970."""

    cluster = models.OneToOneField(Cluster, models.CASCADE, primary_key=True, related_name="book")
    # The first and last moments that anything is charged for, imported jobs included.
    first = models.FloatField()
    last = models.FloatField()
    # The last poll, and the first one since a gap.
    read = models.FloatField(null=True)
    unbroken_since = models.FloatField(null=True)
    # By partition: the names of all that it has had.
    resources = models.JSONField(default=dict)
    counted = models.JSONField(default=list)
    # Whether the last poll was shown every application in full.
    complete = models.BooleanField(default=True)
    # By key: a `record.discrepancies.Suspicion`.
    suspicions = models.JSONField(default=dict)

    def __str__(self) -> str:
        return f"ledger of {self.cluster}"


class Span(models.Model):
    """A time in which something stayed the same. None spans a gap, and one without an end lasts to the last poll.

    Times are in seconds since 1970, so that every database can multiply by them.
    """

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="+", db_index=False)
    partition = models.TextField(blank=True)
    start = models.FloatField()
    end = models.FloatField(null=True)
    # See `history.intervals`.
    scale = models.GeneratedField(
        expression=models.Case(
            models.When(end=None, then=OPEN),
            *(models.When(end__lte=models.F("start") + most, then=scale) for scale, most in enumerate(LENGTHS, 1)),
            default=len(LENGTHS) + 1,
        ),
        output_field=models.SmallIntegerField(),
        db_persist=True,
    )
    # Of the values, so that a poll can tell what has changed without reading them.
    digest = models.CharField(max_length=16, blank=True)

    class Meta:
        abstract = True


class Capacity(Span):
    total = models.JSONField()

    class Meta:
        indexes = (models.Index(fields=("cluster", "scale", "end")),)

    def __str__(self) -> str:
        return f"capacity of {wording.partition_name(self.partition)}"


class Standing(Span):
    """A `balances.Balance`."""

    by = models.CharField(max_length=16)
    tenant = models.TextField(blank=True)
    subtree = models.BooleanField()
    parent = models.TextField(blank=True)
    weight = models.FloatField()
    held = models.JSONField()
    asked = models.JSONField()
    entitled = models.JSONField()
    guaranteed = models.JSONField()
    borrowed = models.JSONField()
    denied = models.JSONField()
    taken = models.JSONField()
    dominant_resource = models.TextField(blank=True)
    dominant_share = models.FloatField()
    entitled_share = models.FloatField()
    weighted_share = models.FloatField(null=True)
    published_share = models.FloatField(null=True)

    class Meta:
        indexes = (models.Index(fields=("cluster", "scale", "end")), models.Index(fields=("cluster", "tenant", "end")))

    def __str__(self) -> str:
        return f"standing of {self.tenant}"


class Charge(Span):
    """One application in one partition."""

    # Null where retention has summed up the charges of applications that it deleted.
    application = models.ForeignKey(Application, models.CASCADE, null=True, related_name="charges")
    queue = models.TextField(blank=True)
    user = models.TextField(blank=True)
    project = models.TextField(blank=True, default="")
    held = models.JSONField(default=dict)
    asked = models.JSONField(default=dict)
    # The mean amount that is charged: what is held, unless the scheduler's own totals say otherwise.
    used = models.JSONField()
    # While it is open: the application's resource-seconds that were settled before it.
    settled = models.JSONField(default=dict)

    class Meta:
        indexes = (models.Index(fields=("cluster", "scale", "end")),)

    def __str__(self) -> str:
        return f"charge to {self.user}"


class Preemption(models.Model):
    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="preemptions", db_index=False)
    victim = models.ForeignKey(Application, models.CASCADE, related_name="preemptions", db_index=False)
    # How many containers the victim had lost in all by then.
    tally = models.BigIntegerField()
    at = models.DateTimeField()
    containers = models.BigIntegerField()
    released = models.JSONField()
    lost_seconds = models.JSONField()
    lost_basis = models.CharField(max_length=16)
    # Each with its id, name, user and queue.
    beneficiaries = models.JSONField()
    beneficiary_basis = models.CharField(max_length=16)

    class Meta:
        constraints = (models.UniqueConstraint(fields=("victim", "tally"), name="preemption_tally"),)
        indexes = (models.Index(fields=("cluster", "at")),)

    def __str__(self) -> str:
        return f"preemption at {self.at}"


class Discrepancy(models.Model):
    """An `audit.Mismatch` that lasted, with the numbers that it last showed."""

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="discrepancies", db_index=False)
    key = models.TextField()
    kind = models.CharField(max_length=32)
    partition = models.TextField(blank=True)
    resource = models.TextField()
    left = models.FloatField()
    right = models.FloatField()
    queue = models.TextField(blank=True)
    node = models.TextField(blank=True)
    applications = models.JSONField(default=list)
    started_at = models.DateTimeField()
    ended_at = models.DateTimeField(null=True)

    class Meta:
        indexes = (models.Index(fields=("cluster", "ended_at")),)

    def __str__(self) -> str:
        return self.summary

    @property
    def title(self) -> str:
        return TITLES[Kind(self.kind)]

    @property
    def sides(self) -> dict[str, float]:
        return dict(zip(SIDES[Kind(self.kind)], (self.left, self.right), strict=True))

    @property
    def summary(self) -> str:
        below_zero = self.kind == Kind.OVER_RELEASE and self.right < 0
        return (BELOW_ZERO if below_zero else SENTENCES[Kind(self.kind)]).format(
            place=self.queue or self.node,
            partition=wording.partition_name(self.partition),
            left=wording.amount(self.resource, self.left),
            right=wording.amount(self.resource, self.right),
        )
