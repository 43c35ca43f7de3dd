"""The catalogue as a YAML file."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import yaml
from django.core.exceptions import ValidationError
from msgspec.structs import replace

from scheduler_insight.domain.wording import counted

from . import layers, proposals
from .checks import MAX_CHARACTERS, MAX_ITEMS
from .layers import EVERYWHERE, Edits

FORMAT = 1
MAX_BYTES = 1 << 20
MAX_RULES = 1000
SHAPE = f'A catalogue has "format: {FORMAT}" and a list under "rules:", as an export does.'
YAML_1_1_BOOLEANS = {"yes": True, "on": True, "no": False, "off": False}


class MissingClusters(ValidationError):
    """The file has rules for clusters that this site lacks. `kinds` gives the scheduler of each."""

    def __init__(self, errors: list[ValidationError], kinds: Mapping[str, str]) -> None:
        super().__init__(errors)
        self.kinds = kinds


def export(edits: Edits, *, whole: bool = False) -> str:
    """The local edits, in the order that they were made. `whole` adds every built-in rule and field."""
    rules = []
    for (cluster, key), edit in sorted(edits.items(), key=lambda item: (bool(item[0][0]), item[1].moved, item[0])):
        if entry := layers.entry_of(edit.scheduler, key, edits, cluster):
            # In the rule's own order, which PostgreSQL does not keep.
            fields = {n: value for n, value in layers.fields_of(entry.rule).items() if whole or n in edit.fields}
            place = {"cluster": cluster, "enabled": edit.enabled, "before": layers.placed_before(key, cluster, edits)}
            stated = {name: value for name, value in place.items() if value not in (None, "")}
            rules.append({"key": key, "scheduler": edit.scheduler, **stated, **fields})
    if whole:
        shipped = (entry for key, entry in layers.all_entries({}).items() if (EVERYWHERE, key) not in edits)
        rules += [{"key": e.rule.key, "scheduler": e.scheduler, **_filled(layers.fields_of(e.rule))} for e in shipped]
    return yaml.safe_dump({"format": FORMAT, "rules": rules}, sort_keys=False, allow_unicode=True, width=10_000)


def _filled(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value not in ("", [], {})}


def cluster_choices(skipped: Iterable[str], renamed: Iterable[str]) -> dict[str, str]:
    """For `imported`, from names and from pairs written OLD=NEW."""
    choices = dict.fromkeys(skipped, "")
    for pair in renamed:
        old, _, new = (part.strip() for part in pair.partition("="))
        if not old or not new:
            raise ValidationError(f'Write a renamed cluster as OLD=NEW, and not as "{pair}".')
        if choices.setdefault(old, new) != new:
            raise ValidationError(f"Choose one thing for the cluster {old}.")
    return choices


def imported(
    file: bytes, edits: Edits, clusters: Mapping[str, str] | None = None, warn: Callable[[str], None] = lambda _: None
) -> Edits:
    """With each rule of the file in place of its local edit. Raises `ValidationError`, naming the line.

    `clusters` gives a cluster of the file its name here, or an empty one to leave its rules out.
    """
    places = {}
    missing: dict[str, tuple[str, ValidationError]] = {}
    for node, fields, asked in _rules_for_here(file, clusters or {}, warn):
        with _at_line(node, fields):
            try:
                # An export names every rule's scheduler, which an edit that was typed has no need to.
                edits = proposals.propose(asked, edits, exported="scheduler" in fields)
            except ValidationError as error:
                if not any(each.code == proposals.NO_CLUSTER for each in error.error_dict.get("cluster", ())):
                    raise
                refusal = _error(fields["cluster"], f"cluster: {error.messages[0]}")
                missing.setdefault(asked["cluster"], (asked.get("scheduler", ""), refusal))
                continue
        if (place := (asked["key"], asked.get("cluster", EVERYWHERE))) in places:
            raise _error(node, f"{place[0]} is in the file twice.")
        places[place] = node, fields
    if missing:
        kinds = {name: kind for name, (kind, _) in missing.items()}
        raise MissingClusters([refusal for _, refusal in missing.values()], kinds)
    for (key, cluster), (node, fields) in places.items():
        edit = edits.get((cluster, key))
        if "scheduler" in fields and edit and edit.before and not layers.placed_before(key, cluster, edits):
            warn(f"Line {node.start_mark.line + 1}: there is no rule {edit.before}, so {key} is not put before it.")
            edits = {**edits, (cluster, key): replace(edit, before="")}
        with _at_line(node, fields):
            proposals.check_place(key, cluster, edits)
    return {place: edit for place, edit in edits.items() if not edit.changes_nothing}


def _rules_for_here(
    file: bytes, clusters: Mapping[str, str], warn: Callable[[str], None]
) -> Iterator[tuple[yaml.Node, dict[str, yaml.Node], dict[str, Any]]]:
    """Those for all clusters first, since a cluster's edit lies on top of them."""
    rules = [(node, _pairs(node)) for node in _rule_nodes(file)]
    left_out: Counter[str] = Counter()
    for node, fields in sorted(rules, key=lambda rule: bool("cluster" in rule[1] and _text(rule[1]["cluster"]))):
        asked = {name: _value(name, value) for name, value in fields.items()}
        if not (cluster := asked.get("cluster")) or cluster not in clusters:
            yield node, fields, asked
        elif clusters[cluster]:
            yield node, fields, asked | {"cluster": clusters[cluster]}
        else:
            left_out[cluster] += 1
    for cluster, count in left_out.items():
        warn(f"Left out: {counted(count, 'rule')} for {cluster}.")


