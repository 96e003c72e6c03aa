"""A score by the slices of an attribute. docs/scoring.md says under which slice an item counts."""

from collections import defaultdict
from functools import cached_property
from itertools import count, pairwise
from typing import NamedTuple

import numpy as np

from harness.errors import HarnessError
from harness.evaluation.attributes import ATTRIBUTES, SliceOptions, available, has_values, pairs
from harness.evaluation.coding import Column
from harness.evaluation.counts import Ints, Scores
from harness.evaluation.items import items
from harness.evaluation.metrics import tally
from harness.evaluation.words import Evaluation

#: The attributes that show most of what is hard to parse, and need nothing but the trees.
USUAL = ("deprel", "upos", "nonprojective", "arc_length", "depth", "sentence_length")


class MissingAttributeError(HarnessError):
    """Gold has nothing to slice by under this name."""


class _Filed(NamedTuple):
    """Items by their cells, each of which is a slice times the gold sentences, plus a sentence."""

    correct: Ints
    gold: Ints
    system: Ints


class Slices:
    """The words of one output, divided by the attribute that `--by` names."""

    def __init__(
        self, evaluation: Evaluation, by: str, training_forms: frozenset[str] | None = None
    ) -> None:
        self.evaluation, self.by = evaluation, by
        gold, system = evaluation.gold, evaluation.system
        name, colon, key = by.partition(":")
        attribute = ATTRIBUTES.get(name + colon)
        options = SliceOptions(evaluation.rules.scoring, key, training_forms)
        if not attribute or not has_values(values := attribute.of_gold(gold, options)):
            raise MissingAttributeError(
                f"--by {by}: the gold data has no such attribute. "
                f"It has {', '.join(available(gold))}."
            )
        self._attribute = attribute
        own = values.take(self._gold_words) if attribute.gold_only else None
        both = Column.joined([values, own or attribute.values(system, options)])
        self._values = both.values
        #: [gold words] and [system words]: each one's place in `_values`.
        self._gold, self._own = np.split(both.codes.astype(np.int64), [gold.words])
        if system.given_up:  # What stands in such a sentence is no prediction.
            self._own[system.is_given_up] = self._gold[self._gold_words[system.is_given_up]]
        self._names = list(self._features[0]) if by == "feature" else self._values

    def totals(self, metric: str) -> dict[str, list[int]]:
        """The correct, gold and system counts of each slice that has any."""
        sentences = self.evaluation.gold.sentences
        counts = tally(len(self._names), *(cells // sentences for cells in self._filed(metric)))
        return {self._names[place]: counts[place].tolist() for place in self._in_order(counts)}

    def by_sentence(self, metric: str) -> dict[str, Ints]:
        """For each slice that has any, [gold sentences, 3] such counts."""
        size, sentences = len(self._names), self.evaluation.gold.sentences
        counts = tally(size * sentences, *self._filed(metric)).reshape(size, sentences, 3)
        return {self._names[place]: counts[place] for place in self._in_order(counts.sum(axis=1))}

    def scores(self) -> dict[str, Scores]:
        """Every metric of each slice, with rows only for the sentences in which it occurs."""
        whole, sentences = self.evaluation.scores, self.evaluation.gold.sentences
        filed = {metric: self._filed(metric) for metric in whole}
        used = np.unique(np.concatenate([cells for each in filed.values() for cells in each]))
        rows = {
            metric: tally(len(used), *(np.searchsorted(used, cells) for cells in each))
            for metric, each in filed.items()
        }
        bounds = list(pairwise(np.searchsorted(used // sentences, np.arange(len(self._names) + 1))))
        sizes = [[rows["LAS"][start:end, 1].sum(), end - start] for start, end in bounds]
        found = {}
        for place in self._in_order(np.array(sizes), size_column=0):
            start, end = bounds[place]
            by_sentence = {metric: counts[start:end] for metric, counts in rows.items()}
            found[self._names[place]] = whole.with_counts(by_sentence)
        return found

    def gold_values(self) -> list[str]:
        """[gold words]: the slice of each, or for `feature` its FEATS."""
        return [self._values[code] for code in self._gold.tolist()]

    def _in_order(self, counts: Ints, size_column: int = 1) -> list[int]:
        """The slices that have any count: in the attribute's order, or the largest first."""
        names, order = self._names, self._attribute.order
        places: list[int] = np.flatnonzero(counts.any(axis=1)).tolist()
        if order:
            return sorted(places, key=lambda place: order.index(names[place]))
        sizes = counts[:, size_column].tolist()
        return sorted(places, key=lambda place: (-sizes[place], names[place]))

    def _filed(self, metric: str) -> _Filed:
        if self.by == "feature" and metric == "UFeats":
            return self._filed_features()
        found, alignment = items(self.evaluation, metric), self.evaluation.alignment
        values = self._own
        if metric not in self._attribute.judged_by:
            values = values.copy()
            values[alignment.system_words] = self._gold[alignment.gold_words]
        # A correct item counts under its gold slice on both sides, so no precision is over 100.
        correct = self._gold_cells(found.correct)
        wrong = self._cells(values[found.wrong], alignment.home[found.wrong])
        system = np.concatenate([correct, wrong, self._gold_cells(found.charged)])
        return _Filed(correct, self._gold_cells(found.gold), system)

    def _filed_features(self) -> _Filed:
        """Each feature on its own: it is correct if the aligned word has the same value."""
        found, alignment = items(self.evaluation, "Words"), self.evaluation.alignment
        partners, table = alignment.partners[found.correct], self._features[1]
        places, features = self._members(self._gold[found.correct])
        gold_values, values = self._gold[found.correct[places]], self._own[partners[places]]
        same = table[gold_values, features] == table[values, features]
        words = np.append(partners, found.wrong)
        system = self._cells(self._own[words], alignment.home[words])
        return _Filed(
            self._gold_cells(found.correct)[same],
            self._gold_cells(found.gold),
            np.append(system, self._gold_cells(found.charged)),
        )

    def _gold_cells(self, words: Ints) -> Ints:
        return self._cells(self._gold[words], self.evaluation.gold.sentence_of_word[words])

    def _cells(self, values: Ints, sentences: Ints) -> Ints:
        places, slices = self._members(values)
        return slices * self.evaluation.gold.sentences + sentences[places]

    def _members(self, values: Ints) -> tuple[Ints, Ints]:
        """Pairs of a place in `values` and a slice. A word has any number of features."""
        if self.by != "feature":
            return np.arange(len(values)), values
        places, features = np.nonzero(self._features[1][values])
        return places, features

    @cached_property
    def _features(self) -> tuple[list[str], Ints]:
        """Their names, and [values of FEATS, features]: a number for each one's value, or 0."""
        each = [pairs(feats) for feats in self._values]
        names = sorted({name for features in each for name in features})
        numbers: dict[str | None, int] = defaultdict(count(1).__next__, {None: 0})
        table = [[numbers[features.get(name)] for name in names] for features in each]
        return names, np.array(table, np.int64)

    @property
    def _gold_words(self) -> Ints:
        """[system words]: each one's partner, or else the gold word in which it begins."""
        alignment = self.evaluation.alignment
        gold, system = alignment.gold, alignment.system
        words = alignment.as_gold(np.arange(system.words))
        if len(others := np.flatnonzero(words < 0)):
            starts = system.token_bounds[system.token_of_word[others]]
            words[others] = gold.token_words[
                np.searchsorted(gold.token_bounds, starts, "right") - 1
            ]
        return words


def usual_slices(evaluation: Evaluation) -> dict[str, Slices]:
    """By each of the USUAL attributes that gold has."""
    options = SliceOptions(evaluation.rules.scoring)
    return {
        by: Slices(evaluation, by)
        for by in USUAL
        if has_values(ATTRIBUTES[by].of_gold(evaluation.gold, options))
    }
