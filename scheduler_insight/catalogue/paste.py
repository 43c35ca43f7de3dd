"""Pasted text, read with the catalogue in force. Nothing here writes to the database."""

from django.core.exceptions import ValidationError
from msgspec.structs import replace

from scheduler_insight.explain.pasted import MAX_BYTES, TOO_LONG, Explanation, explain_paste
from scheduler_insight.schedulers import SCHEDULERS

from . import layers
from .advice import with_advice
from .layers import EVERYWHERE, Edits


def explain_text(text: str, edits: Edits, cluster: str = EVERYWHERE) -> Explanation:
    """Raises `ValidationError` if it is too long."""
    if len(text.encode(errors="replace")) > MAX_BYTES:
        raise ValidationError(TOO_LONG, "too_long")
    readers = {kind: (one.texts.read_paste, layers.catalogue(kind, edits, cluster)) for kind, one in SCHEDULERS.items()}
    found = explain_paste(text, readers)
    jobs = tuple(replace(job, verdict=with_advice(job.verdict, cluster, edits)) for job in found.applications)
    return replace(found, verdict=with_advice(found.verdict, cluster, edits), applications=jobs)
