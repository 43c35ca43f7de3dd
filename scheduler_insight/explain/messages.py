"""What the scheduler says about a waiting application, read through the catalogue."""

from collections.abc import Iterable
from dataclasses import dataclass

from msgspec.structs import replace

from scheduler_insight.domain.causes import Basis, Cause
from scheduler_insight.domain.rules import Catalogue, Match
from scheduler_insight.domain.snapshot import Application, Statement
from scheduler_insight.domain.verdict import Evidence, Verdict

# A text speaks of one node or one test, so these do not contradict the cause on the left.
AGREES = {
    Cause.CLUSTER_FULL: {Cause.NO_NODE_FITS},
    Cause.NO_NODE_FITS: {Cause.CLUSTER_FULL},
    Cause.NEVER_FITS: {Cause.QUEUE_LIMIT, Cause.AM_LIMIT, Cause.PLACEMENT},
}
SAYS_NOTHING = (Cause.NONE, Cause.AWAITING_RESOURCES)
MAX_EVIDENCE = 4


@dataclass(frozen=True)
class SchedulerMessage:
    source: str
    statement: Statement
    match: Match | None

    @property
    def cause(self) -> Cause | None:
        """None unless it names something that blocks."""
        rule = self.match.rule if self.match else None
        return rule.cause if rule and rule.blocks and rule.cause not in SAYS_NOTHING else None


class MessageReader:
    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        self._matches: dict[tuple[tuple[str, ...], str], Match | None] = {}

    def messages_of(self, app: Application) -> list[SchedulerMessage]:
        """The application's own text, then the newest allocation attempt for each reason."""
        said = [("diagnostics", app.statement)] if app.statement else []
        newest = {
            attempt.reason: attempt for attempt in sorted(app.heard, key=lambda a: (a.at, a.node)) if attempt.text
        }
        said += [("activities", Statement(families=("attempt",), text=a.text, at=a.at)) for a in newest.values()]
        return [SchedulerMessage(source, statement, self._match(statement)) for source, statement in said]

    def _match(self, statement: Statement) -> Match | None:
        if (key := (statement.families, statement.text)) not in self._matches:
            self._matches[key] = self._catalogue.match(statement)
        return self._matches[key]


def confirmed(verdict: Verdict, messages: Iterable[SchedulerMessage]) -> Verdict:
    """Reported, if one of the messages names its cause."""
    if not (match := next((message.match for message in messages if message.cause == verdict.cause), None)):
        return verdict
    return replace(verdict, basis=Basis.REPORTED, rule=match.rule.key, facts={**match.facts, **verdict.facts})


def as_evidence(messages: Iterable[SchedulerMessage], found: Iterable[Cause]) -> tuple[Evidence, ...]:
    """The application's text is marked stale if it names a cause that the numbers do not show."""
    standing = {agreeing for cause in found for agreeing in (cause, *AGREES.get(cause, ()))}
    evidence = [
        Evidence(
            one.source,
            one.statement.text,
            one.statement.at,
            stale=one.source == "diagnostics" and one.cause not in (None, *standing),
        )
        for one in messages
        if one.source == "diagnostics" or one.cause or not one.match
    ]
    return tuple(evidence[:MAX_EVIDENCE])
