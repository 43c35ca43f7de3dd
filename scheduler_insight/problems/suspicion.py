"""Whether a node fails unrelated users' runs far more than its peers do.

Each user has one vote on a node: the outcome of their latest run there. A failure weighs as much as it was unlikely,
given how other nodes and that user's runs elsewhere fared at the time. The node is suspect once the likelihood ratio
of its latest votes passes a multiple of the cluster's runs in a month. That is a CUSUM test, whose mean number of runs
between false alarms is at least its threshold.
"""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Collection, Container, Iterable, Sequence
from itertools import groupby

from msgspec import Struct

from scheduler_insight.domain.causes import Cause

# A limit of the job's own says nothing of its node, and of a lost node the scheduler knows already.
MAY_BE_THE_NODE = (Cause.APPLICATION_ERROR, Cause.LAUNCH_FAILURE, Cause.DISK_LIMIT, Cause.OTHER)
ANY = "*"
MIN_USERS = 3
MIN_PEER_SUCCESSES = 3
# How often a bad node fails a run: nearly always, or half of the time.
BAD_RATES = (0.95, 0.5)
# Before anything is known, one run in twenty fails.
PRIOR_FAILURES, PRIOR_RUNS = 0.5, 10
MARGIN = 4
MIN_MONTHLY_RUNS = 1000

PEER_RUNS = 1000
# A node that fails at once takes most of the runs, and must not pass for the whole cluster.
PEER_RUNS_PER_NODE = 10
LATEST_PEERS = 20
LATEST_PEERS_OF_USER = 10
MAX_VOTES = 30
CLEAN_VOTES = 12
DAY_S = 86400


class Outcome(Struct, frozen=True, array_like=True):
    at: float
    node: str
    user: str
    # Empty for a success.
    signature: str


class RunResult(Struct, frozen=True, array_like=True):
    at: float
    user: str
    signature: str = ""
    # How likely any failure, and this one, would have been on a sound node.
    chance_of_any: float = 0
    chance_of_this: float = 0
    # When this user's runs here began to fail.
    since: float = 0


class NodeHistory(Struct, frozen=True):
    outcomes: Sequence[Outcome] = ()
    # Runs in the day up to `at`, as a decaying count.
    daily: float = 0
    at: float = 0


class Peers:
    """The cluster's latest outcomes."""

    def __init__(self, memory: NodeHistory) -> None:
        self._all: dict[int, Outcome] = {}
        self._of_user: defaultdict[str, dict[int, Outcome]] = defaultdict(dict)
        self._of_node: defaultdict[str, deque[int]] = defaultdict(deque)
        self._counts: Counter[str] = Counter()
        self._serial = 0
        self._daily, self._at = memory.daily, memory.at
        for outcome in memory.outcomes:
            self._keep(outcome)

    @property
    def memory(self) -> NodeHistory:
        return NodeHistory(list(self._all.values()), self._daily, self._at)

    @property
    def threshold(self) -> float:
        return math.log(MARGIN * max(30 * self._daily, MIN_MONTHLY_RUNS))

    def add(self, outcomes: Sequence[Outcome], suspects: Container[str]) -> None:
        at = max(outcomes[-1].at, self._at)
        self._daily, self._at = self._daily * math.exp((self._at - at) / DAY_S) + len(outcomes), at
        for outcome in outcomes:
            if outcome.node not in suspects:
                self._keep(outcome)

    def beside(self, node: str, signature: str = ANY) -> tuple[int, int]:
        """The failures and the runs of all other nodes."""
        own = [self._all[serial] for serial in self._of_node.get(node, ())]
        failed = len(self._all) - self._counts[""] if signature == ANY else self._counts[signature]
        return failed - sum(_is(outcome.signature, signature) for outcome in own), len(self._all) - len(own)

    def chances(self, outcome: Outcome) -> tuple[float, float]:
        """Of any failure and of this one. A user who often fails meets the rare failures more often too."""
        of_any = self._chance(outcome, ANY)
        alike, failed = (self.beside(outcome.node, signature)[0] for signature in (outcome.signature, ANY))
        part = (alike + PRIOR_FAILURES) / (failed + 1)
        return of_any, max(self._chance(outcome, outcome.signature), of_any * part)

    def set_aside(self, node: str) -> None:
        """A suspect's failures must not excuse the next node that goes bad."""
        for serial in list(self._of_node[node]):
            self._forget(serial)

    def _chance(self, outcome: Outcome, signature: str) -> float:
        """The worst of three rates elsewhere: the usual one, the one just now, and the user's own."""
        failed, runs = self.beside(outcome.node, signature)
        return max(
            (failed + PRIOR_FAILURES) / (runs + PRIOR_RUNS),
            _rate_by_node(self._all, outcome.node, signature, LATEST_PEERS),
            _rate_by_node(self._of_user.get(outcome.user, {}), outcome.node, signature, LATEST_PEERS_OF_USER),
        )

    def _keep(self, outcome: Outcome) -> None:
        if len(own := self._of_node[outcome.node]) >= PEER_RUNS_PER_NODE:
            self._forget(own[0])
        elif len(self._all) >= PEER_RUNS:
            self._forget(next(iter(self._all)))
        self._serial += 1
        self._all[self._serial] = self._of_user[outcome.user][self._serial] = outcome
        own.append(self._serial)
        self._counts[outcome.signature] += 1

    def _forget(self, serial: int) -> None:
        outcome = self._all.pop(serial)
        del self._of_user[outcome.user][serial]
        self._of_node[outcome.node].popleft()
        self._counts[outcome.signature] -= 1


