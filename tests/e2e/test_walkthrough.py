"""The manual's strip in a vice, followed as it is written."""

import re
import textwrap
from pathlib import Path

from click.testing import CliRunner

from modeshift.cli import main

PAGE = (Path(__file__).parents[2] / "docs/strip.md").read_text(encoding="utf-8")


def test_the_commands_print_what_the_page_quotes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, table in re.findall(r"`(\w+\.csv)`:\n\n((?:    .+\n)+)", PAGE):
        Path(name).write_text(textwrap.dedent(table))
    printed = []
    for command in re.findall(r"(?m)^    modeshift (.+)", PAGE):
        result = CliRunner().invoke(main, command, catch_exceptions=False)
        assert result.exit_code == 0, result.stderr
        printed += result.stdout.split()
    quotes = re.findall(r"(?m)^> (.+)", PAGE)
    assert quotes and [quote for quote in quotes if quote not in " ".join(printed)] == []
    assert "216 mm" in Path("strip.html").read_text(encoding="utf-8")
