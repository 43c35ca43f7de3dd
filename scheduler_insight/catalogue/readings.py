"""How later catalogues read an ending."""

from itertools import pairwise

from scheduler_insight.history.models import Application

from .models import Reading
from .preview import Told


def readings_of(app: Application) -> list[Reading]:
    """The newest first. There are none at a past moment."""
    if app.cluster.at:
        return []
    if not app.job:
        return list(app.readings.all())
    return [
        Reading(
            at=ruling.at,
            catalogue_version=ruling.catalogue_version,
            cause=new.cause.value,
            rule=new.rule or "",
            summary=new.summary,
        )
        for (_, old), (ruling, new) in pairwise(app.job.verdicts())
        if Told.of(new) != Told.of(old)
    ][::-1]
