"""`report table`, as it goes into a paper."""

import json

import pytest

import harness as api
from harness.workdir.workdir import Workdir
from tests.reports.latex import in_a_paper, needs_latex
from tests.reports.stored import add

NO_FEATURES = "base[parser.features=never]"
METRICS = ["--metric", "LAS", "--metric", "UAS", "--metric", "CLAS"]


@pytest.fixture
def table(harness):
    """The table of an ablation with three seeds from gold tokens, with some more options."""
    store = Workdir("harness-work")
    variants = [({}, 0.1), ({"parser.features": "never"}, 0.9), ({"parser.layers": 3}, 0.05)]
    for settings, rate in variants:
        for seed in (1, 2, 3):
            add(store, "base", "he_htb", rate, seed, input="gold-tokens", settings=settings)
    return lambda *options, **more: harness("report", "table", *options, **more)


def test_systems_are_rows_with_their_difference_from_the_baseline(table):
    options = ["--rows", "systems", "--baseline", "base", "--rename", f"{NO_FEATURES}=No features"]
    [printed] = json.loads(table(*options, "--format", "json").stdout)
    rows = {row["system"]: row for row in printed["rows"]}
    assert set(rows) == {"base", "No features", "base[parser.layers=3]"}
    means = [api.load_results(systems=name)["LAS"].mean() for name in (NO_FEATURES, "base[]")]
    difference = means[0] - means[1]
    assert rows["No features"]["Δ LAS"] == pytest.approx(difference)
    assert rows["No features"]["LAS marks"] == "gold-input significant"
    assert rows["base"]["Δ LAS"] is None


def test_text_states_a_common_caveat_once_and_has_no_asterisk(table):
    text = table().stdout
    assert "All scores: from gold tokens or tags" in text
    assert NO_FEATURES in text
    assert "^" in text
    assert not any(part in text for part in ("*", " g ", "[1]"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--rename", "bsae=Ours"], f"It has base, {NO_FEATURES}"),
        (["--rename", f"{NO_FEATURES}=base"], "a name of its own"),
        (["--rename", NO_FEATURES], "OLD=NEW"),
        (["--label", r"a}\input{b"], "only ASCII letters"),
        (["--label", "tab:a"], "--label is for LaTeX"),
    ],
)
def test_a_name_that_cannot_be_used_is_refused(table, options, message):
    assert message in table(*options, status=2).stderr


@needs_latex
@pytest.mark.parametrize("options", [[], METRICS, ["--rows", "systems", *METRICS]])
def test_three_systems_on_one_treebank_are_one_float(table, tmp_path, options):
    renames = ["--rename", "base=R&D 50%", "--rename", "he_htb=Hebrew"]
    options = [*options, *renames, "--baseline", "base", "--label", "tab:my_ablation"]
    source = table(*options, "--format", "latex").stdout
    assert source.count(r"\begin{table") == 1
    assert r"\label{tab:my_ablation}" in source
    assert r"\textsuperscript{g" not in source
    text = " ".join(in_a_paper(tmp_path, source).split())
    assert all(part in text for part in ("R&D 50%", "Hebrew", "features=never", "All scores: from"))
