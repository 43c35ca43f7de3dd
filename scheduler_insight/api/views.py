from functools import cached_property, partial
from typing import Any

from django.db.models import QuerySet
from django_filters.utils import translate_validation
from rest_framework import generics
from rest_framework.exceptions import NotFound

from scheduler_insight.accounts.models import Role
from scheduler_insight.accounts.roles import permissions_of
from scheduler_insight.clusters import filters, queries
from scheduler_insight.clusters.models import Cluster, Node, Poll, Queue, SettingsVersion, StateSpan
from scheduler_insight.clusters.state import ClusterState, state_at
from scheduler_insight.clusters.usage import latest_usage
from scheduler_insight.jobs import attempts, view
from scheduler_insight.jobs.filters import ApplicationFilter, AttemptFilter
from scheduler_insight.jobs.mask import Mask
from scheduler_insight.jobs.masking import Own
from scheduler_insight.jobs.models import AllocationAttempt, Job
from scheduler_insight.jobs.queries import find_job
from scheduler_insight.queries.verdicts import for_reader

from . import job_serializers, serializers
from .guards import needs
from .paging import ApplicationPaging, DatedPaging, PlacePaging, SeriesPaging, SpanPaging
from .rewind import as_asked, asked_at


class InCluster:
    """`of` says whether the route's id names an application, a queue or a node."""

    request: Any
    kwargs: dict[str, str]
    of = ""
    # Whether the route has something to tell of a moment that was not observed.
    gaps_too = False

    @cached_property
    def state(self) -> ClusterState:
        if not (cluster := Cluster.objects.filter(name=self.kwargs["name"]).first()):
            raise NotFound("There is no such cluster.")
        state, query = as_asked(self.request, cluster, gaps_too=self.gaps_too), self.request.query_params
        named = self.kwargs.get("id") if self.of == "queue" else query.get("tenant")
        if Mask([state], permissions_of(self.request.user).own).hidden_queue(named):
            raise NotFound(f"No poll {'had' if state.at else 'has'} seen this queue.")
        return state

    @property
    def cluster(self) -> Cluster:
        return self.state.cluster

    @property
    def shown_states(self) -> list[ClusterState]:
        return [self.state]

    @cached_property
    def own(self) -> Own:
        return permissions_of(self.request.user).own(self.cluster.name)

    @cached_property
    def subject(self) -> Any:
        state, id_ = self.state, self.kwargs["id"]
        subject: Any
        if self.of == "application":
            subject = find_job(state, id_, self.own, self.request.query_params.get("incarnation", ""))
        else:
            subject = queries.find_queue(state, id_) if self.of == "queue" else queries.find_node(state, id_)
        if not subject:
            yours = " among your own" if self.of == "application" and self.own is not None else ""
            raise NotFound(f"No poll {'had' if state.at else 'has'} seen this {self.of}{yours}.")
        return subject


class Rows(InCluster, generics.ListAPIView[Any]):
    model: Any

    def get_queryset(self) -> QuerySet[Any]:
        # The schema generator asks without a cluster.
        rows: QuerySet[Any] = self.model.objects.none() if getattr(self, "swagger_fake_view", False) else self.rows()
        return rows

    def rows(self) -> Any:
        return self.model.objects.filter(cluster=self.cluster)

    def paginate_queryset(self, queryset: Any) -> Any:
        return self.shown(list(super().paginate_queryset(queryset) or ()))

    def shown(self, rows: list[Any]) -> list[Any]:
        """One page, as this reader is to see it at the moment asked for."""
        return rows

    def valid_filters(self) -> Any:
        filterset = vars(type(self))["filterset_class"](self.request.query_params)
        if not filterset.is_valid():
            raise translate_validation(filterset.errors)
        return filterset


class Detail(InCluster, generics.RetrieveAPIView[Any]):
    def get_object(self) -> Any:
        return self.subject if self.of else self.state

    def get_serializer_context(self) -> dict[str, Any]:
        # The schema generator asks without a cluster.
        state = None if getattr(self, "swagger_fake_view", False) else self.state
        return {**super().get_serializer_context(), "state": state}


