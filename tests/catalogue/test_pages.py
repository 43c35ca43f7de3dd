import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from scheduler_insight.catalogue import layers, proposals
from scheduler_insight.catalogue.store import stored_edits
from scheduler_insight.web.catalogue.forms import RuleForm
from tests.support.catalogue import RULE, save
from tests.support.recordings import numbered
from tests.web.support import one_line

EDIT = "/catalogue/rules/yarn.exit.physical-memory/edit/"


def as_submitted(form):
    """What a browser sends for a form that nobody touched."""
    values = {field.name: field.value() for field in form if not field.field.disabled}
    return {name: str(value or "").replace("\n", "\r\n") for name, value in values.items() if value is not False}


def test_no_built_in_rule_is_changed_by_opening_and_saving_it(db):
    for entry in layers.all_entries({}).values():
        initial = proposals.described(entry, "", {})
        form = RuleForm(as_submitted(RuleForm(None, initial, {}, new=False)), initial, {}, new=False)
        assert (entry.rule.key, form.errors, form.proposed) == (entry.rule.key, {}, {})


def test_only_what_was_previewed_is_saved(lab, operator):
    fields = as_submitted(operator.get(EDIT).context["form"]) | {
        "advice": "<b>Ask us.</b>",
        "runbook": "https://wiki/x",
    }
    seal = operator.post(EDIT, fields).context["seal"]
    assert "differs from the last preview" in operator.post(EDIT, fields | {"cause": "killed", "save": seal}).text
    assert stored_edits() == {}

    assert operator.post(EDIT, fields | {"save": seal}).status_code == 302
    page = operator.get(numbered(lab, 3).get_absolute_url()).text
    assert "&lt;b&gt;Ask us.&lt;/b&gt;" in page
    assert 'href="https://wiki/x"' in page


def test_faults_show_at_their_fields_and_the_input_stays(operator):
    fields = as_submitted(operator.get(EDIT).context["form"]) | {"pattern": "(unclosed", "meaning": ""}
    reply = operator.post(EDIT, fields)
    assert (reply.status_code, set(reply.context["form"].errors)) == (400, {"pattern", "meaning"})
    assert "(unclosed</textarea>" in reply.text


def test_an_uploaded_file_is_imported_after_its_dry_run(operator):
    file = SimpleUploadedFile("a.yaml", b"format: 1\nrules:\n- {key: yarn.exit.code, enabled: false}\n")
    dry = operator.post("/catalogue/import/", {"file": file}).context
    assert stored_edits() == {}
    operator.post("/catalogue/import/", {"text": dry["form"]["text"].value(), "save": dry["seal"]})
    assert [entry.rule.key for entry in operator.get("/catalogue/?show=disabled").context["page"]] == ["yarn.exit.code"]


def test_a_viewer_browses_and_is_offered_no_edit(lab, reader):
    save(**RULE, cluster="lab")
    for path, words in [
        ("?q=scratch&cluster=lab", "Its scratch volume was full."),
        ("rules/site.scratch/?cluster=lab", "is over quota"),
        ("changes/", "olga"),
    ]:
        page = reader.get(f"/catalogue/{path}").text
        assert words in page
        assert not any(link in page for link in ("/edit/", "/revert/", "/new/", "/inbox/"))
    assert reader.get("/catalogue/rules/site.scratch/").status_code == 404


@pytest.mark.parametrize("path", ["new/", "inbox/", "import/", "changes/1/revert/", "rules/yarn.exit.code/remove/"])
def test_the_console_is_closed_to_a_viewer(reader, path):
    assert reader.post(f"/catalogue/{path}").status_code == 403


def test_the_demo_previews_and_saves_nothing(client, lab, settings):
    settings.DEMO = True
    fields = as_submitted(client.get(EDIT).context["form"]) | {"cause": "killed"}
    seal = client.post(EDIT, fields).context["seal"]
    assert "1 of 6 stored verdicts would change" in one_line(client.post(EDIT, fields | {"save": seal}))
    assert client.post("/api/v1/rules/", RULE, "application/json").status_code == 401
    assert stored_edits() == {}