def _rule_nodes(file: bytes) -> list[yaml.Node]:
    if len(file) > MAX_BYTES:
        raise ValidationError("The file is larger than 1 MB; split it.")
    try:
        # Nodes know their lines, and leave every value as text, so that a pattern such as 0755 or no stays as written.
        root = yaml.compose(file, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        hint = "Use plain spaces, not tabs or no-break ones, and quote a text with a colon or a leading bracket."
        raise ValidationError(f"Line {line}: this is not YAML ({error.problem}). {hint}") from error
    except yaml.reader.ReaderError as error:
        line = file.count(b"\n", 0, error.position) + 1
        raise ValidationError(f"Line {line}: this is not UTF-8 text; save the file as UTF-8.") from error
    except RecursionError as error:
        raise ValidationError(f"Line 1: the file is nested too deeply. {SHAPE}") from error
    if not isinstance(root, yaml.MappingNode) or (top := _pairs(root)).keys() != {"format", "rules"}:
        raise ValidationError(f"Line 1: {SHAPE}")
    if top["format"].value != str(FORMAT):
        raise _error(top["format"], f"this release reads format {FORMAT} only.")
    rules: list[yaml.Node] = top["rules"].value or []
    if rules and not isinstance(top["rules"], yaml.SequenceNode):
        raise _error(top["rules"], SHAPE)
    if len(rules) > MAX_RULES:
        raise _error(rules[MAX_RULES], f"a file may hold {MAX_RULES:,} rules; split it.")
    return rules


def _pairs(node: yaml.Node) -> dict[str, yaml.Node]:
    if not isinstance(node, yaml.MappingNode):
        raise _error(node, 'expected names with values, such as "key: site.scratch-full".')
    if len(node.value) > 2 * MAX_ITEMS:
        raise _error(node, f"give at most {MAX_ITEMS} names here.")
    pairs = {}
    for name, value in node.value:
        if _text(name) in pairs:
            raise _error(name, f"{name.value} is given twice.")
        pairs[name.value] = value
    return pairs


def _value(name: str, node: yaml.Node) -> Any:
    """Aliases can repeat a huge value in every rule, so only enough of one is taken for it to be refused."""
    if isinstance(node, yaml.SequenceNode):
        return [_text(item) for item in node.value[: MAX_ITEMS + 1]]
    if isinstance(node, yaml.MappingNode) and name == "facts":
        return {fact: _text(value) for fact, value in _pairs(node).items()}
    text = _text(node)
    if name in ("exit_codes", "when", "captures", "examples"):
        return [text] if text else []
    if name in ("scheduler", "family", "cause", "fault", "level"):
        return text.lower()
    if proposals.TYPES.get(name) is bool:
        return YAML_1_1_BOOLEANS.get(text.lower(), text)
    return {} if name == "facts" and not text else text


def _text(node: yaml.Node) -> str:
    if not isinstance(node, yaml.ScalarNode):
        raise _error(node, "expected a text; quote one that holds a colon or starts with a bracket.")
    text: str = "" if node.tag.endswith(":null") else node.value[: MAX_CHARACTERS + 2]
    return text.removesuffix("\n") if node.style in ("|", ">") else text


@contextmanager
def _at_line(rule: yaml.Node, fields: dict[str, yaml.Node]) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        found = error.message_dict.items()
        raise ValidationError([_error(fields.get(name, rule), f"{name}: {said[0]}") for name, said in found]) from error


def _error(node: yaml.Node, message: str) -> ValidationError:
    return ValidationError(f"Line {node.start_mark.line + 1}: {message}")
