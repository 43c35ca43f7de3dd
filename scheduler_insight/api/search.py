from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from scheduler_insight.accounts.roles import permissions_of
from scheduler_insight.clusters.state import all_states
from scheduler_insight.jobs.search import LONGEST_TEXT, MAX_OF_A_KIND, search, tidied
from scheduler_insight.queries.verdicts import for_reader

from .job_serializers import ApplicationSerializer
from .rewind import AT, asked_at
from .serializers import NodeSerializer, QueueSerializer


class SearchText(serializers.Serializer[Any]):
    q = serializers.CharField(
        max_length=LONGEST_TEXT, help_text="A job, attempt or container id, or part of a name, user, queue or node."
    )


class HitsSerializer(serializers.Serializer[Any]):
    cluster = serializers.CharField(source="state.cluster.name")
    applications = ApplicationSerializer(many=True, help_text=f"At most {MAX_OF_A_KIND}, as of the other kinds.")
    users = serializers.ListField(child=serializers.CharField())
    queues = QueueSerializer(many=True)
    nodes = NodeSerializer(many=True)
    searched_back_to = serializers.DateTimeField(
        allow_null=True, help_text="Applications that ended earlier were matched by their whole id or name only."
    )


class SearchSerializer(serializers.Serializer[Any]):
    next = serializers.URLField(allow_null=True, help_text="Always null.")
    results = HitsSerializer(many=True)
    unobserved = serializers.ListField(child=serializers.CharField(), help_text="Clusters not observed at `at`.")


class Search(APIView):
    @extend_schema(parameters=[SearchText, AT], responses=SearchSerializer)
    def get(self, request: Request) -> Response:
        """Jobs, users, queues and nodes, for each cluster."""
        asked, permissions = SearchText(data=request.query_params), permissions_of(request.user)
        asked.is_valid(raise_exception=True)
        states, unobserved = all_states(asked_at(request))
        self.shown_states = states
        found = search([(one, permissions.own(one.cluster.name)) for one in states], tidied(asked.validated_data["q"]))
        for hits in found:
            for_reader(hits.state, hits.applications, permissions.own(hits.state.cluster.name), holders=True)
        whole = {"next": None, "results": found, "unobserved": [state.cluster.name for state in unobserved]}
        return Response(SearchSerializer(whole, context={"request": request}).data)
