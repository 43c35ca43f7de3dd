from django.urls import path

from . import account, oidc

urlpatterns = [
    path("account/", account.account, name="account"),
    path("oidc/start/", oidc.Start.as_view(), name="oidc-start"),
    path("oidc/callback/", oidc.Callback.as_view(), name="oidc-callback"),
]
