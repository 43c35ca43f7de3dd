import pytest

from scheduler_insight.accounts.models import Role
from scheduler_insight.accounts.users import add_user
from scheduler_insight.catalogue.store import stored_edits
from tests.support.catalogue import RULE, catch_up, save
from tests.support.recordings import numbered

RULES = "/api/v1/rules/"
JSON = "application/json"


def test_a_rule_is_previewed_added_edited_and_reverted(lab, operator):
    dry = operator.post(f"{RULES}?dry_run=true", RULE, JSON).json()
    assert (dry["change"], dry["preview"]["changed"], stored_edits()) == (None, 2, {})
    assert operator.post(RULES, RULE, JSON).status_code == 201
    assert list(operator.post(RULES, RULE, JSON).json()) == ["key"]

    edited = operator.patch(f"{RULES}site.scratch/?cluster=lab", {"advice": "Clean up."}, JSON).json()
    catch_up()
    app = operator.get(f"/api/v1/clusters/lab/applications/{numbered(lab, 2).scheduler_id}/").json()
    assert (app["verdict"]["advice"], app["readings"][0]["cause"]) == ("Clean up.", "disk-limit")
    assert operator.get(f"{RULES}site.scratch/").json()["advice"] == ""
    newest = operator.get(f"{RULES}changes/").json()["results"][0]
    assert (newest["author"], newest["rules"][0]["fields"]) == (
        "olga",
        [{"field": "advice", "before": None, "after": "Clean up."}],
    )

    operator.post(f"{RULES}changes/{edited['change']}/revert/")
    operator.delete(f"{RULES}site.scratch/")
    assert stored_edits() == {}
    assert operator.get(f"{RULES}reclassification/").json()["results"][0]["finished"] is False
    assert operator.get(f"{RULES}inbox/").json()["templates"][0]["count"] == 2


def test_a_rule_sent_back_as_it_came_is_no_edit(operator):
    address = f"{RULES}yarn.am-limit.queue/"
    assert operator.patch(address, operator.get(address).json(), JSON).json()["change"] is None


def test_export_and_import(operator):
    save(**RULE)
    file = operator.get(f"{RULES}export/", HTTP_ACCEPT="application/yaml").content
    bad = operator.post(f"{RULES}import/", file.replace(b"disk-limit", b"disk"), "application/yaml")
    assert (bad.status_code, bad.json()[0][:14]) == (400, "Line 6: cause:")
    operator.post(f"{RULES}import/", file.replace(b"disk-limit", b"killed"), "application/yaml")
    assert operator.get(f"{RULES}site.scratch/").json()["cause"] == "killed"


@pytest.mark.parametrize(("query", "body"), [("?dryrun=true", RULE), ("", [RULE]), ("", RULE | {"exit_codes": "x"})])
def test_a_bad_request_saves_nothing(operator, query, body):
    assert (operator.post(RULES + query, body, JSON).status_code, stored_edits()) == (400, {})


def test_a_viewer_may_search_and_may_not_change(api):
    found = api.get(RULES, {"q": "failed 28", "show": "codes"}).json()["results"]
    assert [rule["key"] for rule in found] == ["gridengine.failed.28"]
    assert api.get(RULES, {"cause": "gremlins"}).status_code == 400
    refused = [
        api.post(RULES, RULE, JSON),
        api.patch(f"{RULES}yarn.exit.code/", {"enabled": False}, JSON),
        api.delete(f"{RULES}yarn.exit.code/"),
        api.post(f"{RULES}import/", "", "application/yaml"),
        api.post(f"{RULES}changes/1/revert/"),
        api.get(f"{RULES}inbox/"),
    ]
    assert {reply.status_code for reply in refused} == {403}


def test_nobody_may_read_without_signing_in(client, db):
    paths = ("", "export/", "changes/", "inbox/", "reclassification/", "yarn.exit.code/")
    assert {client.get(RULES + path).status_code for path in paths} == {401}
    assert client.post("/api/v1/explain/", {"text": ""}, JSON).status_code == 401


def test_a_plain_user_browses_and_searches_rules_without_their_local_examples(lab, operator):
    operator.post(RULES, {**RULE, "examples": [f"{RULE['examples'][0]} of zebedee"]}, JSON)
    one = (f"{RULES}site.scratch/", "/catalogue/rules/site.scratch/")

    def found(words):
        pages = (f"{RULES}?q={words}", f"/catalogue/?q={words}")
        return {"site.scratch" in operator.get(page).text for page in pages}

    assert ({"zebedee" in operator.get(page).text for page in one}, found("zebedee")) == ({True}, {True})
    operator.force_login(add_user("una", Role.USER, None))
    assert {operator.get(page).status_code for page in one} == {200}
    assert ({"zebedee" in operator.get(page).text for page in one}, found("zebedee")) == ({False}, {False})
    assert found("scratch") == {True}
