"""Whatever is exported imports, as the same catalogue."""

import random
from contextlib import suppress

import pytest
from django.core.exceptions import ValidationError
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError

from scheduler_insight.catalogue import layers, proposals, store, transfer
from scheduler_insight.catalogue.layers import Edit
from scheduler_insight.catalogue.models import Change, LocalRule
from scheduler_insight.catalogue.preview import preview
from scheduler_insight.clusters.models import Cluster
from tests.support.catalogue import RULE, save
from tests.support.edits import form_in

LOCAL = ["site.a", "site.bb", "site.c", "yarn.mine"]
KEYS = [*LOCAL, "yarn.exit.code", "yarn.kill.user"]
SCOPES = ["", "", "east", "west"]
WORDS = ["no", "null", "007", "", " a: b ", "# x", "one\ntwo\n", "- é\u2028\x85\t'\"", "[*x]"]
EDITS = [
    lambda draw: {"advice": draw(WORDS), "facts": {draw(["no", "team"]): draw(WORDS)}},
    lambda draw: {"enabled": draw([True, False])},
    lambda draw: {"before": draw([*KEYS, ""])},
    lambda draw: {"before": draw(KEYS)},
    lambda draw: {"summary": "{path} is full."},
    lambda draw: {"pattern": "quota", "summary": "", "examples": ["quota"]},
    lambda draw: {"pattern": "", "summary": "", "exit_codes": draw([[3], [-100]])},
    lambda draw: {"exit_codes": [], "pattern": "over", "summary": "", "examples": ["over"]},
]
# As the first release wrote it after site.a was removed.
OLD_EXPORT = b"""\
format: 1
rules:
- key: site.bb
  scheduler: yarn
  before: site.a
  family: exit
  cause: other
  exit_codes:
  - 42
  meaning: It exited with 42.
"""
FOR_TWO_SITES = b"""\
format: 1
rules:
- {key: yarn.exit.code, scheduler: yarn, advice: Everywhere.}
- {key: yarn.exit.code, scheduler: yarn, cluster: staging, advice: On staging.}
- {key: yarn.kill.user, scheduler: yarn, cluster: old, enabled: false}
"""


@pytest.fixture
def clusters(db):
    return [Cluster.objects.create(name=name, kind="yarn", paused=True) for name in ("east", "west")]


def told(edits):
    return {
        scope: [(entry.rule, entry.enabled) for entry in layers.entries("yarn", edits, scope).values()]
        for scope in SCOPES
    }


def changed_at_random(draw, edits):
    key, scope = draw(KEYS), draw(SCOPES)
    entry, action = layers.entry_of("yarn", key, edits, scope), draw(["edit"] * 4 + ["remove", "revert"])
    if not entry:
        return proposals.propose_one(
            {**RULE, "key": key, "cluster": scope, "before": draw(["", *KEYS])}, edits, new=True
        )
    if action == "edit":
        return proposals.propose_one(proposals.described(entry, scope, edits) | draw(EDITS)(draw), edits)
    if action == "revert":
        return store.reverted(draw(Change.objects.order_by("pk")), edits) if edits else edits
    after = proposals.without(key, scope, edits)
    if not entry.built_in and not layers.entry_of("yarn", key, after, scope):
        others = [[name for name in layers.entries("yarn", each, scope) if name != key] for each in (edits, after)]
        assert others[0] == others[1]
    return after


@pytest.mark.parametrize("seed", range(8))
def test_after_any_changes_an_export_imports_here_and_elsewhere(clusters, seed):
    draw, edits = random.Random(seed).choice, {}
    for step in range(60):
        with suppress(ValidationError):
            store.save(edits, changed_at_random(draw, edits), "olga", "Changed")
        edits = store.stored_edits()
        assert layers.in_force(edits) == edits
        if step % 6 == 5:
            file = transfer.export(edits, whole=step == 59 and seed == 0).encode()
            assert told(transfer.imported(file, {})) == told(transfer.imported(file, edits)) == told(edits)
    assert Change.objects.count() > 15


