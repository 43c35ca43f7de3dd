"""Grid Engine's wildcard expressions, such as `node0*&!(node03|node04)`."""

from functools import lru_cache

from scheduler_insight.domain import regex

BRACKET = regex.compile(r"([()])")
SPECIAL = frozenset("*?[|&!()")
# Stand for a bracket that has been worked out. No name can hold them.
TRUE, FALSE = "\x01", "\x02"


@lru_cache(maxsize=65536)
def matches(expression: str, *names: str) -> bool:
    """Whether it matches a thing that goes by any of these names."""
    if is_plain(expression):
        return expression.strip() in names

    def term(text: str) -> bool:
        bare = text.lstrip("! \t").rstrip()
        negated = text.count("!", 0, len(text.rstrip()) - len(bare)) % 2 == 1
        return (bare == TRUE or any(regex.fnmatchcase(name, bare) for name in names)) != negated

    def flat(parts: list[str]) -> bool:
        return any(all(map(term, choice.split("&"))) for choice in "".join(parts).split("|"))

    # The text read so far at each depth of brackets.
    depths: list[list[str]] = [[]]
    for part in BRACKET.split(expression) if "(" in expression else [expression]:
        if part == "(":
            depths.append([])
        elif part == ")" and len(depths) > 1:
            inner = flat(depths.pop())
            depths[-1].append(TRUE if inner else FALSE)
        else:
            depths[-1].append(part)
    return len(depths) == 1 and flat(depths[0])


def matches_host(expression: str, host: str) -> bool:
    return matches(expression.lower(), host.lower(), host.lower().partition(".")[0])


def is_plain(expression: str) -> bool:
    return SPECIAL.isdisjoint(expression)
