"""The rules of training and testing, seen from inside toy stages."""

import json
import shutil
from itertools import groupby

import pytest

from harness.errors import HarnessError
from harness.evaluation import score
from harness.events import Listener
from ud_treebanks import conllu, demo
from ud_treebanks.errors import DataError
from ud_treebanks.sentences import words

BY_LOSS = {"parser.metric": "loss", "parser.max_epochs": 20, "parser.patience": 2}
INPUTS = ["raw", "official-tokens", "official-tags", "gold-tokens", "gold-tags"]


def ids(code, split):
    return [sentence.metadata["sent_id"] for sentence in demo.gold(code, split)]


def epochs_of_kept_model(lab, result):
    folder = lab.store.model(result.stages["parser"].key)
    return json.loads((folder / "state.json").read_text())[1]


@pytest.mark.parametrize(
    ("settings", "trained", "kept"),
    [({}, 6, 4), ({"parser.min_epochs": 9}, 9, 4), ({"parser.max_epochs": 3}, 3, 3)],
)
def test_early_stopping_keeps_the_best_epoch(lab, settings, trained, kept):
    result = lab.run(settings=BY_LOSS | {"parser.best": 4} | settings)
    assert [seen["epoch"] for seen in lab.seen("epoch")] == list(range(1, trained + 1))
    assert epochs_of_kept_model(lab, result) == list(range(1, kept + 1))
    assert (result.flat()["epochs"], result.flat()["fold_epochs"]) == (kept, None)
    curve = [(point.loss, point.dev) for point in result.stages["parser"].curve]
    assert curve == [(1 / epoch, abs(epoch - 4)) for epoch in range(1, trained + 1)]
    assert all(seen["ids"] == ids("demo_big", "train") for seen in lab.seen("epoch"))
    assert all(seen["ids"] == ids("demo_big", "dev") for seen in lab.seen("loss"))
    assert not list(lab.workdir.glob("training/*"))


def test_the_dev_score_is_the_official_las(lab):
    result = lab.run(input="gold-tags")
    spec = lab.plan(input="gold-tags").runs[0].specs["parser"]
    predicted = spec.load(lab.store, "cpu").predict(demo.gold("demo_big", "dev"))
    official = score(demo.gold("demo_big", "dev"), predicted)["LAS"].f1
    assert max(point.dev for point in result.stages["parser"].curve) == pytest.approx(official)


def test_five_folds_then_everything_for_their_mean(lab):
    result = lab.run("demo_small", settings=BY_LOSS)
    everything = ids("demo_small", "train")
    folds = [held for held, _ in groupby((s["ids"], s["best"]) for s in lab.seen("loss"))]
    trained_on = [seen["ids"] for seen in lab.seen("epoch") if seen["epoch"] == 1]
    assert sorted(name for held, _ in folds for name in held) == sorted(everything)
    assert [sorted(train + held) for train, (held, _) in zip(trained_on, folds, strict=False)] == [
        sorted(everything)
    ] * 5
    best = [epoch for _, epoch in folds]
    assert len(set(best)) > 1
    assert result.flat()["fold_epochs"] == best
    assert trained_on[5:] == [everything]
    assert epochs_of_kept_model(lab, result) == list(range(1, int(sum(best) / 5 + 0.5) + 1))


def test_a_single_split_for_supporting_stages(lab):
    result = lab.run("demo_small", settings=BY_LOSS | {"parser.holdout": 0.25})
    assert [(seen["train"], seen["dev"]) for seen in lab.seen("fit")] == [(54, 6)]
    assert {len(seen["ids"]) for seen in lab.seen("epoch")} == {45}
    assert result.flat()["fold_epochs"] is None


def test_a_treebank_without_training_data_uses_its_parent(lab):
    own, child = lab.run("demo_big"), lab.run("demo_none")
    assert (child.model_treebank, child.overrides) == ("demo_big", "")
    assert child.stages == own.stages
    assert len(lab.seen("fit")) == 1
    other = lab.run("demo_none", parents={"demo_none": "demo_small"})
    assert (other.model_treebank, other.overrides) == ("demo_small", "demo_none=demo_small")
    assert len(lab.store.results()) == 3


@pytest.mark.parametrize("treebank", ["demo_big", "demo_small"])
def test_resuming_repeats_no_finished_epoch(make_lab, treebank):
    whole, broken = make_lab(), make_lab()
    settings = {"parser.max_epochs": 5}
    expected = whole.run(treebank, settings=settings)
    broken.fault("if epoch == 4: fault.unlink(); raise RuntimeError('power cut')")
    with pytest.raises(HarnessError, match=r"training parser.*: RuntimeError: power cut"):
        broken.run(treebank, settings=settings)
    kept = {path.name.partition("-")[0] for path in broken.workdir.glob("training/*/*/*")}
    assert len(list(broken.workdir.glob("training/*/*/*"))) == len(kept)
    result = broken.run(treebank, settings=settings)
    assert len(broken.seen("epoch")) == len(whole.seen("epoch")) + 1
    assert broken.outputs() == whole.outputs()
    assert result.stages["parser"].curve == expected.stages["parser"].curve