def test_an_old_export_that_names_a_removed_rule_imports_with_a_warning(db):
    warnings = []
    edits = transfer.imported(OLD_EXPORT, {}, warn=warnings.append)
    assert next(iter(layers.entries("yarn", edits))) == "site.bb"
    assert warnings == ["Line 3: there is no rule site.a, so site.bb is not put before it."]


def test_a_rule_that_was_stored_before_a_removed_one_can_be_edited_and_exported(operator):
    fields = {"family": "exit", "cause": "other", "exit_codes": [42], "meaning": "42."}
    store.save({}, {("", "site.bb"): Edit(scheduler="yarn", fields=fields, before="site.a")}, "olga", "Added")
    assert "before" not in transfer.export(store.stored_edits())
    assert operator.patch("/api/v1/rules/site.bb/", {"advice": "Ask."}, "application/json").status_code == 200


def test_a_clusters_edit_goes_with_its_rule_and_returns_with_it(clusters, operator):
    save(**RULE)
    save(key="site.scratch", cluster="east", advice="Ask.")
    before = store.stored_edits()
    removal = operator.delete("/api/v1/rules/site.scratch/").json()
    assert [rule["cluster"] for rule in removal["preview"]["rules"]] == ["", "east"]
    assert store.stored_edits() == {}
    operator.post(f"/api/v1/rules/changes/{removal['change']}/revert/")
    assert store.stored_edits() == before


def test_an_edit_that_was_left_behind_is_not_counted(clusters, operator):
    LocalRule.objects.create(cluster="east", key="site.gone", edit={"scheduler": "yarn", "fields": {"advice": "Ask."}})
    assert dict(operator.get("/catalogue/").context["scopes"]) == {"east": 0, "west": 0}


def test_an_edit_that_spoils_a_clusters_version_says_so(clusters):
    save(**RULE)
    save(key="site.scratch", cluster="east", summary="{path} is full.")
    edits = store.stored_edits()
    spoilt = proposals.propose_one({**RULE, "pattern": "quota", "summary": ""}, edits)
    assert preview(edits, spoilt).warnings[0].startswith("site.scratch for east needs mending. summary: {path}")


def assert_staging_became_east():
    assert {place: edit.fields for place, edit in store.stored_edits().items()} == {
        ("", "yarn.exit.code"): {"advice": "Everywhere."},
        ("east", "yarn.exit.code"): {"advice": "On staging."},
    }


def test_the_command_skips_or_renames_missing_clusters(clusters, command, tmp_path):
    (file := tmp_path / "rules.yaml").write_bytes(FOR_TWO_SITES)
    with pytest.raises(CommandError, match=r"Line 4: .* staging\. Line 5: .* old\. .*--skip-cluster"):
        command("rules", "import", file)
    command("rules", "import", file, "--skip-cluster", "old", "--rename-cluster", "staging=east")
    assert_staging_became_east()


def test_the_api_skips_or_renames_missing_clusters(clusters, operator):
    def post(query):
        return operator.post(f"/api/v1/rules/import/?{query}", FOR_TWO_SITES, "application/yaml")

    assert "skip_cluster=NAME" in post("skip_cluster=old").json()[-1]
    assert "OLD=NEW" in post("rename_cluster=old").json()[0]
    assert post("skip_cluster=old&rename_cluster=staging=east").json()["preview"]["warnings"] == [
        "Left out: 1 rule for old."
    ]
    assert_staging_became_east()


def test_the_page_offers_to_skip_or_rename_missing_clusters(clusters, operator):
    page = operator.post("/catalogue/import/", {"file": SimpleUploadedFile("a.yaml", FOR_TWO_SITES)})
    assert "Left out: 1 rule for staging." in page.text
    typed = form_in(page.text, "text") | {"cluster-staging": "east"}
    seal = operator.post("/catalogue/import/", typed).context["seal"]
    assert operator.post("/catalogue/import/", typed | {"save": seal}).status_code == 302
    assert_staging_became_east()
