"""`harness report` from the command line. Instant stages stand in for the papers' systems."""

import json
import shlex
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

import harness as api
from ud_reports import papers
from ud_reports.figures import errors, scores
from ud_reports.papers.chorowski import VARIANTS
from ud_treebanks import conllu, demo
from ud_treebanks.sentences import words

RECIPE = """
[stages.tokenizer]
stage = "standin.py:Tokenizer"
[stages.parser]
stage = "standin.py:Parser"
"""


@pytest.fixture(scope="module")
def standin_package(tmp_path_factory):
    """A distribution of our name, with toy stages under the names of the papers' systems."""
    folder = tmp_path_factory.mktemp("standins")
    package, metadata = folder / "standin_recipes", folder / "ud_harness-0.dist-info"
    package.mkdir()
    (package / "__init__.py").touch()
    shutil.copy(Path(__file__).with_name("standin.py"), package)
    for name in ["treestack", "kirnap17", *VARIANTS.values()]:
        (package / f"{name}.toml").write_text(RECIPE)
    metadata.mkdir()
    (metadata / "METADATA").write_text(f"Name: ud-harness\nVersion: {version('ud-harness')}\n")
    (metadata / "entry_points.txt").write_text("[ud_harness.systems]\ntoys = standin_recipes\n")
    return folder


@pytest.fixture
def standins(standin_package, monkeypatch):
    monkeypatch.syspath_prepend(standin_package)


def tables(harness, *arguments):
    return json.loads(harness("report", *arguments, "--format", "json").stdout)


def test_every_name_is_listed(harness):
    [listing] = tables(harness, "--list")
    kinds = {row["name"]: row["kind"] for row in listing["rows"]}
    assert {*papers.TABLES, *scores.FIGURES, *errors.FIGURES, "chorowski2016-figure3"} < set(kinds)
    assert [kinds[name] for name in ("table", "relations", "differences")] == [
        "table",
        "table or figure",
        "figure",
    ]


def test_a_notebook_gets_a_frame_text_or_figures():
    asked = {"bundled": True, "systems": "udpipe", "treebanks": "hu_szeged", "input": "raw"}
    frame = api.report("comparison", metrics="uas", **asked)
    assert frame["metric"].tolist() == ["UAS"]
    assert f"{frame['measured udpipe'].item():.2f}" in api.report(
        "table", metrics="uas", format="latex", **asked
    )
    assert api.report("heat-map", **asked)["heat-map"].axes


def test_a_figures_numbers_are_those_of_its_runs():
    asked = {"bundled": True, "systems": "biaffine", "treebanks": "hu_szeged", "input": "raw"}
    asked["release"] = "2.2"
    [run] = api.load_results(**asked).itertuples()
    heat_map, times, curves = (
        api.report(name, format="frame", **asked)
        for name in ("heat-map", "cpu-time", "learning-curves")
    )
    assert heat_map["LAS"][0] == times["LAS"].item() == run.LAS
    assert heat_map["system"][1:].str.contains("published").all()
    assert times["training min"].item() == pytest.approx(run.training_seconds / 60)
    [line] = api.report("learning-curves", **asked)["learning-curves"].axes[0].lines
    assert curves["held-out score"].tolist() == list(line.get_ydata())


def test_a_repeated_training_file_is_no_other_treebank():
    table = api.report("table", bundled=True, treebanks="bxr_bdt", input="raw")
    assert table["treebank"].tolist() == ["bxr_bdt"]


def test_a_release_without_published_figures_names_the_nearest(harness):
    harness("report", "--release", "2.14", "-o", "report.html")
    assert "UD 2.12 and 2.15" in Path("report.html").read_text(encoding="utf-8")
    [board] = tables(
        harness, "leaderboard", "--release", "2.12", "--metric", "las", "--input", "raw"
    )
    assert [row["system"] for row in board["rows"]] == ["UDPipe 2", "Stanza 1.5.1"]


