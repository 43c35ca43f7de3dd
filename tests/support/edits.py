"""Forms as a browser holds them, for tests of concurrent edits."""

from html.parser import HTMLParser


def covers(*routes):
    """Marks a test of concurrent edits. `tests/web/test_writes.py` wants one for each route that changes something."""

    def mark(test):
        test.covered_routes = routes
        return test

    return mark


class _Forms(HTMLParser):
    def __init__(self):
        super().__init__()
        self.forms, self._area, self._select = [], None, None

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "form":
            self.forms.append({})
        elif tag == "option" and self._select and ("selected" in given or not self.forms[-1][self._select]):
            self.forms[-1][self._select] = [given["value"]]
        elif tag in ("input", "textarea", "select") and self.forms and "name" in given and "disabled" not in given:
            values = self.forms[-1].setdefault(given["name"], [])
            if tag == "select":
                self._select = given["name"]
            elif tag == "textarea":
                self._area = given["name"]
                values.append("")
            elif given.get("type") not in ("checkbox", "radio"):
                values.append(given.get("value") or "")
            elif "checked" in given:
                values.append(given.get("value", "on"))

    def handle_data(self, text):
        if self._area:
            self.forms[-1][self._area] = [text.removeprefix("\n").replace("\r\n", "\n").replace("\n", "\r\n")]

    def handle_endtag(self, tag):
        self._area = None
        self._select = None if tag == "select" else self._select


def form_in(html, having="opened_with"):
    """What a browser would send of the form that has this field. An unticked box is an empty list."""
    parser = _Forms()
    parser.feed(html)
    (form,) = (form for form in parser.forms if having in form)
    return {name: values[0] if len(values) == 1 else values for name, values in form.items()}
