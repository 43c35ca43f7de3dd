from functools import cached_property
from typing import Any

from django.db.models import QuerySet
from django_filters.utils import translate_validation
from rest_framework import generics
from rest_framework.exceptions import NotFound

from scheduler_insight.accounts.models import Role
from scheduler_insight.accounts.sight import sight_of
from scheduler_insight.history import filters, past, queries
from scheduler_insight.history.mask import Mask
from scheduler_insight.history.masking import Own
from scheduler_insight.history.models import (
    AllocationAttempt,
    Application,
    Cluster,
    Node,
    Poll,
    Queue,
    SettingsVersion,
    StateSpan,
    Usage,
    VerdictSpan,
)
from scheduler_insight.history.moments import rewind
from scheduler_insight.history.told import still_open
from scheduler_insight.polling.questions import with_verdicts

from . import serializers
from .guards import needs
from .paging import ApplicationPaging, DatedPaging, PlacePaging
from .rewind import as_asked, asked_at


class InCluster:
    """`of` says whether the route's id names an application, a queue or a node."""

    request: Any
    kwargs: dict[str, str]
    of = ""
    # Whether the route has something to tell of a moment that was not observed.
    gaps_too = False

    @cached_property
    def cluster(self) -> Cluster:
        if not (cluster := Cluster.objects.filter(name=self.kwargs["name"]).first()):
            raise NotFound("There is no such cluster.")
        cluster, query = as_asked(self.request, cluster, gaps_too=self.gaps_too), self.request.query_params
        named = self.kwargs.get("id") if self.of == "queue" else query.get("tenant")
        if Mask([cluster], sight_of(self.request.user).own).hidden_queue(named):
            raise NotFound(f"No poll {'had' if cluster.at else 'has'} seen this queue.")
        return cluster

    @property
    def shown_clusters(self) -> list[Cluster]:
        return [self.cluster]

    @cached_property
    def own(self) -> Own:
        return sight_of(self.request.user).own(self.cluster.name)

    @cached_property
    def subject(self) -> Any:
        cluster, id_ = self.cluster, self.kwargs["id"]
        subject: Any
        if self.of == "application":
            subject = queries.find_application(cluster, id_, self.own, self.request.query_params.get("incarnation", ""))
        else:
            subject = queries.find_queue(cluster, id_) if self.of == "queue" else queries.find_node(cluster, id_)
        if not subject:
            yours = " among your own" if self.of == "application" and self.own is not None else ""
            raise NotFound(f"No poll {'had' if cluster.at else 'has'} seen this {self.of}{yours}.")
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
        return self.subject if self.of else self.cluster


class Clusters(generics.ListAPIView[Cluster]):
    """Every cluster, with when it was last read."""

    queryset = Cluster.objects.all()
    serializer_class = serializers.ClusterSerializer

    def paginate_queryset(self, queryset: Any) -> Any:
        at, clusters = asked_at(self.request), super().paginate_queryset(queryset) or ()
        self.shown_clusters = [rewind(cluster, at).cluster if at else cluster for cluster in clusters]
        return self.shown_clusters


class Applications(Rows):
    """Live applications, then ended ones from the latest. Follow `next` until it is null: a page may be short."""

    model = Application
    serializer_class = serializers.ApplicationSerializer
    filterset_class = filters.ApplicationFilter
    pagination_class = ApplicationPaging

    def filter_queryset(self, queryset: Any) -> Any:
        return self.cluster, self.valid_filters().selection(self.cluster, self.own)

    def shown(self, rows: list[Any]) -> list[Any]:
        return with_verdicts(self.cluster, rows, self.own, holders=True)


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
        return past.queues_of(self.cluster)


class Nodes(Places):
    """Nodes, up and down."""

    model = Node
    serializer_class = serializers.NodeSerializer
    filterset_class = filters.NodeFilter

    def rows(self) -> Any:
        return past.nodes_of(self.cluster)


class Polls(Rows):
    """Every poll, failed ones too."""

    model = Poll
    serializer_class = serializers.PollSerializer
    filterset_class = filters.PollFilter
    permission_classes = (needs(Role.VIEWER),)
    pagination_class = DatedPaging
    gaps_too = True

    def rows(self) -> Any:
        return past.until(self.cluster, self.cluster.polls.all(), "at")


class Settings(Rows):
    """The scheduler's settings: one version for each change."""

    model = SettingsVersion
    serializer_class = serializers.SettingsVersionSerializer
    # Access lists, weights and quotas name users.
    permission_classes = (needs(Role.VIEWER),)
    gaps_too = True

    def rows(self) -> Any:
        return past.until(self.cluster, self.cluster.settings_versions.all(), "at")


class States(Rows):
    """The states that it has been in."""

    model: Any = StateSpan
    serializer_class: Any = serializers.StateSpanSerializer

    def rows(self) -> Any:
        return past.until(self.cluster, self.subject.spans.all(), "started_at")

    def shown(self, rows: list[Any]) -> list[Any]:
        return still_open(self.cluster, rows)


class Verdicts(States):
    """Its verdicts over time, each as it was first told."""

    model = VerdictSpan
    serializer_class = serializers.VerdictSpanSerializer

    def shown(self, rows: list[Any]) -> list[Any]:
        job = self.subject.job
        return queries.spans_as_told(self.cluster, [job.span()] if job else rows, self.own)


class Attempts(Rows):
    """The scheduler's tries to place requests. Like ones are counted in one row."""

    model = AllocationAttempt
    serializer_class = serializers.AttemptSerializer
    filterset_class = filters.AttemptFilter

    def rows(self) -> Any:
        return queries.attempts_of(self.subject, self.own).select_related("application", "queue", "node")

    def shown(self, rows: list[Any]) -> list[Any]:
        return queries.attempts_as_told(self.cluster, rows)


class UsageHistory(Rows):
    """What it held and asked for: one row for each change."""

    model = Usage
    serializer_class = serializers.UsageSerializer
    pagination_class = DatedPaging

    def rows(self) -> Any:
        return past.until(self.cluster, self.subject.usage.all(), "at")
