"""Predicting the gaps of a partly annotated sentence, given the rest of it."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from conllu import Token, TokenList

from harness.annotation import describe, predict
from harness.contract import GAVE_UP, Model
from harness.errors import HarnessError
from harness.recipes.system import TAGS
from harness.spanning import best_tree
from ud_treebanks.sentences import copy, words

COLUMNS = (*TAGS, "head", "deprel")
#: UD's relation for a dependent that nothing more is known of.
UNSPECIFIED = "dep"

_CANNOT = "This system cannot predict a gap given the rest"
_REMEDY = "A newly trained biaffine system, such as biaffine-chars, can."


def with_gaps(sentence: TokenList) -> TokenList:
    """A copy with None for what is not annotated, and for the fewest heads that allow no tree."""
    result = copy(sentence)
    sentence_words = words(result)
    # Many words have no features, so `_` is a value wherever the annotator has dealt with them.
    has_features = any(word["feats"] not in ("_", "") for word in sentence_words)
    for word in sentence_words:
        for column in COLUMNS:
            is_featureless = column == "feats" and has_features and word["upos"] is not None
            if word[column] in ("_", ""):
                word[column] = "_" if is_featureless else None
    scores = np.zeros((len(sentence_words), len(sentence_words) + 1))
    for row, word in enumerate(sentence_words):
        if word["head"] is not None:
            scores[row, word["head"]] = 1
    for word, head in zip(sentence_words, best_tree(scores), strict=True):
        if word["head"] not in (None, head):
            if 0 in (word["head"], head):
                word["deprel"] = None
            word["head"] = None
    return result


def moved_heads(sentence: TokenList, given: TokenList) -> list[int]:
    """The words whose heads have to go, if `given` is the sentence `with_gaps`."""
    pairs = _pairs([sentence], [given])
    return [word["id"] for word, kept in pairs if word["head"] != kept["head"]]


@dataclass
class GapFiller(Model):
    """A model that predicts only the gaps that the `given` sentences have in its `columns`."""

    model: Model
    columns: Sequence[str]
    given: list[TokenList]
    warn: Callable[[str], None]

    def predict(self, sentences: list[TokenList]) -> list[TokenList]:
        partial = [copy(sentence) for sentence in sentences]
        for word, given in _pairs(partial, self.given):
            for column in COLUMNS:
                if given[column] is not None or column in self.columns:
                    word[column] = given[column]
        # A plug-in's model need not derive from `Model`.
        filled = self.model.fill_gaps(partial) if hasattr(self.model, "fill_gaps") else None
        if filled is None:
            filled = predict(self.model, sentences, self.columns)
            for number, pair in enumerate(zip(filled, self.given, strict=True), 1):
                if GAVE_UP not in pair[0].metadata:
                    self._reconcile(*pair, number)
        for sentence, known in zip(filled, self.given, strict=True):
            if GAVE_UP in sentence.metadata:
                keep_given([sentence], [known], self.columns)
        for word, given in _pairs(filled, self.given):
            for column in self.columns:
                if given[column] not in (None, word[column]):
                    raise HarnessError(f"fill_gaps changed the {column} of {word['form']!r}.")
            if given["head"] is not None and given["deprel"] is not None:
                word["confidence"] = None
            if given["upos"] is not None:
                word["tag_confidence"] = None
        return filled

    def _reconcile(self, sentence: TokenList, given: TokenList, number: int) -> None:
        """Keep of a free prediction only what goes with the given values."""
        pairs = list(_pairs([sentence], [given]))
        tags = [column for column in TAGS if column in self.columns]
        for word, known in pairs:
            if any(known[column] not in (None, word[column]) for column in tags):
                # The form itself is no analysis of it.
                other = [tag for tag in tags if word[tag] not in ("_", word["form"])]
                if any(known[tag] is None for tag in other):
                    self.warn(f"{_CANNOT}, so where it would tag otherwise, gaps stay. {_REMEDY}")
                word.update(dict.fromkeys(other, "_"), tag_confidence=None)
        if "head" in self.columns:
            root = next((word["deprel"] for word, _ in pairs if word["head"] == 0), "root")
            for (word, known), head in zip(pairs, _nearest_tree(pairs, root), strict=True):
                if head != word["head"]:
                    word.update(head=head, deprel=UNSPECIFIED if head else root, confidence=None)
                    if head and known["deprel"] is None:
                        self.warn(f"{_CANNOT}, so arcs that it would not draw get dep. {_REMEDY}")
                differs = "deprel" in self.columns and known["deprel"] not in (None, word["deprel"])
                if differs and known["head"] is None:
                    raise HarnessError(
                        f"{describe(given, number)}: word {word['id']} has a relation but no head. "
                        f"{_CANNOT}. {_REMEDY} Or give that head too."
                    )
        keep_given([sentence], [given], self.columns)


def make_tree(sentence: TokenList) -> None:
    """Change the fewest heads that make a prediction a tree."""
    unknown = Token({"head": None, "deprel": None})
    pairs = [(word, unknown) for word in words(sentence)]
    root = next((word["deprel"] for word, _ in pairs if word["head"] == 0), "root")
    for (word, _), head in zip(pairs, _nearest_tree(pairs, root), strict=True):
        if head != word["head"]:
            word.update(head=head, deprel=UNSPECIFIED if head else root)
            word.pop("confidence", None)


def keep_given(
    sentences: list[TokenList], given: list[TokenList], columns: Collection[str]
) -> None:
    for word, known in _pairs(sentences, given):
        word.update({column: known[column] for column in columns if known[column] is not None})


def _pairs(first: list[TokenList], second: list[TokenList]) -> Iterator[tuple[Token, Token]]:
    for one, other in zip(first, second, strict=True):
        yield from zip(words(one), words(other), strict=True)


def _nearest_tree(pairs: list[tuple[Token, Token]], root: str) -> list[int]:
    """Of the trees with all given arcs, the one with the most predicted ones."""
    size = len(pairs)
    # (words, heads). Each kind of evidence outweighs all that the weaker kinds can add up to.
    weights = (2.0 * size + 2) ** np.arange(4)
    scores = -abs(np.arange(1, size + 1)[:, None] - np.arange(size + 1)) / (2 * size)
    for row, (word, known) in enumerate(pairs):
        if 0 <= (head := word["head"]) <= size:
            scores[row, head] += weights[1]
        if 0 < head <= size:
            # If its arc must go, the word's head's head is likely, or the arc is the other way.
            scores[head - 1, row + 1] += weights[0] / 2
            if 0 <= (above := pairs[head - 1][0]["head"]) <= size:
                scores[row, above] += weights[0] / 2
        if known["deprel"] is not None:
            scores[row, 0] += weights[2] if known["deprel"] == root else -weights[2]
        if known["head"] is not None:
            scores[row, known["head"]] += weights[3]
    return best_tree(scores)
