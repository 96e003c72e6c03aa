"""A treebank embedding (Stymne et al. 2018), for one model of several treebanks."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from conllu import TokenList
from torch import Tensor, nn

from harness.contract import TREEBANK
from ud_systems.neural.network import Batch, indices
from ud_treebanks.sentences import words


class TreebankEmbedding(nn.Module):
    """Row 0 stands for any treebank. Some training sentences get it, so that it suits new text."""

    def __init__(self, treebanks: list[str], size: int, dropout: float) -> None:
        super().__init__()
        self.rows = {treebank: row for row, treebank in enumerate(treebanks, 1)}
        # The rows differ from the start, but less than the normalised words that they join.
        self.vectors = nn.Parameter(0.3 * torch.randn(len(treebanks) + 1, size))
        self.dropout = dropout
        #: The treebank of the sentences that do not name theirs.
        self.default = ""

    def forward(self, batch: Batch) -> Tensor:
        """(words, size)"""
        names = [sentence[0].get(TREEBANK, self.default) for sentence in batch]
        rows = indices([self.rows.get(name, 0) for name in names], self.vectors)
        if self.training:
            rows = rows * (torch.rand(len(batch), device=rows.device) >= self.dropout)
        lengths = indices(list(map(len, batch)), self.vectors)
        return self.vectors.index_select(0, rows.repeat_interleave(lengths))


@contextmanager
def treebanks_on_words(sentences: list[TokenList]) -> Iterator[None]:
    """A block in which each first word names its treebank, since a batch holds only words."""
    named = [sentence for sentence in sentences if TREEBANK in sentence.metadata]
    for sentence in named:
        words(sentence)[0][TREEBANK] = sentence.metadata[TREEBANK]
    try:
        yield
    finally:
        for sentence in named:
            words(sentence)[0].pop(TREEBANK, None)
