import pytest
from django.core.exceptions import ValidationError
from django.core.management import CommandError

from scheduler_insight.catalogue import layers, store, transfer
from tests.support.catalogue import RULE, save
from tests.support.recordings import numbered

FILE = """\
format: 1
rules:
  - key: site.licence
    scheduler: gridengine
    family: exit
    cause: Launch-Failure
    exit_codes: 42
    retry_helps: yes
    meaning: The licence server refused it.
  - key: yarn.exit.sigkill
    advice: no
"""


def test_an_export_imports_as_the_same_catalogue(lab):
    save(**RULE, before="yarn.exit.code", facts={"team": "007", "queue": "2026"})
    save(key="yarn.exit.sigkill", enabled=False, next_step="", before="site.scratch")
    save(key="site.scratch", cluster="lab", advice='Zwölf: "quoted"\nand a second line')
    edits = store.stored_edits()
    for whole in (False, True):
        again = transfer.imported(transfer.export(edits, whole=whole).encode(), {})
        assert list(layers.all_entries(again, "lab").items()) == list(layers.all_entries(edits, "lab").items())
    assert transfer.imported(transfer.export(edits).encode(), edits) == edits


@pytest.mark.parametrize(
    "saved", [FILE.encode(), FILE.replace("\n", "\r\n").encode("utf-8-sig"), FILE.encode("utf-16")]
)
def test_values_are_read_as_they_were_typed(db, saved):
    found = layers.all_entries(transfer.imported(saved, {}))
    rule = found["site.licence"].rule
    assert (rule.exit_codes, rule.retry_helps, found["yarn.exit.sigkill"].rule.advice) == ((42,), True, "no")


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("format: 1", "format: 2", "Line 1: this release reads format 1"),
        ("format: 1\n", "", "Line 1: A catalogue has"),
        ("    family", "\tfamily", "Line 5: this is not YAML"),
        ("Launch-Failure", "licence", "Line 6: cause: Choose from"),
        ("exit_codes: 42", "exit_codes: [[42]]", "Line 7: expected a text"),
        ("exit_codes: 42", "pattern: '('", "Line 7: pattern: This is not a valid RE2"),
        ("retry_helps: yes", "cause: other", "Line 8: cause is given twice"),
        ("refused", "ref\udce9sed", "Line 9: this is not UTF-8"),
        ("yarn.exit.sigkill", "yarn.exit.sigkil", "Line 10: scheduler: .* check its key"),
        ("advice: no", "before: yarn.gone", "Line 11: before: There is no other"),
        ("advice: no", "advice: no\n  - key: yarn.exit.sigkill", "Line 12: yarn.exit.sigkill is in the file twice"),
        ("advice: no", "advice: " + "x" * transfer.MAX_BYTES, "larger than 1 MB"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_names_its_line(db, right, wrong, message):
    with pytest.raises(ValidationError, match=message):
        transfer.imported(FILE.replace(right, wrong).encode(errors="surrogateescape"), {})


def test_the_command_imports_all_or_nothing(lab, command, tmp_path):
    file = tmp_path / "rules.yaml"
    file.write_text(FILE + "    cause: none of these\n")
    with pytest.raises(CommandError, match="Line 12"):
        command("rules", "import", file)
    file.write_text(FILE + "  - key: yarn.exit.physical-memory\n    cause: killed\n")
    assert "would change 3 rules, and 1 of 6 verdicts" in command("rules", "import", file, "--dry-run")
    assert store.stored_edits() == {}

    command("rules", "import", file)
    assert command("rules", "reclassify") == "lab: 6 applications read, 1 verdict changed\n"
    assert numbered(lab, 3).cause == "killed"
    assert "key: site.licence" in command("rules", "export")
