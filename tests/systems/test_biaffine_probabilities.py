"""The probabilities that the biaffine parser gives to an annotation."""

from itertools import product

import pytest

from harness.contract import Context
from tests.systems.tiny import TRAIN
from tests.systems.tiny_graph import biaffine
from ud_treebanks.sentences import from_forms

FORMS = ["el", "dora", "va"]


@pytest.fixture(scope="module")
def learner():
    learner = biaffine().create(TRAIN, Context())
    learner.train_epoch(TRAIN, 1)
    return learner


def of_first_word(learner, arcs):
    """The probability of each head and relation, in a sentence that has no other annotation."""
    sentences = [from_forms(FORMS) for _ in arcs]
    for sentence, (head, deprel) in zip(sentences, arcs, strict=True):
        for word in sentence:
            word["deprel"] = None
        sentence[0].update(head=head, deprel=deprel)
    probabilities = learner.probabilities(sentences)
    assert all(others == [1, 1] for _, *others in probabilities)
    return [first for first, *_ in probabilities]


def test_a_words_annotations_share_all_the_probability(learner):
    heads, relations = range(len(FORMS) + 1), learner.symbols["relations"]
    by_head = [sum(of_first_word(learner, list(product([head], relations)))) for head in heads]
    assert sum(by_head) == pytest.approx(1, abs=1e-4)
    assert of_first_word(learner, [(head, None) for head in heads]) == pytest.approx(
        by_head, abs=1e-4
    )


def test_what_it_could_never_predict_has_none(learner):
    assert of_first_word(learner, [(1, "det"), (2, "root"), (2, "dett")]) == [0, 0, 0]
