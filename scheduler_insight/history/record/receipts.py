"""Accounting records, and the applications of those that no poll saw."""

from collections.abc import Callable, Iterable, Sequence

from msgspec.structs import asdict

from scheduler_insight.domain import snapshot as seen
from scheduler_insight.domain.causes import LIVE_STATES, State
from scheduler_insight.domain.rules import Catalogue
from scheduler_insight.explain.endings import explain_ending
from scheduler_insight.history.models import Cluster, Receipt

from .applications import stored_where, write_applications
from .rows import BATCH, batches

History = Callable[[Sequence[seen.Receipt]], Iterable[seen.Application]]


def record_receipts(cluster: Cluster, receipts: Sequence[seen.Receipt]) -> list[seen.Receipt]:
    """Gives those that were not there yet."""
    new = {receipt.key: receipt for receipt in receipts}
    for batch in batches({receipt.application for receipt in receipts}):
        for key in cluster.receipts.filter(application__in=batch).values_list("key", flat=True):
            new.pop(key, None)
    Receipt.objects.bulk_create((Receipt(cluster=cluster, **asdict(receipt)) for receipt in new.values()), BATCH)
    return list(new.values())


def rebuild_applications(
    cluster: Cluster, ids: Iterable[str], history: History, catalogue: Catalogue
) -> list[seen.Application]:
    """From all the receipts of each id, so that the order in which files are imported makes no difference.

    One that is live is left to the polls.
    """
    fields, written = seen.Receipt.__struct_fields__, []
    for batch in batches(ids):
        by_id: dict[str, list[seen.Receipt]] = {}
        for values in cluster.receipts.filter(application__in=batch).order_by("at", "pk").values_list(*fields):
            receipt = seen.Receipt(**dict(zip(fields, values, strict=True)))
            by_id.setdefault(receipt.application, []).append(receipt)
        made = {(app.id, app.incarnation): app for receipts in by_id.values() for app in history(receipts)}
        # A row that only records have made is made again; one that a poll saw knows more than they do.
        cluster.applications.filter(scheduler_id__in=batch, scheduler_state="").delete()
        polled = stored_where(cluster, scheduler_id__in=batch)
        live = {id_ for (id_, _), row in polled.items() if row.state in LIVE_STATES}
        apps = [
            app
            for key, app in made.items()
            if (polled[key].state == State.UNKNOWN if key in polled else app.incarnation or app.id not in live)
        ]
        explained = [(app, explain_ending(app, catalogue)) for app in apps]
        write_applications(cluster, explained, cluster.now, catalogue, polled, {})
        written += apps
    return written
