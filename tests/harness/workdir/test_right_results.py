"""No stale score is shown and no good result is lost, whatever happens to the files."""

import json
import os
import shutil
from pathlib import Path

import pytest

import harness

PLUGIN = """
import os

from harness.contract import FitStage, Model


class Chain(Model):
    def __init__(self, step):
        self.step = step

    def predict(self, sentences):
        for word in (word for sentence in sentences for word in sentence):
            if not isinstance(word["id"], int):
                continue
            word["head"] = max(1, word["id"] - self.step) if word["id"] > 1 else 0
            word["deprel"] = "dep" if word["id"] > 1 else "root"
            if os.environ.get("NO_TREES"):
                word["head"] = word["id"]
        return sentences


class Parser(FitStage):
    extra: int = 0

    def fit(self, train, dev, folder, context):
        (folder / "step").write_text(str(train[0][-1]["id"] - train[0][-1]["head"]))

    def load(self, folder, context):
        return Chain(int((folder / "step").read_text()) + self.extra)
"""
RECIPE = '[stages.parser]\nstage = "chain.py:Parser"\n'
OPTIONS = {"release": "demo", "input": "gold-tokens"}
TASK = 'release = "demo"\ntreebanks = ["./mine", "./kin"]\n[languages]\nmine = "kk"\nkin = "kk"\n'


def write(path, step=1, prefix=None):
    """Sentences of ten words, each hung `step` places back. Steps 1 and 9 agree on a fifth."""
    path, lines = Path(path), []
    for sentence in range(6):
        for id in range(1, 11):
            head, deprel = (max(1, id - step), "dep") if id > 1 else (0, "root")
            form = f"{prefix or path.stem}{sentence}w{id}"
            lines.append(f"{id}\t{form}\t_\tNOUN\t_\t_\t{head}\t{deprel}\t_\t_")
        lines.append("")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(lines) + "\n")


def treebank(folder, step=1):
    for split in ("train", "dev", "test"):
        write(f"{folder}/{split}.conllu", step)


def edit(path, old, new):
    text = Path(path).read_text()
    assert old in text
    Path(path).write_text(text.replace(old, new))


@pytest.fixture(autouse=True)
def project(lab, inline, monkeypatch):
    monkeypatch.chdir(lab.folder)
    monkeypatch.setenv("HARNESS_WORKDIR", str(lab.workdir))
    Path("chain.py").write_text(PLUGIN)
    Path("chain.toml").write_text(RECIPE)
    treebank("mine")


def run(treebanks="./mine", systems="chain.toml", **options):
    return harness.run(systems, treebanks, quiet=True, **OPTIONS | options)


def submit(folder, step=1, **options):
    write(f"{folder}/mine.conllu", step, "test")
    return harness.import_runs(folder, treebanks="./mine", **OPTIONS | options)


def scores():
    results = harness.load_results(split="all")
    return sorted(results["LAS"][results["status"] == "ok"].round(2))


CHANGES = {
    "training trees": ({}, "mine/train.conllu", "\tdep\t", "\tobj\t"),
    "sampled trees": ({"train_words": 20}, "mine/train.conllu", "\tdep\t", "\tobj\t"),
    "dev trees": ({"split": "dev"}, "mine/dev.conllu", "\tdep\t", "\tobj\t"),
    "folds": ({"treebanks": "mine/test.conllu", "folds": 2}, "mine/test.conllu", "\tdep", "\tobj"),
    "given tags": ({"input": "gold-tags"}, "mine/test.conllu", "NOUN", "VERB"),
    "given tokens": ({}, "mine/test.conllu", "test0w1\t", "other\t"),
    "parent": ({"parents": {"mine": "./kin"}}, "kin/train.conllu", "\tdep\t", "\tobj\t"),
    "borrowed": (
        {"systems": "borrowing.toml", "language": "kk"},
        *("kin/train.conllu", "\tdep\t", "\tobj\t"),
    ),
}


@pytest.mark.parametrize(("options", "path", "old", "new"), CHANGES.values(), ids=CHANGES)
def test_a_result_of_changed_data_is_hidden_until_that_is_undone(lab, options, path, old, new):
    treebank("kin")
    write("kin/train.conllu", prefix="kin")  # Copies of its own sentences would not be borrowed.
    Path("borrowing.toml").write_text(
        RECIPE + '[multi_source]\nstages = ["parser"]\npool = "./kin"'
    )
    assert run(**options)["LAS"].tolist() == [100]
    assert harness.rescore().errors == []
    edit(path, old, new)
    refusal = lab.cli("rescore")
    assert (refusal.exit_code, scores()) == (1, [])
    assert "must be run again" in refusal.stderr
    assert "100" not in (lab.workdir / "comparison.md").read_text()
    assert harness.clean(older=True) == {}
    edit(path, new, old)
    assert (harness.rescore().errors, scores()) == ([], [100])


