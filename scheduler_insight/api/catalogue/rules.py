from datetime import datetime
from typing import Any

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_serializer
from rest_framework import serializers
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from scheduler_insight.accounts.models import Role
from scheduler_insight.accounts.roles import permissions_of
from scheduler_insight.api.etags import ETAG, IF_MATCH, check_if_match, tagged
from scheduler_insight.api.guards import needs
from scheduler_insight.api.rewind import AT, asked_at
from scheduler_insight.catalogue import layers, proposals
from scheduler_insight.catalogue.filters import RuleSearch, seen_with, visible
from scheduler_insight.catalogue.layers import Edits, Entry
from scheduler_insight.catalogue.past import edits_at
from scheduler_insight.catalogue.store import stored_edits
from scheduler_insight.domain.causes import Cause, Fault
from scheduler_insight.schedulers import SCHEDULERS

from .common import DRY_RUN, OUTCOME, CatalogueView

CLUSTER = OpenApiParameter("cluster", str, description="As the rule is, or is to be, for this cluster alone.")
FILTERS = [OpenApiParameter(name, str) for name in RuleSearch.base_fields if name != "cluster"]


def texts(help_text: str) -> serializers.ListField:
    return serializers.ListField(child=serializers.CharField(), required=False, help_text=help_text)


@extend_schema_serializer(component_name="CatalogueRule")
class RuleSerializer(serializers.Serializer[Any]):
    """`catalogue.proposals` checks what is sent, as it does for the page and for an import."""

    key = serializers.CharField()
    scheduler = serializers.ChoiceField(list(SCHEDULERS))
    cluster = serializers.CharField(required=False, help_text="Empty for all clusters.")
    origin = serializers.CharField(read_only=True, help_text="built-in, edited or local")
    enabled = serializers.BooleanField(required=False)
    before = serializers.CharField(required=False, help_text="The key of the rule that it is tried just before.")
    family = serializers.CharField()
    cause = serializers.ChoiceField([cause.value for cause in Cause])
    fault = serializers.ChoiceField([fault.value for fault in Fault], required=False)
    level = serializers.CharField(required=False)
    pattern = serializers.CharField(required=False, help_text="RE2. Named groups become facts.")
    exit_codes = serializers.ListField(child=serializers.IntegerField(), required=False)
    when = texts("Tests of facts, such as exit_code > 0.")
    captures = texts("Further patterns, tried for their facts alone.")
    facts = serializers.DictField(required=False)
    blocks = serializers.BooleanField(required=False)
    retry_helps = serializers.BooleanField(required=False)
    meaning = serializers.CharField()
    summary = serializers.CharField(required=False)
    next_step = serializers.CharField(required=False)
    advice = serializers.CharField(required=False)
    runbook = serializers.CharField(required=False)
    examples = texts("Messages that the pattern must match.")


@extend_schema_serializer(many=False)
class RuleListSerializer(serializers.Serializer[Any]):
    next = serializers.URLField(allow_null=True, help_text="Always null: the catalogue fits one page.")
    results = RuleSerializer(many=True)


class RuleView(CatalogueView):
    permission_classes = (needs(Role.USER, to_write=Role.OPERATOR),)

    def edits(self, at: datetime | None) -> Edits:
        return seen_with(permissions_of(self.request.user), edits_at(at))

    def search(self) -> RuleSearch:
        search = RuleSearch(self.request.query_params)
        if not search.is_valid():
            raise serializers.ValidationError({name: [*map(str, errors)] for name, errors in search.errors.items()})
        return search

    def shown(self, entry: Entry, edits: Edits) -> Any:
        cluster = self.request.query_params.get("cluster", "")
        return RuleSerializer({**proposals.described(entry, cluster, edits), "origin": entry.origin}).data

    def sent(self) -> dict[str, Any]:
        if not isinstance(data := self.request.data, dict):
            raise serializers.ValidationError("Send the rule as a JSON object.")
        return {name: value for name, value in data.items() if name != "origin"}


class Rules(RuleView):
    @extend_schema(operation_id="rules_list", parameters=[CLUSTER, AT, *FILTERS], responses=RuleListSerializer)
    def get(self, request: Request) -> Response:
        """Each scheduler's rules, in the order that they are tried."""
        edits = self.edits(asked_at(request))
        return Response({"next": None, "results": [self.shown(entry, edits) for entry in self.search().found(edits)]})

    @extend_schema(request=RuleSerializer, parameters=[CLUSTER, DRY_RUN], responses={201: OUTCOME[200], **OUTCOME})
    def post(self, request: Request) -> Response:
        """Adds a local rule, which is tried first unless `before` says otherwise."""
        edits, sent = stored_edits(), {"cluster": request.query_params.get("cluster", ""), **self.sent()}
        return self.carry_out(edits, proposals.propose_one(sent, edits, new=True), f"Added {sent['key']}", 201)


class OneRule(RuleView):
    def find(self, key: str, at: datetime | None = None) -> tuple[Entry, str, Edits]:
        edits, cluster = self.edits(at), self.search().cleaned_data["cluster"]
        if not (entry := visible(edits, cluster).get(key)):
            raise NotFound("There is no such rule. For a rule of one cluster, add ?cluster=NAME.")
        return entry, cluster.name if cluster else "", edits

    @extend_schema(parameters=[CLUSTER, AT, ETAG], responses={200: RuleSerializer, 404: OpenApiTypes.OBJECT})
    def get(self, request: Request, key: str) -> Response:
        entry, cluster, edits = self.find(key, asked_at(request))
        return tagged(Response(self.shown(entry, edits)), proposals.described(entry, cluster, edits))

    @extend_schema(request=RuleSerializer, parameters=[CLUSTER, DRY_RUN, IF_MATCH], responses=OUTCOME)
    def patch(self, request: Request, key: str) -> Response:
        """Changes the fields that are sent. `enabled` disables a rule, and `before` moves it."""
        (entry, cluster, edits), sent = self.find(key), self.sent()
        current = proposals.described(entry, cluster, edits)
        check_if_match(request, current)
        if fixed := [name for name in ("key", "cluster") if sent.get(name, current[name]) != current[name]]:
            raise serializers.ValidationError({name: ["The address sets this."] for name in fixed})
        proposed = proposals.propose_one(current | sent, edits)
        response = self.carry_out(edits, proposed, f"Edited {key}")
        if response.data["change"] and (saved := layers.entry_of(entry.scheduler, key, proposed, cluster)):
            current = proposals.described(saved, cluster, proposed)
        return tagged(response, current)

    @extend_schema(parameters=[CLUSTER, DRY_RUN, IF_MATCH], responses=OUTCOME)
    def delete(self, request: Request, key: str) -> Response:
        """Removes a local rule, or the local edits of a built-in one."""
        entry, cluster, edits = self.find(key)
        check_if_match(request, proposals.described(entry, cluster, edits))
        if (cluster, key) not in edits:
            raise serializers.ValidationError("It has no local edit to remove. To stop using it, set enabled to false.")
        return self.carry_out(edits, proposals.without(key, cluster, edits), f"Removed the local version of {key}")
