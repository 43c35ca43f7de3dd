"""A login's own page: its role, its names on the clusters, its tokens and its password."""

from datetime import timedelta
from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.forms import PasswordChangeForm
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters

from scheduler_insight.accounts.identity import cluster_users, role_of
from scheduler_insight.accounts.models import Token
from scheduler_insight.accounts.tokens import create_token, revoke_token
from scheduler_insight.history.models import Cluster


class TokenForm(forms.Form):
    name = forms.CharField(label="What it is for", max_length=Token.LONGEST_NAME)
    days = forms.TypedChoiceField(
        label="Expires in", coerce=int, initial=90, choices=[(days, f"{days} days") for days in (7, 30, 90, 365)]
    )


@never_cache
@sensitive_post_parameters()
def account(request: HttpRequest) -> HttpResponse:
    user, action = request.user, request.POST.get("action")
    if not isinstance(user, User):
        raise Http404("The demo has no accounts.")
    context: dict[str, Any] = {}
    token_form = TokenForm(request.POST if action == "token" else None, label_suffix="")
    password_form = PasswordChangeForm(user, request.POST if action == "password" else None, label_suffix="")
    password_form.fields["old_password"].widget.attrs.pop("autofocus")
    password_form.fields["new_password1"].help_text = password_form.fields["new_password2"].help_text = ""
    if token_form.is_valid():
        name, days = token_form.cleaned_data["name"], token_form.cleaned_data["days"]
        try:
            # Shown in this reply only: a message would pass through the session or a cookie.
            context["secret"], token_form = create_token(user, name, timedelta(days)), TokenForm(label_suffix="")
        except ValidationError as error:
            token_form.add_error(None, error)
    elif password_form.is_valid():
        update_session_auth_hash(request, password_form.save())
        messages.success(request, "Your password is changed, and your other sessions are signed out.")
        return redirect("account")
    elif revoked := request.POST.get("revoke"):
        if revoke_token(user, revoked):
            messages.success(request, "The token is revoked.")
        return redirect("account")
    context |= {
        "role": role_of(user),
        "names": {name: sorted(cluster_users(user, name)) for name in Cluster.objects.values_list("name", flat=True)},
        "tokens": user.tokens.all(),
        "token_form": token_form,
        "password_form": password_form if user.has_usable_password() else None,
    }
    failed = token_form.errors or password_form.errors
    return render(request, "site/account.html", context, status=400 if failed else 200)
