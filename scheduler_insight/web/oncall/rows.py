"""Problems as rows of a list."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.http import HttpRequest

from scheduler_insight.accounts.roles import permissions_of
from scheduler_insight.clusters.state import ClusterState
from scheduler_insight.problems.console import ProblemView, Trend, sightings, with_pictures
from scheduler_insight.problems.description import ranked
from scheduler_insight.problems.leads import RelatedChange, leads
from scheduler_insight.problems.models import Kind
from scheduler_insight.web.tones import tone

# A lead costs two queries.
MAX_WITH_LEADS = 10


@dataclass(frozen=True)
class Row:
    found: ProblemView
    lead: RelatedChange | None = None

    @property
    def tone(self) -> str:
        if not self.found.is_open or self.found.acknowledgement:
            return "calm"
        if self.found.problem.kind == Kind.FAILURE and self.found.trend == Trend.QUIET:
            return "warn"
        usual = tone(self.found.reading.cause)
        return "bad" if self.found.problem.kind != Kind.WAIT else "warn" if usual == "calm" else usual

    @property
    def users(self) -> list[str]:
        return list(ranked(self.found.description.users))


def problems_for(request: HttpRequest, state: ClusterState) -> list[ProblemView]:
    """The open ones, for those who see the whole cluster. Read once for a page, which is about one cluster."""
    if "problems" not in vars(request):
        every = sightings(state) if permissions_of(request.user).sees_all else []
        vars(request)["problems"] = [found for found in every if found.matters]
    return list(vars(request)["problems"])


def rows_of(found: Sequence[ProblemView]) -> list[Row]:
    return [
        Row(each, _related(each) if place < MAX_WITH_LEADS and each.is_open else None)
        for place, each in enumerate(with_pictures(found))
    ]


def _related(found: ProblemView) -> RelatedChange | None:
    return next((lead for lead in leads(found) if lead.related), None)
