"""The HTML report in a real browser, which must agree with the commands and keep text as text."""

import csv
import io
import json
import shutil
import subprocess
from functools import cache

import pandas as pd
import pytest
from click.testing import CliRunner

from harness.cli import main
from tests.reports.stored import BEST, FORMS, FORMULA, MARKUP, RATES, parse, workdir
from ud_reports.render import render
from ud_reports.tables import Table

api = pytest.importorskip("playwright.sync_api")
expect = api.expect
expect.set_options(timeout=30_000)  # As long as a click may take, for a busy machine.
CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")

DESKTOP, PHONE = {"width": 1280, "height": 720}, {"width": 400, "height": 800}
both_widths = pytest.mark.parametrize(
    "page", [DESKTOP, PHONE], ids=["desk", "phone"], indirect=True
)


def run(*arguments):
    outcome = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert outcome.exit_code == 0, outcome.output
    return outcome.stdout


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("browser")
    workdir(folder)
    run("report", "--workdir", folder, "--system", "all", "--output", folder / "report.html")
    return folder


@pytest.fixture(scope="module")
def tab():
    with api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        yield browser.new_page(permissions=["clipboard-read", "clipboard-write"])


@pytest.fixture
def page(request, tab, folder):
    """The report, freshly opened. It may log nothing, and ask for nothing but itself."""
    events = []
    listeners = {kind: lambda it: events.append(it) for kind in ("console", "pageerror", "dialog")}
    listeners["request"] = lambda it: it.url.startswith(folder.as_uri()) or events.append(it)
    for kind, listener in listeners.items():
        tab.on(kind, listener)
    tab.set_viewport_size(getattr(request, "param", DESKTOP))
    tab.goto((folder / "report.html").as_uri())
    yield tab
    for kind, listener in listeners.items():
        tab.remove_listener(kind, listener)
    assert events == []
    assert tab.locator("b").count() == 0


def visit(page, view):
    link = page.locator("nav").get_by_text(view)
    link.click()
    expect(link).to_have_attribute("aria-current", "page")
    assert fits(page, "Width")


def fits(page, direction):
    return page.evaluate(f"document.documentElement.scroll{direction} <= inner{direction}")


def choose(page, name, label):
    page.locator(f'select[aria-label="{name}"]:visible').select_option(label=label)


def rows(table):
    """The values in the visible cells."""
    return table.locator("tbody tr:visible").evaluate_all(
        "rows => rows.map(row => [...row.cells].filter(cell => !cell.hidden).map(textOf))"
    )


def tick(table, menu, option):
    table.locator("summary", has_text=menu).click()
    table.get_by_label(option, exact=True).click()


@cache
def compared(folder, a, b, metric):
    """What `harness compare` says, by treebank."""
    printed = run("compare", a, b, "--metric", metric, "--workdir", folder, "--format", "json")
    names = ["A F1", "B F1", "difference F1", "difference low", "difference high"]
    return {
        row["treebank"] if row["treebank"] in FORMS else "all (3)": [
            *(f"{row[name]:.2f}" for name in names),
            f"{row['test p']:.3f}",
            row["test better"],
        ]
        for row in json.loads(printed)[0]["rows"]
    }


@both_widths
def test_the_summary_fits_one_screen_and_leads_to_a_comparison(page, folder):
    *_, gap, low, high, p, _ = compared(folder, BEST, MARKUP, "LAS")["all (3)"]
    expect(page.locator("h2")).to_have_text(f"{BEST} leads {MARKUP} by {gap} LAS")
    expect(page.locator(".verdict")).to_contain_text(f"95% interval {low} to {high}, p = {p}")
    expect(page.locator("aside")).to_contain_text("UD 2.2, raw input, conll18 scoring")
    assert fits(page, "Width") and fits(page, "Height")

    page.locator(".summary tbody a").last.click()
    expect(page.locator("h3:visible")).to_contain_text(f"A, {BEST}, and B, {FORMULA}")
    assert fits(page, "Width")
    page.go_back()
    expect(page.locator("h2")).to_be_visible()


def test_a_comparison_is_the_one_that_compare_prints(page, folder):
    visit(page, "Compare")
    # Both ways round: with seeds on both sides, and on one.
    for a, b, metric in [(MARKUP, BEST, "LAS"), (FORMULA, BEST, "MLAS"), (BEST, MARKUP, "BLEX")]:
        page.evaluate("asked => go(asked)", {"a": a, "b": b})
        expect(page.locator("h3:visible")).to_contain_text(f"A, {a}, and B, {b}")
        choose(page, "Metric", metric)
        expect(page.locator("h3:visible")).to_contain_text(f"{metric} of A")
        shown = {name: cells for name, *cells, _ in rows(page.locator(".table:visible"))}
        assert shown.pop("big (2)")
        assert shown == compared(folder, a, b, metric)


