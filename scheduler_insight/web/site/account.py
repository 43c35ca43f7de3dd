"""A login's own page: its role, its names on the clusters, its tokens and its password."""

import secrets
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
from scheduler_insight.accounts.lockout import unlock
from scheduler_insight.accounts.models import Token
from scheduler_insight.accounts.tokens import create_token, revoke_token
from scheduler_insight.clusters.models import Cluster
from scheduler_insight.conflicts import locked

MADE_ALREADY = "That token was made already, and is shown only once. If you missed it, revoke it and make another."


class TokenForm(forms.Form):
    name = forms.CharField(label="What it is for", max_length=Token.LONGEST_NAME)
    days = forms.TypedChoiceField(
        label="Expires in", coerce=int, initial=90, choices=[(days, f"{days} days") for days in (7, 30, 90, 365)]
    )
    form_id = forms.CharField(widget=forms.HiddenInput, required=False, max_length=Token.LONGEST_FORM_ID)

    def __init__(self, data: Any = None) -> None:
        super().__init__(data, initial={"form_id": secrets.token_hex(8)}, label_suffix="")


@never_cache
@sensitive_post_parameters()
def account(request: HttpRequest) -> HttpResponse:
    user, action = request.user, request.POST.get("action")
    if not isinstance(user, User):
        raise Http404("The demo has no accounts.")
    context: dict[str, Any] = {}
    token_form = TokenForm(request.POST if action == "token" else None)
    password_form = PasswordChangeForm(user, request.POST if action == "password" else None, label_suffix="")
    password_form.fields["old_password"].widget.attrs.pop("autofocus")
    password_form.fields["new_password1"].help_text = password_form.fields["new_password2"].help_text = ""
    if token_form.is_valid():
        name, days, form_id = (token_form.cleaned_data[field] for field in ("name", "days", "form_id"))
        try:
            with locked(request, User.objects.filter(pk=user.pk)):
                if form_id and user.tokens.filter(form_id=form_id).exists():
                    messages.info(request, MADE_ALREADY)
                    return redirect("account")
                # Shown in this reply only: a message would pass through the session or a cookie.
                context["secret"] = create_token(user, name, timedelta(days), form_id)
            token_form = TokenForm()
        except ValidationError as error:
            token_form.add_error(None, error)
    elif password_form.is_valid():
        if _change_password(user, password_form.cleaned_data["new_password1"]):
            update_session_auth_hash(request, user)
            messages.success(request, "Your password is changed, and your other sessions are signed out.")
            return redirect("account")
        password_form.add_error("old_password", "Somebody else changed your password just now.")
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


def _change_password(user: User, password: str) -> bool:
    """Hashing is slow, so it holds no lock. The row is written only if it still has the password that was checked."""
    unchanged = User.objects.filter(pk=user.pk, password=user.password)
    user.set_password(password)
    if changed := bool(unchanged.update(password=user.password)):
        unlock(user.username)
    return changed
