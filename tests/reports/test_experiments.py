import json

from ud_reports.experiments import learning_curve, ranked_settings, sweep_ranking, transfer_matrix
from ud_reports.render import render


def rows(tables):
    [table] = json.loads(render(tables, "json"))
    return table["rows"]


def test_a_learning_curve_runs_from_the_least_sample_to_the_whole(results):
    runs = [("a", "hu_szeged", 80.0, {"trained_words": 20166})]
    runs.append(("a", "hu_szeged", 70.0, {"train_limit": 5000, "trained_words": 5010}))
    for seed, score in [(1, 40.0), (2, 50.0)]:
        fields = {"train_limit": 900, "trained_words": 900 + 2 * seed, "seed": seed}
        runs.append(("a", "hu_szeged", score, fields))
    curve = rows(learning_curve(results(*runs)))
    assert [(row["sample"], row["a words"], row["a LAS"]) for row in curve] == [
        (900, 903, 45),
        (5000, 5010, 70),
        ("all", 20166, 80),
    ]


def test_a_transfer_matrix_has_sources_as_rows(results):
    def run(source, target, score):
        parent = "" if source == target else source
        return "a", target, score, {"parent": parent, "model_treebank": score and source}

    runs = [run("sv_lines", "sv_lines", 80.0), run("sv_lines", "en_gum", 20.0)]
    runs += [run("en_gum", "en_gum", 85.0), run("en_gum", "sv_lines", None), ("b", "en_gum", 1.0)]
    matrix = rows(transfer_matrix(results(*runs)))
    assert [
        (row["trained on"], row["tested on en_gum"], row["tested on sv_lines"]) for row in matrix
    ] == [
        ("en_gum", 85, 0),
        ("sv_lines", 20, 80),
    ]


def test_a_sweep_ranks_by_the_mean_over_seeds_and_treebanks(results):
    scores = {0.001: [60.0, 62.0, 70.0, 72.0], 0.002: [80.0, 80.0, 80.0, None], 0.003: [99.0]}
    places = [
        (code, seed, folds)
        for code, folds in [("hu_szeged", None), ("ga_idt", 4)]
        for seed in (1, 2)
    ]
    runs = results(
        *(
            (
                "a",
                code,
                score,
                {"settings": {"p.rate": rate}, "seed": seed, "split": "dev", "folds": folds},
            )
            for rate, own in reversed(scores.items())
            for score, (code, seed, folds) in zip(own, places, strict=False)
        )
    )
    ranking = rows(sweep_ranking(runs))
    assert [(row["rank"], row["p.rate"], row["LAS mean of 2"]) for row in ranking] == [
        (1, "0.001", 66),
        (2, "0.002", 60),
        (None, "0.003", None),
    ]
    assert ranked_settings(runs) == [{"p.rate": rate} for rate in scores]
