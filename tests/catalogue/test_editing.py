import pytest
from django.core.exceptions import ValidationError
from msgspec.structs import replace

from scheduler_insight.catalogue import layers, proposals, reclassify, store
from scheduler_insight.catalogue.inbox import inbox
from scheduler_insight.catalogue.preview import preview
from scheduler_insight.catalogue.queries import catalogue_for
from scheduler_insight.worker import schedule
from scheduler_insight.worker.reclassify import behind
from tests.support.catalogue import RULE, catch_up, cluster_with_unknown_failures, frame_with_unknown_failures, save
from tests.support.jobs import runs_of, spans_of
from tests.support.recordings import YARN, numbered, poll_frame, with_app

MEMORY = "yarn.exit.physical-memory"


@pytest.mark.parametrize(
    ("wrong", "field", "words"),
    [
        ({"pattern": "(?<=a)b"}, "pattern", "not a valid RE2"),
        ({"captures": ["("]}, "captures", "not a valid RE2"),
        ({"pattern": "(?P<path>.*)"}, "pattern", "match everything"),
        ({"pattern": "", "summary": ""}, "pattern", "match everything"),
        ({"summary": "{volume} was full."}, "summary", "{volume} is not a known fact"),
        ({"examples": ["something else"]}, "examples", "does not match"),
        ({"examples": []}, "examples", "at least one"),
        ({"when": ["size > 3"]}, "when", "size is not a known fact"),
        ({"when": ["exit_code is 3"]}, "when", "not a test"),
        ({"runbook": "javascript:alert(1)"}, "runbook", "https://"),
        ({"cause": "gremlins"}, "cause", "never-fits"),
        ({"family": "status"}, "family", "no such texts"),
        ({"key": "export"}, "key", "one dot"),
        ({"cluster": "nowhere"}, "cluster", "no YARN cluster"),
        ({"before": "mesos.state.lost"}, "before", "no other YARN rule"),
        ({"meaning": "a\0b"}, "meaning", "not text"),
        ({"patern": "x"}, "patern", "Unknown field"),
    ],
)
def test_a_fault_is_reported_at_its_field(db, wrong, field, words):
    with pytest.raises(ValidationError) as raised:
        proposals.propose_one(RULE | wrong, {})
    assert list(raised.value.message_dict) == [field]
    assert words in raised.value.message_dict[field][0]


def test_an_upgrade_refreshes_a_built_in_rule_and_keeps_the_local_edit(db, monkeypatch):
    save(key=MEMORY, advice="Ask the platform team.", runbook="http://wiki/memory")
    upgraded = tuple(replace(rule, meaning="New words.") for rule in YARN.texts.rules)
    monkeypatch.setitem(YARN.texts.__dict__, "rules", upgraded)
    rule = layers.entries("yarn", store.stored_edits())[MEMORY].rule
    assert (rule.meaning, rule.advice) == ("New words.", "Ask the platform team.")

    monkeypatch.setitem(YARN.texts.__dict__, "rules", upgraded[:3])
    assert len(layers.entries("yarn", store.stored_edits())) == 3


def test_a_local_rule_is_tried_first_unless_it_is_moved(db):
    save(**RULE)
    assert next(iter(layers.entries("yarn", store.stored_edits()))) == "site.scratch"
    save(**RULE, before=MEMORY)
    save(key=MEMORY, before="site.scratch")
    order = list(layers.entries("yarn", store.stored_edits()))
    assert order.index("site.scratch") == order.index(MEMORY) + 1 > 1


def test_an_edit_for_one_cluster_leaves_the_others_alone(lab):
    other = cluster_with_unknown_failures("other")
    save(**RULE)
    save(key="site.scratch", cluster="other", enabled=False)
    catch_up()
    assert (numbered(lab, 2).cause, numbered(other, 2).cause) == ("disk-limit", "other")


