"""Finding the spans that touch a moment, however many came after it.

Spans are indexed by their scale and then their end. One that covers a moment ends within its scale's length of it.
"""

from bisect import bisect_left
from datetime import UTC, datetime
from functools import reduce
from operator import or_
from typing import Any

from django.db.models import Q

OPEN = 0
# The longest span of each scale from 1 on, in seconds. The scale after the last has no bound.
LENGTHS = (600, 7200, 86400, 14 * 86400)


def moment(seconds: float) -> datetime:
    """Jobs, series and the ledger keep their times in seconds since 1970, which are small and can be multiplied."""
    return datetime.fromtimestamp(seconds, UTC)


def scale_of(seconds: float) -> int:
    """Of a span that lasted so long."""
    return 1 + bisect_left(LENGTHS, seconds)


def reaching(end_field: str, first: float, last: float, **of: Any) -> Q:
    """Finds at least the spans that end from `first` on and start by `last`.

    `of` is what the index starts with. It is repeated for each scale, or a database would search by it alone.
    """
    bounds = [last + length for length in LENGTHS]
    after = Q(**{f"{end_field}__gte": first})
    bounded = [Q(after, scale=scale, **{f"{end_field}__lte": bound}) for scale, bound in enumerate(bounds, 1)]
    return reduce(or_, (Q(one, **of) for one in (Q(scale=OPEN), *bounded, Q(after, scale=len(LENGTHS) + 1))))
