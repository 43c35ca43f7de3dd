from django.urls import path

from . import views

urlpatterns = [
    path("shares/", views.Shares.as_view(), name="shares"),
    path("shares/applications/", views.Applications.as_view(), name="share-applications"),
    path("shares/denials/", views.Denials.as_view(), name="share-denials"),
    path("shares/history/", views.History.as_view(), name="share-history"),
    path("preemptions/", views.Preemptions.as_view(), name="preemptions"),
    path("discrepancies/", views.Discrepancies.as_view(), name="discrepancies"),
]
