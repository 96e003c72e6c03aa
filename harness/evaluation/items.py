"""What a metric counts, with each item filed under a word, so that any metric can be sliced.

A token is filed under its first word, a sentence under its root, and an edge under its dependent.
"""

from typing import NamedTuple

import numpy as np

from harness.evaluation import metrics
from harness.evaluation.alignment import Alignment, same_spans
from harness.evaluation.columns import ROOT
from harness.evaluation.counts import Ints
from harness.evaluation.words import Evaluation
from ud_treebanks.conditions import ENHANCED


class Items(NamedTuple):
    """The word of each item. The system's count is that of `correct`, `wrong` and `charged`."""

    #: Gold words.
    correct: Ints
    gold: Ints
    #: System words: the system's items that are not correct.
    wrong: Ints
    #: Gold words: the penalties of lenient scoring.
    charged: Ints


def items(evaluation: Evaluation, metric: str) -> Items:
    alignment, penalties = evaluation.alignment, evaluation.penalties
    if metric in ("Tokens", "Sentences"):
        correct, gold, wrong = _spans(alignment, metric)
    elif metric in ENHANCED:
        correct, gold, wrong = _edges(alignment, metric)
    else:
        correct, gold, wrong = _words(evaluation, metric)
    if penalties is None:
        return Items(correct, gold, wrong, gold[:0])

    side, sound = evaluation.gold, penalties.broken == 0
    if metric == "Sentences":
        charged = np.repeat(gold, penalties.broken + penalties.extra)
    else:
        # A sentence's penalties go to its gold words in turn.
        counts = penalties.edges if metric in ENHANCED else penalties.words
        sentences = np.repeat(np.arange(side.sentences), counts)
        turns = np.arange(len(sentences)) - np.searchsorted(sentences, sentences)
        charged = side.first_words[sentences] + turns % side.lengths[sentences]
    correct = correct[sound[side.sentence_of_word[correct]]]
    return Items(correct, gold, wrong[sound[alignment.home[wrong]]], charged)


def _words(evaluation: Evaluation, metric: str) -> tuple[Ints, Ints, Ints]:
    gold, wrong = (
        metrics.has_relation(side, metrics.CONTENT_RELATIONS)
        if metric in metrics.CONTENT_METRICS
        else np.ones(side.words, bool)
        for side in (evaluation.gold, evaluation.system)
    )
    correct = np.flatnonzero(evaluation.correct[metric])
    wrong[evaluation.alignment.partners[correct]] = False
    return correct, np.flatnonzero(gold), np.flatnonzero(wrong)


def _spans(alignment: Alignment, metric: str) -> tuple[Ints, Ints, Ints]:
    gold, system = sides = alignment.gold, alignment.system
    if metric == "Tokens":
        same, places = same_spans(gold.token_bounds, system.token_bounds)
        gold_words, system_words = (side.token_words[:-1] for side in sides)
    else:
        same, places = same_spans(gold.sentence_bounds, system.sentence_bounds)
        gold_words, system_words = (np.flatnonzero(side.heads == ROOT) for side in sides)
    same[same] = ~system.is_given_up[system_words[places[same]]]
    return gold_words[same], gold_words, np.delete(system_words, places[same])


def _edges(alignment: Alignment, metric: str) -> tuple[Ints, Ints, Ints]:
    correct, size = metrics.correct_edges(alignment, metric), alignment.system.words
    wrong = np.bincount(metrics.system_edges(alignment.system), minlength=size)
    wrong -= np.bincount(alignment.partners[correct], minlength=size)
    return correct, alignment.gold.graph.words, np.repeat(np.arange(size), wrong)
