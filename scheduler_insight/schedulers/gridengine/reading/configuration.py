"""What `qconf` shows, as flat settings named KIND.OBJECT.ATTRIBUTE, such as `queue.all.q.slots`."""

from collections.abc import Iterator

from scheduler_insight.domain import regex

# Lists of name=value, which are changed one item at a time.
ITEMISED = ("complex_values", "load_thresholds")
MEASURED = ("load_values", "processors")
PAIR = regex.compile(r"([^\s,=]+)=((?:\([^()]*\)|[^\s,])*)")
QUOTA_RULE = regex.compile(r"(?:name\s+(\S+)\s*)?(.*?)\s*\bto\s+(\S.*)")


def read_complexes(text: str) -> dict[str, str]:
    return {f"complex.{name}": " ".join(rest.split()) for name, rest in _lines(text)}


def read_attributes(kind: str, text: str) -> dict[str, str]:
    return {f"{kind}.{name}": value for name, value in _lines(text)}


def read_objects(kind: str, text: str) -> dict[str, dict[str, str]]:
    """The settings of each object, by its name."""
    found: dict[str, dict[str, str]] = {}
    for name, attributes in _objects(text):
        settings = found[name] = {}
        for attribute, value in attributes.items():
            settings |= {} if attribute in MEASURED else _flat(f"{kind}.{name}", attribute, value)
    return found


def items(value: str) -> list[str]:
    """Lists are split by commas or spaces, and an empty one reads NONE."""
    return [item for item in value.replace(",", " ").split() if item.upper() != "NONE"]


def pairs(value: str) -> dict[str, str]:
    return dict(PAIR.findall(value)) if "=" in value else {}


def _unfolded(text: str, joint: str) -> list[str]:
    return joint.join(part.strip(" \t") for part in text.split("\\\n")).splitlines()


def _lines(text: str) -> Iterator[tuple[str, str]]:
    for line in _unfolded(text, " "):
        if (words := line.split(None, 1)) and not words[0].startswith("#"):
            yield words[0], words[1].rstrip() if len(words) > 1 else ""


def _objects(text: str) -> list[tuple[str, dict[str, str]]]:
    """Each starts with the same attribute, which is its name."""
    found: list[tuple[str, dict[str, str]]] = []
    first = ""
    for attribute, value in _lines(text):
        if attribute == (first := first or attribute):
            found.append((value, {}))
        else:
            found[-1][1][attribute] = value
    return found


def _flat(owner: str, attribute: str, value: str) -> dict[str, str]:
    if attribute in ITEMISED:
        return {f"{owner}.{attribute}.{name}": amount for name, amount in pairs(value).items()}
    return {f"{owner}.{attribute}": value}


def read_queues(of_queues: str, of_instances: str) -> dict[str, str]:
    """An attribute with overrides for some hosts is kept for each instance, and any other once for the queue."""
    queues, settings = dict(_objects(of_queues)), dict[str, str]()
    told: set[tuple[str, str, str]] = set()
    for queue, attributes in _objects(of_instances):
        host = attributes.pop("hostname", "")
        for attribute, value in attributes.items():
            if "[" in queues.get(queue, {}).get(attribute, "["):
                settings |= _flat(f"queue.{queue}@{host}", attribute, value)
            elif (queue, attribute, value) not in told:
                told.add((queue, attribute, value))
                settings |= _flat(f"queue.{queue}", attribute, value)
    return settings


def read_quotas(text: str) -> dict[str, str]:
    """The rules of enabled sets, in their order."""
    settings, name, enabled, count = {}, "", True, 0
    for attribute, value in _lines(text):
        if attribute == "name":
            name, enabled, count = value, True, 0
        elif attribute == "enabled":
            enabled = value.upper() in ("TRUE", "1")
        elif attribute == "limit" and enabled and (rule := QUOTA_RULE.fullmatch(value)):
            count += 1
            owner = f"quota.{name}/{rule[1] or count}"
            settings[f"{owner}.filter"] = ",".join(part.lstrip() for part in rule[2].split(","))
            settings |= {f"{owner}.limit.{resource}": limit for resource, limit in pairs(rule[3]).items()}
    return settings


def read_share_tree(text: str) -> dict[str, str]:
    nodes: dict[str, dict[str, str]] = {}
    node: dict[str, str] = {}
    for name, _, value in (each.partition("=") for each in _unfolded(text, "")):
        if name == "id":
            node = nodes[value] = {}
        node[name] = value
    settings, line = {}, [("", "0")]
    for parent, id_ in line:
        if node := nodes.pop(id_, {}):
            path = f"{parent}/{node.get('name')}"
            settings[f"sharetree.{path[1:]}.shares"] = node.get("shares", "0")
            line += [(path, child) for child in items(node.get("childnodes", ""))]
    return settings
