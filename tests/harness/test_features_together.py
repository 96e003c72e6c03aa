"""Where two features meet: slices, `clean` and `rescore` on runs of the less usual kinds."""

import pytest

import harness
from ud_treebanks import conllu, demo
from ud_treebanks.sentences import words

pytestmark = pytest.mark.usefixtures("inline")

QUICK = {"input": "gold-tokens", "settings": {"parser.max_epochs": "1"}}
TRAIN, TEST = (demo.gold("demo_big", split)[:12] for split in ("train", "test"))


def treebank(lab, code, train, test=TEST):
    folder = lab.folder / code
    folder.mkdir(exist_ok=True)
    for split, sentences in {"train": train[1:], "dev": train[:1], "test": test}.items():
        conllu.write(folder / f"{split}.conllu", sentences)
    return str(folder)


def run(lab, treebanks, **asked):
    asked |= {"release": "demo", "workdir": lab.workdir, "quiet": True}
    runs = harness.run(lab.toy, treebanks, **QUICK | asked)
    assert (runs["status"] == "ok").all()


def assert_unseen(table, train):
    known = {word["form"] for sentence in train for word in words(sentence)}
    assert list(table["unseen"]) == ["no" if form in known else "yes" for form in table["form"]]


def test_a_limited_run_has_its_unseen_words_and_its_documents(lab):
    test = conllu.loads("# newdoc id = first\n" + conllu.dumps(TEST).replace("# newdoc", "# doc"))
    run(lab, treebank(lab, "a", TRAIN, test), limit=3)
    table = harness.load_words(lab.workdir)
    assert_unseen(table, TRAIN[1:])
    assert set(table["document"]) == {"first"}
    assert set(table["limit"]) == {3}


def test_a_joint_model_has_seen_the_words_of_all_its_treebanks(lab):
    folders = [treebank(lab, "a", TRAIN[:6]), treebank(lab, "b", TRAIN[6:])]
    run(lab, folders[0], train_on=folders)
    assert_unseen(harness.load_words(lab.workdir), TRAIN[1:6] + TRAIN[7:])


def test_what_a_finished_model_has_seen_is_not_guessed(lab):
    folder, model = treebank(lab, "a", TRAIN), lab.folder / "model"
    asked = {"release": "demo", "workdir": lab.workdir, "quiet": True}
    harness.train(lab.toy, folder, model, scores=False, **QUICK | asked)
    harness.run(model, folder, recipe=lab.toy, input="gold-tokens", **asked)
    with pytest.raises(harness.HarnessError, match=r"finished model.*--train"):
        harness.report("breakdown", by="unseen", workdir=lab.workdir)


def test_clean_spares_a_joint_run_whose_treebanks_have_been_put_back(lab):
    first = treebank(lab, "a", TRAIN[:6])
    for train in (TRAIN[6:], TRAIN[7:]):
        run(lab, first, train_on=[first, treebank(lab, "b", train)])
    assert harness.clean(lab.workdir, older=True, dry_run=True)
    treebank(lab, "b", TRAIN[6:])
    assert not harness.clean(lab.workdir, older=True)


def test_rescore_never_puts_a_co_authors_run_in_place_of_yours(lab, make_lab):
    them, corrected = make_lab(), conllu.loads(conllu.dumps(TEST).replace("punct", "dep", 1))
    run(lab, treebank(lab, "a", TRAIN))
    run(them, treebank(them, "a", TRAIN, corrected))
    harness.import_runs(them.workdir, workdir=lab.workdir, quiet=True)
    treebank(lab, "a", TRAIN, corrected)
    assert not harness.rescore(workdir=lab.workdir).errors
    assert list(harness.load_results(lab.workdir)["merged_from"]) == [None]
