"""Which values of a word's columns go together, as far as training shows."""

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache

import torch
from conllu import Token
from torch import Tensor

from ud_systems.neural import Symbols
from ud_systems.neural.lemmas import edit_rule
from ud_treebanks.relations import universal

#: The columns that must agree. A lemma is known by its edit rule.
LINKED = [*(("upos", other) for other in ("xpos", "feats", "lemma", "deprel")), ("xpos", "feats")]
#: What a logit loses for each disagreement: more than any network prefers one value by.
PENALTY = 1000.0
#: Where a given XPOS and UPOS are at odds, the features follow the UPOS.
XPOS_WEIGHT = 0.04


def values_of(word: Token) -> dict[str, str]:
    """What is known of the word in the linked columns."""
    known = {
        c: word[c] for c in ("upos", "xpos", "feats", "lemma", "deprel") if word[c] is not None
    }
    if "lemma" in known:
        known["lemma"] = edit_rule(word["form"], known["lemma"])
    return known


def _parts(column: str, value: str) -> set[str]:
    """A new combination of features still has features that were seen."""
    if column == "feats":
        return {f"feats {part}" for part in (f"all {value}", *value.split("|"))}
    return {f"{column} {universal(value) if column == 'deprel' else value}"}


def _pairs(values: Mapping[str, str]) -> Iterator[str]:
    for first, second in LINKED:
        if first in values and second in values:
            for part in _parts(second, values[second]):
                yield f"{first} {values[first]}\n{part}"


def agreement_symbols(words: Iterable[Token]) -> Symbols:
    analyses = {tuple(values_of(word).items()) for word in words}
    return {"agreeing": sorted({pair for values in analyses for pair in _pairs(dict(values))})}


class Agreement:
    def __init__(self, symbols: Symbols) -> None:
        self.seen = set(symbols["agreeing"])
        self.known = {part for pair in self.seen for part in pair.split("\n")}
        self.values = {column: symbols[column] for column in ("upos", "xpos", "feats")}
        self.values["deprel"] = symbols["relations"]
        self._against = lru_cache(maxsize=2**12)(self._disagreements)

    def penalties(self, column: str, given: Mapping[str, str]) -> Tensor:
        """What the logit of each value of `column` loses, for a word with the `given` values."""
        total = torch.zeros(len(self.values[column]))
        for other, value in given.items():
            if (column, other) in LINKED or (other, column) in LINKED:
                weight = 1 if "upos" in (column, other) else XPOS_WEIGHT
                total += weight * self._against(column, other, value)
        return total * PENALTY

    def allows_lemma(self, word: Token, lemma: str) -> bool:
        values = {"upos": word["upos"], "lemma": edit_rule(word["form"], lemma)}
        return lemma == word["form"] or self.seen.issuperset(_pairs(values))

    def _disagreements(self, column: str, other: str, value: str) -> Tensor:
        """For each value of `column`, the pairs with `value` whose parts training kept apart."""

        def is_apart(pair: str) -> bool:
            first, second = pair.split("\n")
            given = first if first.startswith(other) else second
            return pair not in self.seen and given in self.known

        every = (_pairs({column: own, other: value}) for own in self.values[column])
        return torch.tensor([float(sum(map(is_apart, pairs))) for pairs in every])
