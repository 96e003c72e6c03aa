"""The HTML report in a real browser, which must agree with the commands and keep text as text."""

import csv
import io
import json
import re
import shutil
from dataclasses import replace
from functools import cache

import pandas as pd
import pytest
from click.testing import CliRunner

from harness.cli import main
from tests.reports.latex import in_a_paper, needs_latex
from tests.reports.stored import BEST, FORMS, FORMULA, MARKUP, RATES, parse, workdir
from ud_reports.comparison import comparison
from ud_reports.render import render
from ud_reports.tables import MISSING, Table

api = pytest.importorskip("playwright.sync_api")
expect = api.expect
expect.set_options(timeout=30_000)  # As long as a click may take, for a busy machine.
CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")

DESKTOP, PHONE = {"width": 1280, "height": 720}, {"width": 390, "height": 800}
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
    listeners = dict.fromkeys(
        ("console", "pageerror", "dialog"), lambda event: events.append(event)
    )
    listeners["request"] = lambda sent: sent.url.startswith(folder.as_uri()) or events.append(sent)
    for kind, listener in listeners.items():
        tab.on(kind, listener)
    tab.set_viewport_size(getattr(request, "param", DESKTOP))
    tab.goto("about:blank")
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
    assert fits(page)


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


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
def test_the_summary_leads_to_a_comparison(page, folder):
    *_, gap, low, high, p, _ = compared(folder, BEST, MARKUP, "LAS")["all (3)"]
    expect(page.locator("h2")).to_have_text(f"{BEST} leads {MARKUP} by {gap} LAS")
    expect(page.locator(".verdict")).to_contain_text(f"95% interval {low} to {high}, p = {p}")
    expect(page.locator("aside")).to_contain_text("UD 2.2, raw input, conll18 scoring")
    expect(page.locator(".summary table")).to_be_in_viewport(ratio=0.99)

    page.locator(".summary tbody").first.locator("a").last.click()
    expect(page.locator("h3:visible")).to_contain_text(f"A, {BEST}, and B, {FORMULA}")
    assert fits(page)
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
    assert fits(page)
    shown = rows(table)
    assert [row[:2] for row in shown] == [["he_htb", name] for name in ("LAS", "MLAS", "BLEX")]

    table.get_by_text("Export").click()
    with page.expect_download() as download:
        table.get_by_text("Save CSV").click()
    names, *lines = csv.reader(io.StringIO(download.value.path().read_text("utf-8")))
    assert names[:4] == ["treebank", "metric", f"measured {FORMULA}", f"measured {FORMULA} rank"]
    assert [line[:3] + line[4:-1] for line in lines] == shown
    assert "Only group big; language Hebrew" in lines[0][-1]


def copied(table, format):
    table.get_by_text("Export").click()
    table.get_by_text(f"Copy {format}").click()
    expect(table.get_by_role("status")).to_have_text(f"Copied as {format}.")
    table.page.keyboard.press("Escape")
    expect(table.get_by_text(f"Copy {format}")).to_be_hidden()
    return table.page.evaluate("navigator.clipboard.readText()")


def test_names_stay_text_in_exports(page):
    visit(page, "Scores")
    table = page.locator(".table:visible")
    standings = pd.read_csv(io.StringIO(copied(table, "CSV")))[:3]
    assert standings["system"].tolist() == [BEST, MARKUP, f"'{FORMULA}"]
    assert standings["LAS sd"].notna().tolist() == [True, True, False]
    latex = copied(table, "LaTeX")
    assert r"\textless{}/script\textgreater{}\textless{}b\textgreater{}a\_\&\% & 2" in latex


@needs_latex
def test_the_export_of_every_table_compiles(page, tmp_path):
    visit(page, "Compare")
    sources = page.evaluate("""async () => {
        const sources = [];
        navigator.clipboard.writeText = (text) => sources.push(text);
        for (const button of document.querySelectorAll(".menu button")) {
            if (button.textContent === "Copy LaTeX") await button.click();
        }
        return sources;
    }""")
    assert len(sources) == page.locator(".table").count()
    text = in_a_paper(tmp_path, "\\clearpage\n".join(sources), packages="booktabs,graphicx")
    assert all(part in text for part in ("</script><b>a", "=SUM(A1)", "HIT-SCIR", "The end."))


def opened(page, folder, tables):
    (folder / "table.html").write_text(render(tables, "html"), encoding="utf-8")
    page.goto((folder / "table.html").as_uri())
    return page.locator(".table")


def test_a_filtered_export_says_nothing_of_what_is_hidden(page, folder, results):
    outside = {"outside_resources": True}
    runs = results(
        ("a", "hu_szeged", 70.0, outside | {"release": "9.9", "notes": ["Note one."]}),
        ("a", "ga_idt", 60.0, {"release": "9.9", "notes": ["Note two."]}),
        ("b", "ga_idt", None, {"release": "9.9"}),
    )
    [whole] = comparison(runs)
    table = opened(page, folder, [replace(whole, commands=["harness run-all"])])
    tick(table, "Language", "hu")
    tick(table, "Metric", "MLAS")
    latex = copied(table, "LaTeX")
    assert r"\begin{table}" in latex
    assert r"\caption{MLAS: UD 9.9" in latex
    assert "All scores: uses resources that the 2018 task did not allow" in latex
    assert "treebank & metric & a \\\\\n\\midrule\nhu\\_szeged & MLAS & 60.00 \\\\" in latex
    assert "Note one." in latex
    assert not any(part in latex for part in ("Note two.", "failed", "run-all", "missing"))


