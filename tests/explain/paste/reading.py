import json
from pathlib import Path

import yaml

from scheduler_insight.domain.rules import Catalogue
from scheduler_insight.explain.pasted import explain_paste
from scheduler_insight.schedulers import SCHEDULERS

FOLDER = Path(__file__).parent / "cases"
READERS = {
    kind: (scheduler.texts.read_paste, Catalogue(scheduler.texts.rules)) for kind, scheduler in SCHEDULERS.items()
}
CASES = [
    *(json.loads(line) for file in sorted(FOLDER.glob("*.jsonl")) for line in file.read_text().split("\n") if line),
    *yaml.safe_load((FOLDER / "further.yaml").read_text()),
]


def explain(text):
    return explain_paste(text, READERS)


def text_of(id_):
    return next(case["text"] for case in CASES if case["id"] == id_)
