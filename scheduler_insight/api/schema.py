"""Domain types in the OpenAPI schema, described from their own definitions."""

from typing import Any

import msgspec

from scheduler_insight.catalogue.inbox import Inbox
from scheduler_insight.catalogue.preview import Outcome
from scheduler_insight.catalogue.reclassify import Progress
from scheduler_insight.explain.pasted import Explanation
from scheduler_insight.explain.whatif import Answer
from scheduler_insight.jobs.efficiency import Efficiency
from scheduler_insight.jobs.verdicts import DatedVerdict

from .etags import IF_MATCH
from .rewind import AT

REFERENCE = "#/components/schemas/{name}"
DOMAIN_TYPES = (DatedVerdict, Answer, Explanation, Outcome, Inbox, Progress, Efficiency)
REFUSAL = {
    "description": "A `detail`, or the messages for each parameter or field, or a list of messages.",
    "oneOf": [{"type": "object"}, {"type": "array", "items": {"type": "string"}}],
}
REFUSALS = {
    "400": "A parameter or the body cannot be used.",
    "401": "The token is missing or not valid.",
    "403": "The account's role does not allow it.",
    "404": "There is no such thing, the cursor is not valid, or the moment was not observed.",
}


def reference(domain_type: type) -> dict[str, Any]:
    return {"$ref": REFERENCE.format(name=domain_type.__name__)}


def add_domain_types(result: dict[str, Any], **context: Any) -> dict[str, Any]:
    _, components = msgspec.json.schema_components(DOMAIN_TYPES, ref_template=REFERENCE)
    result["components"]["schemas"] |= components | {"Refusal": REFUSAL}
    for path, operations in result["paths"].items():
        for method, operation in operations.items():
            _add_refusals(operation)
            if method == "get" and path.startswith("/api/v1/clusters/"):
                _add_moment(operation)
    return result


def _add_refusals(operation: dict[str, Any]) -> None:
    content = {"application/json": {"schema": {"$ref": REFERENCE.format(name="Refusal")}}}
    operation["responses"] |= {code: {"description": words, "content": content} for code, words in REFUSALS.items()}
    if any(parameter["name"] == IF_MATCH.name for parameter in operation.get("parameters", ())):
        operation["responses"]["412"] = {"description": "It has changed since that ETag was read.", "content": content}


def _add_moment(operation: dict[str, Any]) -> None:
    parameters = operation.setdefault("parameters", [])
    if not any(parameter["name"] == AT.name for parameter in parameters):
        parameters.append({"in": "query", "name": AT.name, "schema": {"type": "string"}, "description": AT.description})
