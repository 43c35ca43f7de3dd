"""The sizes and times behind a verdict on a failure, under the names that its advice uses."""

from scheduler_insight.domain.causes import Cause
from scheduler_insight.domain.rules import spoken
from scheduler_insight.domain.verdict import Verdict
from scheduler_insight.schedulers import SCHEDULERS

UNKNOWN = "none recorded"
RETRY: dict[bool | None, str] = {
    True: "Running it again as it is can help.",
    False: "Running it again as it is will probably fail the same way.",
}


def plain_label(fact: str) -> str:
    return fact.removesuffix("_mb").removesuffix("_s").replace("_", " ")


def figures(verdict: Verdict, kind: str) -> list[tuple[str, str]]:
    """One that the advice names is listed even if it is not known, so that nobody looks for it."""
    if verdict.cause == Cause.SUCCEEDED:
        return []
    terms, facts = SCHEDULERS[kind].texts.terms, verdict.facts
    if str(resource := facts.get("resource", "")).endswith("_rss"):
        # A job that passed a limit on resident memory has that one as its memory limit.
        terms = {**terms, "limit_memory_mb": str(resource)}
    advice = f" {verdict.next_step.replace(',', ' ').replace('.', ' ')} "
    named = [name for name, term in terms.items() if name in facts or f" {term} " in advice]
    others = [name for name in facts if name.endswith(("_mb", "_s")) and name not in terms]
    return [
        (terms.get(name) or plain_label(name), spoken(name, facts[name]) if name in facts else UNKNOWN)
        for name in (*named, *others)
    ]
