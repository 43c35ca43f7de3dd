"""Conditions on applications, put to the records that stand for imported jobs."""

from datetime import datetime
from typing import Any

from django.db.models import Q, QuerySet

from scheduler_insight.domain.causes import State

from .models import Cluster, Receipt
from .models.receipts import STANDS_FOR_A_JOB
from .record.rows import of_cluster

WORDS = ("user", "queue", "node")
OWN_INDEX = ("pk", "scheduler_id", "name", "array")
TIMES = {"since": "at", "submitted_at": "submitted"}


def imported(cluster: Cluster, indexed: Q | None = None, further: Q | None = None) -> QuerySet[Receipt]:
    """Those that had ended by the cluster's moment. The query is shaped so that it goes by the index of `indexed`."""
    if not cluster.scheduler.accounting:
        return Receipt.objects.none()
    asked = indexed or Q()
    fields = {str(leaf[0]).partition("__")[0] for leaf in _leaves(asked)}
    # A word is its cluster's own.
    rows = Receipt.objects.all()
    if fields.isdisjoint(WORDS):
        rows = cluster.receipts.all() if fields.isdisjoint(OWN_INDEX) else of_cluster(Receipt, cluster)
    until = Q(at__lte=cluster.at.timestamp()) if cluster.at else Q()
    return rows.filter(STANDS_FOR_A_JOB, translated(cluster, asked & (further or Q())), until)


def translated(cluster: Cluster, condition: Q) -> Q:
    parts = (translated(cluster, one) if isinstance(one, Q) else _leaf(cluster, *one) for one in _children(condition))
    return Q(*parts, _connector=condition.connector, _negated=condition.negated)


def _children(condition: Q) -> list[Any]:
    return list(condition.children)


def _leaves(condition: Q) -> list[tuple[str, Any]]:
    return [leaf for one in _children(condition) for leaf in (_leaves(one) if isinstance(one, Q) else [one])]


def _leaf(cluster: Cluster, path: str, value: Any) -> Q:
    field, _, lookup = path.removeprefix("told_").partition("__")
    lookup = lookup or "exact"
    if field in TIMES:
        return Q(**{f"{TIMES[field]}__{lookup}": datetime.timestamp(value)})
    if field in WORDS:
        keys = cluster.words.filter(**{f"text__{lookup}": value}).values_list("pk", flat=True)
        # Spelt out, so that the database knows how many rows they have.
        return Q(**{f"{field}__in": (list(keys) or [0]) if lookup in ("exact", "in") else keys})
    if (field, value) == ("state", State.SUCCEEDED):
        return Q(succeeded=True)
    if field in ("state", "cause"):
        return Q(ruling__in=cluster.rulings.filter(**{f"{field}__{lookup}": value}))
    if field == "queues":
        # Only a job that waits has several.
        return Q(pk__isnull=True)
    if field == "project":
        return Q(shape__in=cluster.shapes.filter(**{f"project__{lookup}": value}))
    return Q(**{path: value})
