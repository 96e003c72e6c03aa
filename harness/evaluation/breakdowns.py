"""A score by relation, by arc length and by sentence length, and the labels that are confused.

Each table of scores has the slice, then precision, recall and f1 in percent, then the correct, gold
and system counts.
"""

from collections import Counter
from collections.abc import Iterable

import numpy as np
import pandas as pd

from harness.evaluation.coding import Column
from harness.evaluation.columns import ROOT, Columns
from harness.evaluation.counts import Counts, Ints
from harness.evaluation.words import Evaluation

#: The bins of arc length, each with the shortest arc that it holds.
ARC_LENGTHS = {"root": -1, "1": 0, "2": 2, "3": 3, "4-6": 4, "7-10": 7, "11+": 11}
#: The bins of sentence length in gold words, likewise.
SENTENCE_LENGTHS = {"1-10": 1, "11-20": 11, "21-30": 21, "31-40": 31, "41-50": 41, "51+": 51}


def by_relation(evaluation: Evaluation, metric: str = "LAS") -> pd.DataFrame:
    """The score for each `relation`, the commonest in gold first."""
    gold, system = map(evaluation.relations, (evaluation.gold, evaluation.system))
    relations = Column.of(sorted({*gold.distinct(), *system.distinct()}))
    names = relations.values
    counts = evaluation.sum_by(
        metric, len(names), gold.codes_in(relations), system.codes_in(relations)
    )
    order = [row for row in np.argsort(-counts[:, 1], kind="stable") if counts[row].any()]
    return _table("relation", [names[row] for row in order], counts[order])


def by_arc_length(evaluation: Evaluation, metric: str = "LAS") -> pd.DataFrame:
    """The score for each `length` of ARC_LENGTHS."""
    gold, system = _arc_bins(evaluation.gold), _arc_bins(evaluation.system)
    return _table("length", ARC_LENGTHS, evaluation.sum_by(metric, len(ARC_LENGTHS), gold, system))


def by_sentence_length(evaluation: Evaluation, metric: str = "LAS") -> pd.DataFrame:
    """The score for each `length` of SENTENCE_LENGTHS, which is that of the gold sentence."""
    counts = np.zeros((len(SENTENCE_LENGTHS), 3), np.int64)
    bins = _bins(evaluation.gold.lengths, SENTENCE_LENGTHS)
    np.add.at(counts, bins, evaluation.scores.by_sentence[metric])
    return _table("length", SENTENCE_LENGTHS, counts)


def confusions(evaluation: Evaluation) -> pd.DataFrame:
    """The `count` of aligned words with each `gold` label and another `system` label."""
    gold = evaluation.relations(evaluation.gold).take(evaluation.alignment.gold_words)
    system = evaluation.relations(evaluation.system).take(evaluation.alignment.system_words)
    wrong = gold.codes != system.codes_in(gold)
    counts = Counter(zip(gold.take(wrong).strings(), system.take(wrong).strings(), strict=True))
    rows = [(*labels, count) for labels, count in counts.most_common()]
    return pd.DataFrame(rows, columns=["gold", "system", "count"])


def _arc_bins(side: Columns) -> Ints:
    """[words]: the bin of the arc into each word."""
    lengths = np.abs(side.heads - np.arange(side.words))
    lengths[side.heads == ROOT] = ARC_LENGTHS["root"]
    return _bins(lengths, ARC_LENGTHS)


def _bins(lengths: Ints, bins: dict[str, int]) -> Ints:
    return np.searchsorted(list(bins.values()), lengths, side="right") - 1


def _table(heading: str, names: Iterable[str], counts: Ints) -> pd.DataFrame:
    rows = zip(names, counts.tolist(), strict=True)
    return pd.DataFrame(
        [(name, *Counts(*row).as_dict().values()) for name, row in rows],
        columns=[heading, *Counts(0, 0, 0).as_dict()],
    )
