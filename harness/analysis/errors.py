"""Where a system's errors are: by relation, by arc length, by label and by sentence."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TypedDict

import numpy as np
import pandas as pd
from conllu import TokenList
from numpy.typing import NDArray

from harness.scoring import Counts, Scoring
from harness.scoring.alignment import Alignment
from harness.scoring.corpus import ROOT, Corpus
from harness.scoring.counts import Flags, Ints
from ud_treebanks.relations import universal

#: The bins of arc length, each with the shortest arc that it holds.
ARC_LENGTHS = {"root": -1, "1": 0, "2": 2, "3": 3, "4-6": 4, "7-10": 7, "11+": 11}
#: The bins of sentence length in gold words, likewise.
SENTENCE_LENGTHS = {"1-10": 1, "11-20": 11, "21-30": 21, "31-40": 31, "41-50": 41, "51+": 51}


class Word(TypedDict):
    """A word of a tree to draw."""

    form: str
    upos: str
    #: The head's place in the same list, from 1. It is 0 for a root, and None for a head that
    #: lies in another gold sentence.
    head: int | None
    deprel: str
    #: Whether the word counts towards LAS.
    correct: bool


class Difference(TypedDict):
    """A gold sentence, and what two systems made of its text."""

    name: str
    gold: list[Word]
    a: list[Word]
    b: list[Word]


class Analysis:
    """One system's output against gold. Relations keep their subtypes if the scoring does."""

    def __init__(
        self, gold: Sequence[TokenList], system: Sequence[TokenList], scoring: Scoring = "conll18"
    ) -> None:
        self._alignment = alignment = Alignment.of(gold, system, scoring)
        reduce = universal if scoring == "conll18" else None
        self._gold_labels = alignment.gold.column("deprel", reduce)
        self._system_labels = alignment.system.column("deprel", reduce)
        self._labelled = alignment.same_head() & (
            self._gold_labels[alignment.gold_words] == self._system_labels[alignment.system_words]
        )

    def by_relation(self) -> pd.DataFrame:
        """Labelled attachment for each `relation`, the commonest in gold first.

        The other columns are precision, recall and f1 in percent, and correct, gold and system.
        """
        correct = Counter(self._gold_labels[self._alignment.gold_words[self._labelled]])
        gold, system = Counter(self._gold_labels), Counter(self._system_labels)
        relations = sorted(gold | system, key=lambda relation: (-gold[relation], relation))
        return _table("relation", relations, correct, gold, system)

    def by_arc_length(self) -> pd.DataFrame:
        """Labelled attachment for each `length` of ARC_LENGTHS, with `by_relation`'s columns."""
        alignment = self._alignment
        gold, system = _length_bins(alignment.gold), _length_bins(alignment.system)
        # Another segmentation can stretch a correct arc. Both sides file it by its gold length.
        correct = gold[alignment.gold_words[self._labelled]]
        system[alignment.system_words[self._labelled]] = correct
        return _table("length", ARC_LENGTHS, Counter(correct), Counter(gold), Counter(system))

    def by_sentence_length(self) -> pd.DataFrame:
        """Labelled attachment for each `length` of SENTENCE_LENGTHS, with `by_relation`'s columns.

        A predicted word counts under the gold sentence in which it lies.
        """
        alignment = self._alignment
        bins = _binned(np.diff(alignment.gold.first_words), SENTENCE_LENGTHS)
        gold, system = bins[alignment.gold.sentence_of_word], bins[alignment.home]
        correct = gold[alignment.gold_words[self._labelled]]
        return _table("length", SENTENCE_LENGTHS, Counter(correct), Counter(gold), Counter(system))

    def confusions(self) -> pd.DataFrame:
        """The `count` of aligned words with each `gold` label and another `system` label."""
        gold = self._gold_labels[self._alignment.gold_words]
        system = self._system_labels[self._alignment.system_words]
        wrong = gold != system
        counts = Counter(zip(gold[wrong], system[wrong], strict=True))
        rows = [(*labels, count) for labels, count in counts.most_common()]
        return pd.DataFrame(rows, columns=["gold", "system", "count"])

    def differences(
        self, other: "Analysis", limit: int = 5, max_words: int = 30
    ) -> list[Difference]:
        """The gold sentences on which this system (`a`) and `other` (`b`) are furthest apart.

        They are ranked by the gap in correct words. Both analyses must be of the same gold.
        Sentences over `max_words` are left out: they would win by length, and be too wide to draw.
        """
        gold = self._alignment.gold
        gap = np.abs(self._correct_by_sentence() - other._correct_by_sentence())
        gap[np.diff(gold.first_words) > max_words] = 0
        everything = np.ones(len(gold.words), dtype=bool)
        return [
            Difference(
                name=gold.sentence_name(sentence),
                gold=_tree(gold, np.flatnonzero(gold.sentence_of_word == sentence), everything),
                a=self._system_tree(sentence),
                b=other._system_tree(sentence),
            )
            for sentence in np.argsort(-gap, kind="stable")[:limit].tolist()
            if gap[sentence]
        ]

    def _correct_by_sentence(self) -> Ints:
        gold, correct = self._alignment.gold, self._alignment.gold_words[self._labelled]
        return np.bincount(gold.sentence_of_word[correct], minlength=len(gold.sentences))

    def _system_tree(self, sentence: int) -> list[Word]:
        alignment = self._alignment
        correct = np.zeros(len(alignment.system.words), dtype=bool)
        correct[alignment.system_words[self._labelled]] = True
        return _tree(alignment.system, np.flatnonzero(alignment.home == sentence), correct)


def _tree(corpus: Corpus, words: Ints, correct: Flags) -> list[Word]:
    places = {ROOT: 0} | {word: place for place, word in enumerate(words.tolist(), 1)}
    return [
        Word(
            form=corpus.words[word]["form"],
            upos=corpus.words[word]["upos"],
            head=places.get(corpus.heads[word]),
            deprel=corpus.words[word]["deprel"],
            correct=bool(correct[word]),
        )
        for word in words
    ]


def _length_bins(corpus: Corpus) -> NDArray[np.object_]:
    """[words]: the bin of the arc into each word."""
    lengths = np.abs(corpus.heads - np.arange(len(corpus.heads)))
    lengths[corpus.heads == ROOT] = ARC_LENGTHS["root"]
    return _binned(lengths, ARC_LENGTHS)


def _binned(lengths: Ints, bins: dict[str, int]) -> NDArray[np.object_]:
    places = np.searchsorted(list(bins.values()), lengths, side="right") - 1
    return np.array(list(bins), dtype=object)[places]


def _table(
    name: str, keys: Iterable[str], correct: Counter[str], gold: Counter[str], system: Counter[str]
) -> pd.DataFrame:
    return pd.DataFrame(
        {name: key, **Counts(correct[key], gold[key], system[key]).as_dict()} for key in keys
    )
