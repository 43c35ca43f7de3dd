"""Bounds a simulation by counting its tests. A timer would make a replay give other verdicts."""

from dataclasses import dataclass

LOOKS_PER_TEST = 20


class OutOfBudget(Exception):
    pass


@dataclass
class SearchBudget:
    # How many more times a request may be tested against its limits and nodes.
    left: int

    def spend(self, looked_at: int = 0) -> None:
        """For one test, and for the nodes or applications that had to be looked at."""
        self.left -= 1 + looked_at // LOOKS_PER_TEST
        if self.left < 0:
            raise OutOfBudget
