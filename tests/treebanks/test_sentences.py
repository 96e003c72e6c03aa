import pytest

from ud_treebanks import conllu
from ud_treebanks.errors import DataError
from ud_treebanks.folds import folds, holdout
from ud_treebanks.relations import UNIVERSAL, universal
from ud_treebanks.sentences import blank, check_limits, copy, features, from_forms, words


def test_words_and_features(sample):
    found = words(conllu.loads(sample)[0])
    assert [word["form"] for word in found] == ["de", "el", "río  alto", "."]
    assert [features(word) for word in found[:2]] == [[], ["PronType=Art", "Definite=Def"]]


def test_a_copy_is_exact_and_shares_nothing(sample):
    sentences = conllu.loads(sample)
    copies = [copy(sentence) for sentence in sentences]
    assert conllu.dumps(copies) == sample
    copies[0][1]["head"] = 0
    copies[0].metadata.clear()
    assert conllu.dumps(sentences) == sample


def test_blank_leaves_no_gold(sample):
    sentences = conllu.loads(sample)
    assert conllu.dumps([blank(sentences[0], {"upos"})]).replace("\t", "¦").splitlines() == [
        "# newdoc id = d1",
        "# sent_id = a",
        "1-2¦del¦_¦_¦_¦_¦_¦_¦_¦_",
        "1¦de¦_¦ADP¦_¦_¦_¦_¦_¦_",
        "2¦el¦_¦DET¦_¦_¦_¦_¦_¦_",
        "3¦río  alto¦_¦NOUN¦_¦_¦_¦_¦_¦SpaceAfter=No",
        "4¦.¦_¦PUNCT¦_¦_¦_¦_¦_¦_",
        "",
    ]
    assert conllu.dumps(sentences) == sample


def test_from_forms():
    assert conllu.dumps([from_forms(["Hi"])]) == "1\tHi" + "\t_" * 8 + "\n\n"


def test_limits():
    check_limits([from_forms(["a"] * 1000), from_forms(["a" * 2000])], "f")
    with pytest.raises(DataError, match=r"f, sentence 2: a sentence of 1,001 words .* 1,000"):
        check_limits([from_forms("a"), from_forms(["a"] * 1001)], "f")
    long_word = conllu.loads("# sent_id = x\n" + conllu.dumps([from_forms(["a", "b" * 5000])]))
    with pytest.raises(DataError, match=r"text line 3, sent_id x: a FORM of 5,000 char.* 2,000"):
        check_limits(long_word, "text")
    with pytest.raises(DataError, match=r"^another, sent_id x"):
        check_limits(long_word, "another")


def test_relations():
    assert len(UNIVERSAL) == 37 and list(UNIVERSAL) == sorted(set(UNIVERSAL))
    assert [universal(deprel) for deprel in ("obj", "obl:in:acc")] == ["obj", "obl"]


@pytest.mark.parametrize("size", [2, 3, 20, 31])
def test_folds_hold_each_sentence_out_once(size):
    sentences = list(range(size))
    pairs = folds(sentences, 5, seed=1)
    assert len(pairs) == min(5, size)
    assert sorted(i for _, held_out in pairs for i in held_out) == sentences
    for train, held_out in pairs:
        assert train and len(held_out) in (size // len(pairs), size // len(pairs) + 1)
        assert sorted(train + held_out) == sentences


def test_one_sentence_cannot_be_folded():
    with pytest.raises(DataError, match="at least 2"):
        folds([0], 5, seed=1)


@pytest.mark.parametrize(
    ("size", "share", "held"), [(20, 0.1, 2), (2, 0.1, 1), (2, 0.9, 1), (1, 0.1, 0), (9, 0, 0)]
)
def test_holdout_sizes(size, share, held):
    train, held_out = holdout(range(size), share, seed=1)
    assert len(held_out) == held and sorted(train + held_out) == list(range(size))


def test_splits_never_change():
    """Stored models are keyed by the seed, not by the split."""
    assert [held for _, held in folds(range(10), 5, 1)] == [[4, 9], [6, 8], [0, 2], [3, 7], [1, 5]]
    assert holdout(range(10), 0.2, seed=1)[1] == [8, 9]
    assert holdout(range(10), 0.2, seed=2)[1] == [2, 3]
