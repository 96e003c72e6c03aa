"""Convolutions, and perhaps a BiLSTM, over windows of a long row of characters or tokens."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ud_systems.neural import Symbols
from ud_systems.neural.dropout import Dropout
from ud_systems.neural.vocabulary import Vocabulary
from ud_systems.segmenter.features import Features

#: In prediction a window is this long, and overlaps each neighbour by two margins.
WINDOW, MARGIN = 400, 25
WINDOWS_AT_ONCE = 32


class Row(NamedTuple):
    """All the characters or tokens of a text, as a tagger reads them."""

    #: (items, features)
    symbols: Tensor
    #: (items,): 0, or the source treebank's number for borrowed text.
    sources: Tensor
    #: (items, 2): the rows of `vectors` for each item's first and last piece; 0 for none.
    pieces: Tensor
    #: (pieces, the encoder's size)
    vectors: Tensor


class WindowTagger(nn.Module):
    def __init__(
        self,
        features: Mapping[str, float],
        symbols: Symbols,
        size: int,
        vector_size: int,
        dropout: float,
        dilations: Sequence[int],
        recurrent: bool,
    ) -> None:
        super().__init__()
        self.vocabularies = {name: Vocabulary(symbols[name]) for name in features}
        sizes = torch.tensor([len(vocabulary) for vocabulary in self.vocabularies.values()])
        self.offsets = nn.Buffer(sizes.cumsum(0) - sizes, persistent=False)
        self.hiding = nn.Buffer(torch.tensor(list(features.values())), persistent=False)
        self.embedding = nn.Embedding(int(sizes.sum()), size)
        # Of the source treebanks. Stored weights and symbols have it under this name.
        self.lender = nn.Embedding(len(symbols["lenders"]) + 1, size)
        self.piece_end = nn.Embedding(2, size)
        for table in (self.embedding, self.lender, self.piece_end):
            nn.init.normal_(table.weight, std=0.1)
        self.projection = nn.Linear(vector_size, size, bias=False) if vector_size else None
        self.dilations = dilations
        self.convolutions = nn.ModuleList(nn.Linear(3 * size, size) for _ in dilations)
        self.lstm = nn.LSTM(size, size, batch_first=True, bidirectional=True) if recurrent else None
        self.dropout = Dropout(dropout)
        self.size = 3 * size if recurrent else size

    def encode(self, features: Features) -> Tensor:
        """(items, features)"""
        columns = [known.encode(features[name]) for name, known in self.vocabularies.items()]
        return torch.from_numpy(np.array(columns, np.int32).T).to(self.offsets.device)

    def forward(self, row: Row, places: Tensor) -> Tensor:
        """(windows, length, size) for the items at `places`, (windows, length)."""
        symbols = row.symbols[places]
        if self.training:
            symbols = symbols * (torch.rand(symbols.shape, device=places.device) >= self.hiding)
        inputs = self.embedding(symbols + self.offsets).sum(2)
        if self.lender.num_embeddings > 1:
            inputs = inputs + self.lender(row.sources[places])
        if self.projection:
            pieces = row.pieces[places]
            distinct, which = torch.unique(pieces, return_inverse=True)
            vectors = self.projection(self.dropout(row.vectors[distinct].float()))
            # Scaled, since Adam moves a sum of hundreds of inputs much faster than an embedding.
            scale = self.projection.in_features**-0.5
            inputs = inputs + scale * nn.functional.embedding(which, vectors).sum(2)
            inputs = inputs + self.piece_end((pieces[..., 1] != pieces[..., 0].roll(-1, 1)).long())
        states: Tensor = self.dropout(inputs)
        # At these sizes a plain product is faster than `Conv1d`.
        for step, convolution in zip(self.dilations, self.convolutions, strict=True):
            padded = nn.functional.pad(states, (0, 0, step, step))
            near = torch.cat([padded[:, : -2 * step], states, padded[:, 2 * step :]], 2)
            states = states + convolution(near).relu()
        if self.lstm:
            states = self.dropout(torch.cat([states, self.lstm(states)[0]], 2))
        return states

    def scan(self, row: Row, output: Callable[[Tensor], Tensor]) -> Tensor:
        """The output for every item, each from a window that has it away from the edges."""
        count, step = len(row.symbols), WINDOW - 2 * MARGIN
        length, device = min(count, WINDOW), row.symbols.device
        starts, outputs = torch.arange(0, count, step, device=device), []
        for wanted in torch.split(starts[:, None], WINDOWS_AT_ONCE):
            places = (wanted - MARGIN).clamp(0, count - length) + torch.arange(length).to(device)
            outputs.append(output(self(row, places))[(places >= wanted) & (places < wanted + step)])
        return torch.cat(outputs)
