"""Settings that the operator supplies because the REST API hides them."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError

from defusedxml import ElementTree

from scheduler_insight.domain import regex
from scheduler_insight.domain.settings import BadSetting
from scheduler_insight.sources.nesting import TooInvolved, check_xml

from . import names
from .settings import allowed

FAIR_SETTING = regex.compile(r"root(\.\S+)?\.(maxAMShare|weight)|user\.\S+\.maxRunningApps|queueMaxAMShareDefault")
NUMERIC = regex.compile(r"(maxAMShare|weight|maxRunningApps|Default|-mb|-vcores|max-parallel-apps)$")
NUMBER = regex.compile(r"-?(\d{1,12}\.?\d*|\.\d+)f?")


def check(name: str, value: str) -> None:
    if not (allowed(name) or FAIR_SETTING.fullmatch(name)):
        raise BadSetting(
            f"{name} is not a scheduler setting that can be stated; use its full name, as in {names.CALCULATOR}."
        )
    if name == names.CALCULATOR and not value.endswith(("DefaultResourceCalculator", "DominantResourceCalculator")):
        raise BadSetting(f"{name} must be DefaultResourceCalculator or DominantResourceCalculator, not {value!r}.")
    if NUMERIC.search(name) and not NUMBER.fullmatch(value):
        raise BadSetting(f"{name} must be a number such as 2 or 0.5, not {value!r}.")


def read_xml(content: bytes) -> dict[str, str]:
    """The settings of use to us in capacity-scheduler.xml, fair-scheduler.xml or yarn-site.xml."""
    try:
        # Without its NULs, UTF-16 has the same marks.
        check_xml(content.decode("latin-1").replace("\0", ""))
        root = ElementTree.fromstring(content)
        if root.tag == "allocations":
            pairs = list(_allocations(root, ""))
        elif root.tag == "configuration":
            pairs = list(_properties(root))
        else:
            raise BadSetting(f"its root element is <{root.tag}>, where <configuration> or <allocations> was expected.")
    except BadSetting:
        raise
    except TooInvolved as error:
        raise BadSetting(f"it {error}.") from error
    except (ParseError, ValueError, LookupError, RecursionError) as error:
        raise BadSetting(f"it is not well-formed XML ({error}).") from error
    found = {name: value for name, value in pairs if value and (allowed(name) or FAIR_SETTING.fullmatch(name))}
    # Hadoop fills in ${...} from settings that this file does not have.
    found = {
        name: value.removesuffix("f") if NUMERIC.search(name) else value
        for name, value in found.items()
        if "${" not in value
    }
    for name, value in found.items():
        check(name, value)
    return found


def _properties(root: Element) -> Iterator[tuple[str, str]]:
    pairs = [
        tuple((entry.get(part) or entry.findtext(part) or "").strip() for part in ("name", "value"))
        for entry in root.iter("property")
    ]
    # A queue file that does not name a calculator has chosen the default one.
    if any(name == f"{names.CAPACITY}root.queues" for name, _ in pairs):
        yield names.CALCULATOR, names.MEMORY_ONLY
    yield from ((name, value) for name, value in pairs)


def _allocations(element: Element, path: str) -> Iterator[tuple[str, str]]:
    if not path:
        yield "queueMaxAMShareDefault", "0.5"
    for child in element:
        name = child.get("name", "").strip()
        if child.tag in ("queue", "pool"):
            yield from _allocations(child, "root" if name == "root" and not path else f"{path or 'root'}.{name}")
        elif child.tag == "user":
            yield from _allocations(child, f"user.{name}")
        else:
            yield f"{path}.{child.tag}" if path else child.tag, (child.text or "").strip()
