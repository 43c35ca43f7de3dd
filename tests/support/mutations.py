"""A recorded scheduler that answers one call wrongly, or gives one thing a hostile name in every answer."""

import json
import random
import re
from contextlib import suppress

from scheduler_insight.sources.base import JSON, Output, Piece, Reply
from scheduler_insight.sources.recording import ReplaySource

# It does not compress, so it is too long for a PostgreSQL index.
LONG = random.Random(0).randbytes(5000).hex()
NAMES = [
    "a\0b",
    "a\ud800b",
    "a\ufffdb",
    LONG,
    "",
    " ",
    "a/b",
    "a.b",
    "{0}{x}%s",
    "[(*",
    "<b>'\"&",
    "名前\U0001f600",
    "a\nb",
]
NUMBERS = [0, -1, -(2**63) - 1, 2**31, 2**53, 2**63, 10**30, 10**400, 1e308, -1e308, 1e-320, 0.5, 253402300800000]
NUMBERS += [float("nan"), float("inf")]
SHAPES = [None, True, [], {}, [None], [[]], [{}], {"a": 1}, "NaN", "-INF", "1e999", "9" * 5000, "²"]
NUMBER = re.compile(r"\d+(?:\.\d+)?")
WORD = re.compile(r"(?<![\w</])[\w.@*-]+")
ELEMENT = re.compile(r"<(\w+)[^<>]*>(?=(.*?</\1>))", re.DOTALL)


class MutatedSource(ReplaySource):
    """`changes` says what was done."""

    def __init__(self, frame, stand_in, rng, call=None, name=None):
        super().__init__(frame, stand_in)
        self.changes, self.calls = [], []
        self._rng, self._call, self._name = rng, call, name
        self._new_name = rng.choice(NAMES)

    def get(self, endpoint, path, accept=JSON):
        reply = super().get(endpoint, path, accept)
        body = self._mutated(path, reply.body)
        return Reply(self._status(path, reply.status, [204, 302, 401, 404, 500, 503]), reply.type, _as_decoded(body))

    def run(self, *command):
        output, line = super().run(*command), " ".join(command)
        printed = _as_decoded(self._mutated(line, output.stdout))
        return Output(self._status(line, output.exit, [0, 1, -9]), printed, output.stderr)

    def read(self, name, start, most):
        piece = super().read(name, start, most)
        data = self._mutated(name, piece.data.decode(errors="replace")).encode(errors="surrogatepass")
        return Piece(piece.start, data, piece.size + len(data) - len(piece.data))

    def _status(self, call, status, others):
        if call == self._call and self._rng.random() < 0.04:
            status = self._rng.choice(others)
            self.changes.append(f"{call}: status {status}")
        return status

    def _mutated(self, call, text):
        if text:
            self.calls.append(call)
        if self._name and self._name in text:
            self.changes = [f"{self._name} is called {self._new_name!r:.30}"]
            new = json.dumps(self._new_name)[1:-1] if text.startswith("{") else self._new_name
            return re.sub(rf"(?<![\w<]){re.escape(self._name)}(?![\w>])", lambda found: new, text)
        for _ in range(self._rng.choice([1, 1, 3, 8]) if call == self._call else 0):
            text, change = _mutate_json(text, self._rng) or _mutate_text(text, self._rng)
            self.changes.append(f"{call}: {change}")
        return text


def _as_decoded(text):
    """As a live source decodes bytes that are not UTF-8."""
    return text.encode(errors="surrogatepass").decode(errors="replace")


def _mutate_json(text, rng):
    with suppress(ValueError):
        root = {"$": json.loads(text)}
        if rng.random() < 0.05:
            return None
        by_key = {}
        for holder, key, label in _places(root, ""):
            by_key.setdefault(label, []).append((holder, key))
        # Each field is as likely as any other, however often it is repeated.
        label = rng.choice(sorted(by_key))
        places = by_key[label] if rng.random() < 0.4 else [rng.choice(by_key[label])]
        old = places[0][0][places[0][1]]
        alike = NAMES if isinstance(old, str) else [old * 2, old[::-1]] if isinstance(old, list) else NUMBERS
        new = rng.choice(rng.choice([alike, alike, alike, SHAPES, NUMBERS, [KeyError]]))
        if isinstance(old, str) and NUMBER.search(old) and rng.random() < 0.4:
            new = NUMBER.sub(str(rng.choice(NUMBERS)), old)
        for holder, key in reversed(places):
            if new is KeyError:
                del holder[key]
            else:
                holder[key] = new
        return json.dumps(root.get("$")), f"{label} = {'missing' if new is KeyError else repr(new)[:40]}"


def _places(holder, label):
    for key, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
        own = f"{label.rpartition(' ')[2]} {key}" if isinstance(holder, dict) else f"{label}[]"
        yield holder, key, own
        if isinstance(value, dict | list):
            yield from _places(value, own)


def _mutate_text(text, rng):
    at = rng.randrange(len(text) + 1)
    line = (text.rfind("\n", 0, at) + 1, text.find("\n", at) + 1 or len(text))
    spans = {"cut": (at, len(text)), "line": line}
    for kind, pattern in (("number", NUMBER), ("word", WORD), ("element", ELEMENT)):
        if found := pattern.search(text, at) or pattern.search(text):
            spans[kind] = (found.start(), found.end(found.lastindex or 0))
    kind = rng.choice([kind for kind in ("cut", "line", "element", *["number", "word"] * 3) if kind in spans])
    start, end = spans[kind]
    choices = {"cut": [""], "number": NUMBERS + SHAPES[-5:], "word": NAMES + NUMBERS[:8]}
    new = str(rng.choice(choices.get(kind, ["", text[start:end] * 2])))
    before = text[max(start - 40, line[0] if start >= line[0] else 0) : start].rpartition("\n")[2]
    return text[:start] + new + text[end:], f"{kind} after {before!r}: {text[start:end]!r:.40} = {new!r:.40}"
