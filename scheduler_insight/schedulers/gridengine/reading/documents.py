"""Grid Engine's XML, which is not always well-formed."""

import re
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from scheduler_insight.sources.base import SourceError, Trouble
from scheduler_insight.sources.nesting import TooInvolved, check_xml

# These hold whatever a user put there, secrets included, so they go before anything else looks at the text.
PRIVATE = re.compile(r"<(JB_env_list|JB_context|JB_job_args|JB_submission_command_line)>.*?</\1>", re.DOTALL)
NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|&(?!(?:amp|lt|gt|quot|apos);)")
# A default namespace would rename every tag, and 6.2 writes tags without a name.
NOISE = re.compile(r"""\sxmlns=(?:"[^"]*"|'[^']*')|</?>""")


def parse(text: str, command: str, *roots: str) -> Element:
    cleaned = NOT_XML.sub(lambda m: "&amp;" if m[0] == "&" else "\ufffd", NOISE.sub("", PRIVATE.sub("", text)))
    try:
        check_xml(cleaned)
        root: Element = ElementTree.fromstring(cleaned.lstrip())
    except TooInvolved as error:
        message = f"The XML of {command} {error}; check that it is Grid Engine's, and --bin."
        raise SourceError(Trouble.UNREADABLE, message) from error
    except (ParseError, DefusedXmlException) as error:
        message = f"{command} did not print whole XML ({error}); check that it is Grid Engine's, and --bin."
        raise SourceError(Trouble.UNREADABLE, message) from error
    if root.tag not in roots:
        said = root.findtext(".//AN_text") or f"its answer is <{root.tag}>"
        raise SourceError(Trouble.UNREADABLE, f"{command} gave no report ({said}); check the qmaster.")
    return root


def text_of(element: Element, path: str = ".") -> str:
    return (element.findtext(path) or "").strip().replace("%lt;", "<")


def texts_of(element: Element, path: str) -> tuple[str, ...]:
    return tuple(filter(None, map(text_of, element.iterfind(path))))
