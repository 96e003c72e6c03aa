from itertools import pairwise

import pytest

from ud_treebanks.errors import DataError
from ud_treebanks.folds import cross_validation, sample, split_by_guideline
from ud_treebanks.sentences import from_forms


def corpus(count, length=3, document=None):
    """`count` sentences of `length` words, with a new document at every `document`th."""
    sentences = [from_forms([f"w{i}"] * length) for i in range(count)]
    for sentence in sentences[::document] if document else []:
        sentence.metadata["newdoc id"] = "d"
    return sentences


@pytest.mark.parametrize(("document", "whole"), [(None, False), (5, True), (20, False)])
def test_every_sentence_is_held_out_once(document, whole):
    folds = cross_validation(corpus(60, document=document), 4, seed=1)
    assert sorted(i for fold in folds for i in fold) == list(range(60))
    assert [len(fold) for fold in folds] == [15] * 4
    assert all(len({i // 5 for i in fold}) == 3 for fold in folds) == whole
    assert folds != cross_validation(corpus(60, document=document), 4, seed=2)


def test_few_sentences_make_few_folds():
    assert sorted(cross_validation(corpus(3), 10, seed=1)) == [[0], [1], [2]]
    with pytest.raises(DataError, match="at least 2 sentences"):
        cross_validation(corpus(1), 10, seed=1)


def test_samples_are_nested_and_within_their_size():
    sentences = [from_forms([str(i)] * (1 + i % 7)) for i in range(100)]
    samples = [sample(sentences, words, seed=1) for words in (0, 50, 200, 9999)]
    assert len(samples[0]) == 1 and samples[-1] == sentences
    assert 43 < sum(map(len, samples[1])) <= 50
    assert all(item in larger for smaller, larger in pairwise(samples) for item in smaller)
    assert samples[1] != sample(sentences, 50, seed=2)


@pytest.mark.parametrize(
    ("count", "document", "sizes"),
    [
        (199, None, {"test": 199}),
        (300, None, {"train": 180, "dev": 20, "test": 100}),
        (300, 15, {"train": 165, "dev": 30, "test": 105}),
        (300, 290, {"train": 180, "dev": 20, "test": 100}),
        (2000, None, {"train": 1600, "dev": 200, "test": 200}),
    ],
)
def test_the_guideline(count, document, sizes):
    parts = split_by_guideline(corpus(count, 100, document))
    assert {split: len(part) for split, part in parts.items()} == sizes
    assert [i for part in parts.values() for i in part] == list(range(count))
