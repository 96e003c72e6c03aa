"""What scoring returns: counts, from which the percentages follow."""

from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from harness.errors import HarnessError
from ud_treebanks.conditions import ENHANCED, METRICS_OF, Scoring

Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]


def asks_enhanced(metrics: Iterable[str]) -> bool:
    return any(metric in ENHANCED for metric in metrics)


@dataclass(frozen=True)
class Rules:
    """How an output is scored."""

    scoring: Scoring = "conll18"
    #: Whether to add ELAS and EULAS.
    enhanced: bool = False
    #: Whether a broken sentence counts as wrong, where the official rules refuse the file.
    lenient: bool = False

    def __post_init__(self) -> None:
        if self.scoring not in METRICS_OF:
            raise HarnessError(f"unknown scoring {self.scoring!r}; choose conll18 or attachment")


def _percent(part: int, whole: int) -> float:
    # Dividing first rounds as the official tables do when a score lies on a half.
    return 100 * (part / whole) if whole else 0.0


@dataclass(frozen=True)
class Counts:
    """How many items were right, and how many each side has. The scores are in percent."""

    correct: int
    gold: int
    system: int

    @property
    def precision(self) -> float:
        return _percent(self.correct, self.system)

    @property
    def recall(self) -> float:
        return _percent(self.correct, self.gold)

    @property
    def f1(self) -> float:
        return _percent(2 * self.correct, self.gold + self.system)

    def as_dict(self) -> dict[str, float]:
        """The three scores, then the three counts."""
        return {"precision": self.precision, "recall": self.recall, "f1": self.f1, **vars(self)}


class Scores(Mapping[str, Counts]):
    """The counts of each metric, by its name."""

    def __init__(self, by_sentence: dict[str, Ints], non_trees: int = 0) -> None:
        #: Metric -> [gold sentences, 3]: correct, gold and system counts. A system's items are
        #: filed under gold sentences, so two systems' rows pair up however they split the text.
        self.by_sentence = by_sentence
        #: How many of the system's sentences are not trees. Only `attachment` scoring allows any.
        self.non_trees = non_trees
        #: The sentences that count as wholly wrong: by lenient scoring, or as given up on.
        self.broken_sentences = 0
        #: Whether the official rules would score the output as it is.
        self.official = True
        #: What a reader of these scores must be told.
        self.notes: list[str] = []

    def with_counts(self, by_sentence: dict[str, Ints]) -> "Scores":
        """The scores of a part of the same output, which have the same caveats."""
        part = copy(self)
        part.by_sentence = by_sentence
        return part

    def __getitem__(self, metric: str) -> Counts:
        return Counts(*self.by_sentence[metric].sum(axis=0).tolist())

    def __iter__(self) -> Iterator[str]:
        return iter(self.by_sentence)

    def __len__(self) -> int:
        return len(self.by_sentence)

    def __repr__(self) -> str:
        return f"Scores({', '.join(f'{name}={counts.f1:.2f}' for name, counts in self.items())})"
