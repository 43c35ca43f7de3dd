from django.contrib.auth.views import LogoutView
from django.urls import URLPattern, URLResolver, include, path

from .views import applications, clusters, mine, nodes, overview, queues, search, signin, trends, users, waste, whatif

in_cluster: list[URLPattern | URLResolver] = [
    path("", overview.overview, name="overview"),
    path("applications/", applications.applications, name="applications"),
    path("applications/<path:id_>/", applications.application, name="application"),
    path("queues/", queues.queues, name="queues"),
    path("queues/<path:id_>/", queues.queue, name="queue"),
    path("nodes/", nodes.nodes, name="nodes"),
    path("nodes/<path:id_>/", nodes.node, name="node"),
    path("users/<path:id_>/", users.user, name="user"),
    path("trends/", trends.trends, name="trends"),
    path("trends/export/", trends.export, name="trends-export"),
    path("waste/", waste.waste, name="waste"),
    path("waste/export/", waste.export, name="waste-export"),
    path("what-if/", whatif.what_if, name="what-if"),
    path("health/", clusters.health, name="health"),
    path("", include("scheduler_insight.web.shares.urls")),
]

urlpatterns = [
    path("", include("scheduler_insight.web.oncall.urls")),
    path("", include("scheduler_insight.web.site.urls")),
    path("clusters/", clusters.clusters, name="clusters"),
    path("mine/", mine.mine, name="mine"),
    path("search/", search.results, name="search"),
    path("login/", signin.SignIn.as_view(), name="login"),
    path("logout/", LogoutView.as_view(), name="logout"),
    path("clusters/<str:name>/", include(in_cluster)),
    path("", include("scheduler_insight.web.catalogue.urls")),
]
