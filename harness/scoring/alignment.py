"""Pair the system's words with the gold words, as the CoNLL 2018 shared task did."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np
from conllu import TokenList

from harness.errors import HarnessError
from harness.scoring.corpus import ROOT, SPACES, Corpus
from harness.scoring.counts import Flags, Ints, Scoring
from harness.scoring.mismatch import require_same_text, require_same_words
from harness.scoring.subsequence import common_subsequence

UNALIGNED = -2


@dataclass(frozen=True)
class Alignment:
    """Two valid sides, and the numbers of their paired words: [pairs] each, ascending."""

    gold: Corpus
    system: Corpus
    gold_words: Ints
    system_words: Ints
    #: For each system word, the gold sentence under which it is counted.
    home: Ints

    @classmethod
    def of(
        cls,
        gold: Iterable[TokenList] | Corpus,
        system_sentences: Iterable[TokenList],
        scoring: Scoring,
        names: tuple[str, str] = ("gold", "system"),
    ) -> Self:
        """Check both sides by the rules of `scoring`, and align them."""
        if scoring not in ("conll18", "attachment"):
            raise HarnessError(f"unknown scoring {scoring!r}; choose conll18 or attachment")
        gold = gold if isinstance(gold, Corpus) else Corpus(gold, names[0])
        system = Corpus(system_sentences, names[1])
        if scoring == "attachment":
            require_same_words(gold, system)
            everything = np.arange(len(gold.words))
            return cls(gold, system, everything, everything, gold.sentence_of_word)

        if faults := gold.tree_faults or system.tree_faults:
            others = f" ({len(faults)} sentences in all are not trees)" if faults[1:] else ""
            raise HarnessError(faults[0] + others)
        require_same_text(gold, system)
        pairs = np.fromiter(chain.from_iterable(_pairs(_Cursor(gold), _Cursor(system))), np.int64)
        gold_words, system_words = pairs.reshape(-1, 2).T
        home = gold.sentence_at(system.token_bounds[system.token_of_word])
        home[system_words] = gold.sentence_of_word[gold_words]
        return cls(gold, system, gold_words, system_words, home)

    def as_gold(self, system_words: Ints) -> Ints:
        """The gold partners of these system words: UNALIGNED for none, and ROOT for ROOT."""
        partner = np.full(len(self.system.words) + 1, UNALIGNED)
        partner[self.system_words] = self.gold_words
        partner[ROOT] = ROOT
        return partner[system_words]

    def same_head(self) -> Flags:
        """[pairs]: whether the two words' heads are aligned, or both the root."""
        predicted = self.as_gold(self.system.heads[self.system_words])
        return np.equal(predicted, self.gold.heads[self.gold_words])


class _Cursor:
    """A position among one side's words. A multiword token's words all carry its span."""

    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus
        self.at = 0
        tokens = corpus.token_of_word
        # One more word, beyond the end of the text, spares every step a bounds check.
        beyond = int(corpus.token_bounds[-1]) + 1
        # A view reads as fast as a list, and needs no object for each number.
        self.starts = np.append(corpus.token_bounds[tokens], beyond).data
        self.ends = np.append(corpus.token_bounds[tokens + 1], beyond).data
        self.multiword = np.append(np.isin(tokens, list(corpus.multiword_tokens)), False).data
        #: For each word, the first word of the next surface token.
        self.next_tokens = np.searchsorted(tokens, tokens, side="right").data

    def within(self, end: int) -> bool:
        """Whether the current word belongs to a stretch that reaches to character `end`."""
        return self.starts[self.at] < end if self.multiword[self.at] else self.ends[self.at] <= end

    def forms(self, first: int) -> list[str]:
        """What is compared of the words from `first` to here. Only surface tokens lose spaces."""
        forms, multiword = self.corpus.column("form"), self.multiword
        return [
            (forms[i] if multiword[i] else SPACES.sub("", forms[i])).lower()
            for i in range(first, self.at)
        ]


def _pairs(gold: _Cursor, system: _Cursor) -> Iterator[tuple[int, int]]:
    gold_size, system_size = len(gold.corpus.words), len(system.corpus.words)
    while (g := gold.at) < gold_size and (s := system.at) < system_size:
        if gold.multiword[g] or system.multiword[s]:
            yield from _stretch_pairs(gold, system)
        elif gold.starts[g] == system.starts[s] and gold.ends[g] == system.ends[s]:
            yield g, s
            gold.at += 1
            system.at += 1
        else:
            _earlier(gold, system).at += 1


def _earlier(gold: _Cursor, system: _Cursor) -> _Cursor:
    return gold if gold.starts[gold.at] <= system.starts[system.at] else system


def _stretch_pairs(gold: _Cursor, system: _Cursor) -> Iterator[tuple[int, int]]:
    """Pass over a multiword token and all that overlap it, and pair the words by their forms."""
    opener, other = (gold, system) if gold.multiword[gold.at] else (system, gold)
    end = opener.ends[opener.at]
    # The official figures leave out just one ordinary word that begins before the stretch.
    if not other.multiword[other.at] and other.starts[other.at] < opener.starts[opener.at]:
        other.at += 1
    gold_first, system_first = gold.at, system.at
    while gold.within(end) or system.within(end):
        side = _earlier(gold, system)
        if side.multiword[side.at]:
            end = max(end, side.ends[side.at])
        side.at = side.next_tokens[side.at]
    forms = gold.forms(gold_first), system.forms(system_first)
    if forms[0] == forms[1]:
        return zip(range(gold_first, gold.at), range(system_first, system.at), strict=True)
    return ((gold_first + g, system_first + s) for g, s in common_subsequence(*forms))
