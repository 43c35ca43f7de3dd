from msgspec.structs import replace

from scheduler_insight.domain.rules import Match
from scheduler_insight.domain.snapshot import Facts
from scheduler_insight.domain.verdict import Evidence, Verdict


def from_match(match: Match, facts: Facts, evidence: tuple[Evidence, ...]) -> Verdict:
    """The verdict that a catalogue rule gives. Its own facts outrank those passed in."""
    match = replace(match, facts={**facts, **match.facts})
    rule = match.rule
    return Verdict(
        cause=rule.cause,
        summary=match.summary,
        fault=rule.fault,
        rule=rule.key,
        next_step=rule.next_step,
        facts=match.facts,
        evidence=evidence,
    )
