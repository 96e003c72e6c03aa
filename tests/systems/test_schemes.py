"""Training sets that are not plain UD: other root relations, crossing arcs and gaps."""

import json
from itertools import product

import pytest
import torch

from harness.contract import Context
from harness.evaluation.trees import shape_fault
from tests.systems import tiny
from tests.systems.tiny_graph import biaffine, fast_pointer
from ud_systems.neural.learner import SYMBOLS_FILE
from ud_systems.neural.spanning import relation_symbols, tree_relations
from ud_systems.trees import is_projective
from ud_treebanks.conllu import dumps
from ud_treebanks.sentences import blank, copy, from_forms, words

TRAIN = tiny.TRAIN[:8]
PARSERS = [biaffine(), fast_pointer(), tiny.kirnap17(), tiny.treestack()]


def tree(heads, root="root"):
    sentence = from_forms("w" * len(heads))
    for word, head in zip(sentence, heads, strict=True):
        word.update(head=head, deprel="dep" if head else root)
    return sentence


def parse(stage, model):
    return model.predict([blank(sentence, stage.reads) for sentence in TRAIN])


@pytest.mark.parametrize("stage", PARSERS, ids=lambda stage: type(stage).__name__)
def test_the_root_and_no_other_word_has_the_treebanks_root_relation(stage):
    train = list(map(copy, TRAIN))
    for word in (word for sentence in train for word in sentence if word["head"] == 0):
        word["deprel"] = "Pred"
    for sentence in parse(stage, stage.create(train, tiny.context())):
        assert all((word["head"] == 0) == (word["deprel"] == "Pred") for word in words(sentence))
        assert all(word["deprel"] != "root" for word in sentence)


@pytest.mark.parametrize("stage", PARSERS, ids=lambda stage: type(stage).__name__)
def test_a_model_stored_with_no_root_relations_follows_ud(stage, tmp_path):
    learner = stage.create(TRAIN, tiny.context())
    learner.export(tmp_path)
    symbols = {k: v for k, v in learner.symbols.items() if not k.endswith(" relations")}
    (tmp_path / SYMBOLS_FILE).write_text(json.dumps(symbols))
    assert dumps(parse(stage, stage.load(tmp_path, tiny.context()))) == dumps(parse(stage, learner))


def test_a_graph_parser_chooses_among_the_relations_seen_in_each_place():
    seen = [("Coord", 0), ("Pred", 0), ("Pred", 1), ("Sb", 2)]
    symbols = relation_symbols({"deprel": relation, "head": head} for relation, head in seen)
    assert symbols["relations"] == ["root", "Coord", "Pred", "Sb", "dep"]
    logits = torch.tensor([[9.0, 3, 2, 8, 0], [9, 2, 3, 8, 0], [9, 8, 3, 2, 0], [9, 8, 2, 3, 0]])
    assert tree_relations(logits, [0, 0, 1, 1], symbols).tolist() == [1, 2, 2, 3]


def test_projective_trees_are_as_many_as_they_should_be():
    """There are C(3n - 2, n - 1) / n with one root."""
    for n, count in enumerate([1, 2, 7, 30, 143], 1):
        trees = [heads for heads in product(range(n + 1), repeat=n) if not shape_fault(heads)]
        assert sum(is_projective(tree(heads)) for heads in trees) == count


def test_a_transition_parser_counts_the_trees_that_it_changes_or_drops():
    train = [tree([3, 0, 2]), tree([2, 0, 2]), tree([0, 1], "ExD"), tree([0, 1, 1, 1])]
    warnings = []
    tiny.kirnap17(max_length=3).symbols(train, Context(warn=warnings.append))
    crossing, long, roots = warnings
    assert crossing.startswith("1 of the 3 training trees are non-projective")
    assert long.startswith("1 of the 4 training trees are left out")
    assert '"root". 1 of the 4' in roots


def test_biaffine_learns_what_is_annotated_and_never_predicts_a_gap():
    stage = biaffine()
    # Each word has one copy with its tags, and one with its arc.
    train = [copy(sentence) for sentence in TRAIN * 2]
    for number, sentence in enumerate(train):
        for word in words(sentence):
            hidden = stage.writes[:4] if number < len(TRAIN) else stage.writes[4:]
            word.update(dict.fromkeys(hidden))
    learner = stage.create(train, Context())
    for epoch in range(1, 13):
        learner.train_epoch(train, epoch)
    found, gold = ([w for s in some for w in words(s)] for some in (parse(stage, learner), TRAIN))
    for column in stage.writes:
        right = sum(a[column] == b[column] for a, b in zip(found, gold, strict=True))
        assert right > 0.8 * len(gold)
    assert all(word[column] not in (None, "_") for word in found for column in ("upos", "deprel"))
