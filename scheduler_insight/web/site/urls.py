from django.urls import path

from . import account, administration, oidc

urlpatterns = [
    path("account/", account.account, name="account"),
    path("accounts/", administration.accounts, name="accounts"),
    path("accounts/new/", administration.edit_account, name="new-account"),
    path("accounts/<int:pk>/", administration.edit_account, name="edit-account"),
    path("oidc/start/", oidc.Start.as_view(), name="oidc-start"),
    path("oidc/callback/", oidc.Callback.as_view(), name="oidc-callback"),
]
