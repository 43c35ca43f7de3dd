"""What keeps the source readable, beyond what ruff, djhtml and import-linter check."""

from pathlib import Path

TEMPLATES = sorted((Path(__file__).parent.parent / "templates").rglob("*.html"))
LONGEST_LINE = 160


def test_no_line_of_a_template_is_too_long_to_read():
    lines = [(file.name, line) for file in TEMPLATES for line in file.read_text().splitlines()]
    assert lines and [(name, line) for name, line in lines if len(line) > LONGEST_LINE] == []
