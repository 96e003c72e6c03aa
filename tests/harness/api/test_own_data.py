"""A corpus as annotators save it: with copies, with no spacing marks, in many files."""

import base64
import gzip
import json
import re
import shutil
import unicodedata

import pytest

import harness
from ud_treebanks import conllu
from ud_treebanks.sentences import from_forms

pytestmark = pytest.mark.usefixtures("inline")


def sentence(number, spell=str, suffix="", length=3):
    """A sentence whose sent_id starts with its number, as those of its copies do."""
    forms = [spell(f"café{number}"), *["ba"] * (length - 2), "."]
    made = from_forms(forms)
    made.metadata.update(sent_id=f"{number}-{suffix}", text=" ".join(forms[:-1]) + ".")
    for word in made:
        word.update(upos="X", head=word["id"] - 1, deprel="dep" if word["id"] > 1 else "root")
    return made


def twice(count, length=3):
    def respell(form):
        return unicodedata.normalize("NFD", form.upper())

    first = [sentence(number, length=length) for number in range(count)]
    return first + [sentence(number, respell, "again", length) for number in range(count)]


def numbers(ids):
    return {id.partition("-")[0] for id in ids}


def treebank(lab, **splits):
    folder = lab.folder / "mine"
    folder.mkdir(exist_ok=True)
    for split, sentences in splits.items():
        conllu.write(folder / f"{split}.conllu", sentences)
    return folder


def run(lab, path, **options):
    options = {"input": "gold-tokens", "workdir": lab.workdir, "quiet": True} | options
    return harness.run(lab.toy, path, release="demo", **options)


@pytest.mark.parametrize("kind", ["cross-validation", "folds", "holdout"])
def test_copies_stay_on_one_side(lab, kind):
    settings = {"parser.metric": "loss", "parser.holdout": 0.3 if kind == "holdout" else 0}
    folder = treebank(lab, train=twice(20), test=[sentence(99)])
    path = folder / "train.conllu" if kind == "cross-validation" else folder
    assert run(lab, path, settings=settings)["status"].tolist() == ["ok"]
    parts = [seen["ids"] for seen in lab.seen() if "ids" in seen]
    assert min(map(len, parts)) < 20
    assert all(len(ids) == 2 * len(numbers(ids)) for ids in parts)


def test_a_held_out_sentence_is_not_borrowed_back(lab):
    source = treebank(lab, train=twice(12)[12:], test=[sentence(99)])
    conllu.write(corpus := lab.folder / "field.conllu", twice(8)[:8])
    lab.toy = lab.recipe("borrower", f'extends = "toy.toml"\n[multi_source]\npool = ["{source}"]')
    run(lab, corpus, folds=2)
    borrowed = [id for seen in lab.seen("epoch") for id in seen["ids"] if id.endswith("again")]
    assert numbers(borrowed) == {"8", "9", "10", "11"}


@pytest.mark.parametrize("documents", [False, True])
def test_split_keeps_copies_together(lab, documents):
    sentences = twice(150, length=100)
    for first in sentences[::10] if documents else []:
        first.metadata["newdoc"] = None
    conllu.write(lab.folder / "all.conllu", sentences)
    lab.command("split", lab.folder / "all.conllu", "-o", lab.folder / "mine")
    parts = [conllu.read(path) for path in (lab.folder / "mine").iterdir()]
    ids = [numbers(sentence.metadata["sent_id"] for sentence in part) for part in parts]
    assert len(parts) == 3 and sum(map(len, parts)) == 300 and sum(map(len, ids)) == 150


def test_split_overwrites_an_earlier_split_whole_but_never_its_input(lab):
    folder = treebank(lab, train=[sentence(1)], test=[sentence(2)])
    conllu.write(corpus := lab.folder / "all.conllu", [sentence(3)])
    assert lab.command("split", folder / "train.conllu", "-o", folder, "--overwrite").exit_code
    assert lab.command("split", corpus, "-o", folder, "--overwrite").exit_code == 0
    assert [path.read_bytes() for path in folder.iterdir()] == [corpus.read_bytes()]


