"""Grid Engine's wildcard expressions, such as `node0*&!(node03|node04)`."""

import re
from fnmatch import fnmatchcase
from functools import lru_cache

INNERMOST = re.compile(r"\(([^()]*)\)")
# Stand for a bracket that has been worked out. No name can hold them.
TRUE, FALSE = "\x01", "\x02"


@lru_cache(maxsize=65536)
def matches(expression: str, *names: str) -> bool:
    """Whether it matches a thing that goes by any of these names."""

    def term(text: str) -> bool:
        if (text := text.strip()).startswith("!"):
            return not term(text[1:])
        return text == TRUE or any(fnmatchcase(name, text) for name in names)

    def flat(text: str) -> bool:
        return any(all(map(term, choice.split("&"))) for choice in text.split("|"))

    while INNERMOST.search(expression):
        expression = INNERMOST.sub(lambda found: TRUE if flat(found[1]) else FALSE, expression)
    return flat(expression)


def matches_host(expression: str, host: str) -> bool:
    return matches(expression.lower(), host.lower(), host.lower().partition(".")[0])
