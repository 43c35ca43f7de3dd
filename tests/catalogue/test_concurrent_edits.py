import pytest

from scheduler_insight.api.catalogue import common
from scheduler_insight.catalogue import layers, proposals, store
from tests.support.catalogue import RULE, save
from tests.support.edits import covers, form_in

EDIT = "/catalogue/rules/site.scratch/edit/"
ONE = "/api/v1/rules/site.scratch/"
JSON = "application/json"
FILE = "format: 1\nrules:\n- {key: yarn.exit.code, advice: From the file.}\n"


@pytest.fixture
def opened(operator):
    save(**RULE)
    return form_in(operator.get(EDIT).text)


def stored(key="site.scratch"):
    return layers.all_entries(store.stored_edits())[key].rule


def preview_and_save(client, url, typed, having="opened_with"):
    page = client.post(url, typed)
    return client.post(url, form_in(page.text, having) | {"save": page.context["seal"]})


@covers("rule-edit")
def test_edits_of_different_fields_are_both_kept(operator, opened):
    preview_and_save(operator, EDIT, opened | {"runbook": "https://wiki/x", "retry_helps": "on"})
    preview_and_save(operator, EDIT, opened | {"next_step": "Clean up."})
    assert (stored().runbook, stored().retry_helps, stored().next_step) == ("https://wiki/x", True, "Clean up.")


def test_an_edit_between_preview_and_save_is_kept(operator, opened):
    page = operator.post(EDIT, opened | {"next_step": "Clean up."})
    save(**RULE, runbook="https://wiki/x")
    again = operator.post(EDIT, form_in(page.text) | {"save": page.context["seal"]})
    operator.post(EDIT, form_in(again.text) | {"save": again.context["seal"]})
    assert (stored().runbook, stored().next_step) == ("https://wiki/x", "Clean up.")


def test_edits_of_one_field_conflict_and_the_input_stays(operator, opened):
    save(**RULE, advice="Theirs.")
    page = operator.post(EDIT, opened | {"advice": "Mine."})
    assert (page.status_code, form_in(page.text)["advice"], stored().advice) == (409, "Mine.", "Theirs.")
    assert "“Theirs.”" in page.text
    preview_and_save(operator, EDIT, form_in(page.text))
    assert stored().advice == "Mine."


def test_what_was_typed_into_a_removed_rule_can_be_added_again(operator, opened):
    operator.delete(ONE)
    page = operator.post(EDIT, opened | {"advice": "Mine."})
    assert (page.status_code, store.stored_edits()) == (409, {})
    assert 'action="/catalogue/new/?scheduler=yarn"' in page.text
    preview_and_save(operator, "/catalogue/new/?scheduler=yarn", form_in(page.text, "key"), "key")
    assert (stored().advice, stored().pattern) == ("Mine.", RULE["pattern"])


@covers("rule-add", "api:rules")
def test_a_key_that_was_taken_meanwhile_is_refused(operator):
    typed = form_in(operator.get("/catalogue/new/").text, "key") | {
        "key": "site.scratch",
        "exit_codes": "3",
        "meaning": "Mine.",
    }
    seal = operator.post("/catalogue/new/", typed).context["seal"]
    save(**RULE)
    page = operator.post("/catalogue/new/", typed | {"save": seal})
    assert (page.status_code, form_in(page.text, "key")["meaning"]) == (400, "Mine.")
    assert operator.post("/api/v1/rules/", RULE | {"meaning": "Mine."}, JSON).status_code == 400
    assert stored().meaning == RULE["meaning"]


@covers("rule-remove", "rule-import")
@pytest.mark.parametrize("url", ["/catalogue/rules/yarn.exit.code/remove/", "/catalogue/import/"])
def test_a_rule_that_changed_after_the_preview_is_previewed_again(operator, url):
    save(key="yarn.exit.code", advice="First.")
    seal = operator.post(url, {"text": FILE}).context["seal"]
    save(key="yarn.exit.code", advice="Second.")
    page = operator.post(url, {"text": FILE, "save": seal}).text
    assert "differs from the last preview" in page
    assert stored("yarn.exit.code").advice == "Second." and "Second." in page


@covers("rule-revert", "api:rule-revert")
def test_a_revert_does_not_undo_a_later_edit(operator):
    change = save(**RULE)
    seal = operator.get(url := f"/catalogue/changes/{change.pk}/revert/").context["seal"]
    save(**RULE, advice="Later.")
    assert operator.post(url, {"save": seal}).status_code == 409
    assert operator.post(f"/api/v1/rules/changes/{change.pk}/revert/").status_code == 400
    assert stored().advice == "Later."


@covers("api:rule")
def test_a_stale_etag_saves_and_removes_nothing(operator, opened):
    first = {"If-Match": operator.get(ONE)["ETag"]}
    saved = operator.patch(ONE, {"advice": "Theirs."}, JSON, headers=first)
    assert operator.patch(ONE, {"advice": "Mine."}, JSON, headers=first).status_code == 412
    assert operator.delete(ONE, headers=first).status_code == 412
    assert (stored().advice, saved["ETag"]) == ("Theirs.", operator.get(ONE)["ETag"])


def test_a_write_that_is_overtaken_during_its_preview_is_a_conflict(operator, opened, monkeypatch):
    def overtaken(old, *rest, preview=common.preview):
        store.save(old, proposals.propose_one(RULE | {"advice": "Theirs."}, old), "omar", "Edited")
        return preview(old, *rest)

    monkeypatch.setattr(common, "preview", overtaken)
    assert operator.patch(ONE, {"next_step": "Mine."}, JSON).status_code == 409
    assert (stored().advice, stored().next_step) == ("Theirs.", "")


@covers("api:rule-import")
def test_an_import_with_the_etag_of_an_older_export_is_refused(operator):
    def post(export):
        return operator.post("/api/v1/rules/import/", FILE, "application/yaml", headers={"If-Match": export["ETag"]})

    older = operator.get("/api/v1/rules/export/")
    save(key="yarn.exit.code", advice="Theirs.")
    assert (post(older).status_code, stored("yarn.exit.code").advice) == (412, "Theirs.")
    assert post(operator.get("/api/v1/rules/export/")).status_code == 200
