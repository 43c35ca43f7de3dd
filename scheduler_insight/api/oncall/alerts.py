from typing import Any

import django_filters as filters
from django.db.models import QuerySet
from django.urls import reverse
from drf_spectacular.utils import extend_schema
from rest_framework import generics, serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from scheduler_insight.accounts.models import Role
from scheduler_insight.alerts import deliveries, queries
from scheduler_insight.alerts.forms import DestinationForm, SilenceForm
from scheduler_insight.alerts.models import Alert, Delivery, Destination, Silence, Topic
from scheduler_insight.api.etags import ETAG, IF_MATCH, check_if_match, tagged
from scheduler_insight.api.guards import needs
from scheduler_insight.api.rewind import AT, asked_at
from scheduler_insight.conflicts import locked
from scheduler_insight.problems.filters import CLOSED, OPEN, choice

from .common import given, valid

FOR_VIEWERS = (needs(Role.VIEWER, to_write=Role.OPERATOR),)
FOR_ADMINS = (needs(Role.ADMIN),)
TOPICS = ", ".join(Topic.values)


class ClusterName(serializers.CharField):
    def __init__(self, **options: Any) -> None:
        super().__init__(allow_null=True, allow_blank=True, required=False, **options)


class DeliverySerializer(serializers.ModelSerializer[Delivery]):
    destination = serializers.CharField()
    event = serializers.CharField(help_text=", ".join(Delivery.Event.values))
    status = serializers.CharField(help_text=", ".join(Delivery.Status.values))

    class Meta:
        model = Delivery
        fields = ("id", "alert", "destination", "event", "status", "attempts", "error", "tried_at", "due_at")

    def to_representation(self, delivery: Delivery) -> Any:
        request = self.context.get("request")
        return super().to_representation(delivery.as_of(asked_at(request) if request else None))


class AlertSerializer(serializers.ModelSerializer[Alert]):
    cluster = serializers.CharField()
    topic = serializers.CharField(help_text=TOPICS)
    link = serializers.SerializerMethodField()
    deliveries = DeliverySerializer(many=True)

    class Meta:
        model = Alert
        fields = (
            *("id", "cluster", "topic", "title", "text", "link"),
            *("opened_at", "back_since", "closed_at", "deliveries"),
        )

    def get_link(self, alert: Alert) -> str:
        return str(self.context["request"].build_absolute_uri(reverse("console") + alert.path))

    def to_representation(self, alert: Alert) -> Any:
        return super().to_representation(alert.as_of(asked_at(self.context["request"])))


class SilenceSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField(read_only=True)
    cluster = ClusterName(help_text="Null for all.")
    topic = serializers.CharField(required=False, allow_blank=True, help_text=f"One of {TOPICS}; empty for all.")
    match = serializers.CharField(required=False, allow_blank=True, help_text="Text that the title must contain.")
    alert = serializers.IntegerField(
        required=False, write_only=True, help_text="Silences what this alert is about, in place of those three."
    )
    subject = serializers.CharField(read_only=True, help_text="What `alert` was about.")
    reason = serializers.CharField(required=False, allow_blank=True)
    until = serializers.CharField(help_text="A time, or a length such as 2h.")
    by = serializers.CharField(read_only=True)
    started_at = serializers.DateTimeField(read_only=True)

    def to_representation(self, silence: Any) -> Any:
        return super().to_representation(silence) | {
            "until": serializers.DateTimeField().to_representation(silence.end_as_set)
        }


class DestinationSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField(read_only=True)
    name = serializers.CharField()
    url = serializers.CharField(write_only=True, help_text="An apprise address. It is never given back.")
    scheme = serializers.CharField(read_only=True)
    cluster = ClusterName(help_text="Null for all but recordings.")
    topics = serializers.ListField(child=serializers.CharField(), required=False, help_text=f"{TOPICS}; none for all.")


class AlertFilter(filters.FilterSet):
    cluster = filters.CharFilter(field_name="cluster__name")
    topic = filters.ChoiceFilter(**choice(Topic.values))
    state = filters.ChoiceFilter(method="in_state", **choice((OPEN, CLOSED)))

    def in_state(self, rows: QuerySet[Alert], name: str, value: str) -> QuerySet[Alert]:
        standing = queries.open_at(asked_at(self.request))
        return rows.filter(standing) if value == OPEN else rows.exclude(standing)


