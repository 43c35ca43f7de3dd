"""The catalogue as it was at a past moment, or, without one, as it is."""

from datetime import datetime

import msgspec
from django.db.models import QuerySet

from .layers import Edit, Edits
from .models import Change, Step
from .store import stored_edits


def changes_until(at: datetime | None) -> QuerySet[Change]:
    return Change.objects.filter(at__lte=at) if at else Change.objects.all()


def edits_at(at: datetime | None) -> Edits:
    edits = dict(stored_edits())
    for step in Step.objects.filter(change__at__gt=at).order_by("-pk") if at else ():
        edits.pop((step.cluster, step.key), None)
        if step.before is not None:
            edits[step.cluster, step.key] = msgspec.convert(step.before, Edit)
    return edits
