import random
from itertools import product

from harness.parsing.filling import keep_given, moved_heads
from ud_treebanks.sentences import from_forms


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


def test_the_tree_keeps_the_most_given_heads_and_then_the_most_predicted():
    trees = [heads for heads in product(range(5), repeat=4) if is_tree(heads)]
    draw = random.Random(0)
    for heads in product([None, *range(5)], repeat=4):
        predicted = draw.choice(trees)
        filled = sentence(head=predicted, deprel=["x" if head else "top" for head in predicted])
        keep_given(filled, sentence(head=heads), ("head", "deprel"))
        tree = tuple(word["head"] for word in filled)
        assert tree in trees
        assert agreement(tree, heads, predicted) == max(
            agreement(t, heads, predicted) for t in trees
        )
        assert [word["deprel"] == "top" for word in filled] == [head == 0 for head in tree]


def test_a_given_relation_tells_whether_its_word_is_the_root():
    filled = sentence(head=[2, 0, 2], deprel=["nsubj", "root", "obj"])
    keep_given(filled, sentence(deprel=["_", "aux", "root"]), ("head", "deprel"))
    assert [(w["head"], w["deprel"]) for w in filled] == [(2, "nsubj"), (3, "aux"), (0, "root")]


def test_a_second_root_loses_its_head_and_its_relation():
    filled, given = sentence(head=[2, 0], deprel=["nsubj", "root"]), sentence(head=[0, 0])
    given[0]["deprel"] = "root"
    given[1]["deprel"] = "root"
    keep_given(filled, given, ("head", "deprel"))
    assert [(word["head"], word["deprel"]) for word in filled] == [(2, "nsubj"), (0, "root")]
    assert moved_heads(filled, given) == [1]


def test_no_features_is_a_value_of_a_tagged_word_where_others_have_some():
    for first, expected in [("A=B", ["A=B", "_", "P=Q"]), ("_", ["P=Q"] * 3)]:
        filled = sentence(upos="YYY", feats=["P=Q"] * 3)
        keep_given(filled, sentence(upos="XX_", feats=[first, "_", "_"]), ("upos", "feats"))
        assert [word["feats"] for word in filled] == expected
        assert [word["upos"] for word in filled] == [*"XXY"]