@pytest.mark.parametrize("packed", [False, True])
def test_a_folder_or_zip_of_documents_is_one_corpus(lab, packed):
    sentences = [sentence(number) for number in range(8)]
    conllu.write(joined := lab.folder / "joined.conllu", sentences)
    path = lab.folder / "field"
    (path / "stories").mkdir(parents=True)
    (path / "a.conllu").write_text("\ufeff" + conllu.dumps(sentences[:3]).rstrip())
    conllu.write(path / "stories" / "b.conllu", sentences[3:])
    path = shutil.make_archive(path, "zip", path) if packed else path
    rows = [run(lab, corpus, folds=2).iloc[0] for corpus in (path, joined)]
    assert (rows[0].treebank, rows[0].split) == ("field", "cross-validation")
    assert rows[0].test_hash == rows[1].test_hash and rows[0].LAS == rows[1].LAS
    lab.command("split", path, "-o", lab.folder / "mine")
    assert (lab.folder / "mine" / "test.conllu").read_bytes() == joined.read_bytes()


def test_raw_input_follows_the_text_and_hides_sentence_breaks(lab):
    test = [sentence(number) for number in (7, 8)]
    for each in test:
        each.metadata["newpar"] = None
    run(lab, treebank(lab, train=[sentence(1)], dev=[sentence(2)], test=test), input="raw")
    assert [seen["text"] for seen in lab.seen("tokenize")] == ["café7 ba. café8 ba.\n\n"]


def test_a_stray_space_in_a_tag_is_not_learnt(lab):
    train = [sentence(1)]
    train[0][0].update(upos="NOUN ", feats="Case= Acc")
    folder = treebank(lab, train=train, dev=[sentence(2)], test=[sentence(3)])
    run(lab, folder)
    assert lab.seen("epoch")[0]["tags"] == ["NOUN", "X"]
    train[0][0]["feats"] = "Case=Acc Number=Sing"
    [error] = run(lab, treebank(lab, train=train))["error"]
    assert "train.conllu line 3: FEATS is 'Case=Acc Number=Sing'" in error


def test_seeds_with_their_own_folds_are_paired_by_sentence(lab):
    train = [sentence(number, length=3 + number) for number in range(15)]
    folder = treebank(lab, train=train, test=[sentence(99)])
    twin = lab.recipe("twin", 'extends = "toy.toml"')
    options = {"release": "demo", "workdir": lab.workdir, "split": "dev", "quiet": True}
    harness.run([lab.toy, twin], folder, seeds=[1, 2], **options)
    done = lab.cli("compare", "toy", "twin", "--split", "dev")
    assert done.exit_code == 0, done.output


def test_errors_are_analysed_whichever_seed_drew_the_folds(lab):
    train = [sentence(number, length=3 + number) for number in range(15)]
    folder = treebank(lab, train=train, test=[sentence(99)])
    twin = lab.recipe("twin", 'extends = "toy.toml"')
    options = {"workdir": lab.workdir, "split": "dev"}
    harness.run(lab.toy, folder, seeds=[1, 2], release="demo", **options)
    harness.run(twin, folder, seeds=2, release="demo", **options)
    page = harness.report(format="html", **options)
    [block] = re.findall(r'id="errors-0-0"[^>]*>(.*?)</script>', page, re.DOTALL)
    errors = json.loads(gzip.decompress(base64.b64decode(json.loads(block)["packed"])))
    assert [system["name"] for system in errors["systems"]] == ["toy", "twin"]
    # The sentences all differ in length, so a tree beside the wrong gold tree would show.
    for gold, *predicted in errors["trees"].values():
        assert all(len(tree["head"]) == len(gold["head"]) for tree in predicted if tree)
    examples = errors["systems"][1]["mistakes"]
    assert examples["sentence"]
    for number, place in zip(examples["sentence"], examples["place"], strict=True):
        gold, _, twin_tree = errors["trees"][str(number)]
        assert twin_tree["head"][place - 1] != gold["head"][place - 1]
