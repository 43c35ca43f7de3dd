import fnmatch
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scheduler_insight.domain import regex

PATTERNS = [r"(a+)(é)?", r"(?P<key>[^ =]+)=(?P<value>[^ ]*)", r"a*", r"(?m)^", r"(.)b|(😀)", r"[ =]+", r"(?s)a.*?b"]
TEXTS = st.text(st.sampled_from("ab =\né😀\ud800\x00"), max_size=12)


def seen(match):
    return match and (match[0], match.groups(), match.groupdict(), [match.span(n) for n in range(len(match.groups()))])


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.sampled_from(PATTERNS), TEXTS)
def test_answers_are_those_of_re_whatever_the_text_holds(pattern, text):
    ours, theirs = regex.compile(pattern), re.compile(pattern)
    for call in ("search", "match", "fullmatch"):
        assert seen(getattr(ours, call)(text)) == seen(getattr(theirs, call)(text))
    assert seen(ours.search(text, 3)) == seen(theirs.search(text, 3))
    assert list(map(seen, ours.finditer(text))) == list(map(seen, theirs.finditer(text)))
    assert ours.findall(text) == theirs.findall(text)
    assert ours.split(text) == theirs.split(text)
    assert ours.sub("-", text, count=2) == theirs.sub("-", text, count=2)
    assert regex.compile(regex.escape(text)).fullmatch(text)


def test_a_replacement_is_plain_text():
    assert regex.compile("(a)").sub(r"\1", "bab") == r"b\1b"


def test_half_a_surrogate_pair_can_be_matched():
    assert regex.compile(r"[\x{d800}-\x{dfff}]").sub("?", "é\udc80a") == "é?a"


def test_a_pattern_that_needs_backtracking_is_refused():
    with pytest.raises(regex.PatternError, match="invalid perl operator"):
        regex.compile("a(?=b)")


@pytest.mark.parametrize("wildcards", ["*.q", "all.?", "n[0-9]*", "n[!0-4]", "[]a]", "[a-]", "a[", "[^a]", "é*", "**"])
def test_wildcards_match_as_in_fnmatch(wildcards):
    for name in ("all.q", "allxq", "n1", "n7", "n12", "]", "a", "-", "a[", "^", "été", "a\n.q", ""):
        assert regex.fnmatchcase(name, wildcards) == fnmatch.fnmatchcase(name, wildcards), name
