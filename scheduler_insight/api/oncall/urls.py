from django.urls import URLPattern, URLResolver, include, path

from . import alerts, problems

in_cluster = [
    path("problems/", problems.Problems.as_view(), name="problems"),
    path("problems/<int:pk>/", problems.ProblemDetail.as_view(), name="problem"),
    path("problems/<int:pk>/acknowledgement/", problems.Acknowledge.as_view(), name="acknowledgement"),
    path("problems/<int:pk>/failures/", problems.Failures.as_view(), name="problem-failures"),
    path("problems/<int:pk>/history/", problems.History.as_view(), name="problem-history"),
    path("failures/", problems.Signatures.as_view(), name="failures"),
    path("changes/", problems.Changes.as_view(), name="changes"),
    path("thresholds/", problems.ClusterThresholds.as_view(), name="thresholds"),
]

urlpatterns: list[URLPattern | URLResolver] = [
    path("problems/", problems.AllProblems.as_view(), name="all-problems"),
    path("clusters/<str:name>/", include(in_cluster)),
    path("alerts/", alerts.Alerts.as_view(), name="alerts"),
    path("alerts/deliveries/", alerts.Deliveries.as_view(), name="deliveries"),
    path("alerts/deliveries/<int:pk>/retry/", alerts.Retry.as_view(), name="retry-delivery"),
    path("alerts/silences/", alerts.Silences.as_view(), name="silences"),
    path("alerts/silences/<int:pk>/", alerts.SilenceDetail.as_view(), name="silence"),
    path("alerts/destinations/", alerts.Destinations.as_view(), name="destinations"),
    path("alerts/destinations/<int:pk>/", alerts.DestinationDetail.as_view(), name="destination"),
    path("alerts/destinations/<int:pk>/test/", alerts.Test.as_view(), name="test-destination"),
]
