"""`harness compare`, and the reports that test or take apart stored outputs."""

import json
import random
import re
import shutil
from pathlib import Path

import pytest

import harness as api
from harness.evaluation.statistics import holm
from harness.workdir.recording import record_prediction
from harness.workdir.results import Result
from harness.workdir.workdir import Workdir
from ud_treebanks import conllu, demo
from ud_treebanks.catalogue import select
from ud_treebanks.fetch import Library
from ud_treebanks.sentences import words

CODES = ("demo_big", "demo_small")
TASK = {"task": "contest", "task_metrics": ["MLAS", "LAS"]}


@pytest.fixture(scope="module")
def test_files(tmp_path_factory):
    library = Library(tmp_path_factory.mktemp("data"), [])
    return {
        treebank.code: (treebank.group, library.files(treebank, "test")[0])
        for treebank in select("demo", ["all"])
    }


@pytest.fixture
def store(tmp_path):
    store = Workdir(tmp_path / "work")
    store.create()
    return store


@pytest.fixture
def add(store, test_files):
    """Store a system's outputs, in which a share of the labels is wrong."""

    def add(system, wrong, codes=CODES, **fields):
        rng = random.Random(fields.get("seed", 0))
        for code in codes:
            group, test = test_files[code]
            sentences = conllu.read(test.path)
            for word in (word for sentence in sentences for word in words(sentence)):
                if rng.random() < wrong:
                    word["deprel"] = "dep"
            run = Result(system=system, release="demo", treebank=code, group=group, **fields)
            record_prediction(store, run, sentences, test)

    return add


@pytest.fixture
def tables(harness):
    return lambda *arguments: json.loads(harness(*arguments, "--format", "json").stdout)


@pytest.fixture
def compare(tables):
    def run(*arguments):
        [table] = tables("compare", *arguments)
        return table | {"rows": {row["treebank"]: row for row in table["rows"]}}

    return run


def test_compare_finds_a_real_gain_and_none_against_itself(add, compare):
    add("good", 0.1, demo.SIZES)
    add("bad", 0.4)
    table = compare("bad", "good")
    assert list(table["rows"]) == [*CODES, "average of 2"]
    assert all(
        row["test better"] == "B" and row["difference high"] < 0 for row in table["rows"].values()
    )
    assert any(note.startswith("Left out") and "demo_none" in note for note in table["notes"])
    assert "input:raw" in table["signature"]
    for row in compare("good", "good", "--metric", "mlas")["rows"].values():
        assert (row["difference F1"], row["test p"], row["test better"]) == (0, 1, "neither")


def test_compare_pairs_unlike_inputs_only_on_request(add, harness, compare):
    add("raw", 0.2, CODES[:1])
    add("gold", 0.1, CODES[:1], input="gold-tokens")
    add("plain", 0.1, CODES[:1], input="gold-tokens", scoring="attachment")
    refusal = harness("compare", "raw", "gold", status=1).stderr
    assert "gold: release demo, gold-tokens input" in refusal
    assert "attachment scoring" in harness("compare", "gold", "plain", status=1).stderr
    table = compare("raw", "gold", "--input-a", "raw", "--input-b", "gold-tokens")
    assert "raw against gold-tokens input" in table["title"]
    assert "gold-input" in table["rows"]["demo_big"]["B F1 marks"]


def test_compare_keeps_conditions_and_overrides_apart(add, tables, compare):
    for name in "ab":
        for fields in ({}, {"input": "gold-tags"}, {"split": "dev"}):
            add(name, 0.3 if fields else 0.1, CODES[:1], **fields)
    assert len(tables("compare", "a", "b")) == 2
    assert "dev sets" in compare("a", "b", "--split", "dev")["title"]

    add("a", 0.3, CODES[:1], settings={"parser.size": 1})
    add("a", 0.3, CODES[:1], train_limit=100)
    assert compare("a", "b", "--input", "raw")["rows"]["demo_big"]["test p"] == 1
    for overrides in ("parser.size=1.0", "train_words=100"):
        assert (
            compare("a", "a", "--overrides-a", overrides)["rows"]["demo_big"]["test better"] == "B"
        )


