from typing import Any

from django.urls import resolve

from scheduler_insight.accounts.rates import rate_of

DETAIL = {"application/json": {"schema": {"type": "object", "properties": {"detail": {"type": "string"}}}}}


def add_limits(result: dict[str, Any], **context: Any) -> dict[str, Any]:
    """The refusals that no view knows of."""
    for path, operations in result["paths"].items():
        route = resolve(path.replace("{id}", "1")).view_name
        for method, operation in operations.items():
            if "parameters" in operation:
                operation["responses"].setdefault("414", {"description": "The address is too long.", "content": DETAIL})
            if "requestBody" in operation:
                operation["responses"].setdefault("413", {"description": "The body is too large.", "content": DETAIL})
            if rate_of(route, method.upper()):
                too_often = {"description": "Too many calls; wait as long as Retry-After says.", "content": DETAIL}
                operation["responses"].setdefault("429", too_often)
    return result
