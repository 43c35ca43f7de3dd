"""Concurrent edits in forms: both changes are kept, or the later one is shown as a conflict with its input intact."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import parse_qsl, urlencode

from django import forms
from django.db import transaction
from django.db.models import QuerySet
from django.http import QueryDict
from django.utils.crypto import salted_hmac
from django.utils.functional import cached_property
from django.utils.html import format_html

OPENED = "opened_with"


def fingerprint(text: str) -> str:
    """Keyed, so that it gives nothing away about a secret."""
    return salted_hmac(__name__, text.encode(errors="surrogatepass"), algorithm="sha256").hexdigest()[:20]


@contextmanager
def locked(request: Any, rows: QuerySet[Any]) -> Iterator[None]:
    """For a write, a transaction in which these rows are locked. Read what is to be changed inside it."""
    if request.method in ("GET", "HEAD", "OPTIONS"):
        yield
        return
    with transaction.atomic():
        # SQLite has no row locks: there the transaction itself keeps other writers out.
        list(rows.select_for_update(no_key=True, of=("self",)).values_list("pk"))
        yield


class MergingForm(forms.BaseForm):
    """A base for every form that changes something stored. Its template must hold `{{ form.opened_with }}`.

    `initial` has to be what is stored now, also when the form is bound. A field that the person left alone then takes
    the stored value. One that somebody else has changed too, and differently, gets an error. The form that comes back
    counts as opened now, so saving it again overwrites the other's value.
    """

    conflicts: tuple[str, ...] = ()

    def unshown_values(self) -> dict[str, str]:
        """For each field that opens empty, such as a password: a text that changes whenever its stored value does."""
        return {}

    def conflict_message(self, name: str) -> str:
        now = "" if name in self.unshown_values() else f" to {self._readable(name)}"
        return f"Somebody else changed this{now} while you were editing. Save again to replace it with yours."

    @property
    def opened_with(self) -> str:
        value = urlencode(self._stored_fingerprints())
        return format_html('<input type="hidden" name="{}" value="{}">', self.add_prefix(OPENED), value)

    @property
    def status(self) -> int:
        """Of the page that shows the form."""
        return 200 if not self.errors else 409 if self.conflicts else 400

    @cached_property
    def changed_data(self) -> list[str]:
        """Django takes the line ends that a browser sends for a change."""
        return [name for name in super().changed_data if self._typed(name) != self._stored(name)]

    def full_clean(self) -> None:
        if self.is_bound:
            self._merge()
        super().full_clean()
        for name in self.conflicts:
            self.add_error(name, forms.ValidationError(self.conflict_message(name), "conflict"))
        if self.conflicts:
            for field in self.fields.values():
                if isinstance(field.widget, forms.PasswordInput):
                    field.widget.render_value = True

    def _merge(self) -> None:
        opened = dict(parse_qsl(self.data.get(self.add_prefix(OPENED), "")))
        unshown, conflicts = self.unshown_values(), []
        for name, stored in self._stored_fingerprints().items():
            if opened.get(name, stored) == stored:
                continue
            typed = self._typed(name)
            if name in unshown:
                conflicts += [name] if any(typed) else []
            elif fingerprint(repr(typed)) == opened[name]:
                self._put(name, self._stored(name))
            elif fingerprint(repr(typed)) != stored:
                conflicts.append(name)
        self.conflicts = tuple(conflicts)

    def _put(self, name: str, values: list[str]) -> None:
        data = QueryDict(mutable=True)
        data.update(self.data)
        data.setlist(self.add_prefix(name), values)
        if not values:
            del data[self.add_prefix(name)]
        self.data = data

    def _typed(self, name: str) -> list[str]:
        return _as_sent(self.fields[name], self[name].data)

    def _stored(self, name: str) -> list[str]:
        field = self.fields[name]
        return _as_sent(field, field.prepare_value(self.get_initial_for_field(field, name)))

    def _stored_fingerprints(self) -> dict[str, str]:
        unshown = self.unshown_values()
        return {
            name: fingerprint(unshown[name] if name in unshown else repr(self._stored(name)))
            for name, field in self.fields.items()
            if not field.disabled
        }

    def _readable(self, name: str) -> str:
        widget, values = self.fields[name].widget, self._stored(name)
        if isinstance(widget, forms.CheckboxInput):
            return "“on”" if values else "“off”"
        labels = {str(value): str(label) for value, label in getattr(widget, "choices", ())}
        text = ", ".join(labels.get(value, value) for value in values)
        return f"“{text}”" if text else "nothing"


def _as_sent(field: forms.Field, value: Any) -> list[str]:
    """What a browser sends for a value, less the differences that mean nothing: line ends, outer spaces and order."""
    if isinstance(field.widget, forms.CheckboxInput):
        return ["on"] if value else []
    if getattr(field.widget, "allow_multiple_selected", False):
        return sorted(map(str, value or ()))
    text = "" if value is None else str(value).replace("\r\n", "\n").replace("\r", "\n")
    text = text if isinstance(field.widget, forms.Textarea) else text.replace("\n", "")
    return [text.strip() if getattr(field, "strip", True) else text]