def test_compare_averages_over_seeds(add, compare, store):
    add("b", 0.3, CODES[:1])
    for seed in (1, 2, 3):
        add("a", 0.1, CODES[:1], seed=seed)
    scores = [result.counts["LAS"].f1 for result in store.results() if result.system == "a"]
    row = compare("a", "b")["rows"]["demo_big"]
    assert row["A F1"] == pytest.approx(sum(scores) / 3)
    assert row["A F1 sd"] > 0
    assert "A F1 sd" not in compare("a", "b", "--seed", 1)["rows"]["demo_big"]


def test_a_bare_name_is_its_latest_version(add, compare, store):
    add("b", 0.3, CODES[:1])
    add("toy", 0.5, CODES[:1], system_id="aaaaaaaa")
    [old] = [result for result in store.results() if result.system == "toy"]
    store.add_result(old.model_copy(update={"finished": "2020-01-01"}))
    add("toy", 0, CODES[:1], system_id="bbbbbbbb", seed=2)
    table = compare("toy", "b")
    assert table["rows"]["demo_big"]["A F1"] == 100
    assert table["notes"][0].endswith("toy#bbbbbb ran last.")
    assert compare("toy#aaaaaa", "b")["rows"]["demo_big"]["A F1"] == old.counts["LAS"].f1


def test_a_lenient_score_may_be_set_against_an_official_one(add, compare, store):
    add("model", 0.4, CODES[:1], lenient=True)
    store.add_result(Result.of(store.results()[0], broken_sentences=2))
    add("parser", 0.1, CODES[:1])
    table = compare("model", "parser")
    assert table["rows"]["demo_big"]["A F1 marks"] == "lenient"
    assert "Broken sentences of model: 2 on demo_big." in table["notes"]


def test_compare_explains_what_it_cannot_do(add, harness, store):
    def refusal(*arguments):
        return harness("compare", *arguments, status=1).stderr

    assert "has no results" in refusal("a", "b")
    add("alpha", 0.1, CODES[:1])
    add("beta", 0.2, CODES[:1])
    assert "Did you mean beta?" in refusal("alpha", "betta")
    assert "--metric LA is not in conll18 scoring" in refusal("alpha", "beta", "--metric", "LA")
    assert "--treebank hu_*" in refusal("alpha", "beta", "--treebank", "hu_*")
    alpha, beta = store.results()
    shutil.copy(store.prediction(alpha), store.prediction(beta))
    assert "beta on demo_big is damaged" in refusal("alpha", "beta")
    store.add_result(beta.model_copy(update={"data": {"test": "another"}}))
    assert "share no treebank" in refusal("alpha", "beta")


def test_the_marks_of_a_table_are_the_corrected_verdicts_of_compare(add, tables, store):
    for name, wrong in [("base", 0.2), ("near", 0.19), ("far", 0.05)]:
        add(name, wrong)
    metrics = ["--metric", "LAS", "--metric", "UAS"]
    [table] = tables("report", "table", "--baseline", "base", *metrics)
    tests = api.compare("base", "near", "far", metrics=["LAS", "UAS"], workdir=store.folder)
    rows = {row["treebank"]: row for row in table["rows"]}
    assert len(tests) == 12
    for test in tests.to_dict("records"):
        row, column = rows[test["treebank"]], f"{test['system B']} {test['metric']}"
        assert row[column] == pytest.approx(test["B F1"])
        assert ("significant" in row.get(f"{column} marks", "")) == (
            test["test better"] != "neither"
        )
    assert set(tests["test better"]) == {"B", "neither"}
    assert tests["test corrected"].min() == pytest.approx(12 * tests["test p"].min())
    assert all(row["far LAS best"] and row["base UAS best"] for row in rows.values())
    assert "Holm's correction for 12 tests. Seed: 1." in table["notes"][0]


