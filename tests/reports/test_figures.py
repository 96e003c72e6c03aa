"""The figures, from outputs with known errors in awkward scripts."""

import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from harness.cli import main
from ud_reports.figures import captions, scores, trees
from ud_reports.figures.style import save
from ud_reports.identity import with_names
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
        options += ["--input", "raw"]
        outcome = CliRunner().invoke(main, list(map(str, ["import-runs", outputs, *options])))
        assert outcome.exit_code == 0, outcome.output
    return folder / "work"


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


def drawn(figure):
    return [line.get_xydata().tolist() for ax in figure.axes for line in ax.lines]


def test_points_and_curves_are_the_results(results):
    own = {"train_words": 20_000, "curves": [[1, 5, 4]], "curve_metric": "UAS"}
    transferred = {**own, "train_words": 0, "model_treebank": "sv_talbanken"}
    runs = with_names(results(("_a", "hu_szeged", 70.0, own), ("_a", "sv_pud", 60.0, transferred)))
    assert drawn(scores.training_size(runs))[:2] == [[[20_000, 68.18]], [[20_000, 82.66]]]
    curves = scores.learning_curves(runs)
    assert drawn(curves) == [[[1, 1], [2, 5], [3, 4]]]
    assert b">_a: UAS<" in save(curves, "svg")


def test_a_parents_model_stands_at_the_size_that_it_was_trained_on(results):
    fields = {"train_words": 500, "trained_words": 60_000, "model_treebank": "sv_talbanken"}
    figure = scores.training_size(with_names(results(("a", "xx_mine", 60.0, fields))))
    assert drawn(figure)[-1] == [[60_000, 60]]


def test_a_learning_curve_has_a_line_for_each_system_and_treebank(results):
    curves = {("a", "xx_a"): 10, ("a", "xx_b"): 20, ("b", "xx_a"): 30}
    sizes = {1000: 1003, 5000: 5010, None: 9000}
    runs = [
        (
            *key,
            las + words / 1000 + seed,
            {"train_limit": limit, "trained_words": words, "seed": seed},
        )
        for key, las in curves.items()
        for limit, words in sizes.items()
        for seed in (-1, 1)
    ]
    [ax] = scores.training_size(with_names(results(*runs))).axes
    lines = [line.get_xydata().round(3).tolist() for line in ax.lines if line.get_ls() == "-"]
    assert lines == [
        [[n, round(las + n / 1000, 3)] for n in sizes.values()] for las in (10, 20, 30)
    ]


def test_transfer_is_a_matrix_of_source_by_target(results):
    def run(source, target, las):
        return "a", target, las, {"model_treebank": source, "parent": source * (source != target)}

    alone = [run("xx_a", "xx_a", 80.0), run("xx_b", "xx_b", 70.0)]
    assert scores.transfer(with_names(results(*alone))) is None
    runs = results(run("xx_b", "xx_a", 30.0), *alone, run("xx_a", "xx_b", 40.0))
    [ax] = scores.transfer(with_names(runs)).axes
    assert ax.collections[0].get_array().tolist() == [[80, 40], [30, 70]]
    assert [label.get_text() for label in ax.get_yticklabels()] == ["xx_a", "xx_b"]


def test_the_heat_map_has_the_marks_of_the_tables(results):
    given = {"input": "gold-tags"}
    runs = results(("a", "hu_szeged", 70.0, given), ("a", "ga_idt", None, given))
    figure = scores.heat_map(with_names(runs))
    assert [text.get_text() for text in figure.axes[0].texts][:4] == ["70.00", "g", "failed", "fg"]
    assert "(g) from gold tokens or tags" in figure.get_supxlabel()
    assert figure.axes[0].get_yticklabels()[1].get_text() == "KParse (published, raw text)"


def test_many_systems_have_a_colour_each_and_a_whole_legend(results):
    runs = results(*((f"team {n}", "xx_a", n + 1.0, {"training_seconds": 60}) for n in range(40)))
    figure = scores.cost(with_names(runs))
    figure.draw_without_rendering()
    [legend] = figure.legends
    assert len({handle.get_color() for handle in legend.legend_handles}) == 40
    assert all(figure.bbox.contains(*corner) for corner in legend.get_window_extent().corners())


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
        runs = with_names(results(old, ("mine", "ga_idt", 60.0, {"system_id": later})))
        assert ("never averaged" in captions.caption(runs)) == warns


def test_a_variant_keeps_its_number_in_a_part_of_the_results(results):
    runs = with_names(
        results(*(("mine", "ga_idt", 50.0, {"settings": {"a.b": n}}) for n in (1, 2)))
    )
    assert with_names(runs.iloc[1:])["label"].tolist() == ["mine [2]"]
