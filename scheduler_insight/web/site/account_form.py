"""What an admin may set of an account. The `user` command does the same."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib.auth.models import User
from django.contrib.auth.password_validation import validate_password
from django.db import transaction

from scheduler_insight.accounts import subjects, users
from scheduler_insight.accounts.models import Role, SignOn
from scheduler_insight.accounts.outside import groups_decide
from scheduler_insight.accounts.overrides import Overrides, as_typed, read_overrides
from scheduler_insight.clusters.models import Cluster
from scheduler_insight.conflicts import MergingForm

LONGEST_OVERRIDES = 4000
WAYS = {SignOn.LOCAL: "a password", SignOn.OIDC: "single sign-on", SignOn.PROXY: "the proxy"}
ROLES = {
    Role.USER: "user: own jobs only",
    Role.VIEWER: "viewer: sees everything",
    Role.OPERATOR: "operator: also acknowledges, silences and edits rules",
    Role.ADMIN: "admin: also accounts and alert destinations",
}


class AccountForm(MergingForm, forms.Form):
    name = forms.CharField(max_length=150, validators=[User.username_validator])
    role = forms.ChoiceField(choices=list(ROLES.items()))
    sign_on = forms.ChoiceField(label="Signs in with", choices=list(WAYS.items()))
    subject = forms.CharField(
        label="Subject at the provider",
        required=False,
        max_length=subjects.LONGEST_SUBJECT,
        help_text="For single sign-on: the person's “sub”. A refused sign-in shows it to them.",
    )
    password = forms.CharField(
        label="New password",
        required=False,
        strip=False,
        widget=forms.PasswordInput(attrs={"autocomplete": "new-password"}),
        help_text="It has none yet. Without one, a local account can only use tokens.",
    )
    overrides = forms.CharField(
        label="Own jobs are those of",
        required=False,
        max_length=LONGEST_OVERRIDES,
        widget=forms.Textarea(attrs={"rows": 3, "spellcheck": "false"}),
        help_text="Empty means the login's name. A line such as “alice, etl” holds on every cluster, "
        "“physics=alice2” on one, and “secure=” means nobody there.",
    )
    enabled = forms.BooleanField(label="Enabled (disabling revokes its tokens for good)", required=False, initial=True)

    def __init__(self, data: Any, account: User | None, admin: Any) -> None:
        super().__init__(data, label_suffix="")
        self.account = account
        if not settings.OIDC_ISSUER:
            del self.fields["subject"]
        if groups_decide():
            self.fields["role"].help_text = "Without a password, groups set it again at each sign-on."
        if account and account.has_usable_password():
            self.fields["password"].help_text = "Empty keeps the old one."
        if account is None:
            return
        del self.fields["name"]
        profile = users.profile_of(account)
        self.initial = {
            "role": profile.role,
            "sign_on": profile.sign_on,
            "overrides": as_typed(profile.overrides),
            "subject": subjects.subject_of(profile),
            "enabled": account.is_active,
        }
        if account == admin:
            # So the last admin cannot be lost, and a session left open cannot change its own password.
            for name in self.fields.keys() & {"role", "sign_on", "subject", "enabled"}:
                self.fields[name].disabled = True
            self.fields["role"].help_text = "Only another admin can change your role or disable you."
            del self.fields["password"]

    def unshown_values(self) -> dict[str, str]:
        return {"password": self.account.password if self.account else ""}

    def clean_name(self) -> str:
        name: str = User.normalize_username(self.cleaned_data["name"])
        if taken := User.objects.filter(username__iexact=name).first():
            raise forms.ValidationError(f"There is already an account called {taken}.")
        return name

    def clean_password(self) -> str:
        if password := self.cleaned_data["password"]:
            if self.cleaned_data.get("sign_on") != SignOn.LOCAL:
                raise forms.ValidationError("Only an account that signs in with a password has one; leave it empty.")
            validate_password(password)
        return str(password)

    def clean_subject(self) -> str:
        if (sub := self.cleaned_data["subject"]) and sub != self.initial.get("subject"):
            subjects.check_subject(sub, self.cleaned_data.get("sign_on", ""), self.account)
        return str(sub)

    def clean_overrides(self) -> Overrides:
        # An override outlasts its cluster.
        stored = self.account.profile.overrides if self.account else {}
        clusters = {*Cluster.objects.values_list("name", flat=True), *filter(None, stored)}
        return read_overrides(self.cleaned_data["overrides"], clusters)

    @transaction.atomic
    def save(self) -> User:
        given = self.cleaned_data
        role, way = Role(given["role"]), SignOn(given["sign_on"])
        account = self.account or users.add_user(given["name"], role, None, way)
        if way != account.profile.sign_on:
            users.set_sign_on(account, way)
        if "subject" in self.changed_data:
            subjects.set_subject(account, given["subject"])
        if given.get("password"):
            account.set_password(given["password"])
            account.save(update_fields=["password"])
        account.profile.overrides = given["overrides"]
        account.profile.save(update_fields=["overrides"])
        users.set_enabled(account, given["enabled"])
        users.set_role(account, role)
        return account
