"""The code and commands of docs/why.md, taken from the page and run in an empty folder."""

import re
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

import harness
from harness.cli import main

GUIDE = (Path(__file__).parents[2] / "docs" / "why.md").read_text(encoding="utf-8")


def test_the_guide_goes_from_outputs_to_a_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("HARNESS_WORKDIR", raising=False)
    names, printed = {}, {}
    for language, code in re.findall(r"```(\w+)\n(.*?)```", GUIDE, re.DOTALL):
        if language == "python":
            exec(code, names)
        for line in code.splitlines() if language == "sh" else ():
            result = CliRunner().invoke(main, shlex.split(line)[1:], catch_exceptions=False)
            assert result.exit_code == 0, result.output
            printed[line.removeprefix("harness ")] = result.stdout

    las = harness.load_results().set_index("system")["LAS"]
    assert (100 * names["right"].mean()).to_dict() == pytest.approx(las.to_dict())
    assert las.max() < names["oracle"] < 100
    assert len(names["fixed"]) > 0
    assert "What changed" in printed["compare new old"]
    assert "gold has" in printed["compare new old"]
    assert re.search(r"^VERB +\d+ +100\.00", printed["report breakdown --by upos"], re.MULTILINE)
    assert "Holm" in printed["compare new old --by unseen"]
    assert r"\toprule" in printed["compare new old --by arc_length --format latex"]
    assert r"\label{tab:main}" in Path("main.tex").read_text(encoding="utf-8")
