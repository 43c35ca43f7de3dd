"""What the value of a setting must look like."""

from collections.abc import Collection
from typing import NamedTuple

from scheduler_insight.domain import regex, wording
from scheduler_insight.domain.settings import BadSetting
from scheduler_insight.domain.soundness import shortened
from scheduler_insight.schedulers.yarn import names
from scheduler_insight.schedulers.yarn.payload import OWN_NAMES

LONGEST_QUOTE = 200


class Form(NamedTuple):
    pattern: regex.Pattern
    words: str

    def check(self, name: str, value: str) -> None:
        if not self.pattern.fullmatch(value):
            raise BadSetting(f"{quoted(name)} must be {self.words}, not {quoted(value)!r}.")


WHOLE_NUMBER = Form(regex.compile(r"\d{1,9}"), "a whole number")
ABOVE_ZERO = Form(regex.compile(r"[1-9]\d{0,8}"), "a whole number above 0")
FRACTION = Form(regex.compile(r"0?\.\d+|0(\.0*)?|1(\.0*)?"), "a fraction from 0 to 1")


def quoted(typed: str) -> str:
    return shortened(typed, LONGEST_QUOTE)


def check_resources(name: str, value: str, known: Collection[str]) -> None:
    """YARN passes over a type that it does not know, without a word."""
    if unknown := [resource for resource in names.read_amounts(value) if resource not in known]:
        there = wording.listing([OWN_NAMES.get(resource, resource) for resource in known], most=8)
        raise BadSetting(f"{quoted(name)} names {quoted(unknown[0])}, which no node has; there are {there}.")