def test_a_rerun_settles_what_rescore_asked_for():
    run()
    write("mine/train.conllu", 9)
    assert harness.rescore().errors
    run()
    assert (harness.rescore().errors, scores()) == ([], [20])


def test_a_dev_run_on_a_parent_is_rescored():
    treebank("kin")
    run(split="dev", parents={"mine": "./kin"})
    write("mine/dev.conllu", 9)
    assert (harness.rescore().errors, scores()) == ([], [20])


def test_treebanks_that_share_a_name_are_each_kept_and_rescored_on_their_own():
    treebank("other/mine", 9)
    run(), run("other/mine")
    write("mine/test.conllu", 9)
    assert (harness.rescore().errors, scores()) == ([], [20, 100])
    harness.clean(older=True)
    assert scores() == [20, 100]


def test_a_chosen_parent_that_changed_is_neither_averaged_nor_replaced(lab, monkeypatch):
    treebank("kin")
    Path("mine/train.conllu").unlink(), Path("mine/dev.conllu").unlink()
    Path("task.toml").write_text(TASK)
    run("mine", task="task.toml", seeds=[1, 2])
    write("kin/train.conllu", 9)
    monkeypatch.setenv("NO_TREES", "yes")
    assert run("mine", task="task.toml")["status"].tolist() == ["failed"]
    assert scores() == [100, 100]
    monkeypatch.delenv("NO_TREES")
    run("mine", task="task.toml")
    assert scores() == [20]
    write("kin/train.conllu", 1)
    harness.rescore()
    assert scores() == [100, 100]


@pytest.mark.parametrize("treebanks", ["./mine", "demo_small"])
def test_rescore_counts_again(lab, treebanks):
    run(treebanks)
    right = scores()
    [path] = lab.workdir.glob("results/*.json")
    record = json.loads(path.read_text())
    record["counts"]["LAS"]["correct"] = 1
    path.write_text(json.dumps(record))
    assert scores() != right
    assert (harness.rescore().errors, scores()) == ([], right)


def test_a_prediction_that_changed_in_neither_size_nor_date_is_made_again_and_kept(lab):
    path = Path(run()["prediction"][0])
    original, status = path.read_text(), path.stat()
    edit(path, "\tdep\t", "\tobj\t")
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert "damaged" in harness.rescore().errors[0]
    run()
    assert (path.read_text(), scores()) == (original, [100])
    assert "\tobj\t" in next(lab.workdir.glob("outputs/*.conllu")).read_text()


@pytest.mark.parametrize("again", [True, False])
def test_clean_keeps_a_recipe_that_was_put_back(again):
    run()
    Path("chain.toml").write_text(RECIPE + "extra = 8")
    run()
    Path("chain.toml").write_text(RECIPE)
    if again:
        run()
        submit("team")
        assert set(harness.compare("chain", "team")["A F1"]) == {100}
    harness.clean(older=True)
    assert scores() == ([100, 100] if again else [20, 100])


def test_clean_keeps_a_success_over_a_later_failure():
    submit("team")
    edit("mine/test.conllu", "test0w1\t", "other\t")
    assert submit("team")["status"].tolist() == ["failed"]
    harness.clean(older=True)
    assert scores() == [100]


def test_an_import_must_say_its_input():
    with pytest.raises(harness.HarnessError, match="--input raw"):
        submit("team", input=None)
    Path("task.toml").write_text('release = "demo"\ntreebanks = ["./mine"]\ninput = "gold-tags"')
    assert submit("team", input=None, task="task.toml")["input"].tolist() == ["gold-tags"]


def test_only_overwrite_replaces_an_import():
    submit("team"), submit("team")
    with pytest.raises(harness.HarnessError, match="--overwrite"):
        submit("team", 9)
    Path("team/mine.conllu").write_text("1\tcut")
    with pytest.raises(harness.HarnessError, match="--overwrite"):
        harness.import_runs("team", treebanks="./mine", **OPTIONS)
    assert scores() == [100]
    submit("team", 9, overwrite=True)
    assert scores() == [20]


