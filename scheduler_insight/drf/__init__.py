"""Dominant Resource Fairness: who is served next, and what each tenant is entitled to."""

from .amounts import LedgerError
from .entitlements import dominant, entitlements
from .sorter import Sorter

__all__ = ["LedgerError", "Sorter", "dominant", "entitlements"]
