import json

import pandas as pd
import pytest

from ud_reports import published
from ud_reports.identity import with_names
from ud_reports.papers import TABLES, kirnap
from ud_reports.papers.cells import Cells, Scope
from ud_reports.render import render
from ud_systems.treestack import FEATURE_THRESHOLD
from ud_treebanks.catalogue import catalogue

ATTACHMENT = {"scoring": "attachment", "input": "gold-tokens"}
GREEDY = {**ATTACHMENT, "settings": {"parser.decoding": "greedy"}}


def build(name, results, **scope):
    paper = TABLES[name]
    sizes = {code: treebank.train_words for code, treebank in catalogue(paper.release).items()}
    scope = Scope(paper.release, {code: code for code in paper.treebanks}, sizes, **scope)
    tables = paper.build(Cells(with_names(results), scope, paper.release))
    return json.loads(render(tables, "json"))


def row(table, treebank, system=None):
    [found] = [r for r in table["rows"] if (r["treebank"], r.get("system")) == (treebank, system)]
    return found


def test_a_cell_takes_the_nearest_run_and_marks_what_differs(results):
    runs = [
        ("treestack", "hu_szeged", 1.0, {"input": "gold-tags"}),
        ("treestack", "hu_szeged", 2.0, {"settings": {"parser.x": 1}}),
        ("treestack", "hu_szeged", 3.0, {"input": "official-tags"}),
        ("treestack", "hu_szeged", 4.0),
    ]
    expected = [(1, "gold-input"), (2, "overrides"), (3, "official-input"), (4, "")]
    for count, cell in enumerate(expected, start=1):
        [table] = build("kirnap2018-table2", results(*runs[:count]))
        own = row(table, "hu_szeged")
        assert (own["measured treestack"], own["measured treestack marks"]) == cell
        assert own["published KParse"] == 68.18


@pytest.mark.parametrize(
    "fields",
    [
        {"quick": True},
        {"release": "2.10"},
        ATTACHMENT,
        {"own_recipe": True},
        {"imported": True},
        {"lenient": True},
        {"split": "dev"},
        {"train_limit": 1000},
        {"task": "mine", "task_metrics": ["LAS"]},
    ],
)
@pytest.mark.parametrize("name", ["kirnap2018-table4", "kirnap2018-table5"])
def test_these_runs_never_fill_a_cell(results, name, fields):
    table = build(name, results(("treestack", "sv_pud", 70.0, fields)))[0]
    assert row(table, "sv_pud")["measured LAS marks"] == "missing"
    assert "--treebank sv_pud" in table["commands"][0]


def test_another_parent_fills_table_5_with_a_mark_but_not_the_table_of_parents(results):
    runs = results(("treestack", "sv_pud", 70.0, {"parent": "sv_lines"}))
    assert row(build("kirnap2018-table4", runs)[0], "sv_pud")["measured LAS"] is None
    cell = row(build("kirnap2018-table5", runs)[0], "sv_pud")
    assert (cell["measured LAS"], cell["measured LAS marks"]) == (70, "other-parent")


def test_a_gain_is_only_between_runs_with_the_same_input(results):
    tags = {"input": "official-tags"}
    runs = [("kirnap17", code, 60.0, tags) for code in ("hu_szeged", "sv_lines")]
    runs += [("treestack", "hu_szeged", 62.5, tags), ("treestack", "sv_lines", 70.0)]
    [table] = build("kirnap2018-table2", results(*runs))
    assert [row(table, code)["measured gain"] for code in ("hu_szeged", "sv_lines")] == [2.5, None]
    assert "KParse had tags of its own on hu_szeged." in table["notes"]

    [table] = build("kirnap2018-table2", results(*runs), input="official-tags")
    assert row(table, "sv_lines")["measured treestack"] is None
    assert all("--input official-tags" in command for command in table["commands"])


def test_a_run_from_raw_text_does_not_break_up_a_pair_from_the_organisers_tags(results):
    tags = {"input": "official-tags"}
    runs = [("kirnap17", "hu_szeged", 60.0, tags), ("treestack", "hu_szeged", 62.5, tags)]
    runs.append(("treestack", "hu_szeged", 70.0))
    for more, expected in [([], [60, 62.5, 2.5]), ([("kirnap17", "hu_szeged", 69.0)], [69, 70, 1])]:
        own = row(build("kirnap2018-table2", results(*runs, *more))[0], "hu_szeged")
        assert [own[f"measured {name}"] for name in ("kirnap17", "treestack", "gain")] == expected

    runs = [("treestack", "got_proiel", 70.0), ("treestack", "got_proiel", 50.0, tags)]
    runs.append(
        ("treestack", "got_proiel", 51.0, tags | {"settings": {"parser.features": "always"}})
    )
    assert row(build("kirnap2018-table3", results(*runs))[0], "got_proiel")["measured gain"] == 1


