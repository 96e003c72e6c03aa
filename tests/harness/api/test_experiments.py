import json
import shutil
import sys

import pytest
from conllu import TokenList

import harness
from ud_treebanks import conllu, demo
from ud_treebanks.sentences import words

pytestmark = pytest.mark.usefixtures("inline")

#: Files that cannot be opened. Permissions would not stop a test that runs as root.
FORBIDDEN = set()


def guard(event, arguments):
    if FORBIDDEN and event == "open" and str(arguments[0]) in FORBIDDEN:
        raise PermissionError(13, "Permission denied", arguments[0])


sys.addaudithook(guard)


@pytest.fixture
def mine(lab):
    folder = lab.folder / "mine"
    folder.mkdir()
    for split in ("train", "dev", "test"):
        conllu.write(folder / f"{split}.conllu", demo.gold("demo_big", split)[:40])
    yield folder
    FORBIDDEN.clear()


def run(lab, treebanks, **options):
    options = {"release": "demo", "workdir": lab.workdir, "quiet": True} | options
    return harness.run(lab.toy, treebanks, **options)


def forms(sentences):
    return [tuple(word["form"] for word in words(sentence)) for sentence in sentences]


def test_a_dev_run_never_opens_the_test_file_and_shares_its_models(lab, mine):
    FORBIDDEN.add(str(mine / "test.conllu"))
    [dev] = run(lab, mine, split="dev").itertuples()
    assert harness.score(mine / "dev.conllu", dev.prediction)["LAS"].f1 == dev.LAS
    assert run(lab, mine)["status"].tolist() == ["failed"]
    FORBIDDEN.clear()
    lab.forget()
    run(lab, mine)
    assert not lab.seen("epoch") and not lab.seen("fit")
    for split, listed in [(None, ["test"]), ("dev", ["dev"]), ("all", ["dev", "test"])]:
        results = harness.load_results(lab.workdir, split=split)
        assert sorted(results.query("status == 'ok'")["split"]) == listed


@pytest.mark.parametrize("order", [("dev", "test"), ("test", "dev")])
def test_with_no_dev_set_each_fold_is_scored_by_models_that_never_saw_it(lab, order):
    runs = {
        split: run(lab, "demo_small", split=split, input="gold-tokens").iloc[0] for split in order
    }
    train = demo.gold("demo_small", "train")
    assert forms(conllu.read(runs["dev"].prediction)) == forms(train)
    # Five folds and the whole, each trained once.
    assert sum(seen["epoch"] == 1 for seen in lab.seen("epoch")) == 6
    sizes = sorted(seen["train"] + seen["dev"] for seen in lab.seen("fit"))
    assert sizes[-1] == len(train) and sum(sizes[:-1]) == 4 * len(train)
    folds = [set(seen["ids"]) for seen in lab.seen("epoch") if seen["epoch"] == 1]
    held_out = [forms(s for s in train if s.metadata["sent_id"] not in ids) for ids in folds]
    tagged = [
        [tuple(w["form"] for w in s if isinstance(w["id"], int)) for s in seen["sentences"]]
        for seen in lab.seen("tag")
    ]
    assert all(part in tagged for part in held_out if part)


