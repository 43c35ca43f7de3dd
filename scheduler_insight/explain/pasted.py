"""Verdicts on pasted text. The catalogue's order decides which of several messages is the root cause."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import islice

from msgspec import Struct
from msgspec.structs import asdict, replace

from scheduler_insight.domain import regex
from scheduler_insight.domain.causes import Basis, Cause, State
from scheduler_insight.domain.paste import MAX_JOBS as MAX_JOBS
from scheduler_insight.domain.paste import Passage, PastedJob
from scheduler_insight.domain.regex import Span
from scheduler_insight.domain.rules import Catalogue, Match
from scheduler_insight.domain.verdict import Evidence, Further, RootCause, Verdict

from . import tidy
from .endings import RECURRING, WITHOUT_A_RULE, retry_helps
from .logs.pasted import pasted_error
from .logs.root_error import FAMILY
from .messages import SAYS_NOTHING
from .reported import from_match

Reader = Callable[[Passage], Iterable[PastedJob]]

MAX_BYTES = 5 << 20
TOO_LONG = "The text is larger than 5 MB. Paste only the part around the error."
MAX_QUOTED = 1000
# Where nothing else names the scheduler, a shorter match counts only if it is quoted, or about all of its line.
TELLING_LENGTH = 25
# Several messages of these families can hold at once. In the others, a later match only wraps the first.
OBSTACLES = ("attempt",)
MAX_REASON = 300
REFUSALS = (Cause.INVALID_REQUEST, Cause.ACCESS_DENIED, Cause.REJECTED)
UNTROUBLED = (Cause.NONE, Cause.SUCCEEDED)

NOTHING = Verdict(
    cause=Cause.NONE,
    summary="Nothing recognised.",
    basis=Basis.UNKNOWN,
    next_step="Paste the output of, say, yarn application -status, qstat -j, qacct -j or sacct.",
)
BY_STATE = {
    **WITHOUT_A_RULE,
    State.RUNNING: Verdict(cause=Cause.NONE, summary="It is running, and the text shows nothing wrong."),
    State.WAITING: Verdict(
        cause=Cause.AWAITING_RESOURCES,
        summary="It waits, and the text does not say why.",
        basis=Basis.UNKNOWN,
        next_step="Paste the scheduler's full report on this one job.",
    ),
}


class Explained(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One job of a paste, without what the text does not give."""

    scheduler: str = ""
    id: str = ""
    name: str = ""
    user: str = ""
    queue: str = ""
    state: State | None = None
    scheduler_state: str = ""
    verdict: Verdict
    # The lines of the paste that the verdict rests on, counted from 1.
    lines: tuple[int, ...] = ()


class Explanation(Explained, frozen=True, kw_only=True, omit_defaults=True):
    """Its own fields are those of the first of `applications`, where jobs in trouble come first."""

    recognised: bool
    applications: tuple[Explained, ...]
    # The paste names more jobs than are read.
    truncated: bool = False


def explain_paste(text: str, readers: Mapping[str, tuple[Reader, Catalogue]]) -> Explanation:
    """`readers` holds each scheduler's reader and catalogue, by its kind."""
    candidates = ((reading, *_explain_all(tidy.tidied(reading), readers)) for reading in tidy.readings(text))
    reading, jobs, truncated = max(candidates, key=lambda candidate: _yield_of(candidate[1]))
    if len(jobs) <= 1:
        jobs = _with_logged_error(reading, jobs, {kind: catalogue for kind, (_, catalogue) in readers.items()})
    jobs.sort(key=lambda job: (job.verdict.cause in UNTROUBLED, job.verdict.basis == Basis.UNKNOWN, job.lines[:1]))
    lead = asdict(jobs[0]) if jobs else {"verdict": NOTHING}
    return Explanation(**lead, recognised=bool(jobs), applications=tuple(jobs), truncated=truncated)


def _with_logged_error(text: str, jobs: list[Explained], catalogues: Mapping[str, Catalogue]) -> list[Explained]:
    """An error is not put down to one of several jobs."""
    # Where the text names no scheduler, the rules that know the most errors read it.
    fullest = max(catalogues.values(), key=lambda one: sum(rule.family == FAMILY for rule in one.rules))
    if not (found := pasted_error(text, catalogues[jobs[0].scheduler] if jobs else fullest)):
        return jobs
    if not jobs:
        return [Explained(verdict=found.alone(), lines=found.root.lines)]
    if not found.explains((job := jobs[0]).verdict):
        return jobs
    verdict = found.added_to(job.verdict) if job.verdict.cause != Cause.OTHER or job.state else found.alone()
    return [replace(job, verdict=verdict, lines=tuple(sorted({*job.lines, *found.root.lines})))]


