import random
from itertools import product

import pytest

from harness.contract import HarnessError, Model
from harness.inference.filling import GapFiller, moved_heads, with_gaps
from ud_treebanks import conllu
from ud_treebanks.sentences import blank, from_forms


def sentence(**columns):
    made = from_forms("w" * len(next(iter(columns.values()))))
    for column, values in columns.items():
        for word, value in zip(made, values, strict=True):
            word[column] = value
    return made


def is_tree(heads):
    def top(word):
        for _ in heads:
            word = word and heads[word - 1]
        return word

    return heads.count(0) == 1 and not any(top(word + 1) for word in range(len(heads)))


def agreement(tree, *others):
    return [sum(a == b for a, b in zip(tree, other, strict=True)) for other in others]


class Free(Model):
    """Predicts these values, whatever is given."""

    def __init__(self, **columns):
        self.columns = columns

    def predict(self, sentences):
        return [sentence(**self.columns)]


def fill(given, **predicted):
    filler = GapFiller(Free(**predicted), list(predicted), [with_gaps(given)], lambda text: None)
    [filled] = filler.predict([blank(given)])
    return [tuple(word[column] for column in predicted) for word in filled]


def test_the_tree_keeps_the_most_given_heads_and_labels_no_other_arc():
    trees = [heads for heads in product(range(5), repeat=4) if is_tree(heads)]
    draw = random.Random(0)
    for heads in product([None, *range(5)], repeat=4):
        predicted = draw.choice(trees)
        relations = ["x" if head else "top" for head in predicted]
        tree, labels = zip(
            *fill(sentence(head=heads), head=predicted, deprel=relations), strict=True
        )
        assert tree in trees
        best = max(agreement(other, heads, predicted) for other in trees)
        assert agreement(tree, heads) == best[:1]
        if best[0] == 4 - heads.count(None):
            assert agreement(tree, heads, predicted) == best
        for head, label, guess in zip(tree, labels, predicted, strict=True):
            assert label == ("top" if not head else "x" if head == guess else "dep")


def test_a_relation_that_a_free_prediction_lacks_needs_its_head():
    predicted = {"head": [2, 0, 2], "deprel": ["nsubj", "root", "obj"]}
    assert fill(sentence(deprel=["_", "_", "obj"]), **predicted)[2] == (2, "obj")
    with pytest.raises(HarnessError, match=r"word 3 has a relation but no head.*biaffine"):
        fill(sentence(deprel=["_", "_", "amod"]), **predicted)


def test_a_second_root_loses_its_head_and_its_relation():
    given = sentence(head=[0, 0], deprel=["root", "root"])
    assert {(w["head"], w["deprel"]) for w in with_gaps(given)} == {(0, "root"), (None, None)}
    assert len(moved_heads(given, with_gaps(given))) == 1


def test_no_features_is_a_value_of_a_tagged_word_where_others_have_some():
    for first, expected in [("A=B", ["A=B", "_", "P=Q"]), ("_", ["P=Q"] * 3)]:
        given = sentence(upos="XX_", feats=[first, "_", "_"])
        assert [feats for _, feats in fill(given, upos="XXX", feats=["P=Q"] * 3)] == expected


def test_the_tags_of_another_analysis_are_left_out():
    predicted = {"upos": ["VERB"] * 2, "lemma": ["see"] * 2, "feats": ["Tense=Past"] * 2}
    filled = fill(sentence(upos=["NOUN", "VERB"]), **predicted)
    assert filled == [("NOUN", "_", "_"), ("VERB", "see", "Tense=Past")]


SURE = """
from harness.contract import Model, Stage, words

class Chain(Model):
    def predict(self, sentences):
        for word in (word for sentence in sentences for word in words(sentence)):
            word.update(head=word["id"] - 1, deprel="obj" if word["id"] > 1 else "root")
            word["confidence"] = 1 / word["id"]
        return sentences

class Sure(Stage):
    writes = ("head", "deprel", "confidence")

    def load(self, folder, context):
        return Chain()
"""
AWK = 'BEGIN {FS=OFS="\\t"} $1+0 {$7=$1-1; $8=$7?"obj":"root"; $10="Confidence=" 1/$1} 1'
STAGES = {
    "python": 'stage = "sure.py:Sure"',
    "program": f"""stage = "systems.external:Pretrained"
writes = ["head", "deprel", "confidence"]
predict = ["awk", '{AWK}']""",
}
PARTIAL = "1\ta\t_\t_\t_\t_\t0\troot\t_\t_\n2\tb\t_\t_\t_\t_\t_\t_\t_\tGloss=B\n\n"


@pytest.mark.parametrize("kind", STAGES)
def test_a_plug_ins_confidence_and_what_it_filled_are_marked(lab, kind):
    (lab.folder / "sure.py").write_text(SURE)
    recipe = lab.recipe("sure", f"[stages.parser]\n{STAGES[kind]}")
    lab.run(system=recipe, input="gold-tokens")

    def parse(given, *options):
        where = ["--release", "demo", "--system", recipe, "--treebank", "demo_big"]
        printed = lab.cli("parse", *where, *options, input=given).stdout
        [parsed] = conllu.loads(printed)
        return printed, [parsed.metadata.get("confidence"), *(word["misc"] for word in parsed)]

    assert parse(PARTIAL, "--confidence")[1] == [
        "0.75",
        "Confidence=1.00",
        "Gloss=B|Confidence=0.50",
    ]
    filled, marks = parse(PARTIAL, "--confidence", "--fill")
    assert marks == ["0.50", "_", "Gloss=B|Predicted=HEAD,DEPREL|Confidence=0.50"]
    assert parse(filled, "--fill")[1] == marks
    assert parse(filled)[1] == [None, "_", "Gloss=B"]


def test_a_system_without_confidences_says_so(lab):
    lab.run()
    where = ["--release", "demo", "--system", lab.toy, "--treebank", "demo_big"]
    done = lab.cli("parse", *where, "--confidence", input="Hi.")
    assert (done.exit_code, done.stdout) == (1, "")
    assert "gives no confidence" in done.stderr
