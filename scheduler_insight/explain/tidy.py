"""Undoes what terminals, loggers, mail and chat do to a scheduler's words."""

import html
from collections import Counter
from collections.abc import Iterator
from io import StringIO

from scheduler_insight.domain import regex
from scheduler_insight.domain.paste import Passage

COLOUR = regex.compile(
    r"(?:\x1b|\^\[|\\(?:u001[bB]|033|x1[bB]|e)|#033|␛)\[[\d;?]{0,20}[A-Za-z]|\[\d\d?(?:;\d{1,3}){0,4}m"
)
# Stands for a line end that was escaped, and so starts no new line of the paste.
INNER_BREAK = "\r"
# JSON, perhaps twice over, and syslog's octal.
ESCAPE = regex.compile(r"""\\{1,8}(?:u00[2-7][\da-fA-F]|[nrt"'/<>_*\[\]=])|#01[125]|<br ?/?>""")
ESCAPED = {"n": INNER_BREAK, "r": "", "t": " ", "#011": " ", "#012": INNER_BREAK, "#015": ""}
ENTITY = regex.compile(r"&(?:lt|gt|quot|apos|amp|nbsp|#\d{2,4}|#x[\da-fA-F]{1,3});")
UNPRINTED = (*range(0x09), *range(0x0E, 0x20), 0x7F, 0x200B, 0xFEFF, 0xFFFD, *range(0xD800, 0xE000), ord("`"))
PLAIN_CHARACTERS = {
    **{code: " " for code in range(0x3001) if chr(code).isspace() and chr(code) not in "\r\n"},
    **dict.fromkeys(UNPRINTED),
    **str.maketrans("\u201c\u201d\u2018\u2019", "\"\"''"),
}

DATE = r"(?:\d{2,4}[-/]\d\d[-/]\d{2,4}|[A-Z][a-z]{2} \d\d?|[IWEF]\d{4})"
TIME = r"\d\d:\d\d:\d\d(?:[.,]\d{1,9})?(?:Z|[+-]\d\d:?\d\d| UTC)?"
LEVEL = r"(?:INFO|WARN|WARNING|ERROR|DEBUG|FATAL)"
QUOTING = r"[>|]+ ?|#+ |// |[\w.-]+ \| "
TIMESTAMP = rf"\[?(?:{DATE}[T ]|{DATE}, )?{TIME}\]? (?:[\w.-]+ [\w.-]+\[\d+\]: |std(?:out|err) F )?"
LOGGER = (
    rf"(?:[A-Z]{{3,4}} [\w.-]+ |\{{[\w.:]+\}} )?\[?{LEVEL}\]?:? (?:- |\[[\w. -]{{1,60}}\] )?(?:[a-z]\w*(?:\.\w+)+: )?"
)
PREFIX = regex.compile(rf"(?m)^(?:{QUOTING}|{TIMESTAMP}|{LOGGER})+")
STACK_FRAME = regex.compile(r"at [\w$./<>]+ ?\([\w$.: ]*\)")
LARGE, REPEATS_KEPT = 256 << 10, 10
# Terminals cut lines at these widths, in the middle of a word.
WIDTHS = range(40, 301)
COMMON_WIDTHS = (80, 100, 120, 132)


def with_plain_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def readings(paste: str) -> Iterator[str]:
    """The likelier first. Lines that fill the paste's whole width may have been cut there, or may just end there."""
    text = COLOUR.sub("", with_plain_line_ends(paste))
    text = _without_chatter(text) if len(text) > LARGE else text
    lengths = Counter(len(line) - 1 for line in StringIO(text) if line[-1] == "\n")
    width = max(lengths, default=0)
    if width not in WIDTHS:
        yield text
        return
    nearly = sum(lengths[length] for length in range(width - 12, width))
    cut = lengths[width] >= nearly + (0 if width in COMMON_WIDTHS else 2)
    for joined in (cut, not cut):
        yield _rejoined(text, width) if joined else text


def _without_chatter(text: str) -> str:
    """Blanks stack frames and INFO lines that later ones repeat but for their numbers. Most of a large log is those."""
    lines, seen = text.split("\n"), Counter[tuple[bytes, str]]()
    for place in reversed(range(len(lines))):
        line = lines[place]
        if line.startswith("\tat ") or " INFO " in line[:40] or " DEBUG " in line[:40]:
            # Lines about different jobs are not alike.
            about = line.partition("application_")[2][:20]
            seen[shape := (line.encode(errors="replace").translate(None, b"0123456789"), about)] += 1
            lines[place] = line if seen[shape] <= REPEATS_KEPT else ""
    return "\n".join(lines)


def plain_lines(text: str, first: int = 1) -> Iterator[tuple[int, str]]:
    """With their numbers, and still with their prefixes and stack frames."""
    for number, line in enumerate(_plain(COLOUR.sub("", with_plain_line_ends(text))).split("\n"), first):
        yield from ((number, part) for part in line.split(INNER_BREAK))


def _plain(text: str) -> str:
    return ESCAPE.sub(_unescaped, ENTITY.sub(_character, text)).translate(PLAIN_CHARACTERS)


def _rejoined(text: str, width: int) -> str:
    """Empty lines follow a line that was put together, so that later ones keep their numbers."""
    result, cuts = StringIO(), 0
    for line in StringIO(text):
        if len(line) == width + 1 and line[-1] == "\n":
            result.write(line[:-1])
            cuts += 1
        else:
            result.write(line + "\n" * cuts)
            cuts = 0
    return result.getvalue()


def tidied(text: str) -> Passage:
    text = _plain(text).replace("**", "")
    # A prefix ends with a space, also on a line that holds nothing else.
    text = f"{text}\n".replace("\n", " \n").replace(INNER_BREAK, f" {INNER_BREAK}\n")
    while "  " in text:
        text = text.replace("  ", " ")
    return Passage.of(_numbered(PREFIX.sub("", text.replace("\n ", "\n").lstrip(" "))))


def _numbered(text: str) -> Iterator[tuple[int, str]]:
    number = 1
    for line in StringIO(text):
        if (words := line.strip()) and not (words[:3] == "at " and STACK_FRAME.fullmatch(words)):
            yield number, words
        number += INNER_BREAK not in line


def _character(entity: regex.Match) -> str:
    return html.unescape(entity[0]).replace("\r", " ").replace("\n", INNER_BREAK)


def _unescaped(escape: regex.Match) -> str:
    if escape[0].startswith("<br"):
        return INNER_BREAK
    code = escape[0].lstrip("\\")
    return chr(int(code[1:], 16)) if code[0] == "u" else ESCAPED.get(code, code)
