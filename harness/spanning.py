"""The best tree with one root over a graph-based parser's scores, for many sentences at once.

This is the algorithm of Chu and Liu (1965) and Edmonds (1967). One root is had as in Gabow and
Tarjan (1984): no word takes the root until its whole sentence has been contracted to one node.
"""

from collections.abc import Sequence
from typing import overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

Numbers = NDArray[np.intp]
Scores = NDArray[np.float64]


@overload
def best_tree(scores: ArrayLike) -> list[int]: ...
@overload
def best_tree(scores: ArrayLike, lengths: Sequence[int]) -> list[list[int]]: ...
def best_tree(
    scores: ArrayLike, lengths: Sequence[int] | None = None
) -> list[int] | list[list[int]]:
    """The head of each word in the highest-scoring tree with one root, whose head is 0.

    `scores` is (n words, n + 1 heads), root first, or square with a first row that is ignored.
    With `lengths` it is a padded batch of such matrices, and the result has each one's heads.
    An arc whose score is not finite is taken only if no tree can do without.
    """
    given = np.asarray(scores, dtype=np.float64)
    batch = given[None] if lengths is None else given
    if batch.ndim != 3 or batch.shape[2] - batch.shape[1] not in (0, 1) or not batch.shape[2]:
        raise ValueError(
            "best_tree takes scores of shape (n, n + 1) or (n + 1, n + 1), or a batch of them "
            f"with their lengths, not {given.shape}"
        )
    longest = batch.shape[2] - 1
    sizes = np.array([longest] if lengths is None else lengths, dtype=np.intp)
    if sizes.shape != batch.shape[:1] or ((sizes < 0) | (sizes > longest)).any():
        raise ValueError(f"scores of shape {given.shape} need a length of 0 to {longest} for each")
    real = np.arange(longest) < sizes[:, None]
    heads = _heads(batch[:, batch.shape[1] - longest :][real], sizes).tolist()
    trees = [heads[end - size : end] for size, end in zip(sizes, sizes.cumsum(), strict=True)]
    return trees[0] if lengths is None else trees


def _heads(scores: Scores, sizes: Numbers) -> Numbers:
    """From here on sentences lie end to end: `scores` is (words, longest + 1 heads)."""
    sentence, start = _layout(sizes)
    word, columns = np.arange(len(scores)), np.arange(scores.shape[1])
    possible = (columns <= sizes[sentence, None]) & (columns != (word - start + 1)[:, None])
    scores = np.where(possible & np.isfinite(scores), scores, -np.inf)
    heads: Numbers = scores.argmax(1)
    # Often each word's best head makes a tree already.
    top, _ = _climb(np.where(heads == 0, word, start + heads - 1), len(columns))
    hard = np.bincount(sentence[heads == 0], minlength=len(sizes)) != 1
    hard[sentence[heads[top] != 0]] = True
    hard &= sizes > 1
    if (rows := hard[sentence]).any():
        finite = _floored(scores[rows], sizes[hard])
        heads[rows] = _contract(np.where(possible[rows], finite, -np.inf), sizes[hard])
    return heads


def _layout(sizes: Numbers) -> tuple[Numbers, Numbers]:
    """Each word's sentence, and the row at which that starts."""
    sentence = np.arange(len(sizes)).repeat(sizes)
    return sentence, (sizes.cumsum() - sizes)[sentence]


def _floored(scores: Scores, sizes: Numbers) -> Scores:
    """With a cost for each forbidden arc that is more than any tree can gain by it."""
    allowed = np.isfinite(scores)
    largest = np.maximum.reduceat(
        np.abs(np.where(allowed, scores, 0)).max(1), sizes.cumsum() - sizes
    )
    return np.where(allowed, scores, (-2 * sizes * largest - 1).repeat(sizes)[:, None])


def _climb(parents: Numbers, steps: int) -> tuple[Numbers, Numbers]:
    """Where each node stands after at least so many steps up, and the lowest node on its way."""
    lowest = np.arange(len(parents))
    for _ in range(steps.bit_length()):
        lowest, parents = np.minimum(lowest, lowest[parents]), parents[parents]
    return parents, lowest


def _contract(scores: Scores, sizes: Numbers) -> Numbers:
    """Let each node take its best arc and merge the cycles, until each sentence is one node.

    A node is a set of words, and has the number of the first. Its arc belongs to one of them.
    """
    sentence, start = _layout(sizes)
    word, columns = np.arange(len(scores)), np.arange(scores.shape[1] - 1)
    node = word
    # Each word's best head outside its node, and the scores of the arcs that taking it would undo.
    head, gain, undone = word.copy(), np.zeros(len(word)), np.zeros(len(word))
    rounds = []
    growing = word
    while len(growing):
        stale = growing[node[head[growing]] == node[growing]]
        inside = node.take(start[stale, None] + columns, mode="clip") == node[stale, None]
        outside = np.where(inside, -np.inf, scores[stale, 1:])
        head[stale], gain[stale] = start[stale] + outside.argmax(1), outside.max(1)

        chosen = _best_of_each(node, growing, (gain - undone)[growing])
        rounds.append((node, chosen, head[chosen] - start[chosen] + 1))
        parents, paid = word.copy(), np.zeros(len(word))
        parents[node[chosen]], paid[node[chosen]] = node[head[chosen]], (gain - undone)[chosen]
        undone += paid[node]

        in_cycles, lowest = _climb(parents, len(columns))
        merged = word.copy()
        merged[in_cycles] = lowest[in_cycles]
        node = merged[node]
        growing = np.flatnonzero(np.bincount(sentence, node != start)[sentence])

    heads = np.full(len(word), -1)
    heads[_best_of_each(node, word, scores[:, 0] - undone)] = 0
    # Undo the merges. A node keeps the arc that it chose, unless a later one came to it.
    for node, chosen, chosen_heads in reversed(rounds):
        kept = np.bincount(node, heads >= 0)[node[chosen]] == 0
        heads[chosen[kept]] = chosen_heads[kept]
    return heads


def _best_of_each(node: Numbers, words: Numbers, values: Scores) -> Numbers:
    """Of these words, the first with the highest value in each node."""
    nodes, highest, first = node[words], np.full(len(node), -np.inf), np.full(len(node), len(node))
    np.maximum.at(highest, nodes, values)
    best = values == highest[nodes]
    np.minimum.at(first, nodes[best], words[best])
    return first[first < len(node)]