@both_widths
def test_a_table_is_filtered_and_exported(page):
    visit(page, "Scores")
    choose(page, "Table", "LAS, MLAS and BLEX: UD 2.2, raw input, conll18 scoring")
    table = page.locator(".table:visible", has_text="MLAS and BLEX")
    tick(table, "Group", "big")
    assert {row[0] for row in rows(table)} == {"he_htb", "zh_gsd", "big (2/61)"}
    tick(table, "Language", "Hebrew")
    tick(table, "System", FORMULA)
    assert fits(page, "Width")
    shown = rows(table)
    assert [row[:2] for row in shown] == [["he_htb", it] for it in ("LAS", "MLAS", "BLEX")]

    table.get_by_text("Export").click()
    with page.expect_download() as download:
        table.get_by_text("Save CSV").click()
    names, *lines = csv.reader(io.StringIO(download.value.path().read_text("utf-8")))
    assert names[:4] == ["treebank", "metric", f"measured {FORMULA}", "published, raw text KParse"]
    assert [line[:-1] for line in lines] == shown
    assert "Only group big; language Hebrew" in lines[0][-1]


def test_names_stay_text_in_exports(page, tmp_path):
    visit(page, "Scores")
    table = page.locator(".table:visible")
    table.get_by_text("Export").click()

    def copy(format):
        table.get_by_text(f"Copy {format}").click()
        expect(table.get_by_role("status")).to_have_text(f"Copied as {format}.")
        return page.evaluate("navigator.clipboard.readText()")

    standings = pd.read_csv(io.StringIO(copy("CSV")))
    assert standings["system"].tolist() == [BEST, MARKUP, f"'{FORMULA}"]
    assert standings["LAS sd"].notna().tolist() == [True, True, False]
    latex = copy("LaTeX")
    assert r"\textless{}/script\textgreater{}\textless{}b\textgreater{}a\_\&\% & 2" in latex
    if shutil.which("pdflatex"):
        opening = r"\documentclass[twocolumn]{article}\usepackage{booktabs,graphicx}"
        source = f"{opening}\\begin{{document}}Text.\n{latex}\\end{{document}}"
        (tmp_path / "paper.tex").write_text(source, encoding="utf-8")
        command = ["pdflatex", "-halt-on-error", "paper.tex"]
        log = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout
        assert b"Overfull" not in log


@both_widths
def test_a_confusion_leads_to_its_trees(page):
    visit(page, "Errors")
    choose(page, "System", FORMULA)
    expect(page.locator(".verdict:visible")).to_contain_text(FORMULA)
    for code, forms in FORMS.items():
        choose(page, "Treebank", code)
        expect(page.locator(".verdict:visible")).to_contain_text(code)
        cell = page.locator(".confusions").get_by_label("nsubj taken for obj")
        mistaken = [it for it in parse(code, RATES[FORMULA][0], 1) if it[0]["deprel"] == "obj"]
        expect(cell).to_have_text(str(len(mistaken)))
        cell.click()

        gold, predicted = page.locator("dialog figure").first.locator("svg").all()
        assert predicted.locator(".form").all_text_contents() == forms
        assert gold.locator(".wrong").count() == 0
        assert gold.locator(".focus .deprel").text_content() == "nsubj"
        assert predicted.locator(".wrong.focus .deprel").text_content() == "obj"
        first, *_, last = (word.bounding_box()["x"] for word in gold.locator(".form").all())
        assert (first > last) == (code == "he_htb")
        expect(predicted.locator(".focus .form")).to_be_in_viewport()
        page.get_by_role("button", name="Close").click()


def test_a_relation_and_a_pair_of_systems_lead_to_trees(page):
    visit(page, "Errors")
    page.get_by_label("Errors that involve amod").click()
    expect(page.locator("dialog figcaption").first).to_contain_text("amod with the wrong head")
    page.keyboard.press("Escape")
    choose(page, "Beside", FORMULA)
    page.get_by_text("Sentences where they differ").click()
    widest = page.locator("dialog figure").first
    assert widest.locator("h5").all_text_contents() == ["gold tree", BEST, FORMULA]
    expect(widest.locator("figcaption")).to_contain_text("4 and 2 words right")


@pytest.mark.parametrize("page", [PHONE], indirect=True)
def test_headings_stay_in_view(page):
    visit(page, "Figures")
    visit(page, "Leaderboard")
    table = page.locator(".table:visible")
    table.locator(".scroll").evaluate(
        "box => (box.scrollIntoView(false), box.scrollTo(1000, 1000))"
    )
    expect(table.locator("tbody td").first).not_to_be_in_viewport()
    expect(table.locator("th").last).to_be_in_viewport()
    expect(table.locator("tbody tr").last.locator("td").first).to_be_in_viewport(ratio=0.99)


def test_counts_and_scores_sort_as_numbers(page, folder):
    columns = {"name": ["b10", "b9", "a"], "tokens": ["1503k", "255k", "83.5k"]}
    frame = pd.DataFrame(columns | {"LAS": [8.53, None, 27.89]})
    (folder / "table.html").write_text(render([Table("T", frame)], "html"), encoding="utf-8")
    page.goto((folder / "table.html").as_uri())

    def sort_by(column):
        page.get_by_role("button", name=column).click()
        return [row[0] for row in rows(page)]

    assert sort_by("tokens") == ["b10", "b9", "a"]
    assert sort_by("tokens") == ["a", "b9", "b10"]
    assert sort_by("LAS") == ["a", "b10", "b9"]
    assert sort_by("LAS") == ["b10", "a", "b9"]
    assert sort_by("name") == ["a", "b9", "b10"]
