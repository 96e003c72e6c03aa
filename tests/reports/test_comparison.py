import json
import statistics

import pandas as pd
import pytest

from ud_reports import published
from ud_reports.comparison import comparison
from ud_reports.render import render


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
            "published, raw text by": "HIT-SCIR",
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
    [
        {"quick": True},
        {"input": "gold-tokens"},
        {"release": "2.10"},
        {"scoring": "attachment"},
        {"split": "dev"},
        {"lenient": True},
        {"task": "ud2.2"},
    ],
)
def test_runs_under_other_conditions_get_a_table_of_their_own(results, other):
    tables = comparison(results(("a", "hu_szeged", 70.0), ("a", "sv_lines", 10.0, other)))
    assert [list(las(table)) for table in tables] == [["hu_szeged"], ["sv_lines"]]


def test_other_settings_and_missing_treebanks_never_enter_an_average(results):
    changed = {"settings": {"parser.x": 1}}
    runs = [("a", "hu_szeged", 70.0), ("a", "sv_lines", 80.0), ("a", "sv_pud", 9.0, changed)]
    [table] = comparison(results(*runs, ("b", "sv_lines", 99.0)))
    rows = las(table)
    means = [rows["all (2/82)"][f"measured {name}"] for name in ("a", "a [1]", "b")]
    assert means == [75, None, None]
    assert "[1] parser.x=1" in table.notes


def test_a_chosen_parent_stands_for_the_system_only_if_nothing_else_does(results):
    runs = [("a", "hu_szeged", 70.0), ("a", "fo_oft", 30.0, {"parent": "sv_lines"})]
    mean = las(*comparison(results(*runs)))["all (2/82)"]
    assert (mean["measured a"], mean["measured a marks"]) == (50, "other-parent")

    rows = las(*comparison(results(*runs, ("a", "fo_oft", 40.0))))
    assert rows["all (2/82)"]["measured a"] == 55
    assert rows["fo_oft"]["measured a, parent sv_lines"] == 30

    trainable = ("a", "sv_lines", 30.0, {"parent": "en_ewt", "train_words": 48000})
    assert "all (2/82)" not in las(*comparison(results(runs[0], trainable)))


@pytest.mark.parametrize(
    ("fields", "marks"),
    [
        ({"quick": True}, "quick"),
        ({"parent": "fi_tdt"}, "other-parent"),
        ({"settings": {"lm.corpus": "my text.txt"}}, "overrides"),
        ({"parent": "fi_tdt", "settings": {"parser.x": 1}}, "overrides other-parent"),
        ({"input": "official-tags"}, "official-input"),
        ({"input": "gold-tokens"}, "gold-input"),
        ({"unverified_data": True}, "unverified-data"),
        ({"outside_resources": True}, "outside-resources"),
        ({"sources": ["fi_tdt"]}, "multi-source"),
        ({"split": "dev"}, "dev"),
        ({"split": "cross-validation", "folds": 5}, "cross-validated"),
        ({"lenient": True}, "lenient"),
        ({"train_limit": 500}, "sample"),
    ],
)
def test_every_caveat_is_marked_and_explained(results, fields, marks):
    [table] = comparison(results(("a", "hu_szeged", 70.0, fields)))
    assert marks in las(table)["hu_szeged"].values()
    assert sum(note[1] == ":" for note in table.footnotes) == len(marks.split())


@pytest.mark.parametrize(
    "fields",
    [
        {"release": "demo"},
        {"release": "2.10"},
        {"scoring": "attachment"},
        {"split": "dev"},
        {"split": "cross-validation", "folds": 10},
        {"task": "ud2.2"},
        {"task": "mine", "task_metrics": ["LAS"]},
    ],
)
def test_official_figures_stand_only_beside_the_task_itself(results, fields):
    assert "KParse" not in render(comparison(results(("a", "hu_szeged", 70.0, fields))))


def test_a_folder_of_ones_own_joins_no_average_of_the_release(results):
    runs = [("a", "hu_szeged", 70.0), ("a", "sv_lines", 80.0)]
    runs += [("a", name, 50.0, {"group": "own"}) for name in ("mine", "yours")]
    rows = las(*comparison(results(*runs)))
    assert (rows["all (2/82)"]["measured a"], rows["own (2)"]["measured a"]) == (75, 50)
    assert rows["own (2)"]["published, raw text KParse"] is None
    assert list(rows)[4:] == ["big (2/61)", "all (2/82)", "own (2)"]


def test_attachment_scoring_shows_its_own_metrics_and_the_non_trees(results):
    fields = {"scoring": "attachment", "input": "gold-tokens", "non_trees": 3}
    [table] = comparison(results(("a", "hu_szeged", 70.0, fields)))
    assert table.frame["", "metric"].tolist() == ["LA", "UAS", "LAS"]
    assert "Sentences whose output is not a tree: a 1.5%." in table.notes


@pytest.mark.parametrize("systems", [3, 15])
def test_it_fits_100_columns_and_loses_no_score(results, systems):
    runs = [(f"system-{n}", c, 40.25 + n) for n in range(systems) for c in ("kk_ktb", "hu_szeged")]
    text = render(comparison(results(*runs)))
    assert max(map(len, text.splitlines())) <= 100
    assert all(f"{40.25 + n}" in text for n in range(systems))
    assert (text.count("treebank   ") == 1) == (systems == 3)


def test_no_results_give_no_table():
    assert comparison(pd.DataFrame()) == []


def test_a_later_release_is_averaged_with_its_rivals_over_what_both_have(results):
    scores = {"wo_wtb": 80.0, "ta_ttb": 60.0, "yo_ytb": 10.0}
    runs = results(*(("a", code, las, {"release": "2.17"}) for code, las in scores.items()))
    rows, theirs = las(*comparison(runs)), "published, raw text UDPipe 2"
    assert (rows["wo_wtb"][theirs], rows["yo_ytb"][theirs]) == (78.02, None)
    assert (rows["all (3)"]["measured a"], rows["all (3)"][theirs]) == (50, None)
    assert rows["all (2)"]["measured a"] == 70
    assert rows["all (2)"][theirs] == pytest.approx((78.02 + 62.08) / 2)


def test_a_figure_from_a_swapped_split_is_shown_with_its_note_and_in_no_average(results):
    runs = results(*(("a", code, 50.0, {"release": "2.12"}) for code in ("kk_ktb", "hu_szeged")))
    [table] = comparison(runs)
    rows, theirs = las(table), "published, raw text Stanza 1.5.1"
    assert rows["kk_ktb"][f"{theirs} marks"] == "doubtful"
    assert rows["all (2)"][theirs] is None
    assert any("kk_ktb: train and test swapped" in note for note in table.notes)


@pytest.mark.parametrize(
    ("fields", "note"),
    [
        ({"release": "2.14"}, "The nearest are for UD 2.12 and 2.15"),
        ({"release": "2.19"}, "The nearest are for UD 2.17,"),
        ({"release": "2.5", "input": "gold-tokens"}, "UD 2.5 are only for raw input"),
    ],
)
def test_with_no_published_figures_a_note_says_where_some_are(results, fields, note):
    [table] = comparison(results(("a", "hu_szeged", 70.0, fields)))
    assert note in table.notes[-1]
    assert len(table.frame.columns) == 3
