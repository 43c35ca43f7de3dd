from django.urls import path

from . import account, add_cluster, administration, first_admin, oidc

urlpatterns = [
    path("setup/", first_admin.first_admin, name="first-admin"),
    # Not under clusters/, where it would hide a cluster of that name.
    path("add-cluster/", add_cluster.add_cluster, name="add-cluster"),
    path("account/", account.account, name="account"),
    path("accounts/", administration.accounts, name="accounts"),
    path("accounts/new/", administration.edit_account, name="new-account"),
    path("accounts/<int:pk>/", administration.edit_account, name="edit-account"),
    path("oidc/start/", oidc.Start.as_view(), name="oidc-start"),
    path("oidc/callback/", oidc.Callback.as_view(), name="oidc-callback"),
]