def test_a_plain_run_fills_the_features_cell_that_the_rule_gives_it(results):
    assert kirnap.FEATURES_ABOVE == FEATURE_THRESHOLD
    runs = [("treestack", "ko_gsd", 70.0), ("treestack", "got_proiel", 50.0)]
    runs.append(("treestack", "got_proiel", 51.0, {"settings": {"parser.features": "always"}}))
    [table] = build("kirnap2018-table3", results(*runs))
    cells = [
        [row(table, code)[f"measured {name}"] for name in ("without", "with")]
        for code in ("ko_gsd", "got_proiel")
    ]
    assert cells == [[None, 70], [50, 51]]
    assert row(table, "got_proiel")["measured with marks"] == ""
    assert table["commands"] == [
        "harness run-all --system treestack --set parser.features=never"
        " --treebank ko_gsd --treebank id_gsd",
        "harness run-all --system treestack --treebank id_gsd",
    ]


def test_table_5_with_its_misprints_corrected_is_the_official_result():
    table, misprints = build("kirnap2018-table5", pd.DataFrame())
    assert len(table["rows"]) == 82
    for metric in ("LAS", "MLAS", "BLEX"):
        for own in table["rows"]:
            teams = published.official(metric)[own["treebank"]]
            assert own[f"published {metric}"] == teams["KParse"]
            assert own[f"published {metric} rank"] == published.rank(teams["KParse"], teams)
    assert row(table, "id_gsd")["published LAS marks"] == "misprinted"
    assert row(misprints, "id_gsd") == {
        "treebank": "id_gsd",
        "cell": "LAS",
        "as printed": 75.51,
        "official": 75.76,
    }


def test_table_5_ranks_and_averages_only_what_can_be(results):
    runs = [("treestack", "hu_szeged", 82.664), ("treestack", "sv_lines", None)]
    runs.append(("treestack", "ga_idt", 99.0, {"input": "gold-tags"}))
    table, _ = build("kirnap2018-table5", results(*runs), patterns=["all"])
    ranks = [row(table, code)["measured LAS rank"] for code in ("hu_szeged", "sv_lines", "ga_idt")]
    assert ranks == [1, None, None]
    assert row(table, "mean of 2")["measured LAS"] == 82.664 / 2
    assert row(table, "mean of 2")["published LAS"] == pytest.approx((68.18 + 74.81) / 2)
    assert table["commands"] == ["harness run-all --system treestack --treebank all"]


def test_greedy_decoding_is_preferred_and_trees_are_marked(results):
    trees = ("pointer", "en", 84.0, {**ATTACHMENT, "release": "1.3"})
    greedy = ("pointer", "en", 83.0, {**GREEDY, "release": "1.3", "non_trees": 4})
    faster = ("pointer-fast", "en", 82.0, {**GREEDY, "release": "1.3"})
    [table] = build("chorowski2016-table3", results(trees))
    assert row(table, "en", "pointer")["measured LAS marks"] == "spanning-trees"
    [table] = build("chorowski2016-table3", results(trees, greedy, faster))
    own = row(table, "en", "pointer")
    assert (own["measured LAS"], own["measured LAS marks"], own["measured not trees"]) == (
        83,
        "",
        2,
    )
    assert (own["published UAS"], own["published LAS"]) == (87.44, 83.94)
    assert row(table, "en", "pointer-fast")["published LAS"] is None


def test_variants_on_another_treebank_get_a_table_without_published_figures(results):
    runs = [("pointer", "hu_szeged", 70.0, GREEDY), ("pointer-words", "hu_szeged", 50.0, GREEDY)]
    runs.append(("pointer-gold-tags", "hu_szeged", 60.0, GREEDY))  # Not on gold tags.
    paper, ours = build("chorowski2016-table2", results(*runs), patterns=["all"])
    assert row(paper, "pl", "pointer-soft")["published UAS"] == 90.4
    assert [own["measured LAS"] for own in ours["rows"]] == [None, 50, None, None, 70]
    assert "published LAS" not in ours["rows"][0]


def test_a_cell_takes_the_latest_version_and_no_mean_mixes_two(results):
    old = {"system_id": "a" * 24, "finished": "2026-01-01"}
    new = {"system_id": "b" * 24, "finished": "2026-02-01", "seed": 2}
    runs = [("treestack", "hu_szeged", 60.0, new), ("treestack", "hu_szeged", 70.0, old)]
    table, _ = build("kirnap2018-table5", results(*runs, ("treestack", "sv_lines", 80.0, old)))
    assert [row(table, code)["measured LAS"] for code in ("hu_szeged", "sv_lines")] == [60, 80]
    assert len(table["rows"]) == 82
    assert "treestack#aaaaaa is shown on sv_lines." in table["notes"]
