"""Undoes what terminals, loggers, mail and chat do to a scheduler's words."""

import html
import re
from collections.abc import Iterable, Iterator

from scheduler_insight.domain.paste import Passage

LINE_END = re.compile(r"\r\n|\r|\n")
COLOUR = re.compile(r"(?:\x1b|\^\[|\\(?:u001[bB]|033|x1[bB]|e)|#033|␛)\[[\d;?]{0,20}[A-Za-z]|\[\d\d?(?:;\d{1,3}){0,4}m")
# JSON, perhaps twice over, and syslog's octal.
ESCAPE = re.compile(r"""\\{1,8}(?:u(00[2-7][\da-fA-F])|([nrt"'/<>_*\[\]=]))|#(01[125])|<br ?/?>""")
ESCAPED = {"n": "\n", "r": "", "t": " ", "011": " ", "012": "\n", "015": "", None: "\n"}
ENTITY = re.compile(r"&(?:lt|gt|quot|apos|amp|nbsp|#\d{2,4}|#x[\da-fA-F]{1,3});")
UNPRINTED = re.compile(r"[\x00-\x08\x0e-\x1f\x7f\u200b\ufeff\ufffd\ud800-\udfff`]|\*\*")
STRAIGHT_QUOTES = str.maketrans("\u201c\u201d\u2018\u2019", "\"\"''")

DATE = r"(?:\d{2,4}[-/]\d\d[-/]\d{2,4}|[A-Z][a-z]{2}\ \d\d?|[IWEF]\d{4})"
TIME = r"\d\d:\d\d:\d\d(?:[.,]\d{1,9})?(?:Z|[+-]\d\d:?\d\d|\ UTC)?"
LEVEL = r"(?:INFO|WARN|WARNING|ERROR|DEBUG|FATAL)"
PREFIX = re.compile(
    rf"""(?:[>|]+\ ?|\#+\ |//\ |[\w.-]{{1,60}}\ \|\ |
    \[?(?:{DATE}[T\ ]|{DATE},\ )?{TIME}\]?\ (?:[\w.-]{{1,60}}\ [\w.-]{{1,40}}\[\d+\]:\ |std(?:out|err)\ F\ )?|
    (?:[A-Z]{{3,4}}\ [\w.-]{{1,60}}\ |\{{[\w.:]{{1,60}}\}}\ )?\[?{LEVEL}\]?:?\ (?:-\ |\[[\w.\ -]{{1,60}}\]\ )?
    (?:[a-z]\w{{0,30}}(?:\.\w{{1,60}}){{1,12}}:\ )?){{0,8}}""",
    re.VERBOSE,
)
STACK_FRAME = re.compile(r"at [\w$./<>]{1,300} ?\([\w$.: ]{0,100}\)")
# Terminals cut lines at these widths, in the middle of a word.
WIDTHS = range(40, 301)
COMMON_WIDTHS = (80, 100, 120, 132)


def readings(lines: list[str]) -> Iterator[Passage]:
    """The likelier first. Lines that fill the paste's whole width may have been cut there, or may just end there."""
    plain = [(number, COLOUR.sub("", line)) for number, line in enumerate(lines, 1)]
    lengths = [len(line) for _, line in plain[:-1]]
    width = max(lengths, default=0)
    if width not in WIDTHS:
        yield _tidied(plain)
        return
    nearly = sum(width - 12 <= length < width for length in lengths)
    cut = lengths.count(width) >= nearly + (0 if width in COMMON_WIDTHS else 2)
    for joined in (cut, not cut):
        yield _tidied(_rejoined(plain, width) if joined else plain)


def _rejoined(lines: list[tuple[int, str]], width: int) -> Iterator[tuple[int, str]]:
    parts: list[str] = []
    for number, line in lines:
        parts.append(line)
        if len(line) != width or number == len(lines):
            yield number - len(parts) + 1, "".join(parts)
            parts = []


def _tidied(lines: Iterable[tuple[int, str]]) -> Passage:
    kept = []
    for number, line in lines:
        unescaped = ESCAPE.sub(_unescaped, ENTITY.sub(lambda entity: html.unescape(entity[0]), line))
        for part in UNPRINTED.sub("", unescaped).translate(STRAIGHT_QUOTES).split("\n"):
            words = PREFIX.sub("", " ".join(part.split()) + " ", count=1).strip()
            if words and not STACK_FRAME.fullmatch(words):
                kept.append((number, words))
    return Passage.of(kept)


def _unescaped(escape: re.Match[str]) -> str:
    code, letter = escape[1], escape[2] or escape[3]
    return chr(int(code, 16)) if code else ESCAPED.get(letter, letter)
