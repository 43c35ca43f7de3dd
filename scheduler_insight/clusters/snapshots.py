"""Snapshots as they are stored with their polls: compressed, and thinned with age."""

from datetime import datetime, timedelta
from typing import TypeVar

import msgspec

from scheduler_insight.domain.snapshot import Snapshot
from scheduler_insight.domain.soundness import Unsound
from scheduler_insight.storage.compression import QUICK, SMALL, compress, decompress

from .models import Cluster, Poll

T = TypeVar("T")

FORMAT = b"2"
KEPT_FOR = {Poll.Tier.NONE: timedelta(hours=1), Poll.Tier.TEN_MINUTES: timedelta(days=7)}


def pack(snapshot: Snapshot, *, kept_for_good: bool = False) -> bytes:
    """Raises `Unsound` for one that could not be read back, as every later poll would fail on it."""
    encoded = msgspec.json.encode(snapshot)
    # That is how a number that is not finite is written.
    if b'":null' in encoded:
        try:
            msgspec.json.decode(encoded, type=Snapshot)
        except msgspec.ValidationError as error:
            raise Unsound(f"has a number that is out of range ({error})") from error
    return FORMAT + compress(encoded, SMALL if kept_for_good else QUICK)


def unpack(stored: bytes) -> Snapshot:
    return unpack_part(stored, Snapshot)


def unpack_part(stored: bytes, part: type[T]) -> T:
    """`part` has some of a Snapshot's fields. To skip the others is many times quicker."""
    if stored[:1] != FORMAT:
        raise ValueError("This database was written by a later release of Scheduler Insight.")
    return msgspec.json.decode(decompress(stored[1:]), type=part)


def latest_snapshot(cluster: Cluster) -> Snapshot | None:
    if cluster.latest_id is None:
        return None
    stored = Poll.objects.filter(pk=cluster.latest_id).values_list("snapshot", flat=True).first()
    return unpack(bytes(stored)) if stored else None


def tier_of(at: datetime, previous: datetime | None) -> Poll.Tier:
    for tier, seconds in ((Poll.Tier.HOUR, 3600), (Poll.Tier.TEN_MINUTES, 600)):
        if previous is None or at.timestamp() // seconds != previous.timestamp() // seconds:
            return tier
    return Poll.Tier.NONE


def expiry(at: datetime, tier: Poll.Tier) -> datetime | None:
    return at + KEPT_FOR[tier] if tier in KEPT_FOR else None


def thin(cluster: Cluster, at: datetime) -> None:
    cluster.polls.filter(snapshot_expires_at__lt=at).update(snapshot=None, snapshot_expires_at=None)
