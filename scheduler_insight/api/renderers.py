from collections.abc import Mapping
from typing import Any

from rest_framework.renderers import JSONRenderer

from scheduler_insight.accounts.roles import permissions_of
from scheduler_insight.jobs.mask import Mask


class MaskingRenderer(JSONRenderer):
    """Masks the answer of every view that names the clusters it tells of, in `shown_states`."""

    def render(
        self, data: Any, accepted_media_type: str | None = None, renderer_context: Mapping[str, Any] | None = None
    ) -> bytes:
        context = renderer_context or {}
        # An error holds only our own words, and what the reader sent.
        if context.get("response") and context["response"].status_code < 300:
            states = getattr(context["view"], "shown_states", ())
            data = Mask(states, permissions_of(context["request"].user).own).apply(data)
        rendered: bytes = super().render(data, accepted_media_type, renderer_context)
        return rendered
