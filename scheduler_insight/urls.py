from django.urls import include, path

urlpatterns = [
    path("api/v1/", include("scheduler_insight.api.urls")),
    path("", include("scheduler_insight.web.urls")),
]
handler404 = "scheduler_insight.web.pages.not_found"
handler400 = "scheduler_insight.web.site.errors.bad_request"
handler500 = "scheduler_insight.web.site.errors.server_error"