def test_folders_and_archives_that_share_a_name_are_not_one_system():
    submit("alpha/output")
    with pytest.raises(harness.HarnessError, match="--name output"):
        submit("beta/output", 9, seed=2)
    for name, folder in [("parser.small", "beta/output"), ("parser.large", "alpha/output")]:
        archive = shutil.make_archive(name, "gztar", folder)
        imported = harness.import_runs(archive, treebanks="./mine", **OPTIONS)
        assert imported["system"].tolist() == [name]


def test_rescore_keeps_an_output_that_a_resubmission_took_the_place_of(lab):
    first = Path(submit("team")["prediction"][0])
    edit("mine/test.conllu", "NOUN", "VERB")
    submit("team", 9)
    assert (harness.rescore().errors, scores()) == ([], [20])
    assert first.read_text().count("\t8\tdep") == 6


def test_results_are_found_by_any_file_that_can_be_a_treebank():
    shutil.copy("mine/test.conllu", "field.conllup")
    write("team/field.conllu", 1, "test")
    harness.import_runs("team", treebanks="field.conllup", **OPTIONS)
    assert len(harness.load_results(treebanks="field.conllup")) == 1


def test_data_that_was_cleaned_for_training_does_not_seem_changed():
    edit("mine/train.conllu", "NOUN\t_\t_", "NOUN\t_\tCase=Nom| Number=Sing")
    run()
    assert (harness.rescore().errors, scores()) == ([], [100])


def test_an_edited_recipe_is_not_compared_by_its_old_results():
    run(), submit("team")
    Path("chain.toml").write_text(RECIPE + "extra = 8")
    with pytest.raises(harness.HarnessError, match="has changed since"):
        harness.compare("chain.toml", "team")


def test_the_files_that_stand_for_a_release_are_followed_too():
    options = {"release": "2.17", "sources": "source"}
    for split in ("train", "dev", "test"):
        write(f"source/hu_szeged-ud-{split}.conllu")
    run("hu_szeged", seeds=[1, 2], **options)
    write("source/hu_szeged-ud-test.conllu", 9)
    run("hu_szeged", **options)
    assert scores() == [20]
    assert (harness.rescore().errors, scores()) == ([], [20, 20])
    write("source/hu_szeged-ud-train.conllu", 9)
    assert harness.rescore().errors
    assert scores() == []


def test_a_sample_of_an_earlier_release_follows_its_training_file(lab):
    for split in ("train", "dev", "test"):
        write(f"source/hu_szeged-ud-{split}.conllu")
    run("hu_szeged", release="2.17", sources="source", train_words=20)
    [result] = lab.store.results()
    lab.store.update(result, training_files={})  # Format 2 did not record them.
    assert (harness.rescore().errors, scores()) == ([], [100])
    write("source/hu_szeged-ud-train.conllu", 9)
    assert harness.rescore().errors
    assert scores() == []


@pytest.mark.parametrize("options", [{}, {"treebanks": "mine/test.conllu", "folds": 2}])
def test_planning_again_changes_nothing_with_or_without_its_cache(lab, options):
    edit("mine/train.conllu", "NOUN\t_\t_", "NOUN\t_\tCase=Nom| Number=Sing")
    finished = run(**options)["finished"].tolist()
    cached = {path: path.stat().st_ino for path in lab.workdir.glob("cache/planning/*")}
    assert run(**options)["finished"].tolist() == finished
    assert cached and {path: path.stat().st_ino for path in cached} == cached
    shutil.rmtree(lab.workdir / "data" / "parts")
    assert run(**options)["finished"].tolist() == finished
    assert any(lab.workdir.glob("data/parts/*"))


def test_a_binary_model_of_an_earlier_release_is_shown_the_spelling_that_it_learnt(lab):
    """The plug-in takes a step of 9 if it is shown the composed letter."""
    seen = 'self.step = 9 if "\\xe9" in sentences[0][0]["form"] else 1\n        for word in (word'
    edit("chain.py", "for word in (word", seen)
    write("mine/train.conllu", prefix="e\u0301")
    run()
    [folder] = lab.workdir.glob("models/*/model")
    record = lab.store.model_record(folder.parent.name).model_copy(update={"code": None})
    (folder / ".spellings.json").unlink()
    lab.store.write_record(record, folder, {"step": 1})
    (lab.workdir / "format.json").write_text('{"format": 2}')
    parser = harness.load_system("chain.toml", "./mine", release="demo")
    assert parser.parse_words([["e\u0301", "b", "c"]])[0][2]["head"] == 2
