from typing import Any

from django.urls import URLPattern, URLResolver, include, path
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView

from . import job_serializers, serializers, views
from .search import Search
from .trends import Trends
from .usage import AccountedUse
from .users import ClusterUser
from .waste import Waste
from .whatif import WhatIf

app_name = "api"


def routes(of: str, rows: type[views.Rows], history: type[views.Rows], serializer: Any) -> list[URLPattern]:
    """An id may hold a slash, so the detail route comes last."""
    one = f"{of}s/<path:id>/"
    return [
        path(f"{of}s/", rows.as_view(), name=f"{of}s"),
        path(f"{one}history/", history.as_view(of=of), name=f"{of}-history"),
        path(f"{one}allocation-attempts/", views.Attempts.as_view(of=of), name=f"{of}-attempts"),
        path(f"{one}usage/", views.UsageHistory.as_view(of=of), name=f"{of}-usage"),
        path(one, views.Detail.as_view(of=of, serializer_class=serializer), name=of),
    ]


in_cluster: list[URLPattern | URLResolver] = [
    path("", views.Detail.as_view(serializer_class=serializers.ClusterSerializer), name="cluster"),
    *routes("application", views.Applications, views.Verdicts, job_serializers.ApplicationDetailSerializer),
    *routes("queue", views.Queues, views.States, serializers.QueueSerializer),
    *routes("node", views.Nodes, views.States, serializers.NodeSerializer),
    path("users/<path:id>/", ClusterUser.as_view(), name="user"),
    path("polls/", views.Polls.as_view(), name="polls"),
    path("settings/", views.Settings.as_view(), name="settings"),
    path("usage/", AccountedUse.as_view(), name="usage"),
    path("trends/", Trends.as_view(), name="trends"),
    path("waste/", Waste.as_view(), name="waste"),
    path("what-if/", WhatIf.as_view(), name="what-if"),
    path("", include("scheduler_insight.api.shares.urls")),
]

urlpatterns = [
    path("clusters/", views.Clusters.as_view(), name="clusters"),
    path("search/", Search.as_view(), name="search"),
    path("clusters/<str:name>/", include(in_cluster)),
    path("", include("scheduler_insight.api.catalogue.urls")),
    path("", include("scheduler_insight.api.oncall.urls")),
    path("", include("scheduler_insight.api.site.urls")),
    path("schema/", SpectacularAPIView.as_view(), name="schema"),
    path("docs/", SpectacularSwaggerSplitView.as_view(url_name="api:schema"), name="docs"),
]