def test_a_preview_shows_ended_and_live_verdicts_and_saves_nothing(lab):
    edits = proposals.propose({"key": "yarn.am-limit.queue", "enabled": False}, proposals.propose(RULE, {}))
    foreseen = preview({}, edits)
    assert [(shift.id[-1], shift.before.rule, shift.after.rule) for shift in foreseen.verdicts] == [
        ("2", None, "site.scratch"),
        ("4", None, "site.scratch"),
        ("6", "yarn.am-limit.queue", None),
    ]
    assert (foreseen.examined, store.stored_edits(), numbered(lab, 2).cause) == (6, {}, "other")


def test_a_preview_warns_of_a_rule_that_another_shadows(db):
    edits = proposals.propose(RULE | {"key": "site.later"}, proposals.propose(RULE, {}))
    assert preview({}, edits).warnings == [
        "site.later is tried first and takes an example of site.scratch. Move one of them."
    ]


def test_reclassifying_adds_a_reading_and_leaves_the_past_as_it_was_told(lab, monkeypatch):
    monkeypatch.setattr(reclassify, "BATCH", 4)
    before = numbered(lab, 2)
    save(**RULE)
    assert reclassify.advance("lab")
    assert [(run.done, run.total, run.finished) for run in reclassify.progress()] == [(4, 6, False)]
    catch_up()

    app = numbered(lab, 2)
    assert (app.cause, app.verdict.summary) == ("disk-limit", "/scratch/2 was full.")
    assert (app.diagnostics, app.stored.app, app.since) == (before.diagnostics, before.stored.app, before.since)
    assert [span.cause for span in spans_of(app)] == ["other"]
    assert [(r.rule, r.catalogue_version) for r in app.stored.readings] == [
        ("site.scratch", catalogue_for(lab).version)
    ]
    assert ([run.changed for run in reclassify.progress()], behind()) == ([2], [])

    poll_frame(lab, frame_with_unknown_failures())
    assert (numbered(lab, 2).cause, len(spans_of(numbered(lab, 2)))) == ("disk-limit", 1)


def test_runs_are_read_again_too(lab):
    save(key=MEMORY, cause="killed")
    catch_up()
    assert runs_of(numbered(lab, 3))[0].exit.cause == "killed"


def test_reclassifying_waits_for_a_poll_that_began_before_the_change(lab, monkeypatch):
    during = []
    monkeypatch.setattr(schedule, "poll_now", lambda cluster, fence: save(**RULE) and during.append(behind()))
    type(lab).objects.update(paused=False)
    schedule.poll_if_due(lab.pk)
    assert (during, behind()) == ([[]], ["lab"])


def test_a_local_rule_cannot_match_what_the_job_itself_wrote(lab):
    save(**RULE | {"family": "declared"})
    poll_frame(
        lab,
        with_app(
            frame_with_unknown_failures(), 5, state="FINISHED", finalStatus="FAILED", diagnostics=RULE["examples"][0]
        ),
    )
    assert numbered(lab, 5).cause == "application-error"


def test_a_revert_refuses_to_undo_a_later_change(db):
    first, second = save(**RULE), save(**RULE | {"cause": "killed"})
    edits = store.stored_edits()
    with pytest.raises(ValidationError, match="changed since"):
        store.reverted(first, edits)
    assert store.reverted(first, store.reverted(second, edits)) == {}


def test_a_save_that_was_overtaken_changes_nothing(db):
    mine = proposals.propose(RULE, proposals.propose({"key": MEMORY, "advice": "Mine."}, {}))
    save(key=MEMORY, advice="Theirs.")
    with pytest.raises(ValidationError, match="changed since"):
        store.save({}, mine, "olga", "Edited")
    assert [edit.fields for edit in store.stored_edits().values()] == [{"advice": "Theirs."}]


def test_the_inbox_folds_like_messages_and_drafts_a_rule_that_takes_them(lab):
    found = inbox({})
    [template] = found.templates
    assert (template.template, template.count) == ("Site policy stopped job <*> scratch volume <*> is over quota", 2)
    assert found.matched == found.messages - 2 > 0
    after = inbox(proposals.propose_one(template.draft | {"meaning": "Full."}, {}, new=True))
    assert (after.templates, after.coverage) == ([], 100)
