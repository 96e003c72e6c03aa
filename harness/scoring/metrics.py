"""Count what is correct in an alignment, under each gold sentence."""

from collections.abc import Callable

import numpy as np

from harness.scoring.alignment import Alignment
from harness.scoring.corpus import Corpus
from harness.scoring.counts import Flags, Ints, Scores
from ud_treebanks.relations import UNIVERSAL, universal

FUNCTION_RELATIONS = frozenset({"aux", "case", "cc", "clf", "cop", "det", "mark"})
CONTENT_RELATIONS = frozenset(UNIVERSAL) - FUNCTION_RELATIONS - {"punct"}
UNIVERSAL_FEATURES = frozenset({
    "Abbr", "Animacy", "Aspect", "Case", "Definite", "Degree", "Evident", "Foreign", "Gender",
    "Mood", "NumType", "Number", "Person", "Polarity", "Polite", "Poss", "PronType", "Reflex",
    "Tense", "VerbForm", "Voice",
})  # fmt: skip


def attachment(alignment: Alignment) -> Scores:
    """LA, UAS and LAS, with punctuation and relation subtypes."""
    label, head = _same(alignment, "deprel"), alignment.same_head()
    correct = {"LA": label, "UAS": head, "LAS": label & head}
    by_sentence = {name: _word_counts(alignment, flags) for name, flags in correct.items()}
    return Scores(by_sentence, non_trees=len(alignment.system.tree_faults))


def conll18(alignment: Alignment) -> Scores:
    """The thirteen metrics of the CoNLL 2018 shared task."""
    gold, system = alignment.gold, alignment.system
    # Each of these is [pairs] of flags.
    upos, xpos = _same(alignment, "upos"), _same(alignment, "xpos")
    feats = _same(alignment, "feats", _universal_features)
    any_lemma = gold.column("lemma")[alignment.gold_words] == "_"
    lemma = _same(alignment, "lemma") | any_lemma
    head = alignment.same_head()
    labelled = head & _same(alignment, "deprel", universal)
    morphology = labelled & upos & feats
    children = _same_function_children(alignment, morphology)

    all_words = {
        "Words": np.ones_like(upos),
        "UPOS": upos,
        "XPOS": xpos,
        "UFeats": feats,
        "AllTags": upos & xpos & feats,
        "Lemmas": lemma,
        "UAS": head,
        "LAS": labelled,
    }
    content_words = {"CLAS": labelled, "MLAS": morphology & children, "BLEX": labelled & lemma}
    content = _has_relation(gold, CONTENT_RELATIONS), _has_relation(system, CONTENT_RELATIONS)
    return Scores({
        "Tokens": _span_counts(gold, gold.token_bounds, system.token_bounds),
        "Sentences": _span_counts(gold, gold.sentence_bounds, system.sentence_bounds),
        **{name: _word_counts(alignment, flags) for name, flags in all_words.items()},
        **{name: _word_counts(alignment, flags, content) for name, flags in content_words.items()},
    })  # fmt: skip


def _universal_features(feats: str) -> str:
    kept = (item for item in feats.split("|") if item.partition("=")[0] in UNIVERSAL_FEATURES)
    return "|".join(sorted(kept))


def _same(alignment: Alignment, name: str, reduce: Callable[[str], str] | None = None) -> Flags:
    """[pairs]: whether the two words agree in a column."""
    gold = alignment.gold.column(name, reduce)[alignment.gold_words]
    return np.asarray(gold == alignment.system.column(name, reduce)[alignment.system_words])


def _has_relation(corpus: Corpus, relations: frozenset[str]) -> Flags:
    return corpus.column("deprel", lambda deprel: universal(deprel) in relations).astype(bool)


def _same_function_children(alignment: Alignment, right: Flags) -> Flags:
    """[pairs]: whether the two words have the same function words attached.

    `right` marks the pairs with the same head, relation, UPOS and features. Alignment keeps the
    order of words, so two lists of children are equal when every child on both sides is `right`.
    """
    same = np.ones_like(right)
    for corpus, paired in (
        (alignment.gold, alignment.gold_words),
        (alignment.system, alignment.system_words),
    ):
        wrong = _has_relation(corpus, FUNCTION_RELATIONS)
        wrong[paired[right]] = False
        same &= ~np.isin(paired, corpus.heads[wrong])
    return same


def _word_counts(
    alignment: Alignment, correct: Flags, counted: tuple[Flags, Flags] | None = None
) -> Ints:
    """`counted` limits the metric to some words of the gold and of the system."""
    gold, system = alignment.gold.sentence_of_word, alignment.home
    right = alignment.gold_words[correct]
    if counted:
        right = right[counted[0][right]]
        return tally(alignment.gold, gold[right], gold[counted[0]], system[counted[1]])
    return tally(alignment.gold, gold[right], gold, system)


def _span_counts(gold: Corpus, gold_bounds: Ints, system_bounds: Ints) -> Ints:
    """A span is correct when the system has both of its bounds, and none between them."""
    rank = np.searchsorted(system_bounds, gold_bounds)
    shared = system_bounds[rank] == gold_bounds
    correct = shared[:-1] & shared[1:] & (np.diff(rank) == 1)
    sentences = gold.sentence_at(gold_bounds[:-1])
    return tally(gold, sentences[correct], sentences, gold.sentence_at(system_bounds[:-1]))


def tally(gold: Corpus, *sentences: Ints) -> Ints:
    """[gold sentences, 3], from the sentence of every correct, gold and system item."""
    return np.stack([np.bincount(s, minlength=len(gold.sentences)) for s in sentences], axis=1)