def test_a_table_by_group_averages_only_what_every_system_has(add, tables, harness):
    add("a", 0, demo.SIZES)
    add("b", 1)
    [table] = tables("report", "table", "--rows", "groups")
    assert [(row["group"], row["a"], row["b"]) for row in table["rows"]] == [
        (name, 100, 0) for name in ("big (1)", "small (1)", "all (2)")
    ]
    assert "is no column" in harness("report", "table", "--baseline", "c", status=1).stderr


def test_a_tasks_teams_are_ranked_by_its_metric_and_tested_against_the_next(add, tables):
    add("sound", 0, **TASK)
    add("twin", 0, **TASK)
    add("absent", 0, CODES[:1], **TASK)
    mlas, las = tables("report", "leaderboard", "--task", "contest")
    assert [board["title"][:30] for board in (mlas, las)] == [
        "Leaderboard, MLAS: task contes",
        "Leaderboard, LAS: task contest",
    ]
    fields = ("system", "all (2)", "all (2) rank", "all (2) marks", "small (1)")
    assert [tuple(row[name] for name in fields) for row in mlas["rows"]] == [
        ("sound", 100, 1, "", 100),
        ("twin", 100, 1, "significant", 100),
        ("absent", 50, 3, "failed", 0),
    ]
    assert [table["title"] for table in tables("report")][1:] == [mlas["title"], las["title"]]


def test_no_examples_keeps_complaints_that_may_quote_the_gold_file_off_a_board(add, harness, store):
    add("a", 0, CODES[:1])
    store.add_result(Result.failure(store.results()[0], "gold has 'secret'"))
    assert "secret" in harness("report", "leaderboard", "--release", "demo").stdout
    assert (
        "secret"
        not in harness("report", "leaderboard", "--release", "demo", "--no-examples").stdout
    )


def test_errors_come_as_numbers(add, tables, store):
    add("a", 0.3, CODES[:1])
    [result] = store.results()
    las = result.counts["LAS"]
    [confusions] = tables("report", "confusions")
    assert {row["predicted"] for row in confusions["rows"]} == {"dep"}
    assert sum(row["words a"] for row in confusions["rows"]) == las.gold - las.correct
    for name in ("relations", "arc-length", "sentence-length"):
        [table] = tables("report", name)
        right = sum(row["gold"] * row["a R"] / 100 for row in table["rows"])
        assert right == pytest.approx(las.correct)


def test_a_breakdown_is_the_mean_over_seeds(add, tables, store):
    for seed, wrong in [(1, 0.1), (2, 0.5)]:
        add("a", wrong, CODES[:1], seed=seed)
    [table] = tables("report", "breakdown", "--by", "upos", "--metric", "LAS")
    table_of_words = api.load_words(store.folder)
    recall = 100 * table_of_words.groupby(["upos", "seed"])["LAS"].mean().unstack()
    for row in table["rows"]:
        assert row["gold"] == (table_of_words["upos"] == row["UPOS"]).sum() / 2
        assert row["a R"] == pytest.approx(recall.loc[row["UPOS"]].mean())
        assert row["a R sd"] == pytest.approx(recall.loc[row["UPOS"]].std())


def test_each_slice_is_tested_and_corrected(add, tables):
    for seed in (1, 2, 3):
        add("a", 0.1, seed=seed)
    add("b", 0.5)
    big, small, average = tables("compare", "a", "b", "--by", "deprel")
    [breakdown] = tables("report", "relations", "--treebank", CODES[0])
    wanted = {row["relation"]: row for row in breakdown["rows"] if row["gold"]}
    assert [row["relation"] for row in big["rows"]] == list(wanted)
    for row in big["rows"]:
        same = wanted[row["relation"]]
        assert row["gold"] == same["gold"]
        assert row["difference F1"] == pytest.approx(same["a F1"] - same["b F1"])
        assert row["difference low"] <= row["difference F1"] <= row["difference high"]
        assert (row["test better"] == "undecided") == (row["sentences"] < 30)
    assert [row["test corrected"] for row in big["rows"]] == holm(
        [row["test p"] for row in big["rows"]]
    )
    roots = [
        next(row["A F1"] for row in table["rows"] if row["relation"] == "root")
        for table in (big, small, average)
    ]
    assert roots[2] == pytest.approx((roots[0] + roots[1]) / 2)


