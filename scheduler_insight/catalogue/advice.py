"""A site's advice is added to a verdict when it is shown, so it reaches old and live verdicts alike."""

from typing import TypeVar

from msgspec.structs import replace

from scheduler_insight.domain.verdict import Verdict

from .layers import EVERYWHERE, Edits

V = TypeVar("V", bound=Verdict)


def with_advice(verdict: V, cluster: str, edits: Edits) -> V:
    for layer in (EVERYWHERE, cluster):
        if edit := edits.get((layer, verdict.rule or "")):
            verdict = replace(
                verdict, **{name: edit.fields[name] for name in ("advice", "runbook") if name in edit.fields}
            )
    return verdict