class Clusters(generics.ListAPIView[Any]):
    """Every cluster, with when it was last read."""

    queryset = Cluster.objects.all()
    serializer_class = serializers.ClusterSerializer

    def paginate_queryset(self, queryset: Any) -> Any:
        at, clusters = asked_at(self.request), super().paginate_queryset(queryset) or ()
        self.shown_states = [state_at(cluster, at) for cluster in clusters]
        return self.shown_states


class Applications(Rows):
    """Live applications, then ended ones from the latest. Follow `next` until it is null: a page may be short."""

    model = Job
    serializer_class = job_serializers.ApplicationSerializer
    filterset_class = ApplicationFilter
    pagination_class = ApplicationPaging

    def filter_queryset(self, queryset: Any) -> Any:
        return self.state, self.valid_filters().selection(self.cluster, self.own)

    def shown(self, rows: list[Any]) -> list[Any]:
        return for_reader(self.state, rows, self.own, holders=True)


class Places(Rows):
    pagination_class = PlacePaging

    def filter_queryset(self, queryset: Any) -> Any:
        return self.valid_filters().sift(queryset)


class Queues(Places):
    """Queues, with their shares of each partition."""

    model = Queue
    serializer_class = serializers.QueueSerializer
    filterset_class = filters.QueueFilter

    def rows(self) -> Any:
        return queries.queues_of(self.state)


class Nodes(Places):
    """Nodes, up and down."""

    model = Node
    serializer_class = serializers.NodeSerializer
    filterset_class = filters.NodeFilter

    def rows(self) -> Any:
        return queries.nodes_of(self.state)


class Polls(Rows):
    """Every poll, failed ones too."""

    model = Poll
    serializer_class = serializers.PollSerializer
    filterset_class = filters.PollFilter
    permission_classes = (needs(Role.VIEWER),)
    pagination_class = DatedPaging
    gaps_too = True

    def rows(self) -> Any:
        return queries.polls_of(self.state)


class Settings(Rows):
    """The scheduler's settings: one version for each change."""

    model = SettingsVersion
    serializer_class = serializers.SettingsVersionSerializer
    # Access lists, weights and quotas name users.
    permission_classes = (needs(Role.VIEWER),)
    gaps_too = True

    def rows(self) -> Any:
        return self.state.until(self.cluster.settings_versions.all(), "at")


class States(Rows):
    """The states that it has been in."""

    model = StateSpan
    serializer_class = serializers.StateSpanSerializer

    def rows(self) -> Any:
        return self.state.until(self.subject.spans.all(), "started_at")

    def shown(self, rows: list[Any]) -> list[Any]:
        return self.state.still_open(rows)


class Entries(Rows):
    """For entries that are in no table. `rows` gives the function by which its paging reads them."""

    model = Job
    filter_backends = ()


class Verdicts(Entries):
    """Its verdicts over time, each as it was first told."""

    serializer_class = job_serializers.VerdictSpanSerializer
    pagination_class = SpanPaging

    def rows(self) -> Any:
        return partial(view.spans_of, self.state, self.subject, self.own)


class Attempts(Rows):
    """The scheduler's tries to place requests. Like ones are counted in one row."""

    model = AllocationAttempt
    serializer_class = job_serializers.AttemptSerializer
    filterset_class = AttemptFilter

    def rows(self) -> Any:
        return attempts.attempts_of(self.state, self.subject, self.own).values(*attempts.COLUMNS)

    def shown(self, rows: list[Any]) -> list[Any]:
        return attempts.attempt_views(self.state, rows)


class UsageHistory(Entries):
    """What it held and asked for: one row for each change."""

    serializer_class = serializers.UsageSerializer
    pagination_class = SeriesPaging

    def rows(self) -> Any:
        state, subject = self.state, self.subject
        if self.of == "application":
            return lambda below, count: view.usage_of(state, subject, count, below)
        return lambda below, count: latest_usage(state.cluster, subject, min(below, (state.upto.timestamp(), 1)), count)