def test_what_changed_adds_up_to_the_difference(add, compare, harness):
    add("a", 0.1, seed=1)
    add("a", 0.2, seed=2)
    add("b", 0.5)
    gap = compare("a", "b")["rows"]["average of 2"]["difference F1"]
    changes = harness("compare", "a", "b").stdout.partition("What changed")[2]
    assert re.search(rf"^all +100\.0 .* \+{gap:.2f}$", changes, re.MULTILINE)
    assert "B has dep" in " ".join(changes.split())
    assert "A has dep" in " ".join(harness("compare", "b", "a").stdout.split())


def test_unseen_words_come_from_each_runs_own_training_data(tmp_path):
    shutil.copy(Path(__file__).parents[1] / "toys.py", tmp_path)
    recipe = tmp_path / "toy.toml"
    recipe.write_text('[stages.parser]\nstage = "toys.py:Parser"\n')
    (tmp_path / "mine").mkdir()
    train = demo.gold("demo_big", "train")[:30]
    for split, sentences in {
        "train": train,
        "dev": demo.gold("demo_big", "dev"),
        "test": demo.gold("demo_big", "test"),
    }.items():
        conllu.write(tmp_path / "mine" / f"{split}.conllu", sentences)
    work = {"workdir": tmp_path / "work"}
    options = {"input": "gold-tags", "quiet": True, **work}
    api.run(recipe, tmp_path / "mine", **options)
    known = {word["form"] for sentence in train for word in words(sentence)}
    table = api.load_words(**work)
    assert list(table["unseen"] == "no") == list(table["form"].isin(known))
    tests = api.compare("toy", "toy", by="unseen", **work)
    assert list(tests["gold"]) == [
        table["form"].isin(known).sum(),
        (~table["form"].isin(known)).sum(),
    ]
    assert set(tests["test better"]) == {"undecided"}  # It has one seed.

    api.run(recipe, tmp_path / "mine", train_words=60, **options)
    unseen = (api.load_words(**work).query("unseen == 'yes'")).groupby("overrides").size()
    assert unseen.iloc[0] < unseen.iloc[1]
    with pytest.raises(api.HarnessError, match="trained on different data"):
        api.report("breakdown", by="unseen", **work)
    moved = (tmp_path / "mine").rename(tmp_path / "moved")
    with pytest.raises(api.HarnessError, match="--train"):
        api.compare("toy", "toy", by="unseen", **work)
    given = api.report("breakdown", by="unseen", train=moved / "train.conllu", **work)
    assert list(given["gold"]) == list(tests["gold"])


SURE = """
import toys


class Parser(toys.Parser):
    writes = ("head", "deprel", "confidence")

    def load(self, *arguments):
        model = super().load(*arguments)
        parse = model.predict

        def predict(sentences):
            sentences = parse(sentences)
            for word in (word for each in sentences for word in each if word["head"] is not None):
                word["confidence"] = 1 / word["id"]
            return sentences

        model.predict = predict
        return model
"""


def test_a_run_keeps_its_parsers_confidences(tmp_path):
    shutil.copy(Path(__file__).parents[1] / "toys.py", tmp_path)
    (tmp_path / "sure.py").write_text(SURE)
    (tmp_path / "sure.toml").write_text('[stages.parser]\nstage = "sure.py:Parser"\n')
    options = {"release": "demo", "input": "gold-tags", "workdir": tmp_path / "work"}
    api.run(tmp_path / "sure.toml", "demo_big", quiet=True, **options)
    table = api.load_words(**options)
    assert list(table["confidence"]) == pytest.approx(list(1 / table["id"]), abs=0.006)
