from functools import cached_property
from typing import Any

from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import generics
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from scheduler_insight.accounts.models import Role
from scheduler_insight.api.etags import ETAG, IF_MATCH, check_if_match, tagged
from scheduler_insight.api.guards import needs
from scheduler_insight.api.paging import Ranking
from scheduler_insight.api.rewind import AT, as_asked, asked_at
from scheduler_insight.clusters.models import Cluster
from scheduler_insight.clusters.state import ClusterState, all_states, state_at
from scheduler_insight.conflicts import locked
from scheduler_insight.problems import console, filters
from scheduler_insight.problems.console import ProblemView
from scheduler_insight.problems.forms import NoteForm, ThresholdsForm
from scheduler_insight.problems.models import Change, Failure, Kind, Problem, ProblemState, Thresholds

from . import problem_shapes as shapes
from .common import given, valid

FOR_VIEWERS = (needs(Role.VIEWER, to_write=Role.OPERATOR),)
QUESTION = [
    AT,
    OpenApiParameter("state", enum=(filters.OPEN, filters.CLOSED, filters.ALL)),
    OpenApiParameter("days", int, description="How far back those that closed are listed. Default: 1."),
    OpenApiParameter("kind", enum=Kind.values, many=True),
    OpenApiParameter("cause", many=True),
]


class OfCluster(APIView):
    permission_classes = FOR_VIEWERS
    gaps_too = False

    @cached_property
    def present(self) -> Cluster:
        if not (cluster := Cluster.objects.filter(name=self.kwargs["name"]).first()):
            raise NotFound("There is no such cluster.")
        return cluster

    @cached_property
    def state(self) -> ClusterState:
        reads = self.request.method in ("GET", "HEAD")
        return as_asked(self.request, self.present, gaps_too=self.gaps_too) if reads else state_at(self.present)

    @cached_property
    def found(self) -> ProblemView:
        if not (found := console.sighting(self.state, self.kwargs["pk"])):
            raise NotFound("No poll had seen this problem by then." if self.state.at else "There is no such problem.")
        return found


@extend_schema(parameters=QUESTION)
class Problems(OfCluster, generics.ListAPIView[Any]):
    """Open problems, by time lost. Those that are acknowledged come last."""

    serializer_class = shapes.ProblemSerializer
    pagination_class = Ranking
    filter_backends = ()
    queryset = ProblemState.objects.none()

    def chosen(self, question: filters.ProblemQuestion) -> list[ProblemView]:
        return [found for found in question.answer([self.state]) if found.matters]

    def list(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        found: Any = self.chosen(valid(filters.ProblemQuestion(request.query_params)))
        shown = console.with_pictures(self.paginate_queryset(found) or [])
        return self.get_paginated_response(self.get_serializer(shown, many=True).data)


class AllProblems(Problems):
    """The problems of all clusters in one ranking. A cluster that was not observed at the moment has none."""

    def chosen(self, question: filters.ProblemQuestion) -> list[ProblemView]:
        states, unobserved = all_states(asked_at(self.request))
        if unobserved and not states:
            raise NotFound(" ".join(state.why_unobserved for state in unobserved))
        return [found for found in question.answer(states) if found.matters]


class Signatures(Problems):
    """Failures by signature, the most frequent first: those that have stopped, and single ones, too."""

    def chosen(self, question: filters.ProblemQuestion) -> list[ProblemView]:
        return question.signatures(self.state)


def _notes(found: ProblemView) -> list[int]:
    return [note.pk for note in found.acknowledgements]


class ProblemDetail(OfCluster):
    @extend_schema(parameters=[AT, ETAG], responses=shapes.ProblemDetailSerializer)
    def get(self, request: Request, name: str, pk: int) -> Response:
        """One problem, with the changes just before it began. Its ETag covers its acknowledgements."""
        return tagged(Response(shapes.ProblemDetailSerializer(self.found).data), _notes(self.found))


class Acknowledge(OfCluster):
    @extend_schema(parameters=[IF_MATCH], request=shapes.AcknowledgementSerializer, responses=shapes.ProblemSerializer)
    def post(self, request: Request, name: str, pk: int) -> Response:
        """Take a problem on. It then opens no alert, and still closes by itself. Earlier notes are kept."""
        with locked(request, Problem.objects.filter(pk=pk)):
            check_if_match(request, _notes(self.found))
            form = valid(NoteForm(given(request, shapes.AcknowledgementSerializer)))
            console.acknowledge(self.found.problem, request.user.get_username(), form.cleaned_data["note"])
        del self.found
        return tagged(Response(shapes.ProblemSerializer(self.found).data), _notes(self.found))

    @extend_schema(parameters=[IF_MATCH], responses={204: None})
    def delete(self, request: Request, name: str, pk: int) -> Response:
        """Withdraw its acknowledgements."""
        with locked(request, Problem.objects.filter(pk=pk)):
            check_if_match(request, _notes(self.found))
            console.withdraw(self.found.problem)
        return Response(status=204)


@extend_schema(parameters=[AT])
class Rows(OfCluster, generics.ListAPIView[Any]):
    model: Any

    def get_queryset(self) -> Any:
        # The schema generator asks without a cluster.
        return self.model.objects.none() if getattr(self, "swagger_fake_view", False) else self.rows()

    def rows(self) -> Any:
        raise NotImplementedError


class Failures(Rows):
    """The failed runs of a signature, or those that a suspect node took."""

    model = Failure
    serializer_class = shapes.FailedRunSerializer
    filterset_class = filters.FailureFilter

    def rows(self) -> Any:
        return self.found.failures


class History(Rows):
    """How a problem grew and eased: one row for each change."""

    model = ProblemState
    serializer_class = shapes.ProblemReadingSerializer

    def rows(self) -> Any:
        return self.found.problem.readings.filter(at__lte=self.state.upto).defer("details")


class Changes(Rows):
    """Settings, queues and nodes that changed between two polls, with before and after."""

    model = Change
    serializer_class = shapes.ClusterChangeSerializer
    filterset_class = filters.ChangeFilter
    gaps_too = True

    def rows(self) -> Any:
        return filters.changes_of(self.state)


class ClusterThresholds(OfCluster):
    gaps_too = True

    @extend_schema(parameters=[AT, ETAG], responses=shapes.ThresholdsSerializer)
    def get(self, request: Request, name: str) -> Response:
        """When a wait is a problem, and when a problem is worth an alert."""
        values = shapes.ThresholdsSerializer(Thresholds.of(self.present, self.state.at)).data
        return tagged(Response(values), values)

    @extend_schema(parameters=[IF_MATCH], request=shapes.ThresholdsSerializer, responses=shapes.ThresholdsSerializer)
    def patch(self, request: Request, name: str) -> Response:
        """They hold from the next poll."""
        with locked(request, Cluster.objects.filter(pk=self.present.pk)):
            stored = Thresholds.of(self.present)
            check_if_match(request, values := dict(shapes.ThresholdsSerializer(stored).data))
            values |= given(request, shapes.ThresholdsSerializer, partial=True)
            valid(ThresholdsForm(values, instance=stored)).save()
        return tagged(Response(values), values)