def test_one_parser_serves_all_five_inputs(lab):
    results = {name: lab.run(input=name) for name in INPUTS}
    assert len({result.stages["parser"].key for result in results.values()}) == 1
    assert len(lab.seen("epoch")) == 3
    assert [list(result.stages) for result in results.values()] == [
        ["tokenizer", "tagger", "parser"],
        *[["tagger", "parser"], ["parser"]] * 2,
    ]
    flat = {name: result.flat() for name, result in results.items()}
    assert flat["raw"]["Words"] < flat["gold-tokens"]["Words"] == 100
    assert flat["official-tokens"]["Sentences"] < flat["gold-tokens"]["Sentences"] == 100
    assert flat["gold-tokens"]["AllTags"] < flat["gold-tags"]["AllTags"] == 100
    official = conllu.read(lab.plan(input="official-tags").runs[0].input.path)
    written = conllu.read(lab.store.prediction(results["official-tags"]))
    assert [w["upos"] for s in written for w in s] == [w["upos"] for s in official for w in s]


def test_a_prediction_setting_never_reaches_the_dev_score(lab):
    plain = lab.run().stages["parser"]
    shutil.rmtree(lab.workdir)
    sabotage = "[w.update(deprel='dep') for s in sentences for w in words(s)]"
    assert lab.run(settings={"parser.sabotage": sabotage}).stages["parser"].curve == plain.curve


def test_attachment_scoring_trains_no_tagger_that_the_parser_ignores(lab):
    with (lab.folder / "toys.py").open("a") as file:
        file.write("class Blind(Parser):\n    reads = ('form',)\n")
    blind = lab.recipe("blind", 'extends = "toy.toml"\nstages.parser.stage = "toys.py:Blind"')
    assert list(lab.run(system=blind, scoring="attachment").stages) == ["parser"]
    assert list(lab.run(system=blind, input="gold-tokens").stages) == ["tagger", "parser"]


def test_scoring_never_changes_a_model(lab):
    official, attachment = lab.run(input="gold-tokens"), lab.run(scoring="attachment")
    assert attachment.input == "gold-tokens"
    assert list(attachment.counts) == ["LA", "UAS", "LAS"]
    assert attachment.stages == official.stages
    with pytest.raises(HarnessError, match="cannot score --input raw"):
        lab.plan(scoring="attachment", input="raw")


@pytest.mark.parametrize("input", ["raw", "gold-tokens", "gold-tags"])
def test_no_stage_sees_test_gold(lab, input):
    """Every gold column of the test file says SECRET, wherever CoNLL-U can hold it."""
    folder = lab.folder / "mine"
    folder.mkdir()
    conllu.write(folder / "train.conllu", demo.gold("demo_small", "train"))
    upos = "NOUN" if input == "gold-tags" else "SECRET"
    (folder / "test.conllu").write_text(
        "# gloss = SECRET\n"
        f"1\tzork\tSECRET\t{upos}\tSECRET\tA=SECRET\t2\tdep:SECRET\t2:SECRET\tG=SECRET\n"
        f"2\tblip\tSECRET\t{upos}\tSECRET\tA=SECRET\t0\troot:SECRET\t0:SECRET\tG=SECRET\n"
        "2.1\tSECRET\t_\t_\t_\t_\t_\t_\t2:SECRET\t_\n\n"
    )
    result = lab.run(str(folder), input=input)
    assert "SECRET" not in json.dumps(lab.seen())
    last = lab.seen("parse")[-1]["sentences"]
    assert [(word["form"], word["head"]) for word in last[0]] == [("zork", None), ("blip", None)]
    assert sum("zork" in json.dumps(seen) for seen in lab.seen()) == len(result.stages)


def test_dev_sentences_arrive_without_their_trees(lab):
    lab.run()
    given = [word for seen in lab.seen("parse") for s in seen["sentences"] for word in s]
    assert {(word["head"], word["deprel"], word["lemma"]) for word in given} == {(None, "_", "_")}


def test_training_on_predicted_tags(lab):
    settings = {"parser.train_on": "predicted", "tagger.forget": True, "tagger.unknown": "X"}
    result = lab.run(input="gold-tags", settings=settings)
    assert "tagger" in result.stages
    assert {tag for seen in lab.seen("epoch") for tag in seen["tags"]} == {"X"}
    dev, *_, test = (seen["sentences"] for seen in lab.seen("parse"))
    assert {word["upos"] for sentence in dev for word in sentence} <= {"X", "_"}
    assert "VERB" in {word["upos"] for sentence in test for word in sentence}


