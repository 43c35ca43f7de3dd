"""What `qconf` shows, as flat settings named KIND.OBJECT.ATTRIBUTE, such as `queue.all.q.slots`."""

import re
from collections.abc import Callable, Iterator

# Gives what `qconf` prints for these options.
Ask = Callable[..., str]

FOLD = re.compile(r"[ \t]*\\\n[ \t]*")
# The option that lists the objects of a kind, and the one that shows an object.
OBJECTS = {
    "host": ("-sel", "-se"),
    "pe": ("-spl", "-sp"),
    "acl": ("-sul", "-su"),
    "hostgroup": ("-shgrpl", "-shgrp"),
    "project": ("-sprjl", "-sprj"),
}
# Lists of name=value, which are changed one item at a time.
ITEMISED = ("complex_values", "load_thresholds")
MEASURED = ("load_values", "processors")
QUOTA_RULE = re.compile(r"(?:name\s+(\S+)\s*)?(.*?)\s*\bto\s+(\S.*)")
CALLS = 7 + 2 * len(OBJECTS)


def read_settings(ask: Ask) -> dict[str, str]:
    settings = {f"complex.{name}": " ".join(rest.split()) for name, rest in _lines(ask("-sc"))}
    settings |= {f"cluster.{name}": value for name, value in _lines(ask("-sconf"))}
    settings |= {f"scheduler.{name}": value for name, value in _lines(ask("-ssconf"))}
    settings |= _queues(ask("-sq", "*"), ask("-sq", "*@*"))
    settings |= _quotas(ask("-srqs"))
    settings |= _share_tree(ask("-sstree"))
    for kind, (list_option, show_option) in OBJECTS.items():
        names = ["global"] * (kind == "host") + ask(list_option).split()
        shown = ask(*(word for name in names for word in (show_option, name))) if names else ""
        for name, attributes in _objects(shown):
            for attribute, value in attributes.items():
                settings |= {} if attribute in MEASURED else _flat(f"{kind}.{name}", attribute, value)
    return settings


def items(value: str) -> list[str]:
    """Lists are split by commas or spaces, and an empty one reads NONE."""
    return [item for item in re.split(r"[\s,]+", value) if item and item.upper() != "NONE"]


def pairs(value: str) -> dict[str, str]:
    found = re.findall(r"([^\s,=]+)=((?:\([^)]*\)|[^\s,])*)", value)
    return dict(found)


def _lines(text: str) -> Iterator[tuple[str, str]]:
    for line in (FOLD.sub(" ", text) if "\\\n" in text else text).splitlines():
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


def _queues(of_queues: str, of_instances: str) -> dict[str, str]:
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


def _quotas(text: str) -> dict[str, str]:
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
            settings[f"{owner}.filter"] = re.sub(r",\s+", ",", rule[2])
            settings |= {f"{owner}.limit.{resource}": limit for resource, limit in pairs(rule[3]).items()}
    return settings


def _share_tree(text: str) -> dict[str, str]:
    nodes = {node["id"]: node for part in re.split(r"(?m)^(?=id=)", text) if "id" in (node := _share_node(part))}
    settings, line = {}, [("", "0")]
    for parent, id_ in line:
        if node := nodes.pop(id_, {}):
            path = f"{parent}/{node.get('name')}"
            settings[f"sharetree.{path[1:]}.shares"] = node.get("shares", "0")
            line += [(path, child) for child in items(node.get("childnodes", ""))]
    return settings


def _share_node(text: str) -> dict[str, str]:
    return dict(re.findall(r"(?m)^(\w+)=(.*)$", FOLD.sub("", text)))
