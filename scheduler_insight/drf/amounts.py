"""Amounts in whole thousandths, so that a release leaves no dust."""

import math
from collections import Counter

from scheduler_insight.domain.resources import Resources

Thousandths = Counter[str]


class LedgerError(ValueError):
    """An illegal call, which has changed nothing."""


def thousandths(resources: Resources) -> Thousandths:
    found: Thousandths = Counter()
    for name, amount in resources.items():
        if not isinstance(amount, int | float) or not (amount == 0 or 0.5 <= amount * 1000 < math.inf):
            raise LedgerError(f"{amount!r} is no amount of {name}; give 0, or a number from 0.001 up.")
        if amount:
            found[name] = math.floor(amount * 1000 + 0.5)
    return found


def as_float(count: int) -> float:
    """The last bit decides ties, and `count / 1000` differs in it from what the reference sorter computes."""
    return count // 1000 + count % 1000 / 1000


def describe(amounts: Thousandths) -> str:
    return "; ".join(f"{name}:{count / 1000:.15g}" for name, count in sorted(amounts.items())) or "nothing"