def test_a_filter_keeps_the_rules_and_outlasts_a_change_of_metric(page):
    visit(page, "Compare")
    table = page.locator(".table:visible")
    tick(table, "Language", "English")
    page.keyboard.press("Escape")
    expect(table.locator("tbody td:visible").first).to_have_css("border-bottom-width", "1px")
    choose(page, "Metric", "BLEX")
    expect(page.locator("h3:visible")).to_contain_text("BLEX of A")
    assert [row[0] for row in rows(table)] == ["en_pud"]
    tick(table, "Group", "big")
    expect(table.get_by_role("alert")).to_have_text("No row matches all of these filters.")
    table.get_by_text("Clear filters").click()
    assert len(rows(table)) == 5


def test_the_cards_are_the_winners_of_the_leaderboard(page):
    cards = {
        card.locator(".heading").text_content(): (
            card.locator(".name").text_content(),
            card.locator(".score bdi").text_content(),
        )
        for card in page.locator(".leaders p").all()
    }
    visit(page, "Leaderboard")
    table = page.locator(".table:visible")
    headings = table.locator("thead th").all_text_contents()
    board = pd.DataFrame(rows(table), columns=headings).set_index("system").drop(columns="source")
    assert cards == {
        heading: (name := scores.astype(float).idxmax(), scores[name])
        for heading, scores in board.items()
    }


@both_widths
def test_a_confusion_leads_to_its_trees(page):
    visit(page, "Errors")
    choose(page, "System", FORMULA)
    expect(page.locator(".verdict:visible")).to_contain_text(FORMULA)
    for code, forms in FORMS.items():
        choose(page, "Treebank", code)
        expect(page.locator(".verdict:visible")).to_contain_text(code)
        cell = page.locator(".confusions").get_by_label("nsubj taken for obj")
        mistaken = [
            tree for tree in parse(code, RATES[FORMULA][0], 1) if tree[0]["deprel"] == "obj"
        ]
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
        expect(page.locator("dialog")).to_be_hidden()


def test_a_relation_and_a_pair_of_systems_lead_to_trees(page):
    visit(page, "Errors")
    page.get_by_label("Errors that involve amod").click()
    expect(page.locator("dialog figcaption").first).to_contain_text("amod with the wrong head")
    page.keyboard.press("Escape")
    expect(page.locator("dialog")).to_be_hidden()
    choose(page, "Beside", FORMULA)
    page.get_by_text("Sentences where they differ").click()
    widest = page.locator("dialog figure").first
    assert widest.locator("h5").all_text_contents() == ["gold tree", BEST, FORMULA]
    expect(widest.locator("figcaption")).to_contain_text("4 and 2 words right")
    page.go_back()
    expect(page.locator("dialog")).to_be_hidden()
    expect(page.get_by_text("Sentences where they differ")).to_be_visible()


def test_what_changed_is_what_compare_says_and_leads_to_trees(page, folder):
    visit(page, "Errors")
    choose(page, "Beside", FORMULA)
    expect(page.locator(".changes")).to_be_visible()
    printed = run("compare", BEST, FORMULA, "--treebank", "en_pud", "--workdir", folder)
    lines = printed.partition("What changed")[2].splitlines()
    wanted = [line.rsplit(maxsplit=4) for line in lines if re.search(r" [-+]\d+\.\d\d$", line)]
    assert len(wanted) > 3
    shown = rows(page.locator(".changes"))
    assert [row[0] for row in shown] == [row[0] for row in wanted]
    for ours, (_, share, a, b, gap) in zip(shown, wanted, strict=True):
        # Python and JavaScript round an exact half differently.
        theirs = [*map(float, (share, gap, a, b))]
        assert [*map(float, ours[1:])] == pytest.approx(theirs, abs=0.011)
    expect(page.get_by_text("Head and label by non-projective arc")).to_be_visible()

    page.get_by_label("Examples of relation: nsubj").click()
    _, leader, other = page.locator("dialog figure").first.locator("svg").all()
    assert [tree.locator(".focus .deprel").text_content() for tree in (leader, other)] == [
        "nsubj",
        "obj",
    ]


def test_a_word_that_was_split_otherwise_is_marked_in_the_predicted_tree(page):
    marked = page.evaluate("""() => {
        const tree = (form) => ({
            form, upos: form, deprel: form, head: form.map(() => 0), correct: form.map(() => 1),
        });
        const figure = sentenceFigure("", [
            { tree: tree(["I", "cannot", "go", "on-line"]), focus: [2] },
            { tree: tree(["I", "can", "not", "go", "on", "-line"]), focus: [] },
        ]);
        const forms = (kind) => [...figure.querySelectorAll(`${kind} .form`)];
        return [".focus", ".split"].map((kind) => forms(kind).map((text) => text.textContent));
    }""")
    assert marked == [["cannot", "can", "not"], ["can", "not", "on", "-line"]]


