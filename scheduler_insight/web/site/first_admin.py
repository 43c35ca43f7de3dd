"""The page behind the link that `serve` prints while there is no account."""

import logging
from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.models import User
from django.contrib.auth.password_validation import validate_password
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters

from scheduler_insight.accounts.first_admin import is_valid, make_first_admin
from scheduler_insight.accounts.users import somebody_can_sign_in
from scheduler_insight.clusters.models import Cluster
from scheduler_insight.web.refusals import refusal

log = logging.getLogger(__name__)

PASSWORD_BACKEND = "django.contrib.auth.backends.ModelBackend"
WRONG_CODE = "This code is wrong, has expired, or is from an earlier start. Start serve again, and open its new link."


def _new_password(label: str, help_text: str = "") -> forms.CharField:
    widget = forms.PasswordInput(attrs={"autocomplete": "new-password"})
    return forms.CharField(label=label, help_text=help_text, strip=False, widget=widget)


class FirstAdminForm(forms.Form):
    code = forms.CharField(
        label="One-time code",
        help_text="What follows the # in the link that serve printed.",
        widget=forms.TextInput(attrs={"autocomplete": "off", "spellcheck": "false"}),
    )
    name = forms.CharField(
        label="Login name",
        max_length=150,
        validators=[User.username_validator],
        help_text="Your user name on the cluster, if you have one: “My jobs” then shows yours.",
        widget=forms.TextInput(attrs={"autocomplete": "username", "autocapitalize": "none"}),
    )
    password = _new_password("Password", "At least 8 characters.")
    again = _new_password("The password again")

    def clean_code(self) -> str:
        if not is_valid(code := self.cleaned_data["code"]):
            raise forms.ValidationError(WRONG_CODE)
        return str(code)

    def clean_name(self) -> str:
        # Normalising can lengthen a name, or bring in a space.
        return str(self.fields["name"].clean(User.normalize_username(self.cleaned_data["name"])))

    def clean_password(self) -> str:
        validate_password(password := self.cleaned_data["password"])
        return str(password)

    def clean_again(self) -> Any:
        if self.cleaned_data.get("password") not in (None, again := self.cleaned_data["again"]):
            raise forms.ValidationError("The two passwords differ.")
        return again


@login_not_required
@never_cache
@sensitive_post_parameters()
def first_admin(request: HttpRequest) -> HttpResponse:
    if somebody_can_sign_in():
        return _closed(request)
    form = FirstAdminForm(request.POST if request.method == "POST" else None, label_suffix="")
    if not form.is_valid():
        return render(request, "site/first_admin.html", {"form": form}, status=400 if form.errors else 200)
    if not (admin := make_first_admin(*(form.cleaned_data[field] for field in ("code", "name", "password")))):
        return _closed(request)
    log.warning("%s was made the first admin, from %s.", admin, request.META.get("REMOTE_ADDR"))
    login(request, admin, PASSWORD_BACKEND)
    messages.success(request, f"You are signed in as {admin}, the first admin.")
    return redirect("console" if Cluster.objects.exists() else "add-cluster")


def _closed(request: HttpRequest) -> HttpResponse:
    reason = "It works only while nobody can sign in. Sign in, or on the server use: scheduler-insight user add"
    return refusal(request, 410, "This link no longer works", reason)
