from collections.abc import Sequence
from typing import TypeVar

T = TypeVar("T")


def in_turn(line: Sequence[T], turn: int, count: int) -> list[T]:
    """The next `count` of a line that is gone round, one batch at each poll."""
    return [line[(turn * count + step) % len(line)] for step in range(min(count, len(line)))]
