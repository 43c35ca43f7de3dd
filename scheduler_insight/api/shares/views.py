from functools import cached_property
from typing import Any

from drf_spectacular.utils import OpenApiParameter, extend_schema
from msgspec.structs import replace
from rest_framework.exceptions import PermissionDenied, ValidationError
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from scheduler_insight.accounts.models import Role
from scheduler_insight.accounts.roles import REFUSALS
from scheduler_insight.api.guards import needs
from scheduler_insight.api.paging import Ranking, SeriesPaging
from scheduler_insight.api.views import Entries, InCluster, Rows
from scheduler_insight.clusters.series import Position, position_of
from scheduler_insight.jobs.masking import sees
from scheduler_insight.shares import drilldown, statements
from scheduler_insight.shares.balances import GROUPINGS, USER
from scheduler_insight.shares.denials import denials
from scheduler_insight.shares.entries import Preemption, Standing
from scheduler_insight.shares.filters import DiscrepancyFilter, discrepancies_of, masked_preemptions, preemptions_in
from scheduler_insight.shares.models import Discrepancy
from scheduler_insight.shares.periods import MEASURES, Period, PeriodForm
from scheduler_insight.shares.spans import Holder, latest_standings
from scheduler_insight.shares.tenants import Tenant, tenant_of
from scheduler_insight.storage.transactions import one_moment

from . import serializers

PERIOD = [
    OpenApiParameter("from", description="A date or time, in UTC unless it says. Default: a day before the end."),
    OpenApiParameter("to", description="Default: now. A date alone includes that day."),
    OpenApiParameter("at", description="The moment to read, in place of `to`."),
]
TENANTS = [
    *PERIOD,
    OpenApiParameter("by", enum=GROUPINGS, default=GROUPINGS[0]),
    OpenApiParameter("tenant", description="A queue's path or a user's name."),
    OpenApiParameter("partition"),
]
FIGURE = [*TENANTS, OpenApiParameter("resource", description="Default: the first that the scheduler goes by.")]


class Asked(InCluster):
    gaps_too = True

    @cached_property
    def asked(self) -> dict[str, Any]:
        question = PeriodForm(self.request.query_params, self.state, own=self.own)
        if not question.is_valid():
            raise ValidationError({name: [str(error) for error in found] for name, found in question.errors.items()})
        return question.cleaned_data

    @property
    def period(self) -> Period | None:
        period: Period | None = self.asked["period"]
        return period

    def tenant(self, partition: str | None = None) -> Tenant:
        if "tenant" not in self.request.query_params:
            raise ValidationError({"tenant": ["Name the queue or the user."]})
        if self.asked["by"] == USER and not sees(self.own, self.asked["tenant"]):
            raise PermissionDenied(REFUSALS[Role.VIEWER])
        partition = self.asked["partition"] if partition is None else partition
        return tenant_of(self.cluster, self.asked["by"], self.asked["tenant"], partition)

    @property
    def resource(self) -> str:
        names = statements.resources_of(self.period.book, self.asked["partition"]) if self.period else []
        return str(self.asked["resource"] or next(iter(names), ""))

    def answer(self, serializer: Any, results: Any, following: str | None = None) -> Response:
        described = (period := self.period) and {
            "start": period.start,
            "end": period.end,
            "gaps": [{"start": start, "end": end} for start, end in period.gaps],
            "counted": period.book.counted,
            "complete": period.book.complete,
        }
        whole = {"next": following, "period": described, "resource": self.resource, "results": results}
        return Response(serializer(whole).data)


class Shares(Asked, APIView):
    @extend_schema(parameters=TENANTS, responses=serializers.SharesSerializer)
    @one_moment()
    def get(self, request: Request, name: str) -> Response:
        """Resource-hours used, borrowed and denied in a period, and each tenant's standing at its end."""
        lines: list[statements.Line] = []
        if period := self.period:
            given = request.query_params
            for partition in [self.asked["partition"]] if "partition" in given else sorted(period.book.resources):
                if "tenant" not in given:
                    lines += statements.statement(period, self.asked["by"], partition)
                elif (line := statements.line_of(period, self.tenant(partition))).active:
                    lines.append(line)
        return self.answer(serializers.SharesSerializer, lines)


class Applications(Asked, APIView):
    @extend_schema(
        parameters=[*FIGURE, OpenApiParameter("measure", enum=MEASURES, default=MEASURES[0])],
        responses=serializers.PartsSerializer,
    )
    @one_moment()
    def get(self, request: Request, name: str) -> Response:
        """The applications behind one figure of one tenant, the largest first."""
        tenant, period, ranking = self.tenant(), self.period, Ranking()
        rows: Any = (
            drilldown.hours_by_application(period, tenant, self.asked["measure"], self.resource) if period else []
        )
        parts = drilldown.with_applications(self.cluster, ranking.paginate_queryset(rows, request) or [])
        return self.answer(serializers.PartsSerializer, parts, ranking.get_next_link())


class Denials(Asked, APIView):
    @extend_schema(parameters=FIGURE, responses=serializers.DenialsSerializer)
    @one_moment()
    def get(self, request: Request, name: str) -> Response:
        """Each time that one tenant had less than its entitlement, and who held the excess. Newest first."""
        tenant, period = self.tenant(), self.period
        return self.answer(
            serializers.DenialsSerializer, denials(period, tenant, self.resource)[::-1] if period else []
        )


@extend_schema(parameters=TENANTS)
class History(Asked, Entries):
    """Holdings, entitlements and dominant shares over time: one row for each change."""

    serializer_class = serializers.StandingSerializer
    pagination_class = SeriesPaging

    def rows(self) -> Any:
        return self.latest

    @one_moment()
    def latest(self, below: Position, count: int) -> list[Standing]:
        by, named = self.asked["by"], [key for key in ("tenant", "partition") if key in self.request.query_params]

        def is_wanted(holder: Holder) -> bool:
            allowed = holder.by == by and (by != USER or sees(self.own, holder.tenant))
            return allowed and all(getattr(holder, key) == self.asked[key] for key in named)

        found = latest_standings(self.period, is_wanted, below, count) if self.period else []
        return [replace(span, end=None) if (span.end or 0) > self.state.upto.timestamp() else span for span in found]


@extend_schema(parameters=PERIOD)
class Preemptions(Asked, Entries):
    """Who lost resources to preemption, the work lost, and who is likely to have gained."""

    serializer_class = serializers.PreemptionSerializer
    pagination_class = SeriesPaging

    def rows(self) -> Any:
        return self.latest

    def latest(self, below: Position, count: int) -> list[Preemption]:
        found = [one for one in (preemptions_in(self.period) if self.period else ()) if position_of(one) < below]
        return masked_preemptions(self.own, found[:count])


class Discrepancies(Rows):
    """Where the scheduler's accounts did not add up, poll after poll."""

    model = Discrepancy
    serializer_class = serializers.DiscrepancySerializer
    filterset_class = DiscrepancyFilter
    permission_classes = (needs(Role.VIEWER),)
    gaps_too = True

    def rows(self) -> Any:
        return discrepancies_of(self.state)

    def shown(self, rows: list[Any]) -> list[Any]:
        return self.state.still_open(rows)
