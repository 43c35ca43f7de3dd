from django.urls import path

from . import views

urlpatterns = [
    path("shares/", views.shares, name="shares"),
    path("shares/tenant/", views.tenant, name="share"),
    path("shares/export/", views.export, name="shares-export"),
    path("shares/loans/", views.export_loans, name="loans-export"),
    path("discrepancies/", views.discrepancies, name="discrepancies"),
]
