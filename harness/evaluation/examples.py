"""Sentences that show a system's errors, as trees to draw."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, TypedDict

import numpy as np

from harness.evaluation.columns import ROOT, Columns
from harness.evaluation.counts import Flags, Ints
from harness.evaluation.words import Evaluation

#: A sentence of this many words shows an error in its context, and fits a window.
EASY_LENGTH = 10
MOST_EXAMPLES = 8

#: A gold sentence, and a word's places in its gold and predicted trees, or 0 for none.
Example = tuple[int, int, int]


class DrawnWord(TypedDict):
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
    gold: list[DrawnWord]
    a: list[DrawnWord]
    b: list[DrawnWord]


class Mistake(TypedDict):
    """A kind of error. The same label twice means a wrong head, and None a word with no partner."""

    gold: str | None
    system: str | None
    count: int
    examples: list[Example]


class Drawings:
    """One side's words, filed under the gold sentences in which they lie."""

    def __init__(self, side: Columns, home: Ints, correct: Flags, sentences: int) -> None:
        order, bounds, places = _filed(home, sentences)
        self._bounds = bounds.tolist()
        #: [gold sentences]: how many words count towards LAS.
        self.correct = np.bincount(home[correct], minlength=sentences)
        heads = places[side.heads].astype(object)
        heads[home[side.heads] != home] = None
        heads[side.heads == ROOT] = 0
        texts = {name: side.column(name).strings() for name in ("form", "upos", "deprel")}
        columns = texts | {"head": heads, "correct": correct.astype(int)}
        self._columns = {name: column[order] for name, column in columns.items()}

    @staticmethod
    def of_gold(gold: Columns) -> "Drawings":
        return Drawings(gold, gold.sentence_of_word, np.ones(gold.words, bool), gold.sentences)

    @staticmethod
    def of_system(evaluation: Evaluation, numbers: Ints | None = None) -> "Drawings":
        """`numbers` gives each gold sentence another number, as `sentence_numbers` does."""
        alignment = evaluation.alignment
        correct = np.zeros(evaluation.system.words, bool)
        correct[alignment.partners[evaluation.correct["LAS"]]] = True
        home = alignment.home if numbers is None else numbers[alignment.home]
        return Drawings(evaluation.system, home, correct, evaluation.gold.sentences)

    def columns(self, sentence: int) -> dict[str, list[Any]]:
        """A tree as a list for each field of `DrawnWord`."""
        start, end = self._bounds[sentence : sentence + 2]
        return {name: column[start:end].tolist() for name, column in self._columns.items()}

    def words(self, sentence: int) -> list[DrawnWord]:
        columns = self.columns(sentence)
        rows = zip(*(columns[name] for name in DrawnWord.__annotations__), strict=True)
        return [
            DrawnWord(form=form, upos=upos, head=head, deprel=deprel, correct=bool(correct))
            for form, upos, head, deprel, correct in rows
        ]


def sentence_numbers(gold: Columns, reference: Columns) -> Ints:
    """[sentences]: where each stands in a file of the same sentences in another order.

    The held-out folds of two seeds are such files.
    """

    def alphabetical(sentences: Columns) -> Ints:
        return np.argsort(np.array(list(sentences.serialised()), dtype=object), kind="stable")

    return alphabetical(reference)[np.argsort(alphabetical(gold))]


def _filed(home: Ints, sentences: int) -> tuple[Ints, Ints, Ints]:
    """The words in the order of their sentences, the sentences' bounds, and each word's place."""
    order = np.argsort(home, kind="stable")
    bounds = np.searchsorted(home[order], np.arange(sentences + 1))
    return order, bounds, np.argsort(order, kind="stable") - bounds[home] + 1


def differences(
    a: Evaluation, b: Evaluation | None, limit: int = 5, max_words: int = 30
) -> list[Difference]:
    """The gold sentences on which two systems are furthest apart. With no `b`, that is gold."""
    gold, first = Drawings.of_gold(a.gold), Drawings.of_system(a)
    second = Drawings.of_system(b, sentence_numbers(b.gold, a.gold)) if b else gold
    return [
        Difference(
            name=a.gold.sentence_name(sentence),
            gold=gold.words(sentence),
            a=first.words(sentence),
            b=second.words(sentence),
        )
        for sentence in disputed(gold, [first, second], limit, max_words)
    ]


def disputed(gold: Drawings, systems: Sequence[Drawings], limit: int, max_words: int) -> list[int]:
    """The gold sentences with the widest gaps in correct words between any of the systems.

    Those over `max_words` are left out: they would win by length, and be too wide to draw.
    """
    gaps = np.ptp([system.correct for system in systems], axis=0)
    gaps[gold.correct > max_words] = 0
    widest = np.argsort(-gaps, kind="stable")[:limit]
    return [int(sentence) for sentence in widest if gaps[sentence]]