def test_a_stage_that_writes_nothing_runs_only_when_needed(lab):
    support = 'extends = "toy.toml"\n[stages.lexicon]\nstage = "toys.py:Support"\n'
    assert "lexicon" not in lab.run(system=lab.recipe("idle", support)).stages
    needy = lab.recipe("needy", support + '[stages.parser]\nstage = "toys.py:NeedyParser"')
    assert "lexicon" in lab.run(system=needy).stages
    assert lab.seen("epoch")[-1]["needs"] == ["lexicon"]


@pytest.mark.parametrize(
    ("sabotage", "message"),
    [
        ("sentences.pop()", "given 40 sentences and returned 39"),
        ("sentences[1].pop()", r"sentence 2 .* was dropped"),
        ("sentences[0][0]['form'] = 'x'", "the text was changed: .* became 'x'"),
        (
            "[s.remove(t) for s in sentences for t in list(s) if isinstance(t['id'], tuple)]",
            r"multiword token line \d+-\d+",
        ),
        ("words(sentences[0])[0]['head'] = None", "word 1 was given no head"),
        ("words(sentences[0])[0]['head'] = '2'", "not an integer"),
        ("words(sentences[0])[0]['deprel'] = 'a\\tb'", "no tab"),
        ("words(sentences[0])[0]['head'] = 999", "sentence 1 .* is not a tree"),
        ("[w.update(head=0) for w in words(sentences[2])]", "sentence 3 .* is not a tree"),
    ],
)
def test_output_checks(lab, sabotage, message):
    with pytest.raises(HarnessError, match=f"parser: .*{message}"):
        lab.run(input="gold-tokens", settings={"parser.sabotage": sabotage})


def test_a_tokenizer_may_not_change_the_text(lab):
    plugin = lab.folder / "toys.py"
    plugin.write_text(plugin.read_text().replace('[.!?]*", text)', '[.!?]*", text.lower())'))
    with pytest.raises(HarnessError, match="tokenizer: the text was changed"):
        lab.run()


def test_attachment_scoring_counts_non_trees(lab):
    sabotage = "[w.update(head=0) for s in sentences[:3] for w in words(s)]"
    result = lab.run(scoring="attachment", settings={"parser.sabotage": sabotage})
    assert (result.non_trees, result.sentences) == (3, 40)


def test_only_declared_columns_are_taken(lab):
    sabotage = "[w.update(upos='X', misc='Oops') for s in sentences for w in words(s)]"
    result = lab.run(input="gold-tags", settings={"parser.sabotage": sabotage})
    written = [word for s in conllu.read(lab.store.prediction(result)) for word in words(s)]
    assert result.flat()["UPOS"] == 100
    assert "Oops" not in {word["misc"] for word in written}


@pytest.mark.parametrize(
    ("split", "text", "message"),
    [
        ("test", "1\ta\t_\t_\t_\t_\t1\tdep\t_\t_\n\n", r"test\.conllu"),
        ("test", "", r"test\.conllu is empty"),
        ("train", "1\ta\t_\t_\t_\t_\t_\t_\t_\t_\n\n" * 9, r"train\.conllu line 1: HEAD is _"),
        ("train", "1\ta\t_\t_\t_\t_\t1\tdep\t_\t_\n\n" * 9, "line 1: word 1 is its own head"),
        ("test", f"1\t{'a' * 5000}\t_\t_\t_\t_\t0\troot\t_\t_\n\n", "5,000 characters"),
    ],
    ids=["cycle", "empty", "no heads", "training cycle", "long word"],
)
def test_bad_data_is_refused_before_any_epoch(lab, split, text, message):
    folder = lab.folder / "mine"
    folder.mkdir()
    for name in ("train", "test"):
        conllu.write(folder / f"{name}.conllu", demo.gold("demo_small", name))
    (folder / f"{split}.conllu").write_text(text)
    with pytest.raises((HarnessError, DataError), match=message):
        lab.run(str(folder), input="gold-tokens")
    assert not lab.seen("epoch")


@pytest.mark.parametrize("split", ["train", "test"])
def test_a_file_edited_during_a_run_is_never_stored_under_its_old_hash(lab, split):
    folder = lab.folder / "mine"
    folder.mkdir()
    for name in ("train", "test"):
        conllu.write(folder / f"{name}.conllu", demo.gold("demo_small", name))
    [job] = lab.plan(str(folder)).runs
    job.store.create()
    conllu.write(folder / f"{split}.conllu", demo.gold("demo_big", split))
    with pytest.raises((HarnessError, DataError), match=f"{split}.conllu has changed"):
        job.run("cpu", Listener())
    assert not lab.seen("fit")
