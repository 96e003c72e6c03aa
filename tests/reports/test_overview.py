"""The HTML report and the figures, from outputs with known errors in awkward scripts."""

import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from harness.cli import main
from ud_reports.figures import scores, trees
from ud_reports.figures.style import save
from ud_reports.overview import overview
from ud_reports.runs import tidy
from ud_treebanks import conllu
from ud_treebanks.sentences import from_forms, words

SENTENCES = [
    ["<script>alert(1)</script>", "</svg><img>", "$x$", "&amp;"],
    ["שלום", "לך", "עולם", "יפה"],
    ["我们", "喜欢", "句法", "分析"],
]


def write(path, heads):
    sentences = [from_forms(forms) for forms in SENTENCES]
    for sentence in sentences:
        for word, head in zip(words(sentence), heads, strict=True):
            word.update(head=head, upos="X", deprel="root" if head == 0 else "obj")
    path.parent.mkdir()
    conllu.write(path, sentences)


@pytest.fixture(scope="module")
def workdir(tmp_path_factory):
    folder = tmp_path_factory.mktemp("overview")
    write(folder / "mine" / "test.conllu", [2, 0, 2, 3])
    for name, heads in [("right", [2, 0, 2, 3]), ("<b>wrong", [0, 1, 2, 3])]:
        outputs = folder / name[-5:]
        write(outputs / "mine.conllu", heads)
        options = ["--name", name, "--treebank", folder / "mine", "--workdir", folder / "work"]
        outcome = CliRunner().invoke(main, list(map(str, ["import-runs", outputs, *options])))
        assert outcome.exit_code == 0, outcome.output
    return folder / "work"


def test_the_page_in_a_browser(harness, workdir):
    api = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("Chromium is not installed")
    harness("report", "--workdir", workdir, "--output", "report.html")
    address = Path("report.html").absolute().as_uri()
    events, requests = [], []
    with api.sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        for kind in ("console", "pageerror", "dialog"):
            page.on(kind, lambda event: events.append(event))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address)

        assert [page.locator(tag).count() for tag in ("script", "img", "b")] == [1, 0, 0]
        drawn = page.locator("svg text").all_text_contents()
        assert {"<script>alert(1)</scrip…", *SENTENCES[0][1:], *SENTENCES[2]} <= set(drawn)

        def left(word):
            return page.get_by_text(word, exact=True).first.bounding_box()["x"]

        assert left("שלום") > left("עולם")
        assert left("我们") < left("句法")

        board = page.locator("section", has_text="Leaderboard, LAS: 82")

        def sort_by(column):
            board.get_by_role("button", name=column).click()
            return board.locator("tbody tr td:first-child").all_text_contents()

        # As text, 8.53 would come before 27.89.
        assert sort_by("low-resource")[:2] == ["CUNI x-ling", "Uppsala"]
        assert sort_by("low-resource")[:2] == ["SParse", "iParse"]
        assert sort_by("system")[:2] == ["AntNLP", "ArmParser"]
    assert (events, requests) == ([], [address])


def test_figures_as_files(harness, workdir):
    printed = harness("report", "--workdir", workdir, "--format", "svg", "-o", "figures").stdout
    stems = ["heat-map", "relations-mine", "arc-length-mine", "sentence-length-mine"]
    stems += ["confusions-mine", "differences-mine", "differences-mine-2", "differences-mine-3"]
    assert printed.split() == [str(Path("figures", f"{stem}.svg")) for stem in stems]
    heat_map = Path("figures/heat-map.svg").read_text(encoding="utf-8")
    assert all(f">{text}<" in heat_map for text in ("100.00", "50.00", "&lt;b&gt;wrong"))

    pdf = harness("report", "heat-map", "--workdir", workdir, "--format", "pdf").stdout_bytes
    assert pdf.startswith(b"%PDF")
    assert b"/Type3" not in pdf


def test_a_lost_prediction_costs_only_its_analysis(harness, workdir, caplog):
    shutil.copytree(workdir, "harness-work")
    next(Path("harness-work/predictions").glob("right*")).unlink()
    svg = harness("report", "confusions", "--format", "svg").stdout
    assert ("wrong<" in svg, ">right<" in svg) == (True, False)
    assert "right on mine cannot be analysed" in caplog.text


def test_points_and_curves_are_the_results(results):
    own = {"train_words": 20_000, "cpu_seconds": 120, "curves": [[1, 5, 4]], "curve_metric": "UAS"}
    borrowed = {**own, "train_words": 0, "model_treebank": "sv_talbanken"}
    runs = tidy(results(("_a", "hu_szeged", 70.0, own), ("_a", "sv_pud", 60.0, borrowed)))

    def drawn(figure):
        return [line.get_xydata().tolist() for ax in figure.axes for line in ax.lines]

    assert drawn(scores.cpu_time(runs))[-1] == [[2, 70]]
    assert drawn(scores.training_size(runs))[:2] == [[[20_000, 68.18]], [[20_000, 82.66]]]
    curves = scores.learning_curves(runs)
    assert drawn(curves) == [[[1, 1], [2, 5], [3, 4]]]
    assert b">_a: UAS<" in save(curves, "svg")


def test_a_report_of_failures_alone_says_so(results):
    page = overview(results(("a", "hu_szeged", None, {"curves": []})), None, [], [])
    assert ">failed</text>" in page
    assert "a failed on hu_szeged" in page


def test_a_tree_may_cross_itself_have_cycles_or_leave_its_sentence():
    heads = [3, 4, 0, 2, None, 6]
    tree = [{"form": "a\x01", "upos": "_", "head": head, "deprel": "dep"} for head in heads]
    figure = trees.trees("T", {"": tree})
    tops = [patch.get_path().vertices[:, 1].max() for patch in figure.axes[0].patches]
    assert len(tops) == len(heads)
    assert len({round(top, 2) for top in tops[:4]}) == 4
    assert b"\x01" not in save(figure, "svg")


def test_a_figure_warns_of_a_recipe_that_changed_between_runs(results):
    old = ("mine", "hu_szeged", 50.0, {"system_id": "old"})
    for later, warns in [("old", False), ("new", True)]:
        runs = tidy(results(old, ("mine", "ga_idt", 60.0, {"system_id": later})))
        assert ("never averaged" in scores.caption(runs)) == warns


def test_a_variant_keeps_its_number_in_a_part_of_the_results(results):
    runs = tidy(results(*(("mine", "ga_idt", 50.0, {"overrides": f"a.b={n}"}) for n in (1, 2))))
    assert tidy(runs.iloc[1:])["label"].tolist() == ["mine [2]"]
