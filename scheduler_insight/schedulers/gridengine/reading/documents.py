"""Grid Engine's XML, which is not always well-formed."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser

from scheduler_insight.domain import regex
from scheduler_insight.sources.base import ErrorKind, SourceError
from scheduler_insight.sources.nesting import TooInvolved, check_xml
from scheduler_insight.sources.xml_pieces import cut_before_tags

# These hold whatever a user put there, secrets included, so they go before anything else looks at the text.
PRIVATE = ("JB_env_list", "JB_context", "JB_job_args", "JB_submission_command_line")
# A default namespace would rename every tag.
NAMESPACE = regex.compile(r"""\sxmlns=(?:"[^"]*"|'[^']*')""")
# 8.1.9 writes <job ids> in some of the scheduler's messages.
TAG_WITH_SPACES = regex.compile(r"</?\w+(?: \w+)+>")
ENTITIES = ("lt", "gt", "quot", "apos", "amp")
NOT_XML = regex.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x{fffe}\x{ffff}]")
PIECE = 1 << 18


def parse(text: str, command: str, *roots: str) -> Element:
    return next(pieces(text, command, *roots, whole=True))


def pieces(text: str, command: str, *roots: str, whole: bool = False) -> Iterator[Element]:
    """Documents of the same form that share out the items of its lists. A whole tree takes many times its text."""
    builder, depth, fed = TreeBuilder(), 0, 0
    above, parser = builder.start("", {}), XMLParser(target=builder)
    try:
        for part in map(_mended, _public_parts(text)):
            depth = check_xml(part, depth)
            if "<!ENTITY" in part:
                raise ParseError("it declares an entity")
            if fed > PIECE and not whole and len(above) and above[0].tag in roots:
                fed = 0
                yield _finished_items(above[0])
            parser.feed(part if len(above) else part.lstrip())
            fed += len(part)
        parser.close()
    except TooInvolved as error:
        message = f"The XML of {command} {error}; check that it is Grid Engine's, and --bin."
        raise SourceError(ErrorKind.UNREADABLE, message) from error
    except ParseError as error:
        message = f"{command} did not print whole XML ({error}); check that it is Grid Engine's, and --bin."
        raise SourceError(ErrorKind.UNREADABLE, message) from error
    if (root := above[0]).tag not in roots:
        said = root.findtext(".//AN_text") or f"its answer is <{root.tag}>"
        raise SourceError(ErrorKind.UNREADABLE, f"{command} gave no report ({said}); check the qmaster.")
    yield root


def _public_parts(text: str) -> Iterator[str]:
    at = 0
    for obstacle, resume in [*sorted(span for tag in PRIVATE for span in _spans_of(tag, text)), (len(text), 0)]:
        yield from cut_before_tags(text, PIECE, at, obstacle)
        at = max(at, obstacle, resume)


def _spans_of(tag: str, text: str) -> Iterator[tuple[int, int]]:
    opening, closing, end = f"<{tag}>", f"</{tag}>", 0
    while (start := text.find(opening, end)) >= 0 and (end := text.find(closing, start)) >= 0:
        yield start, end + len(closing)


def _mended(part: str) -> str:
    if "xmlns=" in part:
        part = NAMESPACE.sub("", part)
    if "&" in part:
        # Escapes bare ampersands, by escaping all and then restoring those that began an entity.
        part = part.replace("&", "&amp;")
        for name in ENTITIES:
            part = part.replace(f"&amp;{name};", f"&{name};")
    part = TAG_WITH_SPACES.sub(lambda tag: tag[0].replace(" ", "_"), part)
    # 6.2 writes tags without a name.
    return NOT_XML.sub("\ufffd", part.replace("<>", "").replace("</>", ""))


def _finished_items(root: Element) -> Element:
    """Takes them out of each list below the root. Only the very last may still be open."""
    piece = Element(root.tag)
    for section in root:
        if len({item.tag for item in section}) == 1:
            end = len(section) - (section is root[-1])
            piece.append(moved := Element(section.tag))
            moved.extend(section[:end])
            del section[:end]
    return piece


def text_of(element: Element, path: str = "") -> str:
    text = element.findtext(path) if path else element.text
    return text.strip().replace("%lt;", "<") if text else ""


def texts_of(element: Element, path: str) -> tuple[str, ...]:
    found = element.findall(path)
    return tuple(filter(None, map(text_of, found))) if found else ()
