"""For a scheduler that never learns what an application wants, and so has no request to test against limits."""

from typing import Protocol, runtime_checkable

from .rules import Catalogue
from .snapshot import Application
from .verdict import Verdict


@runtime_checkable
class Judge(Protocol):
    # The resources that the scheduler goes by.
    counted: tuple[str, ...]

    def judge(self, application: Application, catalogue: Catalogue) -> Verdict:
        """The verdict on a live application."""