def _yield_of(jobs: Sequence[Explained]) -> tuple[int, ...]:
    found = [(1, bool(job.id) + bool(job.state), bool(job.verdict.rule), len(job.verdict.facts)) for job in jobs]
    return tuple(map(sum, zip(*found, strict=True)))


def _explain_all(passage: Passage, readers: Mapping[str, tuple[Reader, Catalogue]]) -> tuple[list[Explained], bool]:
    jobs: list[Explained] = []
    truncated = False
    for kind, (read, catalogue) in readers.items():
        sightings = list(islice(read(passage), MAX_JOBS + 1))
        jobs += filter(None, (_explain(kind, sighting, catalogue) for sighting in sightings[:MAX_JOBS]))
        truncated |= len(sightings) > MAX_JOBS
    return jobs, truncated


def _explain(kind: str, seen: PastedJob, catalogue: Catalogue) -> Explained | None:
    matches = (match for match in catalogue.matches(seen.statement) if seen.certain or _telling(match, seen.passage))
    spans = list(seen.spans)
    known = {"queue": seen.queue} if seen.queue else {}
    if root := next(matches, None):
        rivals = _rivals(root, matches) if root.rule.family in OBSTACLES else []
        spans += [span for match in (root, *rivals) for span in _spans(match, seen.passage)]
        verdict = replace(
            from_match(replace(root, facts={**root.facts, **seen.facts}), known, ()),
            basis=Basis.UNKNOWN if _unsure(root) else Basis.INFERRED if rivals else Basis.REPORTED,
            retry_helps=None if root.rule.family in OBSTACLES else retry_helps(root.rule, seen.state),
            further=tuple(Further(match.rule.cause, match.summary) for match in rivals),
            root_cause=_stated_reason(root, seen.passage),
        )
        if verdict.root_cause and verdict.cause in REFUSALS and root.summary == root.rule.meaning:
            verdict = replace(verdict, summary=f"{verdict.summary} It says: {verdict.root_cause.text}")
    elif seen.state and seen.certain:
        verdict = replace(BY_STATE[seen.state], facts={**known, **seen.statement.facts, **seen.facts})
    else:
        return None
    quoted = (seen.passage.flat[slice(*span)] for span in sorted({seen.passage.whole_lines(span) for span in spans}))
    evidence = tuple(Evidence("paste", " ".join(text.split(maxsplit=MAX_QUOTED))[:MAX_QUOTED]) for text in quoted)
    return Explained(
        scheduler=kind,
        id=seen.id,
        name=seen.name,
        user=seen.user,
        queue=seen.queue,
        state=seen.state,
        scheduler_state=seen.scheduler_state,
        verdict=replace(verdict, evidence=evidence),
        lines=tuple(sorted(seen.passage.numbers_of(*spans))),
    )


def _stated_reason(match: Match, passage: Passage) -> RootCause | None:
    """The words that a rule has matched, from the start of their line, for a job that was refused or has failed."""
    if match.rule.cause not in (*RECURRING, Cause.OTHER) or not match.rule.pattern:
        return None
    if not (found := regex.compile(match.rule.pattern).search(passage.flat)):
        return None
    start, end = passage.whole_lines(found.span())
    words = passage.flat[max(start, found.start() - MAX_REASON // 2) : end][:MAX_REASON].split()
    return RootCause(" ".join(words), "", f"line {passage.number_at(found.start())} of the text")


def _unsure(match: Match) -> bool:
    return match.rule.cause == Cause.AWAITING_RESOURCES or not (match.rule.blocks or match.rule.cause == Cause.NONE)


def _rivals(root: Match, others: Iterable[Match]) -> list[Match]:
    by_cause: dict[Cause, Match] = {}
    for match in others:
        if match.rule.blocks and match.rule.cause not in (root.rule.cause, *SAYS_NOTHING):
            by_cause.setdefault(match.rule.cause, match)
    return list(by_cause.values())


def _spans(match: Match, passage: Passage) -> list[Span]:
    patterns = filter(None, (match.rule.pattern, *match.rule.captures))
    return [found.span() for pattern in patterns if (found := regex.compile(pattern).search(passage.flat))]


def _telling(match: Match, passage: Passage) -> bool:
    if not match.rule.pattern or not (found := regex.compile(match.rule.pattern).search(passage.flat)):
        return False
    start, end = passage.whole_lines(found.span())
    quoted = f'"{found[0]}"' in passage.flat
    return quoted or len(found[0]) >= min(TELLING_LENGTH, 0.8 * (end - start))
