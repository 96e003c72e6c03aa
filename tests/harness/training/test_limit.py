"""`--limit`: scoring the first sentences of a test set."""

import json

import pytest

from harness.evaluation import score
from harness.training.limit import same_text
from harness.workdir.results import Result
from ud_treebanks import conllu, demo
from ud_treebanks.conditions import INPUTS
from ud_treebanks.sentences import from_forms, surface_tokens, words


def text(sentences):
    return "".join(token["form"] for each in sentences for token in surface_tokens(each))


def test_from_any_input_it_scores_the_first_sentences_with_the_same_models(lab):
    whole, gold = lab.run(), demo.gold("demo_big", "test")[:7]
    lab.forget()
    for input in INPUTS:
        result = lab.run(input=input, limit=7)
        predicted = conllu.read(lab.store.prediction(result))
        assert text(predicted) == text(gold)
        assert result.counts["LAS"] == score(gold, predicted)["LAS"]
        assert result.flat()["limit"] == 7
    assert not lab.seen("epoch")
    assert lab.store.result(whole) == whole
    assert whole.flat()["limit"] is None


def test_the_organisers_input_is_cut_where_the_gold_text_ends():
    [gold] = demo.gold("demo_big", "test")[:1]
    given = [from_forms(["ab", "cd"]), from_forms(["de", "el", "xy"])]
    given[1].insert(0, type(gold[0])(given[1][0], id=(1, "-", 2), form="del"))

    def start(size):
        kept = same_text(given, [from_forms(["x" * size])])
        return [[(token["id"], token["form"]) for token in sentence] for sentence in kept]

    assert start(3) == [[(1, "ab"), (2, "c")]]
    assert start(4) == [[(1, "ab"), (2, "cd")]]
    assert start(6)[1] == [(1, "de")]
    assert start(7)[1] == [((1, "-", 2), "del"), (1, "de"), (2, "el")]


@pytest.mark.parametrize("limit", [1, 12])
def test_cross_validation_trains_only_the_folds_that_it_needs(lab, limit):
    path, gold = lab.folder / "all.conllu", demo.gold("demo_big", "test")
    path.write_text(conllu.dumps(gold))
    [whole] = lab.plan(str(path), folds=2, input="gold-tokens").runs
    result = lab.run(str(path), folds=2, input="gold-tokens", limit=limit)
    assert result.counts["LAS"].gold == sum(len(words(each)) for each in gold[:limit])
    keys = {record.key for record in result.stages.values()}
    assert keys <= {spec.key for spec in whole.specs.values()}
    assert [name for name in result.stages if "parser" in name] == ["parser/1", "parser/2"][:limit]


def test_it_stands_apart_in_tables_and_is_scored_again(lab):
    folder = lab.folder / "mine"
    folder.mkdir()
    for split in ("train", "dev", "test"):
        (folder / f"{split}.conllu").write_text(conllu.dumps(demo.gold("demo_big", split)))
    lab.run(str(folder))
    before = lab.run(str(folder), limit=2)
    assert lab.run_all("--treebank", folder, "--limit", 2).exit_code == 0
    tables = json.loads(lab.cli("report", "comparison", "--format", "json").stdout)
    assert sorted("first 2 sentences" in table["title"] for table in tables) == [False, True]
    listed = lab.cli("results", "--system", "toy[limit=2]", "--format", "json").stdout
    assert [record["limit"] for record in json.loads(listed)] == [2]

    test = demo.gold("demo_big", "test")
    for sentence in test:
        for word in words(sentence):
            word["upos"] = "X"
    (folder / "test.conllu").write_text(conllu.dumps(test))
    assert lab.cli("rescore").exit_code == 0
    [after] = [result for result in lab.store.results() if result.limit]
    assert (after.counts["UPOS"].correct, after.counts["LAS"]) == (0, before.counts["LAS"])
    [job] = lab.plan(str(folder), limit=2).runs
    assert after.data == job.run_spec.data


def test_it_is_never_ranked_or_set_beside_published_figures(lab):
    counts = dict(score(*[demo.gold("demo_big", "test")] * 2))
    lab.store.create()
    for system, limit in (("whole", None), ("start", 5)):
        run = {"system": system, "release": "2.2", "treebank": "hu_szeged", "group": "big"}
        lab.store.add_result(Result(**run, limit=limit, counts=counts))
    for report in ("comparison", "leaderboard"):
        tables = json.loads(lab.cli("report", report, "--format", "json").stdout)
        shown = {"first 5 sentences" in table["title"]: str(table["rows"]) for table in tables}
        assert ("HIT-SCIR" in shown[False], "start" in shown[False]) == (True, False)
        assert ("HIT-SCIR" in shown[True], "whole" in shown[True]) == (False, False)
