import json
import statistics

import pandas as pd
import pytest

from ud_reports import published
from ud_reports.comparison import comparison
from ud_reports.render import render
from ud_reports.runs import split_overrides


def las(table):
    """The LAS rows of a table, by the name of the treebank or average."""
    [record] = json.loads(render([table], "json"))
    return {row["treebank"]: row for row in record["rows"] if row["metric"] == "LAS"}


def test_scores_stand_beside_the_official_ones(results):
    [table] = comparison(results(("mine", "hu_szeged", 70.0)))
    assert las(table) == {
        "hu_szeged": {
            "treebank": "hu_szeged",
            "metric": "LAS",
            "measured mine": 70.0,
            "published, raw text KParse": 68.18,
            "published, raw text baseline": 66.76,
            "published, raw text best": 82.66,
        }
    }
    assert table.signature == (
        "harness:0.1.0|release:2.2|input:raw|scoring:conll18|seeds:1|treebanks:hu_szeged"
    )


def test_a_failure_counts_zero_and_a_treebank_never_run_is_left_out(results):
    runs = [("a", "hu_szeged", 70.0), ("a", "sv_lines", None, {"error": "No memory.\nMore."})]
    [table] = comparison(results(*runs))
    mean = las(table)["all (2/82)"]
    assert (mean["measured a"], mean["measured a marks"]) == (35.0, "failed")
    assert mean["published, raw text KParse"] == pytest.approx((68.18 + 74.81) / 2)
    text = render([table])
    assert "failed f" in text
    assert "a failed on sv_lines: No memory.\n" in text


def test_a_run_in_which_everything_failed_has_a_table(results):
    [table] = comparison(results(("a", "hu_szeged", None)))
    assert las(table)["hu_szeged"]["measured a"] == 0


def test_the_averages_over_all_82_are_the_official_ones(results):
    [table] = comparison(results(*(("a", code, 50.0) for code in published.groups())))
    rows = las(table)
    assert [rows[name]["published, raw text KParse"] for name in list(rows)[82:]] == [
        74.84,
        57.32,
        66.55,
        17.84,
        66.58,
    ]
    assert list(rows)[-1] == "all (82/82)"
    assert rows["all (82/82)"]["published, raw text best"] == 75.84


def test_seeds_give_a_mean_and_a_spread(results):
    scores = {"hu_szeged": [60.0, 62.0, 67.0], "sv_lines": [70.0, 71.0, 69.0]}
    runs = [("a", c, x, {"seed": seed}) for c, xs in scores.items() for seed, x in enumerate(xs)]
    rows = las(*comparison(results(*runs)))
    assert rows["hu_szeged"]["measured a"] == 63
    assert rows["hu_szeged"]["measured a sd"] == pytest.approx(statistics.stdev([60, 62, 67]))
    assert rows["all (2/82)"]["measured a sd"] == pytest.approx(statistics.stdev([65, 66.5, 68]))

    # A treebank with more seeds weighs no more, and the seeds' averages cannot be compared.
    mean = las(*comparison(results(*runs[:4])))["all (2/82)"]
    assert (mean["measured a"], mean["measured a sd"]) == (66.5, None)


@pytest.mark.parametrize(
    "other",
    [{"quick": True}, {"input": "gold-tokens"}, {"release": "2.10"}, {"scoring": "attachment"}],
)
def test_runs_under_other_conditions_get_a_table_of_their_own(results, other):
    tables = comparison(results(("a", "hu_szeged", 70.0), ("a", "sv_lines", 10.0, other)))
    assert [list(las(table)) for table in tables] == [["hu_szeged"], ["sv_lines"]]


def test_overrides_and_missing_treebanks_never_enter_an_average(results):
    parent = {"overrides": "sv_pud=sv_lines", "model_treebank": "sv_lines"}
    runs = [("a", "hu_szeged", 70.0), ("a", "sv_lines", 80.0), ("a", "sv_pud", 9.0, parent)]
    [table] = comparison(results(*runs, ("b", "sv_lines", 99.0)))
    rows = las(table)
    means = [rows["all (2/82)"][f"measured {name}"] for name in ("a", "a [1]", "b")]
    assert means == [75, None, None]
    assert "[1] sv_pud=sv_lines" in table.notes


@pytest.mark.parametrize(
    ("fields", "marks"),
    [
        ({"quick": True}, "quick"),
        ({"overrides": "hu_szeged=fi_tdt"}, "other-parent"),
        ({"overrides": "lm.corpus=my text.txt"}, "overrides"),
        ({"overrides": "hu_szeged=fi_tdt parser.x=1"}, "overrides other-parent"),
        ({"input": "official-tags"}, "official-input"),
        ({"input": "gold-tokens"}, "gold-input"),
        ({"unverified_data": True}, "unverified-data"),
        ({"outside_resources": True}, "outside-resources"),
        ({"sources": ["fi_tdt"]}, "multi-source"),
    ],
)
def test_every_caveat_is_marked_and_explained(results, fields, marks):
    [table] = comparison(results(("a", "hu_szeged", 70.0, fields)))
    assert marks in las(table)["hu_szeged"].values()
    assert sum(note[1] == ":" for note in table.footnotes) == len(marks.split())


@pytest.mark.parametrize(
    "fields", [{"release": "demo"}, {"release": "2.10"}, {"scoring": "attachment"}]
)
def test_official_figures_stand_only_beside_the_task_itself(results, fields):
    assert "published" not in render(comparison(results(("a", "hu_szeged", 70.0, fields))))


def test_a_folder_of_ones_own_keeps_official_figures_out_of_the_average(results):
    rows = las(
        *comparison(results(("a", "hu_szeged", 70.0), ("a", "mine", 50.0, {"group": "own"})))
    )
    assert rows["all (2)"]["measured a"] == 60
    assert rows["all (2)"]["published, raw text KParse"] is None


def test_attachment_scoring_shows_its_own_metrics_and_the_non_trees(results):
    fields = {"scoring": "attachment", "input": "gold-tokens", "non_trees": 3}
    [table] = comparison(results(("a", "hu_szeged", 70.0, fields)))
    assert table.frame["", "metric"].tolist() == ["LA", "UAS", "LAS"]
    assert "Sentences whose output is not a tree: a 1.5%." in table.notes


@pytest.mark.parametrize("systems", [4, 15])
def test_it_fits_100_columns_and_loses_no_score(results, systems):
    runs = [(f"system-{n}", c, 40.25 + n) for n in range(systems) for c in ("kk_ktb", "hu_szeged")]
    text = render(comparison(results(*runs)))
    assert max(map(len, text.splitlines())) <= 100
    assert all(f"{40.25 + n}" in text for n in range(systems))
    assert (text.count("treebank   ") == 1) == (systems == 4)


def test_overrides_may_hold_spaces():
    overrides = "lm.corpus=a b.txt my data=hu_szeged parser.x=1"
    settings = {"lm.corpus": "a b.txt", "parser.x": "1"}
    assert split_overrides(overrides, "my data") == (settings, "hu_szeged")


def test_no_results_give_no_table():
    assert comparison(pd.DataFrame()) == []
