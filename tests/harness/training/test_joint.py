"""`--train-on`: one model of several treebanks."""

import json
from collections import Counter

import pytest

from harness.errors import HarnessError
from harness.events import Listener
from harness.training.overlap import sentence_digest
from ud_treebanks import conllu, demo
from ud_treebanks.fetch import read_files
from ud_treebanks.sentences import from_forms, words

PLUGIN = """
from toys import Labeller, Parser, spy
from harness.contract import TREEBANK

class Told(Labeller):
    treebank = None

    def use_treebank(self, treebank):
        self.treebank = treebank

    def train_epoch(self, train, epoch):
        spy("mix", treebanks=[sentence.metadata.get(TREEBANK) for sentence in train])
        return super().train_epoch(train, epoch)

    def loss(self, sentences):
        spy("dev", treebank=self.treebank, size=len(sentences))
        return (len(self.epochs) - {"a": 1, "b": 3}.get(self.treebank, 1)) ** 2

    def predict(self, sentences):
        spy("told", treebank=self.treebank)
        return super().predict(sentences)

class ToldParser(Parser):
    def create(self, train, context):
        return Told(**vars(super().create(train, context)))

    def load(self, folder, context):
        return Told(**vars(super().load(folder, context)))
"""
RECIPE = """
extends = "toy.toml"
[stages.parser]
stage = "told.py:ToldParser"
metric = "loss"
"""


def sentence(name):
    made = from_forms([name, "runs"])
    for word, head, relation in zip(words(made), (2, 0), ("nsubj", "root"), strict=True):
        word.update(head=head, deprel=relation, upos="NOUN" if head else "VERB", lemma="x")
    made.metadata["sent_id"] = name
    return made


def treebank(lab, code, extra=(), **sizes):
    """A folder whose sentences are named like "atrain0". `extra` joins its training set."""
    (lab.folder / code).mkdir(exist_ok=True)
    for split, size in ({"test": 4} | sizes).items():
        names = [f"{code}{split}{number}" for number in range(size)]
        names += extra if split == "train" else ()
        text = conllu.dumps([sentence(name) for name in names])
        (lab.folder / code / f"{split}.conllu").write_text(text)
    return str(lab.folder / code)


@pytest.fixture
def told(lab):
    (lab.folder / "told.py").write_text(PLUGIN)
    return lab.recipe("told", RECIPE)


@pytest.fixture
def folders(lab):
    return treebank(lab, "a", train=40, dev=6), treebank(lab, "b", train=10, dev=2)


def run(lab, system, targets, train_on, **asked):
    jobs = lab.plan(",".join(targets), system, train_on=train_on, **asked).runs
    lab.store.create()
    return [job.run("cpu", Listener()) for job in jobs]


def test_one_model_serves_all_targets_and_stops_on_the_mean_of_dev(lab, told, folders):
    results = run(lab, told, [*folders, treebank(lab, "c")], folders)
    assert len({result.stages["parser"].key for result in results}) == 1
    assert [result.flat()["train_on"] for result in results] == [["a", "b"]] * 3
    # By the square root of their sizes, b has half the share of a.
    assert [(seen["train"], seen["dev"]) for seen in lab.seen("fit")] == [(60, 8)]
    assert Counter(lab.seen("mix")[0]["treebanks"]) == {"a": 40, "b": 20}
    assert [(seen["treebank"], seen["size"]) for seen in lab.seen("dev")[:2]] == [
        ("a", 6),
        ("b", 2),
    ]
    parser = results[0].stages["parser"]
    assert ([epoch.dev for epoch in parser.curve], parser.epochs) == ([2, 1, 2], 2)
    assert [seen["treebank"] for seen in lab.seen("told")] == ["a", "b", None]
    [again] = lab.plan(folders[1], told, train_on=folders[::-1]).runs
    assert again.stored()


@pytest.mark.parametrize(("smoothing", "size"), [("1", 10), ("0", 40), ("0.75", 14)])
def test_smoothing_repeats_the_smaller_treebank(lab, told, folders, smoothing, size):
    run(lab, told, folders[:1], folders, settings={"train_on.smoothing": smoothing})
    ids = lab.seen("epoch")[0]["ids"]
    assert (len(ids), len(set(ids))) == (40 + size, 50)


def test_a_source_without_dev_has_no_say_unless_none_has_one(lab, told, folders):
    c, d = treebank(lab, "c", train=40), treebank(lab, "d", train=40)
    run(lab, told, [c], [folders[0], c])
    assert Counter(lab.seen("mix")[0]["treebanks"]) == {"a": 40, "c": 40}
    assert {seen["treebank"] for seen in lab.seen("dev")} == {"a"}
    [failure] = lab.plan(c, told, train_on=[folders[0], c], split="dev").runs
    assert "c has no dev set" in failure.error
    lab.forget()
    run(lab, told, [c], [c, d])
    assert Counter(lab.seen("mix")[0]["treebanks"]) == {"c": 36, "d": 36}
    assert {(seen["treebank"], seen["size"]) for seen in lab.seen("dev")} == {("c", 4), ("d", 4)}


def test_one_source_is_a_parent_and_for_itself_a_plain_run(lab, folders):
    a, b = folders
    own, child = lab.plan(f"{a},{b}", train_on=[a]).runs
    [plain], [with_parent] = lab.plan(a).runs, lab.plan(b, parents={"b": a}).runs
    assert (own.run_spec, own.key) == (plain.run_spec, plain.key)
    assert (child.run_spec, child.key) == (with_parent.run_spec, with_parent.key)
    assert child.specs["parser"].key == plain.specs["parser"].key


