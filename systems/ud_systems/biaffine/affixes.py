"""A word as the sum of embeddings of its form and of its first and last few characters."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from ud_systems.neural.network import indices
from ud_systems.neural.vocabulary import UNKNOWN, Vocabulary, frequent

#: Every step updates the whole table, so it holds only the commonest.
MAX_AFFIXES = 20_000
#: The share of a training word's affixes that are read as unknown.
AFFIX_DROPOUT = 0.3


def affixes(form: str) -> list[str]:
    """The lower-cased form, suffixes and prefixes, each marked with its kind."""
    form = form.lower()
    suffixes = (f"-{form[-n:]}" for n in (1, 2, 3, 4))
    return [f"={form}", *suffixes, *(f"+{form[:n]}" for n in (2, 3, 4))]


def affix_symbols(forms: Iterable[str]) -> list[str]:
    return frequent((affix for form in forms for affix in affixes(form)), 2, MAX_AFFIXES)


class Affixes(nn.Module):
    def __init__(self, symbols: list[str], size: int, output_size: int) -> None:
        super().__init__()
        self.known = Vocabulary(symbols)
        self.embedding = nn.Embedding(len(self.known), size)
        nn.init.normal_(self.embedding.weight, std=0.1)
        self.output = nn.Linear(size, output_size, bias=False)

    def forward(self, forms: list[str]) -> Tensor:
        table = self.embedding.weight
        numbers = indices([self.known.encode(affixes(form)) for form in forms], table)
        if self.training:
            dropped = torch.rand(numbers.shape, device=table.device) < AFFIX_DROPOUT
            numbers = numbers.masked_fill(dropped, UNKNOWN)
        summed = table.index_select(0, numbers.flatten()).view(*numbers.shape, -1).sum(1)
        projected: Tensor = self.output(summed)
        return projected