def mistakes(evaluation: Evaluation, sentences: int) -> list[Mistake]:
    """Every word that is wrong by LAS, by kind, the commonest first.

    The examples of all the kinds come from at most that many `sentences`.
    """
    gold, alignment = evaluation.gold, evaluation.alignment
    gold_words, system_words = _wrong_words(evaluation)
    home = np.where(gold_words < 0, alignment.home[system_words], gold.sentence_of_word[gold_words])
    # The -1 of a missing word picks the entry that is appended to each array.
    gold_places = np.append(gold.ids, 0)[gold_words]
    system_places = np.append(_filed(alignment.home, gold.sentences)[2], 0)[system_words]
    gold_labels, system_labels = map(evaluation.relations, (gold, evaluation.system))
    gold_codes = np.append(gold_labels.codes, len(gold_labels.values))[gold_words]
    system_codes = np.append(system_labels.codes, len(system_labels.values))[system_words]
    gold_names, system_names = [*gold_labels.values, None], [*system_labels.values, None]

    easiest = np.lexsort((home, np.abs(gold.lengths - EASY_LENGTH)[home]))
    kinds = (gold_codes * len(system_names) + system_codes)[easiest]
    _, firsts, kind_of, counts = np.unique(
        kinds, return_index=True, return_inverse=True, return_counts=True
    )
    ranking = np.lexsort((firsts, -counts))
    # [errors]: by kind, the commonest first, and within a kind the easiest to read first.
    errors = easiest[np.argsort(np.argsort(ranking)[kind_of], kind="stable")]
    counts = counts[ranking]
    kind_of_error = np.repeat(np.arange(len(counts)), counts)
    shown = _choose(kind_of_error, home[errors], sentences)
    places = (array[errors[shown]].tolist() for array in (home, gold_places, system_places))
    examples = list(zip(*places, strict=True))
    bounds = np.searchsorted(kind_of_error[shown], np.arange(len(counts) + 1)).tolist()
    labels = (divmod(kind, len(system_names)) for kind in kinds[firsts[ranking]].tolist())
    return [
        Mistake(
            gold=gold_names[wanted],
            system=system_names[found],
            count=count,
            examples=examples[start:end],
        )
        for (wanted, found), count, (start, end) in zip(
            labels, counts.tolist(), pairwise(bounds), strict=True
        )
    ]


def confusions(evaluation: Evaluation) -> Counter[tuple[str, str]]:
    """How many aligned words have each gold label and another label of the system's."""
    gold = evaluation.relations(evaluation.gold).take(evaluation.alignment.gold_words)
    system = evaluation.relations(evaluation.system).take(evaluation.alignment.system_words)
    wrong = gold.codes != system.codes_in(gold)
    return Counter(zip(gold.take(wrong).strings(), system.take(wrong).strings(), strict=True))


def _wrong_words(evaluation: Evaluation) -> tuple[Ints, Ints]:
    """[errors] twice: the gold and the system word of each, or -1 for a side that has none."""
    alignment = evaluation.alignment
    wrong = ~evaluation.correct["LAS"][alignment.gold_words]
    lone_gold = np.delete(np.arange(evaluation.gold.words), alignment.gold_words)
    lone_system = np.delete(np.arange(evaluation.system.words), alignment.system_words)
    return (
        np.concatenate([alignment.gold_words[wrong], lone_gold, np.full_like(lone_system, -1)]),
        np.concatenate([alignment.system_words[wrong], np.full_like(lone_gold, -1), lone_system]),
    )


def _choose(kinds: Ints, homes: Ints, sentences: int) -> Ints:
    """The errors to show, given each one's kind and sentence: of a kind's n errors, about √n.

    Errors come by kind, and then the easiest first. When the `sentences` run out, the rarest kinds
    have only those that others brought in.
    """
    counts = np.bincount(kinds)
    wanted = np.minimum(np.ceil(np.sqrt(counts)), MOST_EXAMPLES)
    # A sentence shows one error of each kind.
    candidates = np.flatnonzero(np.diff(kinds, append=-1) | np.diff(homes, append=-1))
    kinds, homes = kinds[candidates], homes[candidates]
    starts = np.searchsorted(kinds, np.arange(len(counts)))
    turns = np.arange(len(kinds)) - starts[kinds] + 1

    # A kind's first turn at choosing a sentence comes the sooner, the commoner it is.
    queue = np.flatnonzero(turns <= wanted[kinds])
    queue = queue[np.argsort(turns[queue] ** 3 / counts[kinds[queue]], kind="stable")]
    chosen = np.zeros(len(kinds), bool)
    covered = np.zeros(len(counts), np.int64)
    for kind, turn in zip(kinds[queue].tolist(), turns[queue].tolist(), strict=True):
        if not sentences:
            break
        if covered[kind] < turn:
            easiest = starts[kind] + chosen[starts[kind] :].argmin()
            added = np.flatnonzero(homes == homes[easiest])
            chosen[added] = True
            covered[kinds[added]] += 1
            sentences -= 1
    shown = np.flatnonzero(chosen)
    ranks = np.arange(len(shown)) - np.searchsorted(kinds[shown], kinds[shown])
    return candidates[shown[ranks < wanted[kinds[shown]]]]
