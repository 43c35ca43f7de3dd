"""Refuses a document for its shape, before a parser spends memory on it."""

from io import BufferedIOBase

from scheduler_insight.domain import regex

DEEPEST_XML = 200
XML_STRIDE = 2048
# The closing quote is optional, or each quote of an unfinished text would start a scan to the end.
JSON_TOKEN = regex.compile(r'(?s)"(?:[^"\\]|\\.)*"?|[\[\]{},]')


class TooInvolved(ValueError):
    """Its message completes "it ..."."""


def check_json(text: str, deepest: int, most_values: int) -> None:
    depth = values = 0
    for tokens, token in enumerate(JSON_TOKEN.finditer(text)):
        mark = text[token.start()]
        depth += (mark in "[{") - (mark in "]}")
        values += mark in "[{,"
        if depth > deepest:
            raise TooInvolved(f"is nested more than {deepest} deep")
        # Well-formed JSON has at most a comma, a name, and a text or two brackets for each value.
        if values > most_values or tokens > 4 * most_values:
            raise TooInvolved(f"holds more than {most_values:,} values")


def check_xml(text: str, depth: int = 0) -> int:
    """Counts tags in strides, which is far quicker than parsing. A peak within one stride is too small to harm.

    Gives the depth at its end, to go on from with the next part of a document.
    """
    for start in range(0, len(text), XML_STRIDE):
        end = start + XML_STRIDE
        # A pair of marks belongs to the stride in which it starts.
        closing, empty, comments, instructions = (text.count(pair, start, end + 1) for pair in ("</", "/>", "<!", "<?"))
        depth += text.count("<", start, end) - 2 * closing - empty - comments - instructions
        if depth > DEEPEST_XML:
            raise TooInvolved(f"is nested more than {DEEPEST_XML} deep")
    return depth


def bounded_line(lines: BufferedIOBase, most_mb: int) -> bytes | None:
    """None if it is too long. In pieces, so that refusing one does not take twice its size."""
    pieces = []
    for _ in range(most_mb):
        pieces.append(piece := lines.readline(1 << 20))
        if not piece or piece.endswith(b"\n"):
            return b"".join(pieces)
    return None