def test_reports_do_not_import_the_scheduler():
    code = (
        "import sys, harness\n"
        "harness.report('comparison', bundled=True, treebanks='hu_szeged')\n"
        "assert not {'harness.execution.scheduler', 'matplotlib', 'torch'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("bundled", [[], ["--bundled"]])
def test_all_tables_fit_a_terminal_and_write_nothing(harness, bundled):
    lines = harness("report", *bundled).stdout.splitlines()
    assert sum("Table " in line and "et al." in line for line in lines) >= len(papers.TABLES)
    assert all(len(line) <= 100 or line.startswith("  harness") for line in lines)
    assert not Path("harness-work").exists()


@pytest.mark.parametrize("name", list(papers.TABLES))
def test_the_commands_and_run_each_fill_a_table_on_the_demo(harness, standins, inline, name):
    [before] = tables(harness, name, "--release", "demo", "--workdir", "by hand")
    for command in before["commands"]:
        harness(*shlex.split(command)[1:])
    by_hand = tables(harness, name, "--release", "demo", "--workdir", "by hand")
    [after] = tables(harness, name, "--release", "demo", "--run")
    assert by_hand == [after]
    assert not after["commands"]
    assert "missing" not in json.dumps(after["rows"])
    assert not any(column.startswith("published") for column in after["rows"][0])


def test_run_goes_through_the_scheduler_and_fails_with_its_jobs(harness, standins, tmp_path):
    [table] = tables(harness, "kirnap2018-table4", "--release", "demo", "--run")
    [result] = json.loads(harness("results", "--format", "json").stdout)
    assert table["rows"][0]["measured parent"] == "demo_big"
    assert table["rows"][0]["measured LAS"] == result["LAS"]

    (tmp_path / "empty").mkdir()
    conllu.write(tmp_path / "empty" / "test.conllu", demo.gold("demo_big", "test"))
    outcome = harness("report", "kirnap2018-table4", "--treebank", "empty", "--run", status=1)
    assert "treestack failed on empty" in outcome.stdout


def test_the_real_recipes_accept_every_command(harness):
    commands = [command for table in tables(harness) for command in table["commands"]]
    runs = [shlex.split(command)[1:] for command in commands if " run-all " in command]
    assert len(runs) >= 6
    for arguments in runs:
        if "all" not in arguments:  # The other commands have its options, on fewer treebanks.
            assert "Plan" in harness(*arguments, "--dry-run").stdout


def test_table_1_counts_all_three_sets(harness):
    [table] = tables(harness, "chorowski2016-table1", "--release", "demo")
    sentences = [s for split in ("train", "dev", "test") for s in demo.gold("demo_big", split)]
    assert table["rows"] == [
        {
            "treebank": "demo_big",
            "measured tokens": sum(len(words(sentence)) for sentence in sentences),
            "measured sentences": 230,
        }
    ]


def test_another_treebank_replaces_the_papers(harness):
    [table] = tables(harness, "chorowski2016-table2", "--treebank", "hu_szeged")
    assert [row["system"] for row in table["rows"]] == list(VARIANTS.values())
    assert "release:2.2" in table["signature"]


def test_figures_1_and_3_of_any_sentence(harness, standins, inline):
    demo_svg = ["--release", "demo", "--format", "svg"]
    error = harness("report", "chorowski2016-figure3", *demo_svg, status=1).stderr
    assert "harness run-all --system pointer --release demo --treebank demo_big" in error

    third = demo.gold("demo_big", "test")[2]
    gold = harness("report", "chorowski2016-figure1", *demo_svg, "--sentence", "3").stdout
    assert all(f">{word[c]}<" in gold for word in words(third) for c in ("form", "deprel"))

    sentence = ["--sentence", "It costs $5 or $6 <b>"]
    for name in ("chorowski2016-figure3", "chorowski2016-figure1"):
        svg = harness("report", name, *demo_svg, *sentence, "--run").stdout
        assert all(text in svg for text in (">$5<", ">&lt;b&gt;<", "By pointer"))

    numbers = api.report("chorowski2016-figure3", release="demo", sentence="a b c", format="frame")
    assert numbers["head form"].tolist() == ["(root)", "a", "b", "c"] * 3

    conllu.write(Path("mine.conllu"), [third])
    printed = harness("report", "chorowski2016-figure1", "--file", "mine.conllu").stdout
    assert Path(printed.strip()).read_bytes().startswith(b"%PDF")


def test_the_format_follows_the_name_of_the_output(harness):
    harness("report", "leaderboard", "--metric", "upos", "--treebank", "pud", "-o", "new/upos.tex")
    assert "Leaderboard, UPOS: 5 of the 82" in Path("new/upos.tex").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("kirnap2018-tabel2", 2, "Did you mean kirnap2018-table2?"),
        ("kirnap2018-table2 --bundled --run", 2, "cannot go with --bundled"),
        ("kirnap2018-table2 --format pdf", 2, "A table's --format"),
        ("kirnap2018-table2 --system udpipe", 2, "cannot honour --system"),
        ("kirnap2018-table2 --treebank hu_seged", 1, "did you mean hu_szeged?"),
        ("leaderboard --run", 2, "cannot honour --run"),
        ("leaderboard --metric LSA", 2, "The choices are"),
        ("leaderboard --system nobody", 1, "nobody has no results"),
        ("leaderboard --output .", 2, "is a folder"),
        ("comparison", 1, "No such result"),
        ("comparison --baseline a", 2, "cannot honour --baseline"),
        ("table --baseline a --bundled", 2, "needs the predictions"),
        ("relations --format csv --bundled", 2, "cannot honour --bundled"),
        ("kirnap2018-table2 --split dev", 2, "test scores only"),
        ("leaderboard --treebank hu_seged", 1, "did you mean hu_szeged?"),
        ("leaderboard --release 2.14", 1, "UD 2.12 and 2.15"),
        ("leaderboard --task conl18", 1, "did you mean conll18?"),
        ("--release foo", 1, "foo"),
        ("heat-map", 1, "No such result"),
        ("differences --format csv", 2, "is a figure"),
        ("chorowski2016-figure1 --release demo --sentence 41", 1, "a number up to 40"),
    ],
)
def test_wrong_requests_say_what_is_wrong(harness, arguments, status, message):
    assert message in harness("report", *arguments.split(), status=status).stderr
