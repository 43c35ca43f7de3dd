"""The one place that takes secrets out of text, before it is stored, recorded or logged.

Fields that exist to hold a command line or an environment are never read. This is for free text that quotes one.
"""

import html
import json
import logging
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from msgspec.structs import replace

from scheduler_insight.domain import regex

from .base import JOB_FILE, JSON, Output, Piece, Reply, Source
from .xml_pieces import cut_before_tags

CUT = "…"
_NAME = r"(?:passw(?:or)?d|passphrase|secret|token|credentials?|(?:api|access|account|private|secret)[._-]?key)"
_VALUE = r"""(?:"[^"\n]*"?|'[^'\n]*'?|[^\s"'&]+)"""
# In each, the group `secret` is cut and the rest stays.
COMMAND_LINES = (
    # The process tree that YARN appends to a memory kill.
    r"\|- \d+ \d+ \d+ \d+ \([^\n]*?\) \d+ \d+ \d+ \d+ (?P<secret>[^\n]+)",
    # YARN keeps only the end of long diagnostics, which can begin within a line of that tree.
    r"Diagnostic messages truncated[^\n]*\n(?P<secret>[^\n]+)\n(?:\t\|- |\n(?:\[[^\]\n]*\])?Container killed)",
    # A shell that reports a child's death by a signal.
    r"sh: (?:line \d+: +)?\d+ [A-Z][A-Za-z/ ]*?(?:(?: +\(core dumped\))| ) +\S+ (?P<secret>[^\n]+)",
    # Spark's launch context: the indented lines below these headings.
    r"(?m)^ *(?:command|env): *\n(?P<secret> {4}[^\n]*(?:\n {4}[^\n]*)*)",
    # The same, where a log's tail begins within it.
    r"(?m)^ *(?P<secret>\S[^\n]*) \\ $",
    r"(?:Full command array for failed execution|Sqoop command arguments) ?: *\n?(?P<secret>[^\n]+)",
    # Grid Engine's shepherd, when it cannot start the job.
    r"execv[a-z]*\([^,()\n]*, (?P<secret>\"[^\n]*\")",
    r"\bdocker (?:-H \S+ )?(?:run|exec|login) (?P<secret>[^\n]+)",
)
VALUES = (
    rf"(?i)(?:{_NAME}|\bpwd|\bsig|signature)=(?P<secret>{_VALUE})",
    rf"""(?i)(?:^|[\s"'\[])--?(?:[\w.-]*[._-])?{_NAME}["']?,? +(?P<secret>{_VALUE})""",
    rf"""(?i){_NAME}["'] ?: ?["'](?P<secret>[^"'\n]+)""",
    r"(?i)\bAuthorization: ?(?:Basic|Bearer|Negotiate|Token) (?P<secret>[\w.+/=~-]+)",
    r"(?i)\bidentified by (?P<secret>'[^'\n]*'?)",
    r"://[^\s/:@]*:(?P<secret>[^\s/]+)@",
)
PATTERNS = tuple(map(regex.compile, (*COMMAND_LINES, *VALUES)))
# Every match of those holds one of these, also when it is escaped for JSON or XML. They spare most text the rest.
_HINT = (
    r"\|- \d|messages truncated|sh: (?:line )?\d|(?:command|env): *(?:\n|\\n)| \\\\? (?:\n|\\n)"
    r"|command ar|execv|docker "
    rf"|(?i:{_NAME}|pwd|sig(?:nature)?(?:=|\\u003d)|authorization:|identified by)|:\\?/\\?/[^\s/\"@]*@"
)
HINT = regex.compile(_HINT)
JSON_STRING = regex.compile(rf'"(?:[^"\\]|\\.)*?(?:{_HINT})(?:[^"\\]|\\.)*"?')
XML_TEXT = regex.compile(rf">[^<>]*(?:{_HINT})[^<]*")
# A count of licence tokens, or a switch, is a setting and no secret. What has been cut is not cut again.
HARMLESS = regex.compile(rf"(?i)(?:\d{{1,4}}(?:\.\d+)?|true|false)(?:[,;)].*)?|{CUT}[\])]*")
ADDRESS = regex.compile(r"""(\b[a-z][a-z0-9+]{0,15}://)(?:\S*@)?([^\s/?#'"]*)[^\s'"]*""")
QUOTED_COMMAND = regex.compile(r"\B'(?:(docker )|[^']*\s[^']*'\B)")
ASSIGNED = regex.compile(r"""=(?:"[^"]*"|'[^']*'|\S+)""")
LONGEST_MESSAGE = 1000
# A search copies its text, and qstat can print hundreds of megabytes.
XML_PIECE = 1 << 20


