"""Domain types in the OpenAPI schema, described from their own definitions."""

from typing import Any

import msgspec

from scheduler_insight.catalogue.inbox import Inbox
from scheduler_insight.catalogue.preview import Outcome
from scheduler_insight.catalogue.reclassify import Progress
from scheduler_insight.explain.pasted import Explanation
from scheduler_insight.explain.whatif import Answer
from scheduler_insight.history.verdicts import DatedVerdict

REFERENCE = "#/components/schemas/{name}"
DOMAIN_TYPES = (DatedVerdict, Answer, Explanation, Outcome, Inbox, Progress)


def reference(domain_type: type) -> dict[str, Any]:
    return {"$ref": REFERENCE.format(name=domain_type.__name__)}


def add_domain_types(result: dict[str, Any], **context: Any) -> dict[str, Any]:
    _, components = msgspec.json.schema_components(DOMAIN_TYPES, ref_template=REFERENCE)
    result["components"]["schemas"] |= components
    return result