def test_a_sweep_ranks_on_dev_and_tests_only_the_winner(lab, mine):
    options = ["--system", lab.toy, "--treebank", mine, "--release", "demo", "--seed=1", "--seed=2"]
    options += ["--grid", "tagger.forget=true,false", "--grid", "parser.max_epochs=1,3"]
    FORBIDDEN.add(str(mine / "test.conllu"))
    blind = lab.cli("sweep", *options, "--format", "json")
    assert blind.exit_code == 1 and len(json.loads(blind.stdout)[0]["rows"]) == 4
    assert len(lab.seen("fit")) == 4  # Two taggers for each seed, whatever the parser's setting.
    FORBIDDEN.clear()
    lab.forget()
    grid = {"tagger.forget": [True, False], "parser.max_epochs": [1, 3]}
    found = harness.sweep(lab.toy, mine, grid, release="demo", workdir=lab.workdir, seeds=[1, 2])
    assert not lab.seen("epoch")
    means = found.dev.groupby("overrides")["LAS"].mean()
    assert len(means) == 4 and set(found.test["overrides"]) == {means.idxmax()}
    assert found.best["tagger.forget"] is False
    assert len(harness.load_results(lab.workdir).query("status == 'ok'")) == 2


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--grid=parser.patiense=1,2", "Did you mean parser.patience"),
        ("--grid=parser.patience=1,two", "valid integer"),
        ("--grid=parser.patience=1,,2", "none empty"),
        ("--metric=LASS", "Did you mean LAS"),
        ("--input=gold-tags", "not used from gold-tags"),
    ],
)
def test_a_faulty_sweep_is_refused_before_it_trains(lab, option, message):
    options = ["--system", lab.toy, "--release=demo", "--grid=tagger.forget=true,false", option]
    assert message in lab.cli("sweep", *options).stderr
    assert not lab.seen()


def test_a_learning_curve_trains_on_nested_samples(lab):
    sizes = [50, 100, 200, 400]
    runs = run(lab, "demo_big", train_words=sizes, input="gold-tokens")
    assert runs["train_limit"].tolist() == sizes and runs["overrides"][0] == "train_words=50"
    samples = sorted((set(s["ids"]) for s in lab.seen("epoch") if s["epoch"] == 1), key=len)
    assert samples[0] < samples[1] < samples[2] < samples[3]
    length = {s.metadata["sent_id"]: len(words(s)) for s in demo.gold("demo_big", "train")}
    assert [sum(map(length.get, ids)) for ids in samples] == runs["trained_words"].tolist()
    assert all(runs["trained_words"].between(runs["train_limit"] - 30, runs["train_limit"]))


def test_transfer_trains_each_source_once(lab, mine):
    names = ["demo_big", "demo_small", mine]
    runs = harness.transfer(
        lab.toy, names, release="demo", workdir=lab.workdir, input="gold-tokens"
    )
    assert len(runs) == len(runs.groupby(["model_treebank", "treebank"])) == 9
    assert len(lab.seen("fit")) == 3
    [alone] = run(lab, "demo_small", parents={"demo_small": "demo_big"}, input="gold-tokens").LAS
    options = [word for name in names for word in ("--treebank", name)]
    shown = lab.cli(
        "transfer", "--system", lab.toy, "--release=demo", "--input=gold-tokens", *options
    )
    assert f"{alone:.2f}" in shown.stdout and len(lab.seen("fit")) == 3


