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


def tell_names_apart(result: dict[str, Any], **context: Any) -> dict[str, Any]:
    """Where a route has a filter called `name`, the cluster's name in its path is called `cluster`."""
    paths = {}
    for path, operations in result["paths"].items():
        parameters = [one for operation in operations.values() for one in operation.get("parameters", ())]
        named = [one for one in parameters if one["name"] == "name"]
        clash = {"path", "query"} <= {one["in"] for one in named}
        for parameter in named:
            if parameter["in"] == "path":
                parameter.update(name="cluster" if clash else "name", description="The cluster's name")
        paths[path.replace("{name}", "{cluster}") if clash else path] = operations
    return result | {"paths": paths}


def describe_tokens(result: dict[str, Any], **context: Any) -> dict[str, Any]:
    schemes = result["components"]["securitySchemes"]
    schemes["tokenAuth"]["description"] = "The word `Token`, a space and the token: `Token 0123abcd...`"
    schemes["cookieAuth"]["description"] = "A browser that is signed in sends it by itself. A script needs a token."
    return result
