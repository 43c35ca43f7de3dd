from datetime import datetime, timedelta

from django.conf import settings
from django.db import models
from django.utils import timezone


class Role(models.TextChoices):
    """From the least to the most."""

    USER = "user"
    VIEWER = "viewer"
    OPERATOR = "operator"
    ADMIN = "admin"


class SignOn(models.TextChoices):
    LOCAL = "local"
    OIDC = "oidc"
    PROXY = "proxy"


class Profile(models.Model):
    EVERY_CLUSTER = ""

    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, related_name="profile")
    role = models.CharField(max_length=16, choices=Role)
    sign_on = models.CharField(max_length=16, choices=SignOn, default=SignOn.LOCAL)
    # The OIDC issuer and its id for this person, with a space between them.
    subject = models.TextField(blank=True)
    # At the last sign-on, none of the person's groups gave a role.
    refused = models.BooleanField(default=False)
    # By the name of a cluster: the users who stand in place of the login's name.
    overrides = models.JSONField(default=dict, blank=True)

    class Meta:
        constraints = (
            models.UniqueConstraint(fields=("subject",), condition=~models.Q(subject=""), name="one_login_a_subject"),
        )

    def __str__(self) -> str:
        return f"{self.user} ({self.role})"


class Token(models.Model):
    """Only the hash is kept, so the token can be shown just once."""

    LONGEST_NAME = 100
    LONGEST_FORM_ID = 32

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=LONGEST_NAME, blank=True)
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)
    expires_at = models.DateTimeField(null=True, blank=True)
    # The day of its last use, or of its making.
    idle_since = models.DateField(default=timezone.localdate)
    # Of the form that made it, so that sending that form again makes no second one.
    form_id = models.CharField(max_length=LONGEST_FORM_ID, blank=True)

    class Meta:
        ordering = ("pk",)

    def __str__(self) -> str:
        return f"token {self.pk} of {self.user}"

    @property
    def expired(self) -> bool:
        return bool(self.expires_at and self.expires_at <= timezone.now())

    @property
    def suspends_at(self) -> datetime | None:
        """Neither a provider nor a proxy says when somebody has left, so only a recent sign-on shows that they stay."""
        profile = getattr(self.user, "profile", None)
        if not profile or profile.sign_on == SignOn.LOCAL:
            return None
        return (self.user.last_login or self.user.date_joined) + timedelta(settings.TOKEN_SIGN_ON_DAYS)

    @property
    def suspended(self) -> bool:
        """Until its owner signs on again."""
        return bool(self.suspends_at and (self.user.profile.refused or self.suspends_at <= timezone.now()))


class FirstAdminLink(models.Model):
    """At most one row, and only until the first account is made. It has the hash of the code that `serve` printed."""

    digest = models.CharField(max_length=64)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"link until {self.expires_at}"