def _is(signature: str, wanted: str) -> bool:
    return bool(signature) and wanted in (ANY, signature)


def _rate_by_node(outcomes: dict[int, Outcome], but: str, signature: str, most: int) -> float:
    latest: dict[str, str] = {}
    for outcome in reversed(outcomes.values()):
        if outcome.node != but:
            latest.setdefault(outcome.node, outcome.signature)
            if len(latest) == most:
                break
    return sum(_is(found, signature) for found in latest.values()) / (len(latest) or 1)


def observe(
    peers: Peers, trails: dict[str, list[RunResult]], outcomes: Iterable[Outcome], suspects: Collection[str] = ()
) -> dict[str, float]:
    """Adds the outcomes to `peers` and `trails`. Gives the nodes that became suspect, with when each went bad."""
    found: dict[str, float] = {}
    # A minute at a time, so that each failure is weighed against those around it.
    for _, together in groupby(sorted(outcomes, key=lambda outcome: outcome.at), lambda outcome: outcome.at // 60):
        peers.add(batch := list(together), {*suspects, *found})
        for outcome in batch:
            if outcome.signature or trails.get(outcome.node):
                trails[outcome.node] = _with_vote(trails.get(outcome.node, []), outcome, peers)
        for node in sorted({outcome.node for outcome in batch if outcome.signature}):
            if node not in found and node not in suspects and (since := _bad_since(node, trails[node], peers)):
                found[node] = since
                peers.set_aside(node)
    return found


def _with_vote(votes: list[RunResult], outcome: Outcome, peers: Peers) -> list[RunResult]:
    old = next((vote for vote in votes if vote.user == outcome.user), None)
    if old and old.at > outcome.at:
        return votes
    vote = RunResult(outcome.at, outcome.user)
    if outcome.signature:
        again = old if old and old.signature == outcome.signature else None
        since = again.since if again else outcome.at
        vote = RunResult(outcome.at, outcome.user, outcome.signature, *peers.chances(outcome), since)
    kept = [*(other for other in votes if other is not old and other.at > outcome.at - DAY_S), vote][-MAX_VOTES:]
    if not any(other.signature for other in kept[-CLEAN_VOTES:]):
        return []
    return kept[next(place for place, other in enumerate(kept) if other.signature) :]


def _bad_since(node: str, votes: Sequence[RunResult], peers: Peers) -> float | None:
    signatures = Counter(vote.signature for vote in votes if vote.signature)
    if signatures.total() < MIN_USERS:
        return None
    failed, runs = peers.beside(node)
    if runs - failed < MIN_PEER_SUCCESSES:
        return None
    candidates = [ANY, *(signature for signature, users in signatures.items() if users >= MIN_USERS)]
    weight, since = max(_heaviest(votes, signature, rate) for signature in candidates for rate in BAD_RATES)
    return since if weight >= peers.threshold else None


def _heaviest(votes: Sequence[RunResult], signature: str, bad_rate: float) -> tuple[float, float]:
    """Of the stretches that end with the latest vote: the largest log likelihood ratio, and its first failure."""
    best, weight, users, since = (0.0, 0.0), 0.0, 0, math.inf
    for vote in reversed(votes):
        if not _is(vote.signature, signature):
            weight += math.log(1 - bad_rate)
            continue
        chance = vote.chance_of_any if signature == ANY else vote.chance_of_this
        if chance < bad_rate:
            weight, users, since = weight + math.log(bad_rate / chance), users + 1, min(since, vote.since)
            if users >= MIN_USERS and weight > best[0]:
                best = (weight, since)
    return best
