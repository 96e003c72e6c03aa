"""Each word's place in its tree: its depth, and whether its arc is projective."""

import numpy as np

from harness.evaluation.columns import ROOT, Columns
from harness.evaluation.counts import Flags, Ints


def depths(side: Columns) -> Ints:
    """[words]: the number of arcs between each and its sentence's root word."""
    return _levels(side, _heads(side))[:-1] - 1


def nonprojective(side: Columns) -> Flags:
    """[words]: whether a word between each and its head does not descend from that head."""
    heads = _heads(side)
    levels = _levels(side, heads)
    # [words]: where the paths up from each word and the next one meet.
    meeting, other = np.arange(side.words), np.append(np.arange(1, side.words), ROOT)
    apart = np.arange(side.words)
    while len(apart):
        left, right = meeting[apart], other[apart]
        meeting[apart] = np.where(levels[left] >= levels[right], heads[left], left)
        other[apart] = np.where(levels[right] >= levels[left], heads[right], right)
        apart = apart[meeting[apart] != other[apart]]
    # All the words under an arc descend from its head if no two neighbours meet above that.
    words = np.flatnonzero(heads[:-1] != ROOT)
    ends = np.sort(np.stack([words, heads[words]], axis=1), axis=1)
    flags = np.zeros(side.words, bool)
    flags[words] = np.minimum.reduceat(levels[meeting], ends.ravel())[::2] < levels[heads[words]]
    return flags


def _heads(side: Columns) -> Ints:
    """[words + 1]: the heads, and an entry that makes ROOT its own head.

    Attachment scoring allows cycles. The first word of each is taken for a root.
    """
    heads = np.append(side.heads, ROOT)
    if len(side.non_trees):
        ancestors, first = heads, np.arange(len(heads))
        for _ in range(_doublings(side)):
            ancestors, first = ancestors[ancestors], np.minimum(first, first[ancestors])
        heads[first[ancestors[ancestors != ROOT]]] = ROOT
    return heads


def _levels(side: Columns, heads: Ints) -> Ints:
    """[words + 1]: the number of arcs up to ROOT, whose own entry is the last."""
    levels = np.append(np.ones(side.words, np.int64), 0)
    for _ in range(_doublings(side)):
        levels, heads = levels + levels[heads], heads[heads]
    return levels


def _doublings(side: Columns) -> int:
    """How often a climb of one arc must be doubled to be longer than any path."""
    return int(side.lengths.max()).bit_length()
