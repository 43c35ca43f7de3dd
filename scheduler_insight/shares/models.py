import msgspec
from django.db import models

from scheduler_insight.clusters.models import Cluster
from scheduler_insight.domain import wording
from scheduler_insight.storage.compression import compress, decompress

from .audit import Kind
from .entries import OpenCharges, OpenStandings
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
    # The spans that have not ended, compressed.
    standings = models.BinaryField(default=b"")
    charges = models.BinaryField(default=b"")
    # The number of the last standing or preemption.
    numbered = models.BigIntegerField(default=0)

    def __str__(self) -> str:
        return f"ledger of {self.cluster}"

    @property
    def open_standings(self) -> OpenStandings:
        return msgspec.json.decode(decompress(self.standings) if self.standings else b"{}", type=OpenStandings)

    @open_standings.setter
    def open_standings(self, spans: OpenStandings) -> None:
        self.standings = compress(msgspec.json.encode(spans))

    @property
    def open_charges(self) -> list[OpenCharges]:
        return msgspec.json.decode(decompress(self.charges) if self.charges else b"[]", type=list[OpenCharges])

    @open_charges.setter
    def open_charges(self, spans: list[OpenCharges]) -> None:
        self.charges = compress(msgspec.json.encode(spans))

    def next_number(self) -> int:
        self.numbered += 1
        return self.numbered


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
