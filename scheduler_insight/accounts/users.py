from django.contrib.auth.models import User
from django.db import transaction

from .models import Profile, Role

FIRST_USER_HINT = "scheduler-insight user add NAME --role admin"


@transaction.atomic
def add_user(name: str, role: Role, password: str | None) -> User:
    """Raises `ValidationError`. Without a password the account can only use tokens."""
    user = User(username=name, is_staff=role in (Role.OPERATOR, Role.ADMIN), is_superuser=role == Role.ADMIN)
    user.set_password(password)
    user.full_clean()
    user.save()
    Profile.objects.create(user=user, role=role)
    return user
