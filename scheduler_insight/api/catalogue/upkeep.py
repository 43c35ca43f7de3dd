from typing import Any

import msgspec
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_field
from rest_framework import generics, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from scheduler_insight.accounts.models import Role
from scheduler_insight.api.etags import ETAG, IF_MATCH, check_if_match, etag
from scheduler_insight.api.guards import needs
from scheduler_insight.api.rewind import AT, asked_at
from scheduler_insight.api.schema import reference
from scheduler_insight.api.whatif import StrictSerializer
from scheduler_insight.catalogue import store, transfer
from scheduler_insight.catalogue.inbox import Inbox, inbox
from scheduler_insight.catalogue.layers import Edits
from scheduler_insight.catalogue.models import Change
from scheduler_insight.catalogue.past import changes_until
from scheduler_insight.catalogue.reclassify import Progress, progress

from .common import DRY_RUN, OUTCOME, CatalogueView, WriteOptions

YAML = "application/yaml"


class ChangeSerializer(serializers.ModelSerializer[Change]):
    rules = serializers.SerializerMethodField()

    class Meta:
        model = Change
        fields = ("id", "at", "author", "title", "rules")

    @extend_schema_field({"type": "array", "items": reference(store.Difference)})
    def get_rules(self, change: Change) -> Any:
        return msgspec.to_builtins([store.difference(step) for step in change.steps.all()])


@extend_schema(parameters=[AT])
class Changes(generics.ListAPIView[Change]):
    """Who changed what in the catalogue."""

    serializer_class = ChangeSerializer
    permission_classes = (needs(Role.VIEWER),)

    def get_queryset(self) -> QuerySet[Change]:
        return changes_until(
            None if getattr(self, "swagger_fake_view", False) else asked_at(self.request)
        ).prefetch_related("steps")


class Revert(CatalogueView):
    @extend_schema(request=None, parameters=[DRY_RUN], responses=OUTCOME)
    def post(self, request: Request, pk: int) -> Response:
        """Undoes a change, unless one of its rules has been changed since."""
        change, edits = get_object_or_404(Change, pk=pk), store.stored_edits()
        return self.carry_out(edits, store.reverted(change, edits), f"Reverted change {change.pk}")


class ExportOptions(StrictSerializer):
    whole = serializers.BooleanField(default=False, help_text="The built-in rules too.")


class Export(CatalogueView):
    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        return super().perform_content_negotiation(request, force=True)

    @extend_schema(parameters=[ExportOptions, ETAG], responses={(200, YAML): OpenApiTypes.OBJECT})
    def get(self, request: Request) -> HttpResponse:
        """The local edits, as a file that an import takes."""
        edits = store.stored_edits()
        text = transfer.export(edits, whole=self.options_from(ExportOptions)["whole"])
        headers = {"Content-Disposition": 'attachment; filename="catalogue.yaml"', "ETag": etag(_state(edits))}
        return HttpResponse(text, content_type=f"{YAML}; charset=utf-8", headers=headers)


def _state(edits: Edits) -> Any:
    return msgspec.to_builtins([(place, edits[place]) for place in sorted(edits)])


class ImportOptions(WriteOptions):
    skip_cluster = serializers.CharField(default="")
    rename_cluster = serializers.CharField(default="")


SKIP = OpenApiParameter("skip_cluster", str, many=True, explode=True, description="Leave out this cluster's rules.")
RENAME = OpenApiParameter(
    "rename_cluster", str, many=True, explode=True, description="OLD=NEW: use the file's rules for OLD for NEW."
)
WAY_OUT = "Add ?skip_cluster=NAME to leave a cluster's rules out, or ?rename_cluster=NAME=NEW to use them for another."


class Import(CatalogueView):
    write_options = ImportOptions

    @extend_schema(request={YAML: OpenApiTypes.STR}, parameters=[DRY_RUN, SKIP, RENAME, IF_MATCH], responses=OUTCOME)
    def post(self, request: Request) -> Response:
        """The body is the file. A bad one changes nothing, and the answer names its line."""
        edits, warnings, asked = store.stored_edits(), list[str](), request.query_params
        check_if_match(request, _state(edits))
        clusters = transfer.cluster_choices(asked.getlist(SKIP.name), asked.getlist(RENAME.name))
        try:
            proposed = transfer.imported(request.body, edits, clusters, warnings.append)
        except transfer.MissingClusters as missing:
            raise serializers.ValidationError([*missing.messages, WAY_OUT]) from missing
        return self.carry_out(edits, proposed, "Imported a file", warnings=warnings)


class Unmatched(CatalogueView):
    permission_classes = (needs(Role.OPERATOR),)

    @extend_schema(responses={200: reference(Inbox)})
    def get(self, request: Request) -> Response:
        """Messages that no rule matches, each with a drafted rule, and the share that the catalogue covers."""
        return Response(msgspec.to_builtins(inbox(store.stored_edits())))


class Reclassification(CatalogueView):
    @extend_schema(
        responses={200: {"type": "object", "properties": {"results": {"type": "array", "items": reference(Progress)}}}}
    )
    def get(self, request: Request) -> Response:
        """How far each cluster's history has been read with the catalogue in force."""
        return Response({"next": None, "results": msgspec.to_builtins(progress())})
