"""Concurrent edits in the API: a read gives an ETag, and a write that sends a stale one in If-Match is refused."""

import json
from typing import Any

from django.utils.http import parse_etags
from drf_spectacular.utils import OpenApiParameter
from rest_framework.exceptions import APIException
from rest_framework.request import Request
from rest_framework.response import Response

from scheduler_insight.conflicts import fingerprint

IF_MATCH = OpenApiParameter(
    "If-Match", str, OpenApiParameter.HEADER, description="The ETag of a read. Nothing is saved if it is out of date."
)
ETAG = OpenApiParameter("ETag", str, OpenApiParameter.HEADER, description="For a write's If-Match.", response=[200])


class Stale(APIException):
    status_code = 412
    default_detail = "Somebody has changed this since you read it, so nothing was saved. Read it again for a new ETag."


def etag(state: Any) -> str:
    return f'"{fingerprint(json.dumps(state, sort_keys=True, default=str))}"'


def tagged(response: Response, state: Any) -> Response:
    """`state` is all that a write can change, secrets included, and nothing that changes by itself."""
    response["ETag"] = etag(state)
    return response


def check_if_match(request: Request, state: Any) -> None:
    """Call it with the row locked, before the write."""
    if (sent := request.headers.get("If-Match")) is None:
        return
    # A proxy that compresses a reply marks its ETag as weak, and a shell easily drops the quotes.
    tags = {tag.removeprefix("W/") for tag in parse_etags(sent)} or {f'"{sent.strip()}"'}
    if not tags & {"*", etag(state)}:
        raise Stale