class DeliveryFilter(filters.FilterSet):
    status = filters.ChoiceFilter(method="with_status", **choice(Delivery.Status.values))
    destination = filters.CharFilter(field_name="destination__name")

    def with_status(self, rows: QuerySet[Delivery], name: str, value: str) -> QuerySet[Delivery]:
        return queries.with_status(rows, value, asked_at(self.request))


@extend_schema(parameters=[AT])
class Alerts(generics.ListAPIView[Alert]):
    """Open and closed alerts, each with its messages."""

    permission_classes = FOR_VIEWERS
    serializer_class = AlertSerializer
    filterset_class = AlertFilter

    def get_queryset(self) -> QuerySet[Alert]:
        return queries.alerts_at(asked_at(self.request) if self.request else None)


@extend_schema(parameters=[AT])
class Deliveries(generics.ListAPIView[Delivery]):
    """Every message and test, with how its last attempt went."""

    permission_classes = FOR_VIEWERS
    serializer_class = DeliverySerializer
    filterset_class = DeliveryFilter

    def get_queryset(self) -> QuerySet[Delivery]:
        return queries.deliveries_at(asked_at(self.request) if self.request else None)


class Retry(APIView):
    permission_classes = FOR_VIEWERS

    @extend_schema(request=None, responses=DeliverySerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Try a message that failed again, within seconds."""
        deliveries.retry(delivery := generics.get_object_or_404(Delivery.objects.exclude(alert=None), pk=pk))
        delivery.refresh_from_db()
        return Response(DeliverySerializer(delivery).data)


class Silences(generics.ListAPIView[Silence]):
    permission_classes = FOR_VIEWERS
    serializer_class = SilenceSerializer

    def get_queryset(self) -> QuerySet[Silence]:
        return queries.silences_at(asked_at(self.request) if self.request else None)

    @extend_schema(parameters=[AT])
    def get(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        """The silences in force."""
        return super().get(request, *args, **kwargs)

    @extend_schema(responses={201: SilenceSerializer})
    def post(self, request: Request) -> Response:
        """Hold back the messages of alerts that open, until a time."""
        form = valid(SilenceForm(given(request, SilenceSerializer)))
        return Response(SilenceSerializer(form.start(request.user.get_username())).data, status=201)


class SilenceDetail(APIView):
    permission_classes = FOR_VIEWERS

    @extend_schema(responses={204: None})
    def delete(self, request: Request, pk: int) -> Response:
        """End it now."""
        queries.end(generics.get_object_or_404(Silence, pk=pk))
        return Response(status=204)


def _tagged(stored: Destination, status: int = 200) -> Response:
    return tagged(Response(DestinationSerializer(stored).data, status=status), _state(stored))


def _state(stored: Destination) -> list[Any]:
    return [stored.name, stored.url, stored.cluster_id, stored.topics]


def _saved(request: Request, stored: Destination, values: dict[str, Any]) -> Destination:
    return valid(DestinationForm(values, instance=stored)).save_from(request.build_absolute_uri(reverse("console")))


class Destinations(generics.ListAPIView[Destination]):
    """Where alerts are sent."""

    permission_classes = FOR_ADMINS
    serializer_class = DestinationSerializer
    queryset = Destination.objects.select_related("cluster")

    @extend_schema(responses={201: DestinationSerializer})
    def post(self, request: Request) -> Response:
        with locked(request, Destination.objects.all()):
            return _tagged(_saved(request, Destination(), given(request, DestinationSerializer)), status=201)


class DestinationDetail(generics.RetrieveDestroyAPIView[Destination]):
    """One destination."""

    permission_classes = FOR_ADMINS
    serializer_class = DestinationSerializer
    queryset = Destination.objects.all()

    @extend_schema(parameters=[ETAG])
    def get(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        return _tagged(self.get_object())

    @extend_schema(parameters=[IF_MATCH])
    def patch(self, request: Request, pk: int) -> Response:
        with locked(request, Destination.objects.filter(pk=pk)):
            check_if_match(request, _state(stored := self.get_object()))
            values = {**DestinationSerializer(stored).data, **given(request, DestinationSerializer, partial=True)}
            return _tagged(_saved(request, stored, values))

    @extend_schema(parameters=[IF_MATCH])
    def delete(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        with locked(request, Destination.objects.filter(pk=kwargs["pk"])):
            check_if_match(request, _state(self.get_object()))
            return super().delete(request, *args, **kwargs)


class Test(APIView):
    permission_classes = FOR_ADMINS

    @extend_schema(request=None, responses=DeliverySerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Send a test now. Its `status` and `error` say how that went."""
        return Response(DeliverySerializer(deliveries.send_test(generics.get_object_or_404(Destination, pk=pk))).data)
