from functools import cache
from html import escape
from urllib.parse import quote

from django import template
from django.template import Context
from django.utils.safestring import SafeString, mark_safe

from scheduler_insight.web.node_map import Group, NodeMap
from scheduler_insight.web.rewind import address

register = template.Library()
PLACEHOLDER = "NODE~ID"


@register.simple_tag(takes_context=True)
def node_cells(context: Context, drawn: NodeMap, group: Group) -> SafeString:
    """Written here, as a template's loop takes a second for 5,000 nodes. Only the map's first cell is a tab stop."""
    url = escape(address(context["request"], "node", context["cluster"].name, PLACEHOLDER))
    before, _, after = url.rpartition(PLACEHOLDER)
    narrowed, named, stop = drawn.narrowed, drawn.size == "named", 0 if group is drawn.groups[0] else -1

    @cache
    def told(place: int, figures: str) -> tuple[str, str]:
        row = drawn.legend[place]
        style = "faded" if narrowed and not row.chosen else row.tone
        return style, escape(f"{row.label} ({figures})" if figures else row.label)

    cells = []
    for node, place, figures in group.cells.cells:
        (style, words), id_, host = told(place, figures), node.scheduler_id, escape(node.host)
        href = f'href="{before}{step}{after}"' if (step := _in_a_path(id_)) else 'role="img"'
        start = f'<a {href} tabindex="{stop}" title="{host}: {words}"'
        if named:
            lines = escape(figures).replace(", ", "<br>") or words
            cells.append(f'{start}><i class="cell {style}"></i><span>{host}<small>{lines}</small></span></a>')
        else:
            cells.append(f'{start} class="cell {style}"></a>')
        stop = -1
    return mark_safe("".join(cells))


def _in_a_path(id_: str) -> str:
    """Empty where no address can carry it, as for the `link` tag."""
    if id_.isascii() and id_.isalnum():
        return id_
    return "" if "\n" in id_ or {".", ".."} & set(id_.split("/")) else quote(id_, safe="/:")