def without_secrets(text: str) -> str:
    """Cuts the arguments of processes, and values that are named as passwords, keys or tokens."""
    if HINT.search(text):
        for pattern in PATTERNS:
            text = pattern.sub(_cut, text)
    return text


def first_line_without_values(message: str) -> str:
    """For a message that a job's own executor may have written: no quoted command, no value, no path of an address."""
    line = without_secrets(message[:LONGEST_MESSAGE].strip().partition("\n")[0])
    line = ADDRESS.sub(lambda found: found[1] + found[2], line)
    line = QUOTED_COMMAND.sub(lambda found: found[0] if found[1] else f"'{CUT}'", line)
    return ASSIGNED.sub(f"={CUT}", line)


def _cut(found: regex.Match) -> str:
    if HARMLESS.fullmatch(found["secret"]):
        return found[0]
    text, (start, end) = found.string, found.span("secret")
    return text[found.start() : start] + CUT + text[end : found.end()]


def data_without_secrets(data: Any) -> Any:
    """Of every text in nested lists and dictionaries."""
    if isinstance(data, dict):
        return {key: data_without_secrets(value) for key, value in data.items()}
    if isinstance(data, list):
        return [data_without_secrets(value) for value in data]
    return without_secrets(data) if isinstance(data, str) else data


def document_without_secrets(body: str) -> str:
    """JSON, XML or plain text. Only the texts in it change, so it parses as before, or fails to as before."""
    match body[:1000].lstrip()[:1]:
        case "{" | "[":
            return JSON_STRING.sub(_in_json, body) if HINT.search(body) else body
        case "<":
            if all(_xml_without_secrets(piece) == piece for piece in cut_before_tags(body, XML_PIECE)):
                return body
            return "".join(map(_xml_without_secrets, cut_before_tags(body, XML_PIECE)))
    return without_secrets(body)


def _xml_without_secrets(piece: str) -> str:
    return XML_TEXT.sub(_in_xml, piece) if HINT.search(piece) else piece


def _in_json(found: regex.Match) -> str:
    try:
        text = json.loads(found[0])
    except ValueError:
        return f'"{CUT}'
    return found[0] if (cleaned := without_secrets(text)) == text else json.dumps(cleaned)


def _in_xml(found: regex.Match) -> str:
    # The patterns would otherwise cut an entity in two.
    text = html.unescape(found[0][1:])
    return found[0] if (cleaned := without_secrets(text)) == text else ">" + html.escape(cleaned, quote=False)


class SecretFreeSource:
    """What every collector reads through, in a poll, a replay or a new recording."""

    def __init__(self, inner: Source) -> None:
        self._inner = inner

    @property
    def endpoints(self) -> Sequence[str]:
        return self._inner.endpoints

    def get(self, endpoint: str, path: str, accept: str = JSON) -> Reply:
        reply = self._inner.get(endpoint, path, accept)
        return replace(reply, body=document_without_secrets(reply.body))

    def post(self, endpoint: str, path: str, call: Mapping[str, str]) -> Reply:
        reply = self._inner.post(endpoint, path, call)
        return replace(reply, body=document_without_secrets(reply.body))

    def run(self, *command: str) -> Output:
        output = self._inner.run(*command)
        # Plain output is the scheduler's settings, where `token=abaqus` is a resource that verdicts depend on.
        printed = document_without_secrets(output.stdout) if output.stdout.startswith("<") else output.stdout
        return Output(output.exit, printed, without_secrets(output.stderr))

    def read(self, name: str, start: int, most: int) -> Piece:
        piece = self._inner.read(name, start, most)
        # A daemon's log is free text. An accounting record has fields, and is told from others by its bytes.
        if name.startswith(JOB_FILE):
            return replace(piece, data=without_secrets(piece.data.decode(errors="replace")).encode())
        return replace(piece, data=_lines_without_secrets(piece.data)) if name.endswith("messages") else piece

    def now(self) -> datetime:
        return self._inner.now()

    def wait(self, seconds: float) -> None:
        self._inner.wait(seconds)


def _lines_without_secrets(data: bytes) -> bytes:
    """Each line keeps its length, since a file is followed by offset."""
    if not HINT.search(text := data.decode("latin-1")):
        return data
    lines = (without_secrets(line).replace(CUT, "*").ljust(len(line)) for line in text.split("\n"))
    return "\n".join(lines).encode("latin-1")


class LogFormatter(logging.Formatter):
    """An error's message and its traceback can quote a reply, a pasted text or an address."""

    def format(self, record: logging.LogRecord) -> str:
        return without_secrets(super().format(record))
