r"""Regular expressions that cannot backtrack: the part of `re` that we use, on RE2.

A search takes time in proportion to the text, and other threads run meanwhile. What differs from `re`:

- No lookaround, backreferences, possessive repeats or verbose mode. Flags go in the pattern: `(?i)`, `(?m)`, `(?s)`.
- `\w`, `\d`, `\s` and `\b` know only ASCII. `[\pL\pN_]` is a word character of any language.
- `$` does not match before a final newline. `\Z` is `\z`, `\u200b` is `\x{200b}`, and `{,9}` is `{0,9}`.
- A long counted repeat such as `.{0,400}` is slow, and 1000 is the most. Use `*`, and test the length afterwards.
- Every call reads all of the text, so use `finditer` and not a loop of `search(text, pos)`.
- `finditer`, `findall`, `sub` and `split` search again after each match. They are quadratic if a branch can run far,
  fail and leave a short match, as `\([^)]*\)|\w` does in `(a(a(a`. Let such a branch end with the text too, or stop
  at its own opening. `tests/benchmarks/patterns.py` looks for these.
"""

from collections.abc import Callable, Iterator
from functools import lru_cache
from io import StringIO
from itertools import chain, islice
from typing import Any

# The binding itself: the wrapper around it takes several times as long a call, and raises on half a surrogate pair.
from re2 import _re2

Span = tuple[int, int]

ANYWHERE, AT_START, WHOLE = _re2.RE2.Anchor.UNANCHORED, _re2.RE2.Anchor.ANCHOR_START, _re2.RE2.Anchor.ANCHOR_BOTH


class PatternError(ValueError):
    pass


class Match:
    """A group that took no part is None, as in `re`."""

    __slots__ = ("_names", "_spans", "string")

    def __init__(self, string: str, spans: list[Span], names: dict[str, int]) -> None:
        self.string, self._spans, self._names = string, spans, names

    def __getitem__(self, group: int | str) -> str | Any:
        start, end = self._spans[self._names[group] if isinstance(group, str) else group]
        return None if start < 0 else self.string[start:end]

    def span(self, group: int | str = 0) -> Span:
        return self._spans[self._names[group] if isinstance(group, str) else group]

    def start(self, group: int | str = 0) -> int:
        return self.span(group)[0]

    def end(self, group: int | str = 0) -> int:
        return self.span(group)[1]

    def groups(self, default: str | None = None) -> tuple[str | Any, ...]:
        return tuple([default if start < 0 else self.string[start:end] for start, end in self._spans[1:]])

    def groupdict(self) -> dict[str, str | Any]:
        return {name: self[number] for name, number in self._names.items()}


class Pattern:
    def __init__(self, pattern: str) -> None:
        options = _re2.RE2.Options()
        options.log_errors = False
        program = _re2.RE2(_encoded(pattern), options)
        if not program.ok():
            raise PatternError(program.error().decode(errors="replace"))
        self.pattern = pattern
        self.groups: int = program.NumberOfCapturingGroups()
        self.groupindex: dict[str, int] = {name.decode(): number for name, number in program.NamedCapturingGroups()}
        self._run: Callable[[Any, bytes, int, int], list[Span]] = program.Match

    def search(self, text: str, pos: int = 0) -> Match | None:
        return self._first(ANYWHERE, text, pos)

    def match(self, text: str) -> Match | None:
        return self._first(AT_START, text, 0)

    def fullmatch(self, text: str) -> Match | None:
        return self._first(WHOLE, text, 0)

    def finditer(self, text: str) -> Iterator[Match]:
        data = _encoded(text)
        size, plain = len(data), len(data) == len(text)
        byte = character = 0
        while (spans := self._run(ANYWHERE, data, byte, size))[0][0] >= 0:
            start, end = spans[0]
            if not plain:
                spans = _in_characters(data, spans, byte, character)
            yield Match(text, spans, self.groupindex)
            if start == size:
                return
            byte, character = end, spans[0][1]
            if start == end:
                byte, character = byte + len(_encoded(text[character])), character + 1

    def findall(self, text: str) -> list[Any]:
        """Whole matches, or the only group of each, or the groups of each."""
        if self.groups > 1:
            return [found.groups("") for found in self.finditer(text)]
        return [found[self.groups] or "" for found in self.finditer(text)]

    def sub(self, replacement: str | Callable[[Match], str], text: str, count: int = 0) -> str:
        r"""A string is put in as it is, with no `\1`. Pass a function to use groups."""
        result, kept_from = StringIO(), 0
        for found in islice(self.finditer(text), count or None):
            start, end = found.span()
            result.write(text[kept_from:start] + (replacement if isinstance(replacement, str) else replacement(found)))
            kept_from = end
        return result.getvalue() + text[kept_from:] if result.tell() else text[kept_from:]

    def split(self, text: str, maxsplit: int = 0) -> list[str | Any]:
        parts, kept_from = [], 0
        for found in islice(self.finditer(text), maxsplit or None):
            parts += [text[kept_from : found.start()], *found.groups()]
            kept_from = found.end()
        return [*parts, text[kept_from:]]

    def _first(self, anchor: Any, text: str, pos: int) -> Match | None:
        data = _encoded(text)
        byte = len(_encoded(text[:pos])) if pos else 0
        spans = self._run(anchor, data, byte, len(data))
        if spans[0][0] < 0:
            return None
        return Match(text, spans if len(data) == len(text) else _in_characters(data, spans, 0, 0), self.groupindex)


@lru_cache(maxsize=4096)
def compile(pattern: str) -> Pattern:
    """Raises `PatternError`."""
    return Pattern(pattern)


def escape(text: str) -> str:
    quoted: bytes = _re2.RE2.QuoteMeta(_encoded(text))
    return quoted.decode(errors="surrogatepass")


def _encoded(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def _in_characters(data: bytes, spans: list[Span], byte: int, character: int) -> list[Span]:
    """Turns offsets in UTF-8 into offsets in the text, counting on from an earlier one that is known in both."""
    offsets = {-1: -1}
    for offset in sorted(set(chain.from_iterable(spans)) - {-1}):
        character += _re2.BytesToCharLen(data, byte, offset)
        byte, offsets[offset] = offset, character
    return [(offsets[start], offsets[end]) for start, end in spans]


# A set that is never closed takes the rest of the text, so that the rest is not searched again for each bracket.
WILDCARD = compile(r"(?s)(\*+)|(\?)|\[(!?)(\]?[^\]]*)(\]?)|[^*?\[]+")
# Matching takes time in proportion to the pattern as well as to the name.
LONGEST_WILDCARDS = 255


def fnmatchcase(name: str, wildcards: str) -> bool:
    """As in `fnmatch`, with `*`, `?`, `[a-z]` and `[!a-z]`. A malformed or huge pattern matches only itself."""
    if len(wildcards) > LONGEST_WILDCARDS or not ("*" in wildcards or "?" in wildcards or "[" in wildcards):
        return name == wildcards
    pattern = _from_wildcards(wildcards)
    return bool(pattern.fullmatch(name)) if pattern else name == wildcards


@lru_cache(maxsize=1024)
def _from_wildcards(wildcards: str) -> Pattern | None:
    def translated(found: Match) -> str:
        stars, one, negated, members, closed = found.groups()
        if closed:
            return f"[{'^' if negated else ''}{'-'.join(map(escape, members.split('-')))}]"
        return ".*" if stars else "." if one else escape(found[0])

    try:
        return Pattern("(?s)" + WILDCARD.sub(translated, wildcards))
    except PatternError:
        return None
