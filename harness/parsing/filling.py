"""Putting a prediction into the gaps of a partly annotated sentence."""

from collections.abc import Collection

import numpy as np
from conllu import Token, TokenList

from harness.spanning import best_tree
from ud_treebanks.sentences import words

#: UD's relation for a dependent that nothing more is known of.
UNSPECIFIED = "dep"


def keep_given(sentence: TokenList, given: TokenList, columns: Collection[str]) -> None:
    """Put back what `given` has in the `columns` that a stage has just predicted."""
    pairs = list(zip(words(sentence), words(given), strict=True))
    # Many words have no features, so `_` is a value wherever the annotator has dealt with them.
    has_features = any(_has(old, "feats") for _, old in pairs)
    if "head" in columns:
        _keep_arcs(words(sentence), words(given))
    for word, old in pairs:
        for column in {*columns} - {"head"}:
            featureless = column == "feats" and has_features and _has(old, "upos")
            unrooted = column == "deprel" and old["head"] is not None and _flips(old, word["head"])
            if featureless or (_has(old, column) and not unrooted):
                word[column] = old[column]


def moved_heads(sentence: TokenList, given: TokenList) -> list[int]:
    """The words whose given heads had to go, as they allowed no tree."""
    pairs = zip(words(sentence), words(given), strict=True)
    return [word["id"] for word, old in pairs if old["head"] not in (None, word["head"])]


def _has(word: Token, column: str) -> bool:
    return word[column] not in ("_", "", None)


def _flips(word: Token, head: int) -> bool:
    """Whether this head makes a root of a dependent, or a dependent of a root."""
    return bool((word["head"] == 0) != (head == 0))


def _keep_arcs(predicted: list[Token], given: list[Token]) -> None:
    """Make the tree with the most given arcs, and of those the one with the most predicted ones."""
    size = len(predicted)
    root = next((word["deprel"] for word in predicted if word["head"] == 0), "root")
    # (words, heads). Each kind of evidence outweighs all that the weaker kinds can add up to.
    weights = (2.0 * size + 2) ** np.arange(4)
    scores = -abs(np.arange(1, size + 1)[:, None] - np.arange(size + 1)) / (2 * size)
    for row, (word, old) in enumerate(zip(predicted, given, strict=True)):
        if 0 <= (head := word["head"]) <= size:
            scores[row, head] += weights[1]
        if 0 < head <= size:
            # If its arc must go, the word's head's head is likely, or the arc is the other way.
            scores[head - 1, row + 1] += weights[0] / 2
            if 0 <= (above := predicted[head - 1]["head"]) <= size:
                scores[row, above] += weights[0] / 2
        if _has(old, "deprel"):
            scores[row, 0] += weights[2] if old["deprel"] == root else -weights[2]
        if old["head"] is not None:
            scores[row, old["head"]] += weights[3]
    for word, head in zip(predicted, best_tree(scores), strict=True):
        if _flips(word, head):
            word["deprel"] = UNSPECIFIED if head else root
        word["head"] = head
