"""The merging that all forms share, and the API's If-Match."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from django import forms
from django.contrib.auth.models import User
from django.db import connection
from django.http import QueryDict
from django.utils.http import urlencode

from scheduler_insight.api.etags import Stale, check_if_match, etag
from scheduler_insight.conflicts import MergingForm, locked
from tests.support.edits import form_in

FIRST = {"name": "a", "text": "one\ntwo", "count": 1, "kind": "x", "tags": ["y", "x"], "on": True, "secret": "s1"}
THEIRS = {"name": "b", "text": "three\nfour", "count": 2, "kind": "y", "tags": [], "on": False, "secret": "s2"}
MINE = {"name": "c", "text": "mine", "count": "3", "kind": "z", "tags": "z", "secret": "s3"}
CHOICES = [(letter, letter.upper()) for letter in "xyz"]


class Sample(MergingForm, forms.Form):
    name = forms.CharField()
    text = forms.CharField(widget=forms.Textarea)
    count = forms.IntegerField()
    kind = forms.ChoiceField(choices=CHOICES)
    tags = forms.MultipleChoiceField(choices=CHOICES, required=False, widget=forms.CheckboxSelectMultiple)
    on = forms.BooleanField(required=False)
    secret = forms.CharField(required=False, widget=forms.PasswordInput)

    def __init__(self, stored, sent=None):
        super().__init__(sent and QueryDict(urlencode(sent, doseq=True)), initial=stored | {"secret": ""})
        self.stored = stored

    def unshown_values(self):
        return {"secret": self.stored["secret"]}


def in_browser(form):
    return form_in(f"<form>{form}{form.opened_with}</form>")


@pytest.mark.parametrize(("opened", "stored"), [(FIRST, THEIRS), (THEIRS, FIRST)])
def test_fields_that_were_left_alone_keep_the_others_values(opened, stored):
    form = Sample(stored, in_browser(Sample(opened)))
    assert (form.status, form.changed_data) == (200, [])
    assert form.cleaned_data == stored | {"tags": sorted(stored["tags"]), "secret": ""}


@pytest.mark.parametrize("name", MINE)
def test_a_field_that_both_changed_is_a_conflict_and_saving_again_wins(name):
    form = Sample(THEIRS, in_browser(Sample(FIRST)) | {name: MINE[name]})
    assert (form.status, list(form.errors)) == (409, [name])
    again = in_browser(form)
    assert again[name] == MINE[name]
    assert (Sample(THEIRS, again).status, Sample(THEIRS, again).changed_data) == (200, [name])
    assert Sample(FIRST, again).status == 409


def test_a_conflict_shows_the_others_value_unless_it_is_secret():
    form = Sample(THEIRS, in_browser(Sample(FIRST)) | MINE)
    said = {name: errors[0] for name, errors in form.errors.items()}
    assert ("to “b”" in said["name"], "to “Y”" in said["kind"], "to nothing" in said["tags"]) == (True, True, True)
    assert "s2" not in f"{form}{form.opened_with}"


def test_the_same_change_by_both_is_no_conflict():
    assert Sample(THEIRS, in_browser(Sample(FIRST)) | {"name": " b ", "on": []}).status == 200


def test_a_form_that_came_back_for_a_typing_error_still_keeps_the_others_change():
    form = Sample(FIRST | {"name": "b"}, in_browser(Sample(FIRST)) | {"count": "many"})
    assert form.status == 400
    form = Sample(FIRST | {"name": "b", "kind": "y"}, in_browser(form) | {"count": "5"})
    assert (form.status, form.changed_data) == (200, ["count"])


def test_saves_at_the_same_moment_take_turns(transactional_db, rf):
    rows = User.objects.filter(pk=User.objects.create(username="ada").pk)

    def append(letter):
        with locked(rf.post("/"), rows):
            read = rows.get().first_name
            # Without the lock, the others would read meanwhile.
            time.sleep(0.05)
            rows.update(first_name=read + letter)
        connection.close()

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(append, "abc"))
    assert sorted(rows.get().first_name) == ["a", "b", "c"]


@pytest.mark.parametrize("header", ["{}", "W/{}", '"other", {}', "*"])
def test_if_match_passes_for_the_present_state(rf, header):
    request = rf.patch("/", headers={"If-Match": header.format(etag({"a": 1, "b": 2}))})
    assert check_if_match(request, {"b": 2, "a": 1}) is None


@pytest.mark.parametrize("header", [etag({"a": 0}), "nonsense", ""], ids=["earlier", "nonsense", "empty"])
def test_if_match_refuses_any_other(rf, header):
    with pytest.raises(Stale):
        check_if_match(rf.patch("/", headers={"If-Match": header}), {"a": 1})
