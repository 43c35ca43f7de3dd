import io
from collections.abc import Mapping
from typing import IO, Any

from rest_framework.exceptions import ParseError
from rest_framework.parsers import JSONParser

from scheduler_insight.sources.nesting import TooInvolved, check_json

DEEPEST = 16
MAX_VALUES = 20_000


class BoundedJSONParser(JSONParser):
    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> Any:
        body = stream.read()
        try:
            check_json(body.decode("latin-1"), DEEPEST, MAX_VALUES)
        except TooInvolved as error:
            raise ParseError(f"The JSON {error}.") from error
        # Always UTF-8: a charset that the caller names could hide brackets from the check, or be a decompressor.
        return super().parse(io.BytesIO(body), media_type, {"encoding": "utf-8-sig"})
