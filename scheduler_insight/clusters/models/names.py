import hashlib
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from django.db import models

from scheduler_insight.storage.rows import among, insert

from .clusters import Cluster


class Name(models.Model):
    """A text that many rows share, and that they hold as a small number."""

    class Of(models.IntegerChoices):
        USER = 1
        QUEUE = 2
        PROJECT = 3
        NODE = 4
        # As JSON: what a job holds while it runs.
        SIZE = 5
        # The subjects of each series.
        QUEUE_USAGE = 6
        NODE_USAGE = 7
        JOB_USAGE = 8
        JOB_VERDICTS = 9
        CAPACITIES = 10
        STANDINGS = 11
        CHARGES = 12
        PREEMPTIONS = 13

    id = models.AutoField(primary_key=True)
    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="names", db_index=False)
    of = models.SmallIntegerField(choices=Of)
    text = models.TextField(blank=True)
    # Of `of` and the text, which can be too long for an index.
    digest = models.BigIntegerField()

    class Meta:
        constraints = (models.UniqueConstraint(fields=("digest", "cluster"), name="name_digest"),)
        indexes = (models.Index(fields=("cluster", "of"), name="name_of"),)

    def __str__(self) -> str:
        return self.text


def reference(model: type[models.Model], *, null: bool = False) -> "models.ForeignKey[Any, Any]":
    """To a row that goes with its cluster. A constraint would be checked for each of millions of rows."""
    return models.ForeignKey(model, models.DO_NOTHING, null=null, related_name="+", db_index=False, db_constraint=False)


@lru_cache(maxsize=65536)
def _digest(of: int, text: str) -> int:
    return int.from_bytes(hashlib.blake2b(f"{of:d} {text}".encode(), digest_size=8).digest(), signed=True)


def known_names(cluster: Cluster, of: Name.Of, texts: Iterable[str]) -> dict[str, int]:
    """The keys of those that are stored."""
    return dict(among(Name, cluster, "digest", (_digest(of, text) for text in texts)).values_list("text", "pk"))


def stored_names(cluster: Cluster, of: Name.Of, texts: Iterable[str]) -> dict[str, int]:
    """Their keys, after adding the new ones. The caller holds the cluster's lock."""
    keys = known_names(cluster, of, wanted := set(texts))
    new = sorted(wanted - keys.keys())
    rows = [{"cluster_id": cluster.pk, "of": int(of), "text": text, "digest": _digest(of, text)} for text in new]
    return keys | dict(zip(new, insert(Name, rows), strict=True))
