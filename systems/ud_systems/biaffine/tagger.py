"""The biaffine network's outputs for UPOS, XPOS, features and lemmas."""

import torch
from conllu import Token
from torch import Tensor, nn

from ud_systems.biaffine.lexicon import LemmaLexicon, LemmaRanker
from ud_systems.neural import Symbols
from ud_systems.neural.lemmas import Lemmatizer, edit_rule
from ud_systems.neural.network import cross_entropy
from ud_systems.neural.vocabulary import frequent

COLUMNS = ("upos", "xpos", "feats")


def tag_symbols(words: list[Token]) -> Symbols:
    rules = frequent(edit_rule(w["form"], w["lemma"]) for w in words if w["lemma"] is not None)
    # A fold may have nothing but gaps in a column.
    values = {c: frequent(w[c] for w in words if w[c] is not None) or ["_"] for c in COLUMNS}
    return values | {"rules": rules}


class TagScorer(nn.Module):
    """A softmax over each column's values.

    FEATS is chosen whole, so it is always a combination that the treebank has. Its score includes
    a score for each of its features, so that rare combinations learn from common ones.
    """

    membership: Tensor  # (features, values of FEATS)

    def __init__(self, size: int, symbols: Symbols, lemma_size: int = 0) -> None:
        super().__init__()
        self.values = [symbols[column] for column in COLUMNS]
        self.numbers = [{value: i for i, value in enumerate(values)} for values in self.values]
        bundles = [bundle.split("|") for bundle in symbols["feats"]]
        features = frequent(feature for bundle in bundles for feature in bundle)
        membership = [[float(feature in bundle) for bundle in bundles] for feature in features]
        self.register_buffer("membership", torch.tensor(membership), persistent=False)
        self.sizes = [*map(len, self.values), len(features)]
        self.output = nn.Linear(size, sum(self.sizes))
        self.lemmatizer: Lemmatizer | LemmaRanker = (
            LemmaRanker(size, lemma_size, LemmaLexicon(symbols["lexicon"], symbols["rules"]))
            if lemma_size
            else Lemmatizer(size, symbols["rules"])
        )

    def forward(self, states: Tensor) -> list[Tensor]:
        """The logits of each of `COLUMNS`."""
        upos, xpos, bundles, features = self.output(states).split(self.sizes, dim=1)
        return [upos, xpos, bundles + features @ self.membership]

    def loss(self, states: Tensor, words: list[Token]) -> Tensor:
        """Summed over what is annotated of the words, which must come from the training set."""
        loss = self.lemmatizer.loss(states, words)
        for column, numbers, logits in zip(COLUMNS, self.numbers, self(states), strict=True):
            loss = loss + cross_entropy(logits, [numbers.get(word[column]) for word in words])
        return loss
