from django.urls import URLPattern, URLResolver, include, path

from . import alerts, changes, console, metrics, problem

in_cluster = [
    path("problems/", console.problems, name="problems"),
    path("problems/thresholds/", console.thresholds, name="thresholds"),
    path("problems/<int:pk>/", problem.problem, name="problem"),
    path("problems/<int:pk>/acknowledge/", problem.acknowledge, name="acknowledge"),
    path("failures/", console.failures, name="failures"),
    path("changes/", changes.changes, name="changes"),
]

urlpatterns: list[URLPattern | URLResolver] = [
    path("", console.console, name="console"),
    path("clusters/<str:name>/", include(in_cluster)),
    path("alerts/", alerts.alerts, name="alerts"),
    path("alerts/silences/new/", alerts.silence, name="silence"),
    path("alerts/silences/<int:pk>/end/", alerts.end_silence, name="end-silence"),
    path("alerts/deliveries/<int:pk>/retry/", alerts.retry, name="retry-delivery"),
    path("alerts/destinations/new/", alerts.destination, name="new-destination"),
    path("alerts/destinations/<int:pk>/", alerts.destination, name="destination"),
    path("alerts/destinations/<int:pk>/test/", alerts.test, name="test-destination"),
    path("alerts/destinations/<int:pk>/remove/", alerts.remove, name="remove-destination"),
    path("metrics", metrics.Metrics.as_view(), name="metrics"),
]
