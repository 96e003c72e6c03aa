import csv
import html
import io
import json

import pandas as pd
import pytest

from tests.reports.latex import compiled, in_a_paper, needs_latex
from ud_reports.comparison import comparison
from ud_reports.identity import with_names
from ud_reports.leaderboard import leaderboard
from ud_reports.render import FORMATS, render
from ud_reports.runs import QUICK
from ud_reports.side_by_side import side_by_side
from ud_reports.significance import Verdicts
from ud_reports.tables import MISSING, Score, Table

NAMES = ["a_b", "R&D", "<script>", "=1+1", "@x", "[x]", "50% #1 $^~{}", "a|b", r"\input", "a--b"]
ODD = Table(
    "Names like <b>&_",
    pd.DataFrame({"=name": NAMES, "LAS": [Score(1.5, 0.25, (QUICK,), 3), MISSING, *[-2.0] * 8]}),
    notes=["<i>50%</i>"],
    signature="a|b_c#1",
    commands=["harness run-all --treebank 'a b'"],
)


def test_csv_holds_no_formula_and_keeps_numbers():
    rows = list(csv.DictReader(io.StringIO(render([ODD], "csv"))))
    assert [row["'=name"] for row in rows] == [f"'{n}" if n[0] in "=@" else n for n in NAMES]
    fields = ("LAS", "LAS sd", "LAS rank", "LAS marks")
    assert [[row[field] for field in fields] for row in rows[:3]] == [
        ["1.5", "0.25", "3", "quick"],
        ["", "", "", "missing"],
        ["-2.0", "", "", ""],
    ]


def test_several_tables_make_one_csv():
    other = Table("Other", pd.DataFrame({"UAS": [1.0]}))
    frame = pd.read_csv(io.StringIO(render([ODD, other], "csv")))
    assert frame.groupby("table")["UAS"].count().to_dict() == {ODD.title: 0, "Other": 1}


def test_json_keeps_names_exactly():
    [record] = json.loads(render([ODD], "json"))
    assert [row["=name"] for row in record["rows"]] == NAMES
    assert (record["commands"], record["signature"]) == (ODD.commands, ODD.signature)


def test_html_escapes_everything():
    page = render([ODD], "html")
    assert page.count("<script>") == 1
    assert "<b>" not in page
    assert "<i>" not in page
    assert all(name in html.unescape(page) for name in NAMES)


def test_markdown_shows_names_as_they_are():
    markdown = pytest.importorskip("markdown_it").MarkdownIt("commonmark").enable("table")
    page = markdown.render(render([ODD], "markdown"))
    assert all(f">{html.escape(name)}</td>" in page for name in NAMES)


def test_a_highlighted_row_fits_a_terminal_with_its_pointer():
    for length in range(80, 93):
        frame = pd.DataFrame({"system": ["x" * length], "LAS": [1.0], "UAS": [2.0]})
        text = render([Table("Wide", frame, highlights=[0])])
        assert "2.00 <" in text
        assert max(map(len, text.splitlines())) <= 100


def test_text_lines_up_digits_and_wide_characters():
    frame = pd.DataFrame({"name": ["中文", "ab"], "LAS": [Score(5.0, marks=(QUICK,)), 70.0]})
    assert render([Table("T", frame)]).splitlines()[2:6] == [
        "name    LAS",
        "-------------",
        "中文   5.00 q",
        "ab    70.00",
    ]


@pytest.mark.parametrize("format", FORMATS)
def test_a_table_with_no_rows_keeps_its_columns(format):
    assert ("name" in render([Table("T", pd.DataFrame({"name": []}))], format)) == (
        format != "json"
    )


@needs_latex
def test_latex_compiles_alone_with_names_as_text(tmp_path):
    text = compiled(tmp_path, render([ODD], "latex"))
    for name in (
        "R&D",
        "<script>",
        "=1+1",
        "[x]",
        "50% #1 $",
        "a|b",
        r"\input",
        "a--b",
    ):
        assert name in text


@needs_latex
def test_a_report_of_many_tables_compiles(tmp_path):
    tables = [Table("T", pd.DataFrame({"LAS": [1.0] * 40}))] * 70
    assert "Table 70" in compiled(tmp_path, render(tables, "latex"))


def test_three_systems_on_three_metrics_are_one_float(results):
    runs = with_names(results(*((f"system_{n}", "no_nynorsklia", 50.0 + n) for n in range(3))))
    source = render([side_by_side(runs, ["LAS", "MLAS", "BLEX"])], "latex")
    assert source.count(r"\begin{table*}") == 1


@needs_latex
@pytest.mark.parametrize("options", ["10pt", "11pt,twocolumn"])
def test_long_and_wide_latex_fits_a_paper_that_loads_only_booktabs(tmp_path, results, options):
    codes = pd.Series(["af_afribooms", "hu_szeged", "kk_ktb", "sv_pud", "ga_idt"])
    runs = results(*((f"system_{n}", code, 50.0 + n) for n in range(9) for code in codes))
    few = with_names(runs.iloc[:15])

    def test(contrasts):
        return Verdicts([0.01] * len(contrasts), [True] * len(contrasts), "A made-up test.")

    tables = [side_by_side(few, ["LAS"], against=(few.iloc[:5], test))]
    tables += [side_by_side(few.iloc[:10], ["LAS"]), *comparison(runs), *leaderboard(runs, ["LAS"])]
    source = render(tables, "latex")
    assert all(part in source for part in (r"\begin{table}", r"\begin{table*}", r"\textbf{52.00}"))
    text = in_a_paper(tmp_path, source, options)
    assert all(part in text for part in ("part 2 of", "52.00†", "Seed", "The end."))
