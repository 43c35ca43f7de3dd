from collections.abc import Callable
from functools import cached_property
from typing import Any

from django.db.models import QuerySet
from rest_framework import generics
from rest_framework.exceptions import NotFound

from scheduler_insight.history import filters, queries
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

from . import serializers

FINDERS: dict[str, Callable[[Cluster, str], Any]] = {
    "application": queries.find_application,
    "queue": queries.find_queue,
    "node": queries.find_node,
}


class InCluster:
    """`of` says whether the route's id names an application, a queue or a node."""

    kwargs: dict[str, str]
    of = ""

    @cached_property
    def cluster(self) -> Cluster:
        if not (cluster := Cluster.objects.filter(name=self.kwargs["name"]).first()):
            raise NotFound("There is no such cluster.")
        return cluster

    @cached_property
    def subject(self) -> Any:
        if not (subject := FINDERS[self.of](self.cluster, self.kwargs["id"])):
            raise NotFound(f"No poll has seen this {self.of}.")
        return subject


class Rows(InCluster, generics.ListAPIView[Any]):
    model: Any

    def get_queryset(self) -> QuerySet[Any]:
        # The schema generator asks without a cluster.
        rows: QuerySet[Any] = self.model.objects.none() if getattr(self, "swagger_fake_view", False) else self.rows()
        return rows

    def rows(self) -> Any:
        return self.model.objects.filter(cluster=self.cluster)


class Detail(InCluster, generics.RetrieveAPIView[Any]):
    def get_object(self) -> Any:
        return self.subject if self.of else self.cluster


class Clusters(generics.ListAPIView[Cluster]):
    """Every cluster, with when it was last read."""

    queryset = Cluster.objects.all()
    serializer_class = serializers.ClusterSerializer


class Applications(Rows):
    """Live and ended applications, each with its verdict."""

    model = Application
    serializer_class = serializers.ApplicationSerializer
    filterset_class = filters.ApplicationFilter

    def rows(self) -> Any:
        return queries.applications_of(self.cluster).defer("diagnostics")


class Queues(Rows):
    """Queues, with their shares of each partition."""

    model = Queue
    serializer_class = serializers.QueueSerializer
    filterset_class = filters.QueueFilter


class Nodes(Rows):
    """Nodes, up and down."""

    model = Node
    serializer_class = serializers.NodeSerializer
    filterset_class = filters.NodeFilter


class Polls(Rows):
    """Every poll, failed ones too."""

    model = Poll
    serializer_class = serializers.PollSerializer
    filterset_class = filters.PollFilter


class Settings(Rows):
    """The scheduler's settings: one version for each change."""

    model = SettingsVersion
    serializer_class = serializers.SettingsVersionSerializer


class States(Rows):
    """The states that it has been in."""

    model: Any = StateSpan
    serializer_class: Any = serializers.StateSpanSerializer

    def rows(self) -> Any:
        return self.subject.spans.all()


class Verdicts(States):
    """Its verdicts over time, each as it was first told."""

    model = VerdictSpan
    serializer_class = serializers.VerdictSpanSerializer


class Attempts(Rows):
    """The scheduler's tries to place requests. Like ones are counted in one row."""

    model = AllocationAttempt
    serializer_class = serializers.AttemptSerializer
    filterset_class = filters.AttemptFilter

    def rows(self) -> Any:
        return queries.attempts_of(self.subject).select_related("application", "queue", "node")


class UsageHistory(Rows):
    """What it held and asked for: one row for each change."""

    model = Usage
    serializer_class = serializers.UsageSerializer

    def rows(self) -> Any:
        return self.subject.usage.all()
