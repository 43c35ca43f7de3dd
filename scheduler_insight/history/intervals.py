"""Finding the spans that touch a moment, however many came after it.

Spans are indexed by their scale and then their end. One that covers a moment ends within its scale's length of it.
"""

from bisect import bisect_left
from datetime import datetime, timedelta
from functools import reduce
from operator import or_
from typing import Any

from django.db.models import Q

OPEN = 0
# The longest span of each scale from 1 on, in seconds. The scale after the last has no bound.
LENGTHS = (600, 7200, 86400, 14 * 86400)


def scale_of(seconds: float | None) -> int:
    """Of a span that lasted so long. None stands for one that is still open."""
    return OPEN if seconds is None else 1 + bisect_left(LENGTHS, seconds)


def reaching(end_field: str, first: datetime | float, last: datetime | float, **of: Any) -> Q:
    """Finds at least the spans that end after `first` and start by `last`.

    `of` is what the index starts with. It is repeated for each scale, or a database would search by it alone.
    """
    bounds = [last + timedelta(seconds=s) if isinstance(last, datetime) else last + s for s in LENGTHS]
    after = Q(**{f"{end_field}__gt": first})
    bounded = [Q(after, scale=scale, **{f"{end_field}__lte": bound}) for scale, bound in enumerate(bounds, 1)]
    still_open = Q(scale=OPEN, **{end_field: None})
    return reduce(or_, (Q(one, **of) for one in (still_open, *bounded, Q(after, scale=len(LENGTHS) + 1))))
