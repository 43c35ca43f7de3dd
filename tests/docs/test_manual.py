"""The manual is as new as the code, and its links lead somewhere."""

import re

import pytest

from scheduler_insight.domain.causes import Cause
from scheduler_insight.schedulers import SCHEDULERS

from .reference import MARK, PAGE, generated

DOCS = PAGE.parent
PAGES = sorted([*DOCS.glob("*.md"), *DOCS.parent.glob("*.md")])


def test_the_generated_part_of_the_reference_is_fresh():
    assert PAGE.read_text().partition(MARK)[2] == generated(), "Run: python -m tests.docs.reference"


def test_the_reference_explains_every_cause():
    rows = re.findall(r"(?m)^\| (`.+?`) \|", PAGE.read_text().partition("\n## Causes\n")[2].partition("\n## ")[0])
    assert set(re.findall(r"`(.+?)`", " ".join(rows))) == set(Cause)


@pytest.mark.parametrize("scheduler", SCHEDULERS.values(), ids=SCHEDULERS)
def test_each_scheduler_is_listed_with_its_most_calls(scheduler):
    row = rf"(?m)^\| \[{scheduler.title}\].* \| {scheduler.collector.call_budget}\b[^|]*\|$"
    assert re.search(row, (DOCS / "connect.md").read_text())


def anchors(file):
    titles = re.findall(r"(?m)^#+ (.+)", file.read_text())
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("file", PAGES, ids=lambda file: file.name)
def test_links_lead_to_a_file_and_a_heading(file):
    broken = []
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", file.read_text()):
        target = file.parent / path if path else file
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{path}#{anchor}")
    assert broken == []
