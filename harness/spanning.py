"""The best tree over a graph-based parser's scores."""

import numpy as np
from numpy.typing import NDArray
from ufal.chu_liu_edmonds import chu_liu_edmonds

#: Stands in for scores that are not finite, so that even a diverged model yields a tree.
FLOOR = -1e6


def best_tree(scores: NDArray[np.floating]) -> list[int]:
    """The heads of the best tree with one root. `scores` is (n words, n + 1 heads), root first."""
    words = len(scores)
    matrix = np.zeros((words + 1, words + 1))
    matrix[1:] = np.where(np.isfinite(scores), scores, FLOOR)
    heads: list[int] = chu_liu_edmonds(matrix)[0][1:]
    if heads.count(0) > 1:
        # Once an arc from the root costs more than any tree can gain, the best tree has just one.
        matrix[1:, 0] -= words * np.ptp(matrix) + 1
        heads = chu_liu_edmonds(matrix)[0][1:]
    return heads
