import json

import pandas as pd
import pytest

from ud_reports import published
from ud_reports.comparison import comparison
from ud_reports.leaderboard import leaderboard
from ud_reports.render import render
from ud_treebanks.catalogue import catalogue


def rows(table):
    return {row["system"]: row for row in json.loads(render([table], "json"))[0]["rows"]}


def test_the_published_figures_alone_give_the_official_order():
    las, mlas, blex = map(rows, leaderboard(pd.DataFrame()))
    assert len(las) == 26
    assert list(las)[:5] == ["HIT-SCIR", "TurkuNLP", "UDPipe Future", "LATTICE", "ICS PAS"]
    for team, score, rank in [("HIT-SCIR", 75.84, 1), ("KParse", 66.58, 16)]:
        assert (las[team]["all (82)"], las[team]["all (82) rank"]) == (score, rank)
    assert las[published.BASELINE]["all (82)"] == 65.80
    assert las["CUNI x-ling"]["low-resource (9) rank"] == 1
    assert (next(iter(mlas)), next(iter(blex))) == ("UDPipe Future", "TurkuNLP")


@pytest.mark.parametrize("group", ["all", *published.GROUPS])
def test_the_groups_give_the_official_averages(group):
    scores = published.official("LAS")
    means = scores[published.shared_task().members(group)].mean(axis=1)
    assert (means - scores[f"@{group.lower()}"]).abs().max() < 0.011


def test_the_groups_and_parents_are_the_catalogues():
    treebanks = catalogue("2.2")
    assert published.groups() == {code: treebank.group for code, treebank in treebanks.items()}
    assert all(
        treebanks[code].listed_parent == parent for code, parent in published.parents().items()
    )


def test_all_are_averaged_over_the_same_treebanks(results):
    runs = results(("a", "hu_szeged", 90.0), ("a", "kk_ktb", None), ("b", "hu_szeged", 82.66))
    board, others = leaderboard(runs, ["LAS"])
    shown = rows(board)
    assert shown["KParse"]["all (2)"] == pytest.approx((68.18 + 23.86) / 2)
    assert (shown["a"]["all (2)"], shown["a"]["big (1) rank"]) == (45, 1)
    assert "b" not in shown
    assert rows(others)["b"]["rank LAS"] == 1  # It ties with the best team.
    assert [line[:2] for line in render([board]).splitlines() if line.endswith(" <")] == ["a "]


def test_gold_input_is_never_ranked_and_outside_resources_are_marked(results):
    gold = ("a", "hu_szeged", 99.0, {"input": "gold-tokens"})
    [board] = leaderboard(
        results(gold, ("b", "hu_szeged", 90.0, {"outside_resources": True})), ["LAS"]
    )
    first, second, *_, last = rows(board).values()
    assert (first["system"], first["all (1) rank"]) == ("b", 1)
    assert first["all (1) marks"] == "outside-resources"
    assert (second["system"], second["all (1) rank"]) == ("HIT-SCIR", 1)
    assert (last["system"], last["all (1) rank"]) == ("a, gold-tokens", None)


@pytest.mark.parametrize("fields", [{"quick": True}, {"release": "demo"}])
def test_other_runs_are_ranked_only_among_themselves(results, fields):
    runs = results(("a", "hu_szeged", 50.0, fields), ("b", "hu_szeged", 60.0, fields))
    official, own = leaderboard(runs, ["LAS"])
    assert len(rows(official)) == 26
    assert {name: row["all (1) rank"] for name, row in rows(own).items()} == {"b": 1, "a": 2}


def test_an_imported_team_has_one_row_and_one_average(results):
    # Rounded first, these would average 46.02; as they are, 46.024.
    exact = {"hu_szeged": 68.184, "kk_ktb": 23.864}
    fields = {"imported": True, **dict.fromkeys(("UAS", "MLAS", "BLEX"))}
    runs = results(*(("KParse", code, las, fields) for code, las in exact.items()))
    shown = rows(*leaderboard(runs, ["LAS"]))
    assert len(json.loads(render(leaderboard(runs, ["LAS"]), "json"))[0]["rows"]) == 26
    assert shown["KParse"]["source"] == "imported, as published"
    mean = json.loads(render(comparison(runs), "json"))[0]["rows"][-1]
    assert (
        mean["imported KParse"] == mean["published, raw text KParse"] == shown["KParse"]["all (2)"]
    )

    [board] = leaderboard(runs.assign(LAS=[68.184, 20.0]), ["LAS"])
    assert len(board.frame) == 27


def test_a_later_release_is_ranked_with_its_own_rivals_on_what_they_share(results):
    scores = {"wo_wtb": 80.0, "id_csui": 82.0, "yo_ytb": 10.0}
    runs = [("a", code, las, {"release": "2.17"}) for code, las in scores.items()]
    runs.append(("a", "wo_wtb", 1.0, {"release": "2.17", "input": "gold-tokens"}))
    raw, gold = leaderboard(results(*runs), ["LAS"])
    assert {name: (row["all (2)"], row["all (2) rank"]) for name, row in rows(raw).items()} == {
        "a": (81, 1),
        "UDPipe 2": (pytest.approx((78.02 + 81.65) / 2), 2),
    }
    assert "UDPipe 2 on id_csui: joint model of 2 id treebanks." in raw.notes
    assert any("Left out" in note and "yo_ytb" in note for note in raw.notes)
    assert rows(gold)["UDPipe 2"]["all (1)"] > 78.02
    assert rows(gold)["a, gold-tokens"]["all (1) rank"] == 2


@pytest.mark.parametrize("fields", [{"lenient": True}, {"split": "dev"}, {"group": "own"}])
def test_these_runs_are_never_ranked_among_the_teams(results, fields):
    runs = results(("a", "hu_szeged", 50.0), ("a", "sv_lines", 99.0, fields))
    official, apart = leaderboard(runs, ["LAS"])
    assert (rows(official)["a"]["all (1)"], list(rows(apart))) == (50, ["a"])
