"""How usual an arc is in a treebank.

A parser that predicts its own tags is confidently wrong where it mistakes one. These counts are of
the annotated tags, so they make up for that.
"""

from collections import Counter
from collections.abc import Hashable, Iterable
from math import prod

from conllu import Token, TokenList

from ud_treebanks.sentences import words

#: Lengths are counted as 1, 2 to 3, 4 to 7, and longer.
LENGTH_BINS = 4


class ArcCounts:
    def __init__(self, sentences: Iterable[TokenList]) -> None:
        self.counts = Counter(
            pattern
            for sentence in map(words, sentences)
            for word in sentence
            if word["head"] is not None
            for pattern in _patterns(sentence, word, word["head"], word["deprel"])
        )

    def weight(self, sentence: list[Token], word: Token, head: int, deprel: str) -> int:
        """The product of the counts of the arc's patterns, each with one added."""
        return prod(self.counts[each] + 1 for each in _patterns(sentence, word, head, deprel))


def _patterns(sentence: list[Token], word: Token, head: int, deprel: str) -> list[Hashable]:
    """The relation and direction, with the UPOS at both ends and with the length."""
    if not head:
        return [(deprel, "root", word["upos"]), (deprel, "root")]
    direction = "left" if head < word["id"] else "right"
    length = min(abs(head - word["id"]).bit_length(), LENGTH_BINS)
    tags = word["upos"], sentence[head - 1]["upos"]
    return [(deprel, direction, *tags), (deprel, direction, length)]