def test_no_test_sentence_comes_in_through_another_source(lab, told, folders):
    a, c = folders[0], treebank(lab, "c")
    b = treebank(lab, "b", ["atest0", "atest1", "ctest0", "adev0"], train=10, dev=2)
    first, second = run(lab, told, [a, c], [a, b])
    assert first.stages["parser"].key == second.stages["parser"].key
    assert all("train" in name for name in lab.seen("epoch")[0]["ids"])
    assert "Training left out 2 sentences of b, found in the test set of a too." in first.notes
    lab.forget()
    [child] = run(lab, told, [c], [b])
    assert {"atest0", "ctest0"} & set(lab.seen("epoch")[0]["ids"]) == {"atest0"}
    assert child.notes == ["Training left out 1 sentence of b, found in the test set of c too."]


def test_no_test_sentence_is_borrowed(lab):
    own, pool = treebank(lab, "a", train=5, dev=2), treebank(lab, "b", ["atest0"], train=10)
    recipe = lab.recipe("multi", f'extends = "toy.toml"\n[multi_source]\npool = ["{pool}"]')
    result = lab.run(own, recipe)
    assert {"btrain0", "atest0"} & set(lab.seen("epoch")[0]["ids"]) == {"btrain0"}
    assert result.notes == ["Training left out 1 sentence of b, found in the test set of a too."]


def test_a_releases_long_test_sentences_are_left_out_of_the_users_source(lab, folders):
    test = demo.gold("demo_big", "test")
    path = lab.folder / "a" / "train.conllu"
    path.write_text(path.read_text() + conllu.dumps(test))
    [job] = lab.plan("demo_big", train_on=["demo_big", folders[0]]).runs
    [own] = [source for source in job.specs["parser"].data.sources if source.treebank == "a"]
    assert set(map(sentence_digest, read_files(own.train))).isdisjoint(map(sentence_digest, test))


def test_tables_variants_parse_and_rescore(lab, told, folders):
    a, c = folders[0], treebank(lab, "c")
    run(lab, told, [a, c], folders)
    options = ["--release", "demo", "--system", told]
    missing = lab.cli("parse", *options, "--treebank", a, input="It runs.")
    assert "add --train-on a --train-on b" in missing.stderr
    run(lab, told, [a], [])
    joint = ["--train-on", folders[0], "--train-on", folders[1]]
    assert lab.cli("run-all", *options, *joint, "--treebank", a, "--treebank", c).exit_code == 0

    table = lab.cli("report", "comparison", "--metric", "LAS", "--format", "json").stdout
    rows = {row["treebank"]: row for row in json.loads(table)[0]["rows"]}
    assert "joint" in str(rows["a"])
    assert "zero-shot" in str(rows["c"])
    assert "zero-shot" not in str(rows["a"])
    assert "told, trained on a+b" in table
    listed = lab.cli("results", "--system", "told[train_on=b,a]", "--format", "json").stdout
    assert [record["treebank"] for record in json.loads(listed)] == ["a", "c"]
    assert lab.cli("compare", "told", "told[train_on=a+b]", "--treebank", a).exit_code == 0

    lab.forget()
    for named in (["--treebank", folders[1]], ["--treebank", "c"], []):
        assert "\troot\t" in lab.cli("parse", *options, *joint, *named, input="It runs.").stdout
    assert [seen["treebank"] for seen in lab.seen("told")] == ["b", None, None]
    assert "give a, b" in lab.cli("parse", *options, *joint, "--treebank", "d", input="A").stderr

    assert lab.cli("rescore").exit_code == 0
    treebank(lab, "b", train=11, dev=2)
    assert "the training or dev file of b has changed" in lab.cli("rescore").stderr
    assert [result.train_on for result in lab.store.results() if not result.outdated] == [[]]


def test_an_exported_model_is_told_its_treebank(lab, told, folders):
    run(lab, told, folders, folders)
    model = lab.folder / "model"
    options = ["--release", "demo", "--system", told, "-o", model]
    options += ["--train-on", folders[0], "--train-on", folders[1]]
    card = lab.cli("train", *options, "--treebank", folders[1]).stdout
    assert "# told for a and b" in card
    assert "training set, 20 words; dev set to stop on" in card
    lab.forget()
    parse = ["parse", "--model", model, "--system", told]
    for named in ([], ["--treebank", "a"], ["--treebank", "none"]):
        lab.cli(*parse, *named, input="It runs.")
    assert lab.cli("train", *options).exit_code == 0
    lab.cli(*parse, input="It runs.")
    assert [seen["treebank"] for seen in lab.seen("told")] == ["b", "a", None, None]


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"train_on": ["demo_big", "demo_none"]}, "demo_none: it has no training set"),
        ({"train_on": ["demo_big"], "parents": {"demo_big": "demo_small"}}, "Leave out --parent"),
        ({"settings": {"train_on.smoothing": "1"}}, "needs two or more"),
        ({"train_on": ["all"], "settings": {"train_on.smoothing": "2"}}, "smoothing"),
    ],
)
def test_faulty_options_are_named(lab, asked, message):
    with pytest.raises(HarnessError, match=message):
        lab.plan(**asked)
