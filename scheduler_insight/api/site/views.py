from django.contrib.auth.models import User
from django.http import Http404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from scheduler_insight.accounts.identity import cluster_users, role_of
from scheduler_insight.accounts.models import Role, Token
from scheduler_insight.clusters.models import Cluster


class CallerSerializer(serializers.Serializer[None]):
    name = serializers.CharField()
    role = serializers.ChoiceField(Role.values)
    cluster_users = serializers.DictField(child=serializers.ListField(child=serializers.CharField()))
    token_expires_at = serializers.DateTimeField(allow_null=True)


class Me(APIView):
    @extend_schema(responses=CallerSerializer)
    def get(self, request: Request) -> Response:
        """The caller's role, and whose jobs count as the caller's own on each cluster."""
        if not isinstance(user := request.user, User):
            raise Http404("The demo has no accounts.")
        clusters = Cluster.objects.values_list("name", flat=True)
        return Response(
            {
                "name": user.username,
                "role": role_of(user),
                "cluster_users": {name: sorted(cluster_users(user, name)) for name in clusters},
                "token_expires_at": request.auth.expires_at if isinstance(request.auth, Token) else None,
            }
        )