#: What is wrong with the visible tables, once they are scrolled sideways by some share.
LAYOUT_FAULTS = """async (share) => {
    const faults = [];
    const inkOf = (element) => {
        const range = document.createRange();
        range.selectNodeContents(element);
        return range.getBoundingClientRect();
    };
    // The columns are pinned once the browser has laid the table out.
    await new Promise(requestAnimationFrame);
    await new Promise(requestAnimationFrame);
    for (const grid of document.querySelectorAll("table")) {
        if (!grid.checkVisibility()) continue;
        const box = grid.parentElement;
        box.scrollLeft = share * (box.scrollWidth - box.clientWidth);
        const frame = box.getBoundingClientRect();
        let pinned = frame.left;
        for (const cell of [...grid.tHead.rows].at(-1).querySelectorAll(".key")) {
            const { left, right } = cell.getBoundingClientRect();
            if (Math.abs(left - pinned) > 1) faults.push(`not pinned: ${cell.textContent}`);
            pinned = right;
        }
        if (frame.right - pinned < 90) faults.push("the key columns leave no room");
        for (const cell of grid.querySelectorAll("th, td")) {
            if (!cell.checkVisibility() || !cell.textContent) continue;
            const [ink, own] = [inkOf(cell), cell.getBoundingClientRect()];
            if (ink.left < own.left - 1 || ink.right > own.right + 1) {
                faults.push(`outside its cell: ${cell.textContent}`);
            }
            const room = Math.min(own.right, frame.right) - Math.max(own.left, pinned);
            const isCut = ink.left < pinned - 1 || ink.right > frame.right + 1;
            if (cell.matches(".group") && room > ink.width + 16 && isCut) {
                faults.push(`heading out of view: ${cell.textContent}`);
            }
        }
    }
    return faults;
}"""


def check_layout(page):
    assert fits(page)
    for share in (0, 0.5, 1):
        assert page.evaluate(LAYOUT_FAULTS, share) == []


@pytest.mark.parametrize("page", [PHONE], indirect=True)
def test_on_a_phone_nothing_is_clipped_or_overlaps(page, folder, results):
    for view in ("Summary", "Scores", "Compare", "Errors", "Leaderboard"):
        visit(page, view)
        page.evaluate("document.querySelectorAll('.table').forEach((each) => each.hidden = false)")
        check_layout(page)
    visit(page, "Errors")
    choose(page, "Beside", MARKUP)
    expect(page.locator(".changes")).to_be_visible()
    check_layout(page)

    marks = {"outside_resources": True, "unverified_data": True, "sources": ["x"], "parent": "y"}
    runs = results(*((name, "no_nynorsklia", 50.0, marks) for name in ("a", "b", "long name " * 4)))
    table = opened(page, folder, comparison(runs))
    assert table.locator("sup").first.text_content() == "mpru"
    assert table.locator("th.key").all_text_contents()[-2:] == ["treebank", "metric"]
    check_layout(page)


@pytest.mark.parametrize("page", [PHONE], indirect=True)
def test_a_figure_that_shrank_offers_to_be_enlarged(page):
    visit(page, "Figures")
    figure = page.locator(".drawing").first
    assert figure.locator("svg").bounding_box()["width"] < PHONE["width"]
    figure.get_by_text("Enlarge").click()
    assert figure.locator("svg").bounding_box()["width"] > PHONE["width"]
    assert fits(page)


def test_a_table_in_blocks_by_treebank_sorts_as_a_whole(page, folder):
    columns = {"treebank": ["cs", "cs", "en", "en"], "system": list("abab")}
    frame = pd.DataFrame(columns | {"LAS": [1.0, 3.0, 4.0, 2.0], "measured": [MISSING] * 4})
    opened(page, folder, [Table("T", frame, keys=2, rules=[2])])
    page.get_by_role("button", name="LAS").click()
    assert [row[2] for row in rows(page)] == ["4.00", "3.00", "2.00", "1.00"]
    expect(page.get_by_role("button", name="measured")).to_be_disabled()


def test_counts_and_scores_sort_as_numbers(page, folder):
    columns = {"name": ["b10", "b9", "a"], "tokens": ["1503k", "255k", "83.5k"]}
    frame = pd.DataFrame(columns | {"LAS": [8.53, None, 27.89]})
    opened(page, folder, [Table("T", frame)])

    def sort_by(column):
        page.get_by_role("button", name=column).click()
        return [row[0] for row in rows(page)]

    assert sort_by("tokens") == ["b10", "b9", "a"]
    assert sort_by("tokens") == ["a", "b9", "b10"]
    assert sort_by("LAS") == ["a", "b10", "b9"]
    assert sort_by("LAS") == ["b10", "a", "b9"]
    assert sort_by("name") == ["a", "b9", "b10"]
