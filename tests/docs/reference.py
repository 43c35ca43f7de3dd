"""Writes the generated part of docs/reference.md from the code. Run it as: python -m tests.docs.reference"""

import argparse
import inspect
import os
import re
from pathlib import Path

import django

PAGE = Path(__file__).parents[2] / "docs/reference.md"
MARK = "<!-- The rest is written by: python -m tests.docs.reference -->\n"
API = "/api/v1/"
# The page tells of these once, for all routes.
PAGING = {"cursor", "limit", "offset"}


def generated():
    from drf_spectacular.generators import SchemaGenerator

    schema = SchemaGenerator().get_schema(public=True)
    parts = (commands(), routes(schema), fields(schema), metrics(), families())
    return "".join(f"\n{block}\n" for part in parts for block in part)


def table(head, rows):
    lines = (head, ["---"] * len(head), *rows)
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)


def codes(names):
    return ", ".join(f"`{name}`" for name in names)


def commands():
    from django.core.management import get_commands, load_command_class

    from scheduler_insight.cli.base import Command

    yield "## Commands"
    yield (
        "Each has `--help`, and sets up or migrates the database when it has to. Django's own commands pass\n"
        "through, and `manage.py` in a checkout offers the same. On a terminal, a command asks before it deletes."
    )
    common = {action.dest for action in Command().create_parser("", "")._actions}
    rows = []
    for name in sorted(name for name, app in get_commands().items() if app == "scheduler_insight.cli"):
        command = load_command_class("scheduler_insight.cli", name)
        rows += calls(name.replace("_", "-"), command.help, command.create_parser("", name), common, {})
    yield table(("command, and its options", "does"), rows)


def calls(typed, purpose, parser, common, shown):
    """`shown` has the options of the command's earlier actions, so that `edit` does not repeat those of `add`."""
    own = [action for action in parser._actions if action.dest not in common]
    if actions := next((one for one in own if isinstance(one, argparse._SubParsersAction)), None):
        purposes = {choice.dest: choice.help for choice in actions._choices_actions}
        for name, subparser in actions.choices.items():
            yield from calls(f"{typed} {name}", purposes.get(name, ""), subparser, common, shown)
        return
    needed = [argument(one) for one in own if one.required or not one.option_strings]
    yield f"**`{' '.join([typed, *needed])}`**", purpose
    groups = {one: group.title for group in parser._action_groups[2:] for one in group._group_actions}
    options = [
        (f"`{argument(one)}`", (one.help or "") % vars(one) + (f" ({groups[one]})" if one in groups else ""))
        for one in own
        if (one.option_strings or one.help) and (one.help or not one.required)
    ]
    if earlier := next((call for call, its in shown.items() if len(its) > 2 and set(its) <= set(options)), None):
        yield f"those of `{earlier}`", ""
    yield from (option for option in options if option not in shown.get(earlier, ()))
    shown[typed] = options


def argument(action):
    value = "|".join(action.choices) if action.choices else (action.metavar or action.dest.upper())
    if action.option_strings:
        return action.option_strings[-1] + f" {value}" * (action.nargs != 0)
    return {"?": "[{}]", "*": "[{}]...", "+": "{}..."}.get(action.nargs, "{}").format(value.upper())


def routes(schema):
    from django.urls import resolve

    from scheduler_insight.api.views import InCluster
    from tests.web.test_roles import KNOWN, ROLES

    rows = []
    for path, operations in schema["paths"].items():
        read, write = KNOWN[resolve(re.sub(r"\{\w+\}", "1", path)).view_name]
        for method, operation in operations.items():
            # A view without a docstring shows that of its base.
            purpose = operation.get("description", "").replace(inspect.getdoc(InCluster) or "", "")
            rows.append(
                (
                    f"`{method.upper()} {path.removeprefix(API).replace('{cluster}', '{name}')}`",
                    str(ROLES[read if method == "get" else write]),
                    " ".join(purpose.split()),
                    codes(sorted({p["name"] for p in operation.get("parameters", ()) if p["in"] != "path"} - PAGING)),
                )
            )
    yield "## Routes"
    yield f"Under `{API}`, each with the least role that may call it. Paged lists also take `limit`."
    yield table(("route", "role", "does", "takes"), rows)


def fields(schema):
    shapes = schema["components"]["schemas"].items()
    yield "## JSON fields"
    yield "By the names that the OpenAPI document gives to the objects. It also has each field's type."
    yield table(
        ("object", "fields"),
        sorted(
            (name, codes(shape["properties"]))
            for name, shape in shapes
            if "properties" in shape and not name.startswith(("Paginated", "Patched"))
        ),
    )


def metrics():
    from scheduler_insight.alerts.metrics import GAUGES, PREFIX

    yield "## Metrics"
    yield (
        f"`/metrics` has these gauges, each starting with `{PREFIX}`. No label names a job or a user. Those of\n"
        "jobs, nodes and shares are left out while a cluster is not being read, so that a gap is drawn as a gap."
    )
    rows = ((f"`{name}`", codes(labels), text) for name, (text, labels) in GAUGES.items())
    yield table(("metric", "labels", "value"), rows)


def families():
    from scheduler_insight.schedulers import SCHEDULERS

    yield "## Rule families"
    rows = ((one.title, f"`{name}`", text) for one in SCHEDULERS.values() for name, text in one.texts.families.items())
    yield table(("scheduler", "family", "texts"), rows)


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    PAGE.write_text(PAGE.read_text().partition(MARK)[0] + MARK + generated())
