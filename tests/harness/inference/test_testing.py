"""`run-all --system MODEL`: testing a folder that `train` wrote."""

import json
import shutil

import pytest

from harness.inference.model_card import TRAINING_SENTENCES
from ud_treebanks import conllu, demo
from ud_treebanks.sentences import words


def export(lab, *options):
    lab.run()
    model = lab.folder / "handed-on"
    asked = ["--release", "demo", "--system", lab.toy, "--treebank", "demo_big", "-o", model]
    assert lab.cli("train", *asked, *options).exit_code == 0
    shutil.rmtree(lab.workdir)
    lab.forget()
    return model


def run_all(lab, model, treebank, *options):
    asked = ["--release", "demo", "--system", model, "--recipe", lab.toy, "--treebank", treebank]
    return lab.cli("run-all", *asked, *options)


def test_it_scores_as_its_card_says_and_is_known_by_its_content(lab):
    model = export(lab)
    card = json.loads((model / "model.json").read_text())
    ran = run_all(lab, model, "demo_big", "--seed", 2, "--seed", 3)
    assert ran.exit_code == 0, ran.output
    assert "A finished model, trained on demo_big (demo)." in ran.stdout
    [result] = lab.store.results()
    assert (result.system, result.seed, result.model_treebank) == ("handed-on", 1, "demo_big")
    assert {name: counts.f1 for name, counts in result.counts.items()} == card["evaluation"][
        "scores"
    ]
    assert result.overrides == ""
    assert not lab.seen("epoch") + lab.seen("fit")
    assert json.loads(lab.cli("results", "--system", model, "--format", "json").stdout)
    assert lab.cli("rescore").exit_code == 0
    assert lab.cli("clean").stdout == "Freed 0 bytes.\n"

    def state(*options):
        plan = run_all(lab, model, "demo_big", "--dry-run", "--format", "json", *options).stdout
        return json.loads(plan)[0]["rows"][0]["state"]

    assert state() == "done"
    card["stages"]["parser"]["record"]["settings"]["best"] = 2
    (model / "model.json").write_text(json.dumps(card))
    assert state() == "to do"


def test_it_refuses_sentences_that_it_has_seen_but_not_a_few_short_ones(lab):
    model, path = export(lab), lab.folder / "mine.conllu"
    train, test = demo.gold("demo_big", "train"), demo.gold("demo_big", "test")
    path.write_text(conllu.dumps(test + train[:20]))
    refused = run_all(lab, model, path)
    assert refused.exit_code == 1
    assert f"it was trained on 20 of the {len(test) + 20} sentences" in refused.stderr
    assert not lab.store.results()

    path.write_text(conllu.dumps([*test, min(train, key=lambda each: len(words(each)))]))
    assert run_all(lab, model, path, "--input", "gold-tokens").exit_code == 0
    [result] = lab.store.results()
    assert (result.split, result.sentences) == ("test", len(test) + 1)


@pytest.mark.parametrize("has_digests", [True, False])
def test_a_model_of_all_the_data_is_refused_on_its_treebank(lab, has_digests):
    model = export(lab, "--all-data", "--no-scores")
    if not has_digests:
        card = json.loads((model / "model.json").read_text())
        del card["files"][TRAINING_SENTENCES]
        (model / TRAINING_SENTENCES).unlink()
        (model / "model.json").write_text(json.dumps(card))
    for options in ([], ["--limit", 1], ["--split", "dev"]):
        assert "cannot be scored on demo_big" in run_all(lab, model, "demo_big", *options).stderr
    assert run_all(lab, model, "demo_none", "--dry-run").exit_code == 0
    assert "cannot be trained again" in run_all(lab, model, "demo_none", "--train-words", 9).stderr
    without_code = lab.cli("run-all", "--release", "demo", "--system", model)
    assert "--recipe RECIPE" in without_code.stderr


def test_a_model_that_lists_no_sentences_is_refused_on_other_files_of_the_users_own(lab):
    train, test = (demo.gold("demo_big", split)[:12] for split in ("train", "test"))
    for name, splits in {
        "mine": {"train": train, "test": test},
        "part": {"test": train[1:]},
    }.items():
        (lab.folder / name).mkdir()
        for split, sentences in splits.items():
            conllu.write(lab.folder / name / f"{split}.conllu", sentences)
    mine, model = lab.folder / "mine", lab.folder / "handed-on"
    lab.run(str(mine))
    asked = ["--release", "demo", "--system", lab.toy, "--treebank", mine, "-o", model]
    assert lab.cli("train", *asked).exit_code == 0
    card = json.loads((model / "model.json").read_text())
    del card["files"][TRAINING_SENTENCES]
    (model / TRAINING_SENTENCES).unlink()
    (model / "model.json").write_text(json.dumps(card))
    assert "Export it again" in run_all(lab, model, lab.folder / "part").stderr
    assert run_all(lab, model, mine, "--dry-run").exit_code == 0