@pytest.mark.parametrize("input", ["raw", "gold-tokens"])
def test_one_file_is_cross_validated_with_its_documents_whole(lab, input):
    sentences = demo.gold("demo_big", "train")[:40]
    for number, sentence in enumerate(sentences):
        sentence.metadata = {"newdoc": None} if number % 5 == 0 else {}
        sentence.metadata["sent_id"] = str(number)
    conllu.write(file := lab.folder / "field.conllu", sentences)
    [row] = run(lab, file, folds=4, input=input, settings={"parser.metric": "loss"}).itertuples()
    assert (row.split, row.folds, row.treebank) == ("cross-validation", 4, "field")
    trained = [seen["ids"] for seen in lab.seen("epoch") if seen["epoch"] == 1]
    stopped = list(dict.fromkeys(tuple(seen["ids"]) for seen in lab.seen("loss")))
    unseen = [set(range(40)) - {*map(int, [*a, *b])} for a, b in zip(trained, stopped, strict=True)]
    assert sorted(number for fold in unseen for number in fold) == list(range(40))
    assert all(len(fold) == 5 * len({number // 5 for number in fold}) for fold in unseen)
    if input != "raw":
        assert harness.score(file, row.prediction)["LAS"].f1 == row.LAS


def test_overlap_is_counted_and_short_repeats_are_not(lab, mine):
    assert run(lab, mine)["notes"][0] == []
    train, test = (conllu.read(mine / f"{split}.conllu") for split in ("train", "test"))
    long = [sentence for sentence in test if len(words(sentence)) > 8][:7]
    conllu.write(mine / "train.conllu", train + long)
    count = sum(
        sentence in forms(train + long + conllu.read(mine / "dev.conllu"))
        for sentence in forms(test)
    )
    done = lab.run_all("--treebank", mine, "--format=markdown")
    assert f"{count} of the {len(test)} sentences" in done.stderr
    assert f"{count} of the {len(test)} sentences" in done.stdout


def test_raw_input_is_refused_if_it_would_be_the_gold_tokens(lab, mine):
    test = conllu.read(mine / "test.conllu")
    for sentence in test:
        for token in sentence:
            token["misc"] = "_"
    conllu.write(mine / "test.conllu", [TokenList(list(sentence)) for sentence in test])
    done = lab.run_all("--treebank", mine)
    assert done.exit_code == 1 and "gold-tokens" in done.stderr and not lab.seen()
    assert lab.run_all("--treebank", mine, "--input", "gold-tokens").exit_code == 0


def test_a_parent_cannot_borrow_from_the_target(lab, mine):
    recipe = lab.recipe(
        "borrower",
        f'extends = "toy.toml"\n[multi_source]\npool = ["demo_big", "demo_small", "{mine}"]',
    )
    [job] = lab.plan("demo_small", recipe, parents={"demo_small": str(mine)}).runs
    assert job.run_spec.sources == ["demo_big"]


def test_a_stage_that_draws_nothing_is_trained_once_for_all_seeds(lab):
    def keys(treebank):
        jobs = lab.plan(treebank, "udpipe", seeds=[1, 2]).runs
        return len({job.specs["tagger"].key for job in jobs})

    # With no dev set, the seed draws the held-out sentences.
    assert (keys("demo_big"), keys("demo_small")) == (1, 2)


def test_no_fold_is_served_by_a_model_that_saw_it(lab):
    text = '[stages.lexicon]\nstage = "toys.py:Support"\n'
    text += '[stages.parser]\nstage = "toys.py:NeedyParser"'
    recipe = lab.recipe("stack", f'extends = "toy.toml"\n{text}')
    [job] = lab.plan("demo_small", recipe, split="dev").runs
    for number in range(1, 6):
        assert [need.part for need in job.specs[f"parser/{number}"].needs] == [f"fold-{number}"]
    assert (
        harness.run(recipe, "demo_small", release="demo", split="dev", workdir=lab.workdir)[
            "status"
        ][0]
        == "ok"
    )


def test_a_sweep_tests_the_code_that_it_ranked(lab):
    lab.fault("code = fault.with_name('toys.py'); code.write_text(code.read_text() + '#')")
    found = harness.sweep(
        lab.toy, "demo_big", {"parser.patience": 1}, release="demo", workdir=lab.workdir
    )
    assert found.test["system_id"][0] == found.dev["system_id"][0]


def test_transfer_between_folders_is_one_matrix(lab, mine):
    other = shutil.copytree(mine, lab.folder / "other")
    conllu.write(other / "train.conllu", demo.gold("demo_small", "train"))
    options = ["--system", lab.toy, "--release=demo", "--treebank", mine, "--treebank", other]
    [table] = json.loads(lab.cli("transfer", *options, "--format=json").stdout)
    assert len(table["rows"]) == 2 and "versions" not in str(table["notes"])


def test_what_cannot_be_scored_fairly_is_refused(lab, mine):
    twin = shutil.copytree(mine, lab.folder / "elsewhere" / "mine")
    with pytest.raises(harness.HarnessError, match="both would be called mine"):
        run(lab, mine, parents={"mine": str(twin)})
    with pytest.raises(harness.HarnessError, match="scored on other sentences"):
        run(lab, "demo_small", split="dev", train_words=[50, 100])
